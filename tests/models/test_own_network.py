import io

import numpy as np
import pytest

from mindload import Context, MindloadError, Results, Specialist
from mindload.engine import load_state, save_state
from mindload_models import own_network
from two_datasets import cohort_of, design

pytest.importorskip("torch")
LOG_POWER = """
from torch import nn

class LogPower(nn.Module):
    def __init__(self, n_chans, n_outputs, filters=4):
        super().__init__()
        self.filters = nn.Conv1d(n_chans, filters, 16)
        self.head = nn.Linear(filters, n_outputs)

    def forward(self, x):
        return self.head(self.filters(x).var(dim=2).log())
"""


def fitted(file, code, **settings):
    file.write_text(code)
    model = Specialist.named({"use": "network", "file": file, "passes": 1} | settings)
    cohort = cohort_of(np.random.default_rng(0).normal(size=(16, 3, 32)), *design(16), model.view)
    return model.fit(cohort, Context()), cohort.features


def test_a_file_beside_the_experiment_becomes_a_specialist_and_an_edit_takes_effect(cli, tmp_path):
    (folder := tmp_path / "study").mkdir()
    (folder / "experiment.toml").write_text("""
        seeds = 1
        dataset = { use = "simulated", subjects = 5, seconds = 20 }
        evaluators.kfold = { folds = 2 }
        models.mine = { use = "network", file = "net.py", options = { filters = 8 }, learning_rate = 0.02 }
    """)
    scores = []
    for code in (LOG_POWER, LOG_POWER.replace(".log())", ".log() * 0)")):
        (folder / "net.py").write_text(code)
        outcome = cli("run", "study/experiment.toml", "--jobs", 1, "--out", out := f"out-{len(scores)}")
        assert outcome.exit_code == 0, outcome.output
        scores.append(Results.load(out).scores["auc"].mean())
    assert scores[0] > 0.65
    assert scores[1] == 0.5


def test_a_saved_network_runs_its_file_only_when_asked(tmp_path, monkeypatch):
    file, mark = tmp_path / "net.py", tmp_path / "ran"
    predictor, features = fitted(file, f"{LOG_POWER}\nopen({str(mark)!r}, 'w').close()")
    expected = predictor.predict(features)
    save_state(predictor, saved := io.BytesIO())
    mark.unlink()
    monkeypatch.setattr(own_network, "_LOADED", {})  # as in a new process
    saved.seek(0)
    loaded = load_state(saved)
    (changed := tmp_path / "changed.py").write_text(LOG_POWER)
    own_network.load_code(changed)
    with pytest.raises(MindloadError, match=r"net\.py.*--code"):
        loaded.predict(features)
    assert not mark.exists()
    own_network.load_code(file.rename(tmp_path / "moved.py"))
    np.testing.assert_array_equal(loaded.predict(features), expected)


def test_a_function_with_lazy_layers_works_and_cannot_mix_epochs(tmp_path):
    code = """
from torch import nn

class Centre(nn.Module):
    def forward(self, x):
        return x - x.mean() + nn.functional.dropout(x)

def make(n_outputs):
    return nn.Sequential(Centre(), nn.Flatten(), nn.LazyLinear(n_outputs))
"""
    predictor, features = fitted(tmp_path / "net.py", code, module="make")
    last = {view: x[-1:] for view, x in features.items()}
    np.testing.assert_array_equal(predictor.predict(last), predictor.predict(features)[-1:])


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        ("x = (", {}, "SyntaxError.*line 1"),
        ("\nimport missing_package", {}, "line 2 failed with ModuleNotFoundError"),
        ("x = 1", {}, "defines no subclass"),
        (LOG_POWER, {"module": "LogPowr"}, "no module 'LogPowr'.*LogPower"),
        (f"{LOG_POWER}\nclass Other(nn.Module): pass", {}, "LogPower or Other"),
        (LOG_POWER, {"options": {"filtres": 2}}, "Cannot call LogPower.*filtres"),
        (LOG_POWER.replace("n_chans", "width"), {}, "missing a required argument: 'width'"),
        (LOG_POWER.replace("(filters, n_outputs)", "(filters, 5)"), {}, r"into \(1, 5\)"),
        (LOG_POWER.replace("dim=2", "dim=1"), {}, "line 11 failed with RuntimeError"),
        (LOG_POWER, {"sha256": "abc"}, "not that in network.sha256"),
    ],
)
def test_mistakes_in_the_file_are_named(tmp_path, code, settings, message):
    with pytest.raises(MindloadError, match=message):
        fitted(tmp_path / "net.py", code, **settings)


def test_a_missing_file_is_refused_before_any_work(tmp_path):
    with pytest.raises(MindloadError, match="Cannot read the network's code"):
        Specialist.named({"use": "network", "file": tmp_path / "net.py"}).check_installed()
