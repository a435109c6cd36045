"""No result is from before an edit, as happens in a notebook."""

import importlib
import os
import sys
import time
from functools import partial

import mne
import numpy as np
import pytest

import mindload
from doubles import SITES
from mindload import Dataset, MindloadError, Preprocessor, Recording, Span, View
from mindload.engine import identity

STATE = {}


def _load(seed, gain):
    data = np.random.default_rng(seed).standard_normal((len(SITES), 128 * 15)) * 1e-5
    data[-1] *= gain
    return mne.io.RawArray(data, mne.create_info(SITES, 128, "eeg"), verbose="error")


class InMemory(Dataset):
    name = "in-memory"

    def schemes(self):
        return {"binary": {"low": ("low",), "high": ("high",)}}

    def recordings(self):
        for seed in range(8):
            label, gain = ("high", STATE["gain"]) if seed % 2 else ("low", 1)
            yield Recording(str(seed), f"p{seed // 2}", (Span(label),), partial(_load, seed, gain))


class ReadsGlobal(View):
    name = "reads-global"

    def extract(self, epochs):
        return np.log(epochs.data[:, STATE["channels"]].var(axis=2))


class Hides(Preprocessor):
    name = "hides"

    def apply(self, data, notes):
        return data.pick(SITES[: STATE["count"]])


@pytest.fixture(autouse=True)
def _unedited():
    STATE.update(gain=2, channels=[3], count=4)


def auc(run, **settings):
    return (
        run(**{"dataset": InMemory(), "preprocess": ["channels", "epochs"], "models": "csp"} | settings)
        .scores["auc"]
        .mean()
    )


@pytest.mark.parametrize(
    ("settings", "edit"),
    [
        ({}, {"gain": 1}),
        ({"models": {"mine": {"view": ReadsGlobal(), "classifier": "lda"}}}, {"channels": [0]}),
        ({"preprocess": [Hides(), "channels", "epochs"]}, {"count": 3}),
    ],
    ids=["signal", "view", "preprocessor"],
)
def test_an_edit_shows_in_the_next_run(run, cache, settings, edit):
    assert auc(run, **settings) > 0.95
    STATE.update(edit)
    assert auc(run, **settings) < 0.7


def test_a_results_folder_from_before_an_edit_is_not_passed_off_as_new(run, tmp_path):
    settings = {"out": tmp_path / "out", "models": {"mine": {"view": ReadsGlobal(), "classifier": "lda"}}}
    assert auc(run, **settings) == auc(run, **settings)
    STATE["channels"] = [0]
    with pytest.raises(MindloadError, match="other data or code"):
        auc(run, **settings)


def test_an_edited_helper_module_reaches_the_workers(run, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "edited_helper.py").write_text("CHANNELS = [2, 3]")
    helper = importlib.import_module("edited_helper")

    class CallsHelper(View):
        name = "calls-helper"

        def extract(self, epochs):
            return np.log(epochs.data[:, helper.CHANNELS].var(axis=2))

    dataset = {"use": "simulated", "subjects": 3, "seconds": 12, "channels": 6}
    settings = {"dataset": dataset, "models": {"mine": {"view": CallsHelper(), "classifier": "lda"}}, "jobs": 2}
    before = run(**settings).predictions["p_high"]
    (tmp_path / "edited_helper.py").write_text("CHANNELS = [0, 1, 4]")
    importlib.reload(helper)
    after = run(**settings).predictions["p_high"]
    assert not np.allclose(before, after)
    np.testing.assert_allclose(after, run(**settings | {"jobs": 1}).predictions["p_high"])


def test_what_a_script_computes_is_not_left_in_the_cache(run, tmp_path):
    auc(run, cache=tmp_path, models={"mine": {"view": ReadsGlobal(), "classifier": "lda"}})
    assert list(tmp_path.glob("??/*.npz"))
    assert not list(tmp_path.glob("scratch-*"))


def test_a_plugin_edited_since_it_was_loaded_is_not_cached(monkeypatch, tmp_path):
    (source := tmp_path / "plugin.py").write_text("")
    monkeypatch.setattr(identity, "_files", lambda package: [source])
    monkeypatch.setattr(identity, "_sources", lambda package: [])
    monkeypatch.setattr(identity, "_with_imported_plugins", lambda package: {package})
    os.utime(source, (0, 0))
    assert identity.identifiable(View.named("psd"))
    os.utime(source, (time.time() - 0.01,) * 2)
    assert not identity.identifiable(View.named("psd"))


@pytest.mark.parametrize(("line", "known"), [("import numpy, os", True), ("from doubles import SITES", False)])
def test_a_network_file_is_cached_unless_it_imports_a_helper(tmp_path, line, known):
    (tmp_path / "net.py").write_text(line)
    assert identity.identifiable(mindload.Specialist.named({"use": "network", "file": tmp_path / "net.py"})) == known


def test_python_heeds_the_cache_variable(monkeypatch, tmp_path):
    monkeypatch.setenv("MINDLOAD_CACHE", str(tmp_path / "wanted"))
    mindload.run(mindload.Experiment(dataset={"use": "simulated", "subjects": 2, "seconds": 10}, seeds=1), jobs=1)
    assert list((tmp_path / "wanted").glob("??/*.npz"))
