import shutil

import mne
import numpy as np
import pytest

from mindload import Dataset, MindloadError, Span
from mindload.engine import load_signal
from mindload_tools.conformance import check
from own_data import CAP, RATE, eeg, write

mne_bids = pytest.importorskip("mne_bids")


def bids(root, **settings):
    return Dataset.named({"use": "bids", "path": root, **settings})


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """As MNE-BIDS writes it: three people, each in another format, with a bad channel and an eye channel."""
    root = tmp_path_factory.mktemp("bids")
    for person, form in enumerate(["BrainVision", "EDF", "EEGLAB"], 1):
        for seed, task in enumerate(["rest", "nback"]):
            info = mne.create_info([*CAP, "F7"], RATE, [*["eeg"] * 4, "eog"])
            raw = mne.io.RawArray(eeg(5, seed=2 * person + seed) * 1e-6, info, verbose="error")
            raw.info["bads"], raw.info["line_freq"] = ["O1"], 60
            raw.set_annotations(mne.Annotations([1, 5], [3, 4], ["0-back", "2-back"]) if seed else None)
            path = mne_bids.BIDSPath(subject=f"0{person}", session="a", task=task, datatype="eeg", root=root)
            mne_bids.write_raw_bids(raw, path, allow_preload=True, format=form, verbose="error")
    return root


@pytest.fixture
def root(written, tmp_path):
    return shutil.copytree(written, tmp_path / "bids")


def test_signals_agree_with_mne_bids(written):
    dataset = bids(written, tasks={"rest": "low", "nback": "high"})
    assert (dataset.mains, dataset.expected, len(dataset.selected())) == (60, (3, 6), 6)
    for recording in dataset.selected():
        theirs = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(recording.files[0]), verbose="error")
        signal = load_signal(recording, dataset.mains)
        assert (list(signal.channels), signal.bad_channels, recording.session) == (CAP, ("O1",), "a")
        np.testing.assert_allclose(signal.data, theirs.get_data("eeg"), rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "spans"),
    [
        ({"order": ["rest", "nback"]}, [[Span("rest")], [Span("nback")]]),
        ({"events": {"0-back": "low", "2-back": "high"}}, [[("low", 1, 4), ("high", 5, 9)]]),
        (
            {"tasks": {"REST": "low"}, "events": {"*back": "high"}, "event_seconds": 4},
            [[Span("low")], [("high", 1, 9)]],
        ),
        ({"event_column": "value", "entities": {"task": "n*"}}, [[("1", 1, 4), ("2", 5, 9)]]),
    ],
)
def test_labels_come_from_tasks_or_events(written, settings, spans):
    dataset = bids(written, subjects=[2], **settings)
    assert [list(recording.spans) for recording in dataset.selected()] == spans
    assert len(dataset.scheme("binary")) == 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, r"\(nback, rest\).*bids\.order"),
        ({"tasks": {"rest": "low", "nbak": "high"}}, "Did you mean 'nback'"),
        ({"events": {"easy": "low", "hard": "high"}}, "matches no event.*0-back"),
        ({"events": {"0-back": "low", "3-back": "high"}}, "matches '3-back'"),
        ({"entities": {"task": "nback"}}, r"bids\.events.*0-back"),
        ({"entities": {"ses": "b"}}, "no file has ses-b"),
    ],
)
def test_labels_that_do_not_fit_are_refused_with_what_there_is(written, settings, cause):
    dataset = bids(written, **settings)
    with pytest.raises(MindloadError, match=cause):
        (dataset.schemes(), dataset.selected())


def test_it_passes_the_conformance_check(written):
    check(bids(written, order=["rest", "nback"]))


def test_sidecars_are_inherited_and_derivatives_ignored(root):
    shutil.copytree(root / "sub-01", root / "derivatives/clean/sub-01")
    (root / "task-rest_events.tsv").write_text("onset\tduration\ttrial_type\n2\t5\t0-back\n")
    found = bids(root, events={"0-back": "low", "2-back": "high"}, subjects=1).selected()
    assert [recording.spans[0] for recording in found] == [("low", 1, 4), ("low", 2, 7)]


