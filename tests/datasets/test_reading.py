import mne
import numpy as np
import pytest

from mindload import MindloadError
from mindload_datasets.markers import markers_within
from mindload_datasets.reading import Reading, read_raw, source_files
from mindload_datasets.units import volts_per_unit
from own_data import CAP, RATE, WRITERS, eeg, write, write_edf, write_xdf
from public_data import write_set, write_set_v73

SIGNAL = eeg()
MARKERS = [(2.0, 0.0, "low"), (6.5, 0.0, "high")]
LAYOUTS = [*WRITERS, "fdt", "v7.3"]


def written(folder, layout, numbers=SIGNAL):
    """The file to read, and the part of it that holds the samples."""
    file = folder / f"rec{layout if layout in WRITERS else '.set'}"
    if layout == "fdt":
        write_set(file, numbers, CAP, RATE, [("low", 257.0, 0.0), ("high", 833.0, 0.0)])
    elif layout == "v7.3":
        write_set_v73(file, [numbers], CAP, RATE)
    else:
        write(file, numbers, markers=MARKERS)
    return file, file.with_suffix({"fdt": ".fdt", ".vhdr": ".eeg"}.get(layout, file.suffix))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_format_gives_the_signal_in_volts_and_its_markers(tmp_path, layout):
    file, _ = written(tmp_path, layout)
    raw = read_raw(file)
    assert (raw.ch_names, raw.info["sfreq"]) == (CAP, RATE)
    np.testing.assert_allclose(raw.get_data() * 1e6, SIGNAL, atol=0.01)
    np.testing.assert_allclose(raw.get_data([2, 0], 100, 300) * 1e6, SIGNAL[[2, 0], 100:300], atol=0.01)
    if layout != "v7.3":
        found = [(round(marker.onset, 3), marker.names[-1]) for marker in markers_within(file, Reading())]
        assert found == [(2.0, "low"), (6.5, "high")]


@pytest.mark.parametrize("layout", [".set", "fdt", "v7.3"])
def test_eeglab_agrees_with_mne(tmp_path, layout):
    file, _ = written(tmp_path, layout)
    theirs, ours = mne.io.read_raw_eeglab(file, verbose="error"), read_raw(file)
    np.testing.assert_allclose(ours.get_data(), theirs.get_data(), rtol=1e-6)
    assert list(ours.annotations.description) == list(theirs.annotations.description)
    np.testing.assert_allclose(ours.annotations.onset, theirs.annotations.onset, atol=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("unit", "factor"), [("V", 1e-6), ("mV", 1e-3), ("nV", 1e3)])
def test_a_wrong_unit_is_refused_with_the_setting_that_mends_it(tmp_path, layout, unit, factor):
    if layout == ".fif":  # its stored numbers are volts, so the mistakes are others
        unit, factor = {"V": ("uV", 1e6), "mV": ("mV", 1e3), "nV": ("nV", 1e9)}[unit]
    file, _ = written(tmp_path, layout, SIGNAL * factor)
    with pytest.raises(MindloadError, match=f'{file.name}.*set units = "{unit}"'):
        read_raw(file)
    np.testing.assert_allclose(read_raw(file, Reading(units=unit)).get_data() * 1e6, SIGNAL, atol=0.05)


@pytest.mark.parametrize(
    ("word", "factor"),
    [("uV", 1), ("UV", 1), ("uv", 1), ("microV", 1), ("", 1), ("mV", 1e-3), ("V", 1e-6), ("nV", 1e3)],
)
@pytest.mark.parametrize("suffix", [".edf", ".xdf"])
def test_a_declared_unit_is_understood_in_any_spelling(tmp_path, suffix, word, factor):
    file = write(tmp_path / f"rec{suffix}", SIGNAL * factor, unit=word)
    np.testing.assert_allclose(read_raw(file).get_data() * 1e6, SIGNAL, atol=0.05)


