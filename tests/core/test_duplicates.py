import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoding import raw_of
from mindload import Dataset, Signal
from mindload.engine import copies, fingerprint, load_signal
from real_rest import eegmat

SITES = ("F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2")


def noise(seed, seconds=40):
    return Signal(np.random.default_rng(seed).standard_normal((len(SITES), 128 * seconds)), 128, SITES)


@given(st.integers(0, 1000), st.integers(1, 128 * 25), st.floats(0, 5), st.floats(0.1, 10))
def test_a_cut_rescaled_copy_with_common_noise_is_found_with_its_offset(seed, start, common, gain):
    original = noise(seed)
    copy = replace(original, data=gain * (original.data + common * noise(seed + 1).data[0])[:, start:])
    (found,) = copies([fingerprint(signal) for signal in (noise(seed + 2), original, noise(seed + 3), copy)])
    assert found[:2] == (1, 3)
    assert found.offset == pytest.approx(start / 128, abs=0.04)


def test_a_stretch_shared_within_longer_recordings_is_found():
    first, second, shared = noise(0, 200).data, noise(1, 300).data, noise(2, 35).data
    first[:, 1000 : 1000 + shared.shape[1]] = second[:, 20_001 : 20_001 + shared.shape[1]] = shared
    assert len(copies([fingerprint(Signal(data, 128, SITES)) for data in (first, second)])) == 1


def test_many_different_signals_hold_no_copy():
    assert not copies([fingerprint(noise(seed, 10 + seed % 50)) for seed in range(400)])


@pytest.mark.parametrize(
    "change",
    [
        lambda raw: raw.crop(1 / 500),
        lambda raw: raw.crop(17.3, 41),
        lambda raw: raw_of(raw.get_data()[:, raw.times % 12 < 10.7], raw),
        lambda raw: raw.set_eeg_reference("average"),
        lambda raw: raw.set_eeg_reference(["Cz"]),
        lambda raw: raw.resample(128).crop(3.1),
        lambda raw: raw.filter(1, 30).drop_channels(["Fp1", "Fp2", "Cz"]),
        lambda raw: raw.apply_function(
            lambda x: x + 2e-6 * np.random.default_rng(0).standard_normal(x.shape), channel_wise=False
        ),
    ],
    ids=[
        "a sample later",
        "an excerpt",
        "stretches cut out",
        "average",
        "Cz",
        "resampled",
        "filtered, fewer channels",
        "own noise",
    ],
)
def test_copies_of_real_eeg_are_found(real_data, change):
    raws = [eegmat(real_data, 0), eegmat(real_data, 0, start=60), change(eegmat(real_data, 0))]
    assert [found[:2] for found in copies([fingerprint(Signal.from_raw(raw)) for raw in raws])] == [(0, 2)]


def test_eegmat_holds_no_copy(real_data):
    recordings = Dataset.named({"use": "eegmat", "path": real_data / "eegmat"}).selected()
    assert not copies([fingerprint(load_signal(recording, 50)) for recording in recordings])


@pytest.mark.parametrize(("owner", "onset", "dropped"), [("q", 30, True), ("a", 30, False), ("a", 5, True)])
def test_other_spans_of_a_copied_file_matter_unless_they_are_the_same_persons_own(cli, tmp_path, owner, onset, dropped):
    rows = ["file,subject,label,onset,duration"]
    for seed, subject in enumerate("abc"):
        raw = replace(noise(seed, 60), data=1e-5 * noise(seed, 60).data).to_raw()
        raw.save(tmp_path / f"{subject}_raw.fif", verbose="error")
        rows += [f"{subject}_raw.fif,{subject},low,0,12", f"{subject}_raw.fif,{subject},high,13,12"]
    shutil.copy(tmp_path / "a_raw.fif", tmp_path / "copy_raw.fif")
    (tmp_path / "recordings.csv").write_text("\n".join([*rows, f"copy_raw.fif,{owner},high,{onset},20"]))
    assert ("Duplicates  none" not in cli("check", "files=.", "--jobs", 1).stdout) == dropped
    assert (
        "left out as a duplicate" in cli("run", "--dataset", "files=.", "--seeds", 1, "--jobs", 1).stdout
    ) == dropped
