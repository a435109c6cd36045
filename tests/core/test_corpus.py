import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doubles import SITES, STEPS, save_recording, write_recording, write_study
from mindload import MindloadError, Signal
from mindload.engine import copies, fingerprint


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "study", "abcd")


@pytest.fixture
def evaluate(run, study):
    return lambda **settings: run(**{"dataset": study, "preprocess": STEPS, "models": "csp"} | settings)


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: (data, SITES),
        lambda data: (data * 0.5 + 1e-3, SITES),
        lambda data: (np.round(data, 7), SITES),
        lambda data: (data[::-1], SITES[::-1]),
        lambda data: (data[:, :-200], SITES),
        lambda data: (data[:, 1:], SITES),
        lambda data: (data[:, 777:], SITES),
        lambda data: (data - data.mean(axis=0), SITES),
        lambda data: (data - data[:1], SITES),
        lambda data: (data + 3e-5 * np.random.default_rng(0).standard_normal(data.shape[1]), SITES),
        lambda data: (mne.filter.filter_data(data, 128, 1, 30, verbose="error"), SITES),
    ],
    ids="identical rescaled rounded reordered shortened late later average referenced common-noise filtered".split(),
)
def test_a_subject_who_shares_a_signal_with_an_earlier_one_is_left_out_whole(evaluate, study, resave):
    save_recording(study.path / "d_task.fif", *resave(write_recording(study.path / "b_rest.fif", 50, seconds=20)))
    results = evaluate()
    assert list(results.scores["subject"]) == ["a", "b", "c"]
    assert list(results.qc.query("status == 'excluded'")["recording"]) == ["d_rest", "d_task"]
    assert list(results.qc.query("duplicate")["recording"]) == ["d_rest", "d_task"]
    assert "d_task (folder, subject d) is the same signal as b_rest" in results.provenance["notes"][0]


def test_a_sources_copy_of_a_target_subject_is_left_out(evaluate, tmp_path):
    source = write_study(tmp_path / "source", "uvwxyz").updated({"alias": "other"})  # its first four are the target's
    qc = evaluate(sources=source, evaluators="loso").qc
    assert list(qc.query("status == 'kept'")["subject"].unique()) == ["a", "b", "c", "d", "y", "z"]


@given(
    st.integers(0, 1000), st.sampled_from([0, 1, 100]), st.sampled_from([1, 12, 64]), st.sampled_from([0.1, 10, 50, 60])
)
def test_different_signals_are_not_copies_however_alike_their_tones_and_padding(seed, hum, seconds, hertz):
    times = np.arange(128 * seconds) / 128
    signals = np.random.default_rng(seed).standard_normal((6, 4, len(times))) + hum * np.sin(2 * np.pi * hertz * times)
    signals[..., : len(times) // 3] = 0
    assert not copies([fingerprint(Signal(data, 128, SITES)) for data in signals])


def test_a_subject_left_with_one_class_trains_but_has_no_scores(evaluate, study):
    (study.path / "b_task.fif").unlink()
    results = evaluate(models=["csp", "riemann"])
    undefined = results.scores[results.scores[["auc", "macro_f1", "balanced_accuracy"]].isna().all(axis=1)]
    assert list(undefined["subject"]) == ["b", "b"]
    assert set(results.comparisons["n"]) == {3}


def test_recordings_with_other_channels_meet_on_the_shared_ones(evaluate, study):
    write_recording(study.path / "a_rest.fif", 70, sites=["Cz", "O2", "O1", "F3"])
    assert "3 shared channels: F3 O1 O2" in evaluate().provenance["notes"][-1]


def test_rejected_epochs_are_counted_by_reason_and_class(evaluate, study):
    data = write_recording(study.path / "a_task.fif", 71)
    data[0, 300] = 1e-3
    data[:, -40:] = 0
    save_recording(study.path / "a_task.fif", data)
    row = evaluate(set={"reject.limit": 200}).qc.set_index("recording").loc["a_task"]
    assert (row["epochs_high"], row["kept_high"]) == (11, 8)
    assert row["rejected"] == "2 over 200 µV; 1 constant or missing signal"


def test_an_unreadable_file_is_named(evaluate, study):
    (study.path / "c_rest.fif").write_bytes(b"not a recording")
    with pytest.raises(MindloadError, match=r"Cannot read .*c_rest\.fif"):
        evaluate()


def test_one_subject_is_refused(evaluate, study):
    with pytest.raises(MindloadError, match="at least two subjects"):
        evaluate(dataset=study.updated({"subjects": ["a"]}))


def test_features_that_cannot_fit_in_memory_are_refused_before_they_are_made(evaluate, monkeypatch):
    monkeypatch.setattr("mindload.engine.corpus.CHECKED_EPOCHS", 0)
    monkeypatch.setattr("mindload.engine.corpus.COPIES_OF_FEATURES", 1e12)
    with pytest.raises(MindloadError, match="--epochs-per-subject"):
        evaluate(set={"csp.filters": 3})
