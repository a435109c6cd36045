"""The examples of docs/python.md, as they are written."""

import re
from pathlib import Path

import mne
import numpy as np
import pytest

import mindload
from isolation import own_network
from measured import study
from notebooks import executed

PAGE = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8")
RUNNING, SAVING, WRAPPING = re.findall(r"```python\n(.*?)```", PAGE, re.S)
READING = """
import os, pathlib, mne
os.environ["MINDLOAD_CACHE"] = "cache"
files = sorted(pathlib.Path({folder!r}).rglob("Subject0[0-3]_?.edf"))
raws = [mne.io.read_raw_edf(file, verbose="error").crop(0, 40) for file in files]
people, labels = [file.stem[:-2] for file in files], ["low", "high"] * 4
"""


@pytest.mark.skipif(not own_network(), reason="needs a network of its own for the kernel")
def test_the_example_runs_on_eegmat_in_a_notebook_with_two_workers(real_data, tmp_path):
    checks = """
assert results.scores.groupby("arm")["auc"].count().to_dict() == dict.fromkeys(["both", "forest", "mdm", "mine"], 12)
assert decoder.predict(raws[0])["p_high"].count() > 20
"""
    sources = [READING.format(folder=str(real_data / "eegmat")), RUNNING, "results", SAVING, checks]
    _, running, summary, *_ = executed(sources, tmp_path)
    assert sum("image/png" in output.get("data", ()) for output in running.outputs) > 2
    assert "forest" in summary.outputs[-1].data["text/html"]


def test_the_estimator_and_the_file_work_as_shown(tmp_path):
    data = np.random.default_rng(0).normal(0, 1e-5, (60, 4, 256))
    y = np.arange(60) % 2
    data[y == 1, 0] *= 2
    epochs = mne.EpochsArray(data, mne.create_info(["F3", "F4", "O1", "O2"], 128, "eeg"), verbose="error")
    names = {"epochs": epochs, "y": y, "subjects": np.arange(60) // 10}
    exec(WRAPPING, names)
    assert names["search"].best_score_ > 0.9
    (tmp_path / "forest.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1])
    [model] = mindload.Experiment.from_file(tmp_path / "forest.toml").models
    assert [candidate.classifier.built().max_depth for candidate in model.candidates()] == [4, 8, None]


def test_a_held_out_persons_labels_change_neither_what_tune_picks_nor_a_prediction(run):
    table = study({"low": 0, "high": 0.5}, people=5, sessions=2, sites=["F3", "F4", "P3", "P4"], seconds=12)
    permuted = table.copy()
    permuted.loc[:3, "label"] = ["high", "low", "low", "high"]
    model = {"view": ["psd", "tangent"], "classifier": "svm", "tune": {"classifier.c": [0.01, 0.1, 1, 10, 100]}}
    first, second = (run(dataset=own, models={"both": model}, epochs_per_subject="all") for own in (table, permuted))

    def picks(results):
        return results.tables["loso-tuning"].set_index("subject")["value"]

    def answers(results, subject):
        return np.sort(results.predictions.loc[results.predictions["subject"] == subject, "p_high"])

    assert picks(first)["p0"] == picks(second)["p0"]
    np.testing.assert_array_equal(answers(first, "p0"), answers(second, "p0"))
    # Where that person trains, their labels do count.
    assert not picks(first).equals(picks(second))
    assert not np.allclose(answers(first, "p1"), answers(second, "p1"))
