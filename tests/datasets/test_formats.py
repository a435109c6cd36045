"""One signal in every format, and the traits of real files that a reader can get wrong."""

import gzip
import shutil
import tempfile
import zipfile
from pathlib import Path

import h5py
import mne
import numpy as np
import pytest
import scipy.io
import scipy.ndimage
from hypothesis import given, settings
from hypothesis import strategies as st

import vendor_data
from mindload import Dataset, MindloadError, Signal
from mindload_datasets import vendors
from mindload_datasets.markers import markers_within
from mindload_datasets.reading import Reading, is_recording, open_stored, read_raw, source_files
from own_data import CAP, RATE, eeg, save_xdf, write, write_edf, write_xdf, xdf_chunk, xdf_stream

SIGNAL = eeg()
TIMES = np.arange(SIGNAL.shape[1]) / RATE


def microvolts(raw):
    return raw.get_data("eeg") * 1e6


def marked(file, reading=Reading()):  # noqa: B008
    return [(round(marker.onset, 3), marker.names[-1]) for marker in markers_within(file, reading)]


def bad_spans(raw):
    return [(round(start, 3), round(end, 3)) for start, end, _ in Signal.from_raw(raw).bad_spans]


def as_annotation(suffix):
    def written(folder, numbers, sites, rate, markers, gap):
        marks = sorted([*markers, (gap[0] / rate, (gap[1] - gap[0]) / rate, "BAD_gap")])
        if suffix == ".lay":
            vendor_data.write_persyst(folder / "rec.lay", numbers, sites, rate, marks)
            return folder / "rec.lay"
        return write(folder / f"rec{suffix}", numbers, channels=sites, rate=rate, markers=marks)

    return written


def as_xdf(folder, numbers, sites, rate, markers, gap):
    kept = np.delete(np.arange(numbers.shape[1]), slice(*gap))
    write_xdf(folder / "rec.xdf", numbers[:, kept], sites, rate, markers, times=kept / rate)
    return folder / "rec.xdf"


def as_csv(folder, numbers, sites, rate, markers, gap):
    file = write(folder / "rec.csv", numbers, channels=sites, rate=rate, markers=markers)
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[: gap[0] + 1] + lines[gap[1] + 1 :]))
    return file


def as_zip(folder, *arguments):
    with zipfile.ZipFile(folder / "rec.zip", "w") as archive:
        archive.write(as_csv(folder, *arguments), "export/rec.csv")
        archive.writestr("__MACOSX/export/._rec.csv", b"\0\5")
    return folder / "rec.zip"


def as_brainflow(folder, numbers, sites, rate, markers, gap, width=15):
    table = np.zeros((numbers.shape[1], width))
    table[:, 0], table[:, 1 : len(numbers) + 1] = np.arange(len(table)) % 256, numbers.T
    table[:, -2] = 1.7e9 + np.arange(len(table)) / rate
    for onset, _, text in markers:
        table[round(onset * rate), -1] = int(text)
    np.savetxt(folder / "rec.csv", np.delete(table, slice(*gap), axis=0), "%.6f", "\t")
    return folder / "rec.csv"


def as_mff(folder, numbers, sites, rate, markers, gap):
    vendor_data.write_mff(folder / "rec.mff", np.vstack([numbers, eeg(29, 12, rate)]), rate, markers, gap)
    return folder / "rec.mff"


ROUND_TRIPS = {suffix: as_annotation(suffix) for suffix in (".edf", ".bdf", ".vhdr", ".set", ".fif", ".lay")}
ROUND_TRIPS |= {"xdf": as_xdf, "csv": as_csv, "zip": as_zip, "brainflow": as_brainflow, "mff": as_mff}