def test_offsets_mains_and_other_sensors_do_not_count_as_amplitude():
    times = np.arange(500) / 250
    numbers = eeg(2, 2, 250) + 60_000 + 3000 * times + 5000 * np.sin(2 * np.pi * 50 * times)
    sensors = np.vstack([numbers, 1e5 * eeg(3, 2, 250)])
    assert volts_per_unit(sensors, 250, channels=["Fp1", "O1", "GYROX", "GYROY", "COUNTER"]) == 1e-6
    assert volts_per_unit(numbers * 1e-6, 250, declared="0") == 1
    with pytest.raises(MindloadError, match='units = "uV"'):
        volts_per_unit(numbers, 250, declared="volts")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kept", [0, 0.01, 0.3, 0.6, 0.97])
def test_a_truncated_file_is_named(tmp_path, layout, kept):
    file, part = written(tmp_path, layout)
    content = part.read_bytes()
    cut = int(kept * len(content))
    if layout == ".csv" and cut:  # a text that ends with a whole line shows no damage
        cut = content.index(b"\n", cut) + 12
    part.write_bytes(content[:cut])
    with pytest.raises(MindloadError, match=part.name):
        read_raw(file)


@pytest.mark.parametrize(("layout", "suffix"), [(".vhdr", ".vhdr"), (".vhdr", ".vmrk"), ("fdt", ".set")])
def test_a_truncated_header_is_named(tmp_path, layout, suffix):
    file, _ = written(tmp_path, layout)
    part = file.with_suffix(suffix)
    part.write_bytes(part.read_bytes()[:200])
    with pytest.raises(MindloadError, match=part.name):
        read_raw(file)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_missing_part_is_named(tmp_path, layout):
    file, _ = written(tmp_path, layout)
    assert set(source_files(file)) == set(tmp_path.iterdir())
    for part in source_files(file):
        aside = part.rename(tmp_path / "aside")
        with pytest.raises(MindloadError, match=f"{part.name}.* is missing"):
            read_raw(file)
        aside.rename(part)


@pytest.mark.parametrize("layout", [".vhdr", "fdt"])
def test_renamed_parts_are_found_though_their_old_namesakes_exist(tmp_path, layout):
    file, _ = written(tmp_path, layout)
    for part in source_files(file):
        part.rename(part.with_stem("renamed"))
    written(tmp_path, layout, eeg(seed=1))
    np.testing.assert_allclose(read_raw(file.with_stem("renamed")).get_data() * 1e6, SIGNAL, atol=0.01)


def test_an_fdt_of_another_name_is_among_the_source_files(tmp_path):
    file, fdt = written(tmp_path, "fdt")
    renamed = file.rename(file.with_stem("renamed"))
    assert source_files(renamed) == (renamed, fdt)


def test_every_part_of_a_split_fif_counts(tmp_path):
    raw = mne.io.RawArray(eeg(seconds=600) * 1e-6, mne.create_info(CAP, RATE, "eeg"), verbose="error")
    parts = raw.save(tmp_path / "long_raw.fif", split_size=1_800_000, verbose="error")
    assert source_files(parts[0]) == tuple(parts)
    assert read_raw(parts[0]).n_times == raw.n_times
    parts[-1].unlink()
    with pytest.raises(MindloadError, match=parts[-1].name):
        read_raw(parts[0])


def test_an_edf_whose_recorder_was_not_stopped_is_read(tmp_path):
    content = write(tmp_path / "rec.edf", SIGNAL).read_bytes()
    (tmp_path / "rec.edf").write_bytes(content[:236] + b"-1".ljust(8) + content[244:])
    assert read_raw(tmp_path / "rec.edf").n_times == SIGNAL.shape[1]


