import errno
import importlib
import pickle
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from doubles import STEPS, Spy, write_recording, write_study
from mindload import MindloadError, Specialist
from mindload.engine.cache import Cache
from mindload.engine.identity import identity
from mindload_models.paired import Paired


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "study", "abcde")


@pytest.fixture
def predict(run, study, tmp_path):
    def predict(cache="warm", **settings):
        settings = {"dataset": study, "preprocess": STEPS, "models": ["psd-linear", "csp"]} | settings
        return run(cache=tmp_path / cache, **settings).predictions

    return predict


@pytest.fixture
def fits(monkeypatch):
    names, fit = [], Paired.fit
    monkeypatch.setattr(Paired, "fit", lambda self, *arguments: names.append(self.name) or fit(self, *arguments))
    return names


@pytest.mark.parametrize(
    "change",
    [
        {"set": {"psd.bands": [[1, 5], [5, 30]]}},
        {"set": {"epochs.length": 1}},
        {"set": {"csp.filters": 2}},
        {"epochs_per_subject": 10},
    ],
)
def test_a_changed_setting_gives_what_an_empty_cache_gives(predict, change):
    before = predict()
    assert_frame_equal(after := predict(**change), predict("empty", **change))
    assert not after.equals(before)


def test_a_changed_file_gives_what_an_empty_cache_gives(predict, study):
    before = predict()
    write_recording(study.path / "c_task.fif", seed=99)
    assert_frame_equal(after := predict(), predict("empty"))
    assert not after.equals(before)


def test_three_subjects_and_then_five_give_what_an_empty_cache_gives(predict, study):
    assert predict(dataset=study.updated({"subjects": 3}))["subject"].nunique() == 3
    assert_frame_equal(predict(), predict("empty"))


def test_changed_plugin_code_gives_what_an_empty_cache_gives(predict, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def model(statistic):
        (tmp_path / "edited.py").write_text(
            "import mindload\nclass Mine(mindload.View):\n    name = 'mine'\n"
            f"    def extract(self, epochs): return epochs.data.{statistic}(axis=2)\n"
        )
        importlib.invalidate_caches()
        sys.modules.pop("edited", None)
        return Specialist.named({"use": "custom", "view": importlib.import_module("edited").Mine()})

    before = predict(models=model("std"))
    assert_frame_equal(after := predict(models=model("max")), predict("empty", models=model("max")))
    assert not after.equals(before)


def test_only_added_models_are_fitted_and_they_share_their_members(predict, fits):
    predict(models=["stack"])
    assert sorted(fits) == sorted(["spectral", "riemann", "csp"] * 5)
    fits.clear()
    predict(models=["stack", "psd-linear"])
    assert fits == ["psd-linear"] * 5
    fits.clear()
    predict(models=["stack", "vote", "psd-linear", {"use": "stack", "alias": "two", "members": ["csp", "riemann"]}])
    assert sorted(fits) == sorted(["spectral", "riemann", "csp"] * 5)


def test_damaged_and_missing_entries_are_rebuilt(predict, tmp_path):
    before = predict()
    for number, entry in enumerate(sorted((tmp_path / "warm").rglob("*.npz"))):
        content = bytearray(entry.read_bytes())
        content[len(content) // 2] ^= 0xFF
        entry.write_bytes([content, content[:50], b""][number % 3])
    assert_frame_equal(predict(), before)


def test_the_cache_may_be_deleted_during_a_run(predict, tmp_path, monkeypatch):
    expected, put = predict("other"), Cache.put
    monkeypatch.setattr(Cache, "put", lambda self, *entry: put(self, *entry) or shutil.rmtree(self.folder))
    assert_frame_equal(predict(), expected)


def test_a_full_disk_is_a_clear_error_and_leaves_no_entry(tmp_path, monkeypatch):
    def fail(file, **arrays):
        file.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("mindload.engine.storage.np.savez", fail)
    with pytest.raises(MindloadError, match=r"No space left on device.*--cache"):
        Cache(tmp_path).put("key", np.zeros(3))
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


class Vandal(Spy):
    name = "vandal"

    def fit(self, cohort, context):
        self.view.of(cohort.features)[:] = 1
        return super().fit(cohort, context)


def test_a_model_that_writes_into_its_features_harms_neither_the_cache_nor_other_models(predict):
    with pytest.raises(MindloadError, match=r"'vandal'.*copy"):
        predict(models=[Vandal(), "csp"])
    assert_frame_equal(predict(), predict("empty"))


def test_epochs_that_cannot_fit_on_the_disk_are_refused_at_the_first_recording(predict, tmp_path, monkeypatch):
    predict("roomy")
    needed = sum(entry.stat().st_size for entry in (tmp_path / "roomy").rglob("*.npz"))
    monkeypatch.setattr(shutil, "disk_usage", lambda place: SimpleNamespace(free=needed))
    predict("enough")
    monkeypatch.setattr(shutil, "disk_usage", lambda place: SimpleNamespace(free=needed / 10))
    with pytest.raises(MindloadError, match=r"epochs would take about.*--cache"):
        predict("cramped")
    assert not list(tmp_path.glob("cramped/*/*"))


def test_a_fresh_worker_finds_the_same_keys_although_it_has_imported_fewer_plugins():
    model = Specialist.named("psd-linear")
    script = "import pickle, sys; from mindload.engine.identity import identity;"
    script += "print(identity(pickle.load(sys.stdin.buffer)))"
    worker = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(model), capture_output=True, check=True)
    assert worker.stdout.decode().strip() == identity(model)