@pytest.mark.parametrize("form", ROUND_TRIPS)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    rate=st.sampled_from([200, 250, 500]),
    sites=st.permutations(["Fp1", "Fz", "C3", "T8", "Pz", "O2"]),
    gap=st.tuples(st.integers(40, 50), st.integers(55, 70)),
    onsets=st.tuples(st.integers(1, 35), st.integers(75, 110)),
)
def test_a_signal_with_markers_and_a_gap_comes_back_from_every_format(form, seed, rate, sites, gap, onsets):
    numbers, sites = eeg(4, 12, rate, seed), sites[:4]
    markers = [(onsets[0] / 10, 0.0, "1"), (onsets[1] / 10, 0.0, "2")]
    samples = [tenths * rate // 10 for tenths in gap]
    channels = {"brainflow": sites, "mff": [*sites, *"-" * 29]}.get(form, ())
    with tempfile.TemporaryDirectory() as folder:
        file = ROUND_TRIPS[form](Path(folder), numbers, sites, rate, markers, samples)
        (Path(folder) / "listed.csv").write_text(f"file,subject,label\n{file.name},p1,\n")
        spec = {"path": Path(folder) / "listed.csv", "events": {"1": "low", "2": "high"}, "channels": channels}
        (recording,) = Dataset.named({"use": "files", **spec}).selected()
        raw = recording.load().load_data()
    data = microvolts(raw)[:4]
    assert ([name.lower() for name in raw.ch_names[:4]], raw.info["sfreq"]) == ([s.lower() for s in sites], rate)
    np.testing.assert_allclose(np.delete(data, slice(*samples), 1), np.delete(numbers, slice(*samples), 1), atol=0.06)
    np.testing.assert_allclose(bad_spans(raw), [np.divide(gap, 10)], atol=1 / rate)
    assert [span.condition for span in recording.spans] == ["low", "high"]
    np.testing.assert_allclose([span.start for span in recording.spans], np.divide(onsets, 10), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "writer", "parts"),
    [
        ("rec.gdf", vendor_data.write_gdf, 1),
        ("rec.cnt", vendor_data.write_neuroscan, 1),
        ("rec.raw", vendor_data.write_egi_raw, 1),
        ("rec.EEG", vendor_data.write_nihon_kohden, 2),
        ("rec.lay", vendor_data.write_persyst, 2),
        ("rec.data", vendor_data.write_nicolet, 2),
        ("rec.dat", vendor_data.write_bci2000, 1),
    ],
)
def test_amplifiers_formats_give_every_site_in_volts(tmp_path, name, writer, parts):
    sites = ["Fp1", "Fz", "Cz", "O2"]
    writer(tmp_path / name, SIGNAL, sites, RATE)
    raw = read_raw(tmp_path / name, Reading(channels=sites))
    assert raw.ch_names == sites
    np.testing.assert_allclose(microvolts(raw), SIGNAL, atol=0.06)
    assert [file.name for file in tmp_path.iterdir() if is_recording(file)] == [name]
    assert len(source_files(tmp_path / name)) == parts == len(list(tmp_path.iterdir()))


@pytest.mark.parametrize("unit", ["uV", "µV", ""])
def test_gdf_has_its_markers_and_any_spelling_of_its_unit(tmp_path, unit):
    vendor_data.write_gdf(tmp_path / "rec.gdf", SIGNAL, CAP, RATE, [(2, 0, "769")], unit)
    np.testing.assert_allclose(microvolts(read_raw(tmp_path / "rec.gdf")), SIGNAL, atol=0.06)
    assert marked(tmp_path / "rec.gdf") == [(2, "769")]


@pytest.mark.parametrize("dtype", ["<i2", "<i4"])
def test_neuroscan_with_a_wrong_count_of_samples_is_read_at_its_true_width(tmp_path, dtype):
    numbers = scipy.ndimage.uniform_filter1d(3 * SIGNAL, 5)
    vendor_data.write_neuroscan(tmp_path / "rec.cnt", numbers, CAP, RATE, dtype, stated=77)
    np.testing.assert_allclose(microvolts(read_raw(tmp_path / "rec.cnt")), numbers, atol=0.06)


def test_a_folder_is_hashed_and_sized_by_the_files_in_it(tmp_path):
    vendor_data.write_mff(tmp_path / "rec.mff", eeg(33, 4, 250), 250)
    (tmp_path / "listed.csv").write_text("file,subject,label\nrec.mff,p1,low\n")
    (recording,) = Dataset.named({"use": "files", "path": tmp_path / "listed.csv"}).selected()
    assert is_recording(tmp_path / "rec.mff")
    assert set(recording.files) == set((tmp_path / "rec.mff").iterdir())
    assert recording.size() > 33 * 1000 * 4
    assert read_raw(tmp_path / "rec.mff", Reading(channels="GSN-HydroCel-32")).ch_names[:2] == ["Fp1", "Fp2"]