def test_missing_subjects_are_counted_before_the_run(root, cli):
    for file in (root / "sub-03").rglob("*.set"):
        file.unlink()
    next((root / "sub-03").rglob("eeg")).joinpath("sub-03_ses-a_task-rest_eeg.set").symlink_to("not-fetched")
    result = cli(
        "run", "--dataset", f"bids={root}", "--set", "bids.order=[rest,nback]", "--model", "psd-linear", "--jobs", 1
    )
    before = result.stderr.partition("Preprocessing")[0]
    assert "found 2 subjects and 4 recordings, where a complete copy has 3 and 6" in before
    assert "no labelled EEG was found for sub-03" in before


def test_a_brainvision_file_cut_between_samples_is_noticed(root):
    samples = next(root.rglob("*rest_eeg.eeg"))
    samples.write_bytes(samples.read_bytes()[: 20 * 640])
    with pytest.raises(MindloadError, match=r"rest_eeg\.vhdr lasts 5 s"):
        bids(root, order=["rest", "nback"]).selected()[0].load()


def test_real_sidecars_of_ds003838(real_data, tmp_path):
    root = shutil.copytree(real_data / "ds003838-sidecars", tmp_path / "ds")
    events = next(root.rglob("sub-094_task-memory_events.tsv"))
    events.with_name("sub-094_task-memory_eeg.set").touch()
    dataset = bids(events.parents[2], events={"50??13": "low", "60??13?": "high"}, event_seconds=2.2)
    conditions = [span.condition for span in dataset.recordings()[0].spans]
    assert (conditions.count("low"), conditions.count("high")) == (16, 32)


def test_eegmat_scores_the_same_as_eegmat_files_and_bids(run, tmp_path):
    rows = ["file,subject,label"]
    for person in range(3):
        for number, (task, label) in enumerate([("rest", "low"), ("arithmetic", "high")], 1):
            numbers = eeg(seconds=16 - 2 * number, seed=2 * person + number, alpha=6 / number)
            file = write(
                tmp_path / f"eegmat/Subject0{person}_{number}.edf", numbers, channels=[f"EEG {c}" for c in CAP]
            )
            path = mne_bids.BIDSPath(subject=f"0{person}", task=task, datatype="eeg", root=tmp_path / "bids")
            mne_bids.write_raw_bids(mne.io.read_raw_edf(file, verbose="error"), path, verbose="error")
            rows.append(f"{file},{person},{label}")
    (tmp_path / "table.csv").write_text("\n".join(rows))
    datasets = [
        {"use": "eegmat", "path": tmp_path / "eegmat"},
        {"use": "files", "path": tmp_path / "table.csv"},
        {"use": "bids", "path": tmp_path / "bids", "tasks": {"rest": "low", "arithmetic": "high"}},
    ]
    first, *others = (run(dataset=spec, models=["spectral"], epochs_per_subject=12) for spec in datasets)
    for results in others:
        np.testing.assert_array_equal(results.predictions["p_high"], first.predictions["p_high"])
        np.testing.assert_array_equal(results.scores[["auc", "macro_f1"]], first.scores[["auc", "macro_f1"]])


def by_hand(root, events, subject=1, channels=CAP, listed=None):
    """One recording of 10 s. The tables are given with spaces for tabs, and with ~ for a space."""
    file = write(root / f"sub-{subject}/eeg/sub-{subject}_task-load_eeg.edf", eeg(len(channels)), channels=channels)
    for suffix, rows in (("events", events), ("channels", listed)):
        if rows:
            text = "\n".join(rows).replace(" ", "\t").replace("~", " ")
            file.with_name(file.name.replace("eeg.edf", f"{suffix}.tsv")).write_text(text)
    return root


LEVELS = {"low": "low", "high": "high"}


def test_other_columns_hold_anything_and_stay_with_their_event(tmp_path):
    rows = ["onset duration trial_type stop end digits effort", "1.125 n/a low 0 no 3,7 2", "5 4 high 1 2 1,9,4 7.5"]
    by_hand(tmp_path, rows)
    (tmp_path / "sub-1/eeg/._sub-1_task-load_events.tsv").write_bytes(b"\0\5\xff")
    (recording,) = bids(tmp_path, events=LEVELS).selected()
    assert list(recording.spans) == [event.span for event in recording.events] == [("low", 1.125, 5), ("high", 5, 9)]
    assert [(event.columns["digits"], event.columns["effort"]) for event in recording.events] == [
        ("3,7", 2),
        ("1,9,4", 7.5),
    ]


