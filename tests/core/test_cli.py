import json

import pandas as pd
import pytest

from mindload import Registry

SMALL = ["--set", "simulated.subjects=5", "--set", "simulated.seconds=20", "--seeds", 1, "--jobs", 1]
COLUMNS = """evaluator arm dataset labels preprocess source model aligner access seed subject n_epochs auc macro_f1
balanced_accuracy""".split()


def test_a_run_prints_a_summary_and_writes_a_folder_that_repeats_it(cli, tmp_path):
    result = cli("run", *SMALL, "--model", "stack", "--model", "vote", "--reference", "csp")
    [folder] = (tmp_path / "results").iterdir()
    scores = pd.read_csv(folder / "scores.csv")
    assert list(scores.columns)[: len(COLUMNS)] == COLUMNS
    assert list(scores["arm"].unique()) == ["stack", "vote", "spectral", "riemann", "csp"]
    assert set(pd.read_csv(folder / "comparisons.csv")["reference"]) == {"csp"}
    vote = scores[scores["arm"] == "vote"]
    assert format(vote["auc"].mean(), ".3f") in result.stdout
    assert "5 of 5" in result.stdout
    assert cli("run", folder / "experiment.toml", "--jobs", 1, "--out", "again").exit_code == 0
    assert (tmp_path / "again/scores.csv").read_text() == (folder / "scores.csv").read_text()


def test_results_are_never_overwritten_but_the_same_run_may_be_repeated(cli, tmp_path):
    assert cli("run", *SMALL, "--model", "csp", "--out", "out").exit_code == 0
    before = {file: file.stat().st_mtime_ns for file in (tmp_path / "out").rglob("*")}
    assert cli("run", *SMALL, "--model", "csp", "--out", "out").exit_code == 0
    assert "never overwritten" in cli("run", *SMALL, "--model", "riemann", "--out", "out").stderr
    assert before == {file: file.stat().st_mtime_ns for file in (tmp_path / "out").rglob("*")}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run --model stak", "Did you mean 'stack'"),
        ("run --dataset eegmat", "needs a path"),
        ("run --dataset eegmat=nowhere", "no such file or folder"),
        ("run --dataset eegmat=.", "No recording"),
        ("run --labels binry", "Did you mean 'binary'"),
        ("run --reference stak", "no arm 'stak'"),
        ("run --epochs-per-subject many", "epochs_per_subject"),
        ("run --set bandpass.high", "NAME.KEY=VALUE"),
        ("run --set simulated.subjects=1-3", "as in [1,2,3]"),
        ("run --out .", "Name a new place inside it"),
        ("run --model csp --model csp", "appears twice"),
        ("run --preprocess bandpass", "cuts no epochs"),
        ("run --preprocess epochs --preprocess bandpass", "must come before"),
        ("run missing.toml", "Cannot read the experiment file missing.toml"),
        ("describe riemman", "Did you mean 'riemann'"),
        ("list datasetz", "Did you mean 'dataset'"),
    ],
)
def test_a_mistake_gets_a_short_message_and_writes_nothing(cli, tmp_path, words, cause):
    result = cli(*words.split())
    assert result.exit_code == 1
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_help_has_the_defaults_of_the_plugins(cli, monkeypatch):
    assert "[default: transfer with a source, else loso]" in " ".join(cli("run", "--help").stdout.split())
    monkeypatch.setattr(Registry.installed(), "defaults", lambda *_, **__: {"models": "another"})
    assert "[default: another]" in cli("run", "--help").stdout


def test_listing_and_describing(cli):
    views = json.loads(cli("list", "views", "--json").stdout)
    assert {"kind": "view", "name": "psd", "package": "mindload_features"}.items() <= next(
        v for v in views if v["name"] == "psd"
    ).items()
    assert "filters = 6" in cli("describe", "view:csp").stdout
    assert "filters = 6" not in cli("describe", "specialist:csp").stdout