def test_a_missing_optional_package_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(vendors, "find_spec", lambda name: None)
    (tmp_path / "rec.cnt").write_bytes(b"RIFF" + bytes(99))
    with pytest.raises(MindloadError, match=r"ANT Neuro.*pip install antio"):
        read_raw(tmp_path / "rec.cnt")


def test_only_a_recordings_own_file_counts_as_one(tmp_path):
    write(tmp_path / "a.vhdr", SIGNAL)
    write(tmp_path / "run.fif", SIGNAL)
    write(tmp_path / "run-2.fif", SIGNAL)
    raw = mne.io.RawArray(eeg(seconds=600) * 1e-6, mne.create_info(CAP, RATE, "eeg"), verbose="error")
    raw.save(tmp_path / "long_raw.fif", split_size=1_800_000, verbose="error")
    shutil.copy(tmp_path / "a.vhdr", tmp_path / "._a.vhdr")
    found = {file.name for file in tmp_path.iterdir() if is_recording(file)}
    assert found == {"a.vhdr", "run.fif", "run-2.fif", "long_raw.fif"}


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("suffix", [".mat", ".npy", ".npz", "v7.3"])
def test_a_plain_array_is_read_in_either_orientation(tmp_path, suffix, turned):
    array, file = SIGNAL.T if turned else SIGNAL, tmp_path / f"rec{'.mat' if suffix == 'v7.3' else suffix}"
    if suffix == "v7.3":
        with h5py.File(file, "w", userblock_size=512) as opened:
            opened.create_dataset("eeg", data=array).attrs["MATLAB_class"] = np.bytes_("double")
        file.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + file.read_bytes()[128:])
    else:
        savers = {".mat": lambda: scipy.io.savemat(file, {"eeg": array}), ".npy": lambda: np.save(file, array)}
        savers.get(suffix, lambda: np.savez(file, eeg=array))()
    with pytest.raises(MindloadError, match="`rate`"):
        read_raw(file)
    raw = read_raw(file, Reading(rate=RATE, channels=CAP))
    assert raw.ch_names == CAP
    np.testing.assert_allclose(microvolts(raw), SIGNAL)


def test_a_struct_gives_its_rate_and_names_and_variable_chooses(tmp_path):
    struct = {"clean": SIGNAL, "noisy": 2 * SIGNAL, "fs": RATE, "label": np.array(CAP, object)}
    scipy.io.savemat(tmp_path / "rec.mat", {"study": struct})
    with pytest.raises(MindloadError, match=r"study\.clean \(4 × 1280\), study\.noisy.*`variable`"):
        read_raw(tmp_path / "rec.mat")
    with pytest.raises(MindloadError, match=r"Did you mean 'study\.clean'"):
        read_raw(tmp_path / "rec.mat", Reading(variable="study.claen"))
    raw = read_raw(tmp_path / "rec.mat", Reading(variable="study.noisy"))
    assert (raw.ch_names, raw.info["sfreq"]) == (CAP, RATE)
    np.testing.assert_allclose(microvolts(raw), 2 * SIGNAL)


@pytest.mark.parametrize(("array", "cause"), [(np.zeros((3, 4, 500)), "3 × 4 × 500"), (np.array([{}]), "objects")])
def test_an_array_that_is_no_matrix_is_described(tmp_path, array, cause):
    np.save(tmp_path / "rec.npy", array)
    with pytest.raises(MindloadError, match=cause):
        read_raw(tmp_path / "rec.npy", Reading(rate=RATE))


def test_real_arrays_of_sam_40(real_data):
    file, sites = real_data / "sam40/Relax_sub_1_trial1.mat", (real_data / "sam40/channels.txt").read_text().split()
    raw = read_raw(file, Reading(rate=128, channels=sites))
    np.testing.assert_allclose(microvolts(raw), scipy.io.loadmat(file)["Clean_data"])


def saved_epochs(file, seconds):
    size = round(seconds * RATE)
    data = eeg(seconds=4 * seconds).reshape(4, 4, size).transpose(1, 0, 2)
    events = np.column_stack([np.arange(4) * size, np.zeros(4, int), [1, 2, 2, 1]])
    epochs = mne.EpochsArray(data * 1e-6, mne.create_info(CAP, RATE, "eeg"), events, 0, {"low": 1, "high": 2})
    epochs.save(file) if file.suffix == ".fif" else epochs.export(file)
    return data