def test_the_pauses_of_a_discontinuous_edf_become_gaps(tmp_path):
    file = write(tmp_path / "rec.edf", SIGNAL, markers=MARKERS)
    file.write_bytes(content := file.read_bytes().replace(b"EDF+C", b"EDF+D"))
    assert read_raw(file).n_times == SIGNAL.shape[1]
    file.write_bytes(content.replace(b"+9\x14\x14\x00\x00", b"+19\x14\x14\x00"))
    raw = read_raw(file)
    assert [tuple(note.values())[:3] for note in raw.annotations] == [*MARKERS, (9, 10, "BAD_gap")]
    np.testing.assert_allclose(raw.get_data(start=19 * RATE) * 1e6, SIGNAL[:, 9 * RATE :], atol=0.01)


def test_biosemi_triggers_lose_their_status_bits(tmp_path):
    triggers = np.full(SIGNAL.shape[1], 0x10FF00)
    triggers[128:130] += 3
    triggers[640:900] += 12
    write_edf(tmp_path / "rec.bdf", SIGNAL, triggers=triggers)
    found = [marker[:3] for marker in markers_within(tmp_path / "rec.bdf", Reading())]
    assert found == [(1, 0, ("3",)), (5, 260 / RATE, ("12",))]


def test_a_splice_is_marked_bad_but_not_the_boundary_at_the_start(tmp_path):
    write_set(tmp_path / "rec.set", SIGNAL, CAP, RATE, [("boundary", 0.5, 99999.0), ("boundary", 640.5, 5000.0)])
    bad = [note for note in read_raw(tmp_path / "rec.set").annotations if note["description"].startswith("BAD")]
    assert [(round(note["onset"]), note["duration"]) for note in bad] == [(5, 0)]


def test_xdf_keeps_markers_in_place_across_a_gap(tmp_path):
    times = np.arange(SIGNAL.shape[1]) / RATE + 3 * (np.arange(SIGNAL.shape[1]) >= 4 * RATE)
    write_xdf(tmp_path / "rec.xdf", SIGNAL, markers=[(9.0, 0, "high")], times=times)
    raw = read_raw(tmp_path / "rec.xdf")
    assert [tuple(note.values())[:3] for note in raw.annotations] == [(4, 3, "BAD_gap"), (9, 0, "high")]
    np.testing.assert_allclose(raw.get_data(start=9 * RATE) * 1e6, SIGNAL[:, 6 * RATE :], atol=0.01)


def test_xdf_with_two_amplifiers_needs_a_name(tmp_path):
    write_xdf(tmp_path / "rec.xdf", SIGNAL, names=("Left", "Right"))
    with pytest.raises(MindloadError, match=r"`stream`.*Left, Right"):
        read_raw(tmp_path / "rec.xdf")
    assert read_raw(tmp_path / "rec.xdf", Reading(stream="right")).ch_names == CAP


def test_real_device_files(real_data):
    pyxdf = pytest.importorskip("pyxdf")
    sites = ("Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2")
    raw = read_raw(file := real_data / "devices/openbci-gui-v6.txt", Reading(channels=sites))
    assert (tuple(raw.ch_names), raw.info["sfreq"], len(raw.annotations)) == (sites, 250, 0)
    np.testing.assert_allclose(raw.get_data().T * 1e6, np.loadtxt(file, delimiter=",", skiprows=5, usecols=range(1, 9)))
    data = read_raw(file := real_data / "devices/clock_resets.xdf").get_data().T
    theirs = pyxdf.load_xdf(file)[0][1]["time_series"]
    np.testing.assert_allclose(data[np.isfinite(data[:, 0])] * 1e6, theirs, rtol=1e-6)


@pytest.mark.parametrize("odd", [("boundary", -0.5, 900.0), ("note", [], [])])
def test_an_eeglab_event_on_which_mne_fails_leaves_the_rest_usable(tmp_path, odd):
    write_set(tmp_path / "rec.set", SIGNAL, CAP, RATE, [odd, ("high", 257.0, 128.0)])
    raw = read_raw(tmp_path / "rec.set")
    assert tuple(raw.annotations[-1].values())[:3] == (2, 1, "high")
    np.testing.assert_allclose(raw.get_data() * 1e6, SIGNAL, atol=0.01)