@pytest.mark.parametrize("settings", [{"events": LEVELS}, {"tasks": {"load": "low"}}])
def test_bad_stretches_and_splices_of_events_tsv_count(tmp_path, settings):
    rows = ["0 5 low", "1 2 BAD_cough", "5 5 high", "6 900 boundary", "8 1 Comment/BAD_jaw"]
    (recording,) = bids(by_hand(tmp_path, ["onset duration trial_type", *rows]), **settings).selected()
    assert [span[:2] for span in load_signal(recording, 50).bad_spans] == [(1, 3), (6, 6), (8, 9)]
    assert recording.files[-1].name.endswith("events.tsv")


def test_bad_stretches_of_a_table_beside_any_file_are_cut_out(tmp_path):
    by_hand(tmp_path, ["onset duration trial_type value", "0 5 low 3", "1 2 BAD_cough 1", "5 5 high 2"])
    stem = "sub-1/eeg/sub-1_task-load"
    (tmp_path / "t.csv").write_text(f"file,subject,label,events\n{stem}_eeg.edf,p1,,{stem}_events.tsv\n")
    (recording,) = Dataset.named({"use": "files", "path": tmp_path / "t.csv"}).selected()
    assert list(recording.spans) == [("low", 0, 1), ("low", 3, 5), ("high", 5, 10)]


def test_a_code_in_two_columns_needs_event_column_even_if_no_one_file_shows_that(tmp_path):
    header = "onset duration trial_type value"
    by_hand(tmp_path, [header, "0 4 1 1", "5 4 2 3"])
    by_hand(tmp_path, [header, "0 4 10 2"], subject=2)
    events = {"1": "low", "2": "high"}
    with pytest.raises(MindloadError, match=r"bids\.event_column=trial_type"):
        bids(tmp_path, events=events).selected()
    (recording,) = bids(tmp_path, events=events, event_column="trial_type").selected()
    assert list(recording.spans) == [("low", 0, 4), ("high", 5, 9)]


def test_brainvisions_markers_answer_to_their_short_names(tmp_path):
    by_hand(tmp_path, ["onset duration trial_type value", "0 0 Stimulus/S~11 11", "5 0 Stimulus/S~12 12"])
    (recording,) = bids(tmp_path, events={"S 11": "low", "S12": "high"}).selected()
    assert [span[:2] for span in recording.spans] == [("low", 0), ("high", 5)]


def test_unused_events_are_counted(tmp_path, caplog):
    by_hand(tmp_path, ["onset duration trial_type", "0 2 low", "3 2 hihg", "n/a 2 low", "6 2 high"])
    bids(tmp_path, events=LEVELS).selected()
    assert "1 in all: 'hihg' (1)" in caplog.text
    assert "1 rows have no onset or no name, and are not used: lines 4" in caplog.text


@pytest.mark.parametrize("names", [[f"EEG {site}-Ref" for site in CAP[::-1]], ["Ch1", "Ch2", "Ch3", "Ch4"]])
def test_channels_tsv_goes_by_site_and_only_without_sites_by_place(tmp_path, names):
    listed = ["name type status", *(f"{site} EEG {'bad' if site == 'Fp2' else 'good'}" for site in CAP), "ECG ECG good"]
    by_hand(tmp_path, None, channels=[*names, "ECG"], listed=listed)
    signal = load_signal(bids(tmp_path, tasks={"load": "low"}).selected()[0], 50)
    numbered = names[0] == "Ch1"
    assert list(signal.channels) == (CAP if numbered else names)
    assert signal.bad_channels == ("Fp2" if numbered else "EEG Fp2-Ref",)


def test_the_sidecar_of_another_run_is_not_inherited(tmp_path):
    by_hand(tmp_path, ["onset duration trial_type", "0 4 low", "5 4 high"])
    table = next(tmp_path.rglob("*events.tsv"))
    table.rename(table.with_name("sub-1_task-load_run-2_events.tsv"))
    assert not bids(tmp_path, events=LEVELS).recordings()