@pytest.mark.parametrize("name", ["rec-epo.fif", "rec.set"])
def test_a_file_of_epochs_gives_each_under_its_event(tmp_path, name):
    data = saved_epochs(tmp_path / name, 3)
    (tmp_path / "listed.csv").write_text(f"file,subject,label\n{name},p1,\n")
    (recording,) = Dataset.named({"use": "files", "path": tmp_path / "listed.csv"}).selected()
    assert [span.condition for span in recording.spans] == ["low", "high", "high", "low"]
    assert [span[1:] for span in recording.spans] == list(open_stored(tmp_path / name, Reading()).epochs)
    signal = microvolts(recording.load())
    for span, epoch in zip(recording.spans, data, strict=True):
        own = signal[:, round(span.start * RATE) : round(span.end * RATE)]
        np.testing.assert_allclose(own, epoch - epoch.mean(axis=1, keepdims=True), atol=1e-3)


def test_epochs_that_are_too_short_are_not_called_damaged(tmp_path):
    saved_epochs(tmp_path / "rec-epo.fif", 0.25)
    with pytest.raises(MindloadError, match=r"holds epochs of 0\.25 s"):
        read_raw(tmp_path / "rec-epo.fif")


def test_a_zip_must_hold_one_recording(tmp_path):
    with zipfile.ZipFile(tmp_path / "rec.zip", "w") as archive:
        for part in source_files(write(tmp_path / "a.vhdr", SIGNAL)):
            archive.write(part, part.name)
        archive.writestr("notes.txt", "The cap sat well.")
    np.testing.assert_allclose(microvolts(read_raw(tmp_path / "rec.zip")), SIGNAL, atol=0.01)
    with zipfile.ZipFile(tmp_path / "rec.zip", "a") as archive:
        archive.write(write(tmp_path / "b.edf", SIGNAL), "b.edf")
    with pytest.raises(MindloadError, match=r"holds a\.vhdr, b\.edf\. Unpack it"):
        read_raw(tmp_path / "rec.zip")


@pytest.mark.parametrize(("place", "text"), [(176, b"24.61.60"), (8, b"X X X X a=b=c"), (184, b"0       ")])
def test_an_edf_with_a_blemish_in_its_header_is_read(tmp_path, place, text):
    content = write(tmp_path / "rec.edf", SIGNAL, markers=[(2, 0, "früh")]).read_bytes()
    (tmp_path / "rec.edf").write_bytes(content[:place] + text + content[place + len(text) :])
    np.testing.assert_allclose(microvolts(read_raw(tmp_path / "rec.edf")), SIGNAL, atol=0.01)
    assert marked(tmp_path / "rec.edf") == [(2, "früh")]


def test_a_bdf_under_the_name_of_an_edf_is_read(tmp_path):
    file = write(tmp_path / "rec.bdf", SIGNAL).rename(tmp_path / "rec.edf")
    np.testing.assert_allclose(microvolts(read_raw(file)), SIGNAL, atol=0.01)


def test_biosemis_pause_bit_is_a_splice_and_no_trigger(tmp_path):
    status = np.where((TIMES < 1) | ((TIMES >= 7) & (TIMES < 8)), 0x110000, 0x100000)
    write_edf(tmp_path / "rec.bdf", SIGNAL, triggers=status)
    assert bad_spans(read_raw(tmp_path / "rec.bdf")) == [(7, 7)]
    assert marked(tmp_path / "rec.bdf") == [(7, "BAD_splice")]


@pytest.mark.parametrize("suffix", [".edf", ".xdf", ".csv"])
def test_samples_that_emotiv_interpolated_are_a_gap(tmp_path, suffix):
    flag = (TIMES >= 3) & (TIMES < 5)
    raw = read_raw(write(tmp_path / f"rec{suffix}", np.vstack([SIGNAL, flag]), channels=[*CAP, "INTERPOLATED"]))
    assert bad_spans(raw) == [(3, 5)]
    np.testing.assert_array_equal(np.isnan(microvolts(raw)[0]), flag)


