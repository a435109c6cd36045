"""A step that sees a person's whole session, and a view that reads the ECG."""

from dataclasses import replace

import mne
import numpy as np
import pytest

from doubles import SITES, STEPS, write_recording, write_study
from mindload import MindloadError, Preprocessor, View
from mindload.errors import ExcludedError


class SessionScale(Preprocessor):
    name = "session-scale"

    def apply(self, data, notes):
        return self.apply_session([data], [notes])[0]

    def apply_session(self, recordings, notes):
        spread = np.hstack([signal.data for signal in recordings]).std()
        for own in notes:
            own |= {"together": len(recordings), "spread": 1e6 * spread}
        return [replace(signal, data=1e-5 * signal.data / spread) for signal in recordings]


class NoShortOnes(Preprocessor):
    name = "no-short-ones"

    def apply(self, data, notes):
        if data.data.shape[1] < 5 * data.rate:
            raise ExcludedError("too short")
        return data


def test_a_step_gets_each_persons_recordings_whatever_their_labels(run, tmp_path):
    study = write_study(tmp_path / "study", ["a", "b", "c"])
    write_recording(tmp_path / "study/a_practice.fif", 10, gain=3)  # in no class
    write_recording(tmp_path / "study/b_task_again.fif", 11, seconds=3)  # excluded before the step
    qc = run(dataset=study, preprocess=[NoShortOnes(), SessionScale(), *STEPS], models="psd-linear").qc
    assert qc.set_index("recording")["together"].fillna(0).to_dict() == {
        "a_rest": 3,
        "a_task": 3,
        "b_rest": 2,
        "b_task": 2,
        "c_rest": 2,
        "c_task": 2,
        "b_task_again": 0,
    }
    files = (tmp_path / "study").glob("a_*.fif")
    expected = np.hstack([mne.io.read_raw_fif(file, verbose="error").get_data() for file in files]).std()
    assert qc.loc[qc["subject"] == "a", "spread"].tolist() == pytest.approx([1e6 * expected] * 2)


def test_a_changed_recording_renews_its_whole_session(run, tmp_path, monkeypatch):
    monkeypatch.setattr("mindload.engine.preparing.cache_for", lambda cache, *parts: cache)  # as for an installed step
    study = write_study(tmp_path / "study", ["a", "b"])
    settings = {"dataset": study, "preprocess": [SessionScale(), *STEPS], "models": "psd-linear"}
    before = run(**settings).qc.set_index("recording")["spread"]
    write_recording(tmp_path / "study/a_task.fif", 1, gain=2)
    after = run(**settings).qc.set_index("recording")["spread"]
    assert (after > before).to_dict() == {"a_rest": True, "a_task": True, "b_rest": False, "b_task": False}


class Beats(View):
    name = "beats"
    needs_ecg = True

    def extract(self, epochs):
        times = np.flatnonzero(epochs.ecg.data[0] > 5e-4) / epochs.ecg.rate
        return np.array([[np.sum((times >= onset) & (times < onset + 2))] for onset in epochs.onsets], float)


def test_a_view_gets_the_ecg_or_the_run_says_that_there_is_none(run, tmp_path):
    study = write_study(tmp_path / "study", ["a", "b", "c"], gain=1)
    settings = {"dataset": study, "preprocess": STEPS, "models": {"heart": {"view": Beats()}}}
    with pytest.raises(MindloadError, match="needs an ECG, and a_rest has none"):
        run(**settings)
    for file in (tmp_path / "study").iterdir():
        eeg = mne.io.read_raw_fif(file, verbose="error").get_data()
        ecg = 1e-3 * (np.arange(eeg.shape[1]) % (64 if "task" in file.name else 128) == 0)
        info = mne.create_info([*SITES, "heart"], 128, ["eeg"] * 4 + ["ecg"])
        mne.io.RawArray(np.vstack([eeg, ecg]), info, verbose="error").save(file, overwrite=True, verbose="error")
    assert run(**settings).scores["auc"].tolist() == [1, 1, 1]
