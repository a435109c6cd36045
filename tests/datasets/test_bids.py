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
