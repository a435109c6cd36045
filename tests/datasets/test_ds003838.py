import math
import shutil
from collections import Counter

import mne
import numpy as np
import pytest

from mindload import Dataset, MindloadError, Preprocessor
from mindload.engine import load_signal
from mindload_tools.conformance import check
from public_data import DS003838_CHANNELS, write_ds003838, write_events


def listed(path, **settings):
    return {found.name: found for found in Dataset.named({"use": "ds003838", "path": path, **settings}).selected()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_ds003838(tmp_path_factory.mktemp("ds003838"), rate=125)


@pytest.fixture
def sidecars(real_data, tmp_path):
    """The real sidecars, beside empty signal files: listing opens none."""
    shutil.copytree(real_data / "ds003838-sidecars", tmp_path / "real")
    for file in tmp_path.rglob("*_eeg.json"):
        file.with_suffix(".set").touch()
    return tmp_path


def test_the_real_events_give_the_published_trials(sidecars):
    found = listed(sidecars)
    assert len(found) == 16
    for subject, (listened, memorised) in {"032": (18, 36), "042": (19, 36), "094": (16, 32)}.items():
        counts = Counter(span.condition for span in found[f"sub-{subject}_task-memory"].spans)
        assert counts == {
            f"{task}-{length}": trials * length
            for task, trials in (("listen", listened), ("memory", memorised))
            for length in (5, 9, 13)
        }
    assert found["sub-045_task-rest"].spans == (("rest", 0, math.inf),)
    assert found["sub-069_task-rest"].spans == (("rest", 0, 302.779),)
    names = [line.split()[0] for line in next(sidecars.rglob("*_channels.tsv")).read_text().splitlines()[1:]]
    assert names == DS003838_CHANNELS
    assert set(names) == set(Dataset.named("ds003838").sites)


@pytest.mark.parametrize(("window", "seconds"), [("sequence", 26.4), ("retention", 3)])
def test_other_windows_on_the_real_events(sidecars, window, seconds):
    spans = listed(sidecars, window=window)["sub-032_task-memory"].spans
    lengths = [span.end - span.start for span in spans if span.condition == "memory-13"]
    assert lengths == pytest.approx([seconds] * 36, abs=0.2)


def test_the_samples_are_those_that_mne_reads(tmp_path):
    recording = listed(write_ds003838(tmp_path, 1, rest=2, rate=100, compression="gzip"))["sub-032_task-rest"]
    expected = mne.io.read_raw_eeglab(recording.files[0], preload=True, verbose="error")
    signal = load_signal(recording, 50)
    assert list(signal.channels) == expected.ch_names
    np.testing.assert_allclose(signal.data, expected.get_data(), rtol=1e-6)


@pytest.mark.parametrize(("labels", "counts"), [("binary", [10 + 27, 27]), ("extreme", [10, 13]), ("span", [9, 13])])
def test_the_planted_effect_is_found(folder, run, labels, counts):
    """The one trial of five digits gives too few epochs to be scored."""
    results = run(dataset={"use": "ds003838", "path": folder}, labels=labels, preprocess="paper", models=["psd-linear"])
    assert list(results.predictions.groupby("label").size().sort_values()) == sorted(3 * count for count in counts)
    assert results.scores["auc"].mean() > 0.7


def test_no_epoch_bridges_an_interruption(folder, tmp_path):
    shutil.copytree(folder / "sub-032", tmp_path / "sub-032")
    events = [(0, "boundary"), (3, "500105"), (5, "500205"), (5.5, "boundary"), (5.5, "Buffer Overflow"), (7, "500305")]
    write_events(tmp_path / "sub-032/eeg/sub-032_task-memory_events.tsv", events)
    epochs = Preprocessor.named("epochs").apply(load_signal(listed(tmp_path)["sub-032_task-memory"], 50), {})
    assert list(epochs.onsets[epochs.kept]) == [3, 7]


def test_a_partial_download_lists_what_is_there(folder, tmp_path, caplog):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (link := tmp_path / "sub-032/eeg/sub-032_task-memory_eeg.set").unlink()
    link.symlink_to("../../.git/annex/objects/MD5E-s1--0.set")
    (tmp_path / "sub-033/eeg/sub-033_task-rest_eeg.set").write_text("/annex/objects/MD5E-s1--0.set\n")
    (tmp_path / "sub-034/eeg/sub-034_task-memory_events.tsv").unlink()
    assert list(listed(tmp_path)) == ["sub-032_task-rest", "sub-033_task-memory", "sub-034_task-rest"]
    assert "sub-034_task-memory_events.tsv is missing" in caplog.text


def test_a_truncated_file_is_named(folder, tmp_path):
    shutil.copytree(folder / "sub-032", tmp_path / "sub-032")
    recording = listed(tmp_path)["sub-032_task-rest"]
    recording.files[0].write_bytes(recording.files[0].read_bytes()[:50_000])
    with pytest.raises(MindloadError, match=r"sub-032_task-rest_eeg\.set"):
        load_signal(recording, 50)


def test_it_conforms(folder):
    check(Dataset.named({"use": "ds003838", "path": folder, "subjects": 1}))