def test_a_skip_of_the_counter_in_an_edf_is_a_splice(tmp_path):
    counter = (np.arange(len(TIMES)) + 40 * (TIMES >= 4.5)) % 128
    raw = read_raw(write(tmp_path / "rec.edf", np.vstack([counter, SIGNAL]), channels=["COUNTER", *CAP]))
    assert bad_spans(raw) == [(4.5, 4.5)]


def edited_brainvision(folder, old, new, encoding="utf-8", name="rec"):
    file = write(folder / f"{name}.vhdr", SIGNAL, markers=[(2, 0, "Übung")])
    for part in (file, file.with_suffix(".vmrk")):
        part.write_bytes(part.read_text("utf-8").replace(old, new).encode(encoding, "replace"))
    return file


@pytest.mark.parametrize(
    "edit",
    [
        ("UTF-8", "ANSI", "cp1252", "Jürgen"),
        ("\u00b5V", "\u03bcV"),
        ("[Comment]", "[Coordinates]\nCh1=1,-90,-72\nCh2=0,0,0\nCh3=0,0,0\nCh4=1,90,-72\n[Comment]"),
    ],
)
def test_brainvision_in_other_spellings_is_read(tmp_path, edit):
    file = edited_brainvision(tmp_path, *edit)
    file = file.rename(file.with_stem("renamed"))
    np.testing.assert_allclose(microvolts(read_raw(file)), SIGNAL, atol=0.01)
    assert marked(file) == [(2, "Übung")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("IEEE_FLOAT_32", "INT_32\nUseBigEndianOrder=YES", "big-endian"),
        ("IEEE_FLOAT_32", "UINT_16", "UINT_16"),
        ("=BINARY", "=ASCII\nDataOrientation=VECTORIZED\n;", "a channel per line"),
    ],
)
def test_brainvision_that_mne_cannot_read_is_refused_with_its_layout(tmp_path, old, new, cause):
    file = edited_brainvision(tmp_path, old, new)
    file.write_text(file.read_text("utf-8").replace("DataOrientation=MULTIPLEXED\n", ""), "utf-8")
    with pytest.raises(MindloadError, match=f"{cause}.*Export the signal again"):
        read_raw(file)


def test_a_failure_of_a_library_is_not_blamed_on_the_file(tmp_path):
    (tmp_path / "rec.gdf").write_bytes(b"GDF 9.99" + bytes(300))
    with pytest.raises(MindloadError, match=r"rec\.gdf.*export it from there as EDF") as caught:
        read_raw(tmp_path / "rec.gdf")
    assert "damaged" not in str(caught.value)


def amplifier(number=1, name="Amp", kind="EEG", numbers=SIGNAL, labels=CAP):
    return xdf_stream(number, name, kind, TIMES[: numbers.shape[1]], numbers.T, labels, RATE)


def test_xdf_skips_an_empty_stream_and_numbers_namesakes(tmp_path):
    file = save_xdf(tmp_path / "rec.xdf", amplifier(1, numbers=SIGNAL[:, :0]), amplifier(2))
    np.testing.assert_allclose(microvolts(read_raw(file)), SIGNAL, atol=0.01)
    save_xdf(file, amplifier(1), amplifier(2, numbers=2 * SIGNAL))
    with pytest.raises(MindloadError, match="`stream`: Amp:1, Amp:2"):
        read_raw(file)
    for stream in ("Amp:2", "2"):
        np.testing.assert_allclose(microvolts(read_raw(file, Reading(stream=stream))), 2 * SIGNAL, atol=0.01)


def test_xdf_of_another_type_or_compressed_is_read(tmp_path):
    content = save_xdf(tmp_path / "rec.xdf", amplifier(kind="Data")).read_bytes()
    (tmp_path / "rec.xdfz").write_bytes(gzip.compress(content))
    np.testing.assert_allclose(microvolts(read_raw(tmp_path / "rec.xdfz")), SIGNAL, atol=0.01)


