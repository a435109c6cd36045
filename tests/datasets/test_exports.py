import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mindload import MindloadError, Preprocessor, Signal
from mindload_datasets.reading import Reading, read_raw
from mindload_datasets.timing import nominal_rate, places_by_time
from own_data import EXPORTS, eeg, mind_monitor, muse


def european(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


RESAVINGS = {
    "as it is": str,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": european,
    "quoted decimal commas": lambda text: re.sub(r"(?<=,) ?(-?\d+)\.(\d+)(?=,|\n)", r'"\1,\2"', text),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "upper case": str.upper,
    "lower case": str.lower,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,,\n\n", 9) + ",,,\n",
    "a title": lambda text: "Pilot study, day 1\n\n" + text,
    "no last line end": str.rstrip,
}


def saved(folder, text):
    (folder / "export.csv").write_bytes(text.encode())
    return folder / "export.csv"


@pytest.mark.parametrize("device", EXPORTS)
@pytest.mark.parametrize("resaving", RESAVINGS)
def test_an_export_reads_the_same_however_it_was_saved(tmp_path, device, resaving):
    export, channels, rate, offset = EXPORTS[device]
    numbers = eeg(len(channels), 4, rate)
    raw = read_raw(saved(tmp_path, RESAVINGS[resaving](export(numbers))))
    assert ([name.lower() for name in raw.ch_names], raw.info["sfreq"]) == ([name.lower() for name in channels], rate)
    np.testing.assert_allclose(raw.get_data() * 1e6 - offset, numbers, atol=0.006)


@pytest.mark.parametrize("device", EXPORTS)
def test_lost_rows_become_a_gap(tmp_path, device):
    export, channels, rate, _ = EXPORTS[device]
    lines = export(eeg(len(channels), 24, rate)).splitlines(keepends=True)
    raw = read_raw(saved(tmp_path, "".join(lines[:600] + lines[660:])))
    (gap,) = [note for note in raw.annotations if note["description"] == "BAD_gap"]
    assert raw.info["sfreq"] == rate
    assert gap["onset"] * rate == pytest.approx(600, abs=12)
    assert gap["duration"] * rate == pytest.approx(60, abs=4)


@pytest.mark.parametrize("device", EXPORTS)
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: text.index("\n", len(text) // 2) + 30], "cut short"),
        (lambda text: text[:-20] if "title" not in text else text[:-30], "cut short|incomplete"),
        (lambda text: text + "End of recording, see notes" + ",x" * 3 + "\n", "line"),
        (lambda text: "".join(text.splitlines(keepends=True)[:1]), "no rows of numbers"),
        (lambda text: re.sub(r"(?<=\d)\.(?=\d)", ",", text), "decimal"),
    ],
)
def test_a_damaged_export_is_refused_with_its_cause(tmp_path, device, damage, cause):
    export, channels, rate, _ = EXPORTS[device]
    with pytest.raises(MindloadError, match=rf"export\.csv.*({cause})"):
        read_raw(saved(tmp_path, damage(export(eeg(len(channels), 4, rate)))))


def test_thousands_separators_are_never_taken_as_decimals(tmp_path):
    text = EXPORTS["legacy emotiv"][0](eeg(14, 4)).replace(",", ";")
    with pytest.raises(MindloadError, match=r"line 2 has '4,\d+\.\d+'"):
        read_raw(saved(tmp_path, re.sub(r";4(\d\d\d\.)", r";4,\1", text)))


def test_no_epoch_bridges_a_gap_in_a_muse_file(tmp_path):
    places = np.delete(np.arange(256 * 60), np.r_[3000:3012, 6000:11000])
    raw = read_raw(saved(tmp_path, muse(eeg(4, 60, 256)[:, places], places)))
    assert (raw.ch_names, raw.info["sfreq"]) == (["TP9", "AF7", "AF8", "TP10"], 256)
    epochs = Preprocessor.named("paper").apply(Signal.from_raw(raw), {})
    touching = [
        any(t < end / 256 and t + 2 > start / 256 for start, end in ((3000, 3012), (6000, 11000)))
        for t in epochs.onsets
    ]
    assert list(~epochs.kept) == touching


@pytest.mark.parametrize(("device", "marker"), [("current emotiv", "7"), ("mind monitor", "/Marker/1")])
def test_markers_become_annotations(tmp_path, device, marker):
    export, channels, rate, _ = EXPORTS[device]
    notes = read_raw(saved(tmp_path, export(eeg(len(channels), 4, rate)))).annotations
    assert list(notes.onset[notes.description == marker]) == [2.0]


def test_an_emotiv_file_cut_between_lines_is_noticed(tmp_path):
    lines = EXPORTS["current emotiv"][0](eeg(14, 4)).splitlines(keepends=True)
    with pytest.raises(MindloadError, match="298 of the 512 samples"):
        read_raw(saved(tmp_path, "".join(lines[:300])))


def test_mind_monitor_at_a_row_a_second_is_no_raw_eeg(tmp_path):
    with pytest.raises(MindloadError, match="Constant"):
        read_raw(saved(tmp_path, mind_monitor(eeg(4, 1), rate=1)))