def test_xdf_cut_in_its_footer_is_read_and_one_cut_earlier_up_to_the_byte_named(tmp_path, caplog):
    file = save_xdf(tmp_path / "rec.xdf", amplifier(), xdf_chunk(6, b"\1\0\0\0<info><sample_count>1280")[:-9])
    np.testing.assert_allclose(microvolts(read_raw(file)), SIGNAL, atol=0.01)
    assert "torn footer" in caplog.text
    file.write_bytes(file.read_bytes()[:20_000])
    with pytest.raises(MindloadError, match="cut short") as caught:
        read_raw(file)
    file.write_bytes(file.read_bytes()[: int(str(caught.value).split("first ")[1].split()[0])])
    np.testing.assert_allclose(microvolts(read_raw(file)), SIGNAL[:, :700], atol=0.01)


def test_xdf_markers_on_another_clock_are_refused_but_not_the_signal(tmp_path):
    file = save_xdf(tmp_path / "rec.xdf", amplifier(), xdf_stream(2, "Task", "Markers", [1.7e9, 1.7e9 + 5], ["a", "b"]))
    assert read_raw(file).n_times == len(TIMES)
    with pytest.raises(MindloadError, match=r"'Task' lie 1\.7e\+09 s after the EEG.*different clocks"):
        marked(file)


def test_of_xdf_markers_before_the_first_sample_the_last_holds(tmp_path):
    write_xdf(tmp_path / "rec.xdf", SIGNAL, markers=[(-9, 0, "low"), (-2, 0, "high"), (6, 0, "low")])
    (tmp_path / "listed.csv").write_text("file,subject,label\nrec.xdf,p1,\n")
    (recording,) = Dataset.named({"use": "files", "path": tmp_path / "listed.csv"}).selected()
    assert [span[:2] for span in recording.spans] == [("high", 0), ("low", 6)]


def test_xdf_markers_in_emotivs_columns_and_between_idle_levels(tmp_path):
    columns = ["MarkerTime", "MarkerValue", "CurrentTime"]
    emotiv = xdf_stream(2, "Marks", "Markers", [1], np.array([[1.7e9, 4, 1.7e9]]), columns)
    idle = np.where(TIMES == 5, 7, -1)
    steady = xdf_stream(3, "Pins", "Trigger", TIMES, np.where(TIMES == 8, 9, -1)[:, None], rate=RATE)
    file = save_xdf(
        tmp_path / "rec.xdf", amplifier(numbers=np.vstack([SIGNAL, idle]), labels=[*CAP, "TRG"]), emotiv, steady
    )
    assert marked(file) == [(1, "4"), (5, "7"), (8, "9")]


@pytest.mark.parametrize(("width", "count"), [(8, 4), (24, 8), (32, 16)])
@pytest.mark.parametrize("resaved", [str, lambda text: "Pilot 1\n" + text.replace("\n", "\t\n")])
def test_brainflows_boards_are_known_by_their_width(tmp_path, width, count, resaved):
    numbers = eeg(count, 12, 250)
    file = as_brainflow(tmp_path, numbers, (), 250, [(1, 0, "3")], (1000, 1600), width)
    file.write_text(resaved(file.read_text()))
    raw = read_raw(file)
    assert (raw.info["sfreq"], raw.n_times, bad_spans(raw)) == (250, 3000, [(4, 6.4)])
    np.testing.assert_allclose(microvolts(raw)[:, 1600:], numbers[:, 1600:], atol=0.01)


@pytest.mark.parametrize("last", [("-", "-"), ("timestamp", "marker")])
def test_an_unknown_board_keeps_its_times_and_markers_when_its_columns_are_listed(tmp_path, last):
    file = as_brainflow(tmp_path, eeg(4, 12, 250), (), 250, [(1, 0, "3")], (1000, 1600), 10)
    with pytest.raises(MindloadError, match="all its 10 columns"):
        read_raw(file)
    reading = Reading(channels=["-", *CAP, "-", "-", "-", *last])
    assert read_raw(file, reading).ch_names == CAP
    assert marked(file, reading) == [(1, "3"), (4, "BAD_gap")]


def test_a_lost_radio_packet_is_counted_and_costs_no_window(tmp_path, caplog):
    counter = (np.arange(len(TIMES)) + 8 * (TIMES >= 2.2) + 8 * (TIMES >= 4.5)) % 128
    raw = read_raw(write(tmp_path / "rec.edf", np.vstack([counter, SIGNAL]), channels=["COUNTER", *CAP]))
    assert not len(raw.annotations)
    assert "in 2 brief drops" in caplog.text