@pytest.mark.parametrize(
    ("export", "pattern", "written"),
    [
        (muse, r"^1533[\d.]*", "1.53E+09"),
        (muse, r"^(1533\d+)\d\.\d+", r"\g<1>0"),
        (mind_monitor, r"^(2024.{12}):[\d.]*", r"\1"),
    ],
)
def test_timestamps_that_a_spreadsheet_destroyed_ask_for_the_rate(tmp_path, export, pattern, written):
    file = saved(tmp_path, re.sub(pattern, written, export(eeg(4, 40, 256)), flags=re.M))
    with pytest.raises(MindloadError, match="`rate`"):
        read_raw(file)
    assert read_raw(file, Reading(rate=256)).n_times == 40 * 256


@pytest.mark.parametrize(
    ("export", "pattern", "written"),
    [
        (muse, r"^(1533\d+)\.\d+", r"\1"),
        (mind_monitor, r"^2024-03-(\d\d)", r"\1/03/2024"),
        (mind_monitor, r"^2024-03-\d\d \d\d:(\d\d:\d\d\.\d)\d\d", r"\1"),
    ],
)
def test_timestamps_as_a_spreadsheet_writes_them_still_give_the_rate(tmp_path, export, pattern, written):
    raw = read_raw(saved(tmp_path, re.sub(pattern, written, export(eeg(4, 20, 256)), flags=re.M)))
    assert (raw.info["sfreq"], raw.n_times) == (256, 20 * 256)


def test_bare_numbers_need_channels_and_rate(tmp_path):
    numbers = eeg(4)
    numbers[:, 300:310] = np.nan
    np.savetxt(file := tmp_path / "bare.txt", numbers.T, "%16.7e")
    with pytest.raises(MindloadError, match="4 columns in `channels`"):
        read_raw(file)
    raw = read_raw(file, Reading(rate=128, channels=("Fz", "-", "Cz", "Pz")))
    assert raw.ch_names == ["Fz", "Cz", "Pz"]
    np.testing.assert_allclose(raw.get_data() * 1e6, numbers[[0, 2, 3]])


@given(
    rate=st.sampled_from([128, 250, 256, 500]),
    packet=st.sampled_from([1, 12, 32]),
    jitter=st.sampled_from([0, 0.002, 0.01]),
    gaps=st.lists(st.tuples(st.integers(1, 9), st.floats(0.6, 100)), max_size=4, unique_by=lambda gap: gap[0]),
    seed=st.integers(0, 99),
)
def test_rate_and_gaps_survive_rounding_bursts_and_jitter(rate, packet, jitter, gaps, seed):
    rows = np.arange(30 * rate // packet * packet)
    true = rows.copy()
    for place, seconds in gaps:
        true[3 * place * rate // packet * packet :] += round(seconds * rate)
    delays = np.random.default_rng(seed).exponential(jitter, len(rows) // packet)
    arrivals = np.repeat(true[packet - 1 :: packet] / (rate * 1.0002) + delays, packet)
    places, fitted = places_by_time((1.7e9 + arrivals).round(3), rows)
    assert nominal_rate(fitted) == rate
    # A late packet just before a loss may take a small part of that gap.
    found = np.flatnonzero(np.diff(places) > 1)
    assert (np.diff(found, prepend=-rate) > 2 * packet + 2).sum() == len(gaps)
    assert places[-1] == pytest.approx(true[-1], abs=0.1 * rate)


ODD_CELLS = ["", "nan", "inf", "-1e308", "1e18", "9" * 30, "0", "-1", '"', "\0", ",", "99:99:99", "1e-320", "#DIV/0!"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(list(EXPORTS)), st.integers(0, 250), st.integers(-3, 4), st.sampled_from(ODD_CELLS))
def test_one_odd_cell_gives_a_finite_signal_of_its_length_or_a_message_of_ours(device, row, column, cell):
    export, channels, rate, _ = EXPORTS[device]
    rows = [line.split(",") for line in export(eeg(len(channels), 3, rate)).splitlines()]
    rows[row + 8][column] = cell
    with tempfile.TemporaryDirectory() as folder:
        try:
            raw = read_raw(saved(Path(folder), "".join(",".join(cells) + "\n" for cells in rows)))
        except MindloadError as error:
            if error.__cause__:  # a failure that the reader did not foresee
                raise
            return
    assert not np.isinf(raw.get_data()).any()
    assert raw.info["sfreq"] == rate
    assert raw.n_times == pytest.approx(3 * rate, abs=2)


def test_muse_lsls_marker_column_needs_no_name(tmp_path):
    header, *rows = muse(eeg(4, 4, 256)).splitlines()
    rows = [row + ("" if place < 300 else ",5" if place == 512 else ",0") for place, row in enumerate(rows)]
    notes = read_raw(saved(tmp_path, "\n".join([header, *rows]))).annotations
    assert (list(notes.onset), list(notes.description)) == ([2], ["5"])


def test_a_pause_in_openbcis_time_of_day_is_a_gap_and_a_row_of_zeros_no_sample(tmp_path):
    numbers = eeg(8, 8, 250)
    seconds = np.arange(2000) / 250 + 11 * (np.arange(2000) >= 1000)
    rows = [
        f"{place % 1000 % 256}, {', '.join(map(str, row))}, 0.0, 09:30:{at:06.3f}"
        for place, (row, at) in enumerate(zip(numbers.T, seconds, strict=True))
    ]
    top = ["%OpenBCI Raw EEG Data", "%Sample Rate = 250.0 Hz", ",".join("0" * 11)]
    raw = read_raw(saved(tmp_path, "\n".join(top + rows)))
    assert [tuple(note.values())[:3] for note in raw.annotations] == [(4, 11, "BAD_gap")]
    np.testing.assert_allclose(raw.get_data(stop=1000) * 1e6, numbers[:, :1000])
