"""What a release stored must open in every later one. Never regenerate data/format-1: it is a run on simulated data."""

import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from mindload import Experiment, Results
from mindload.engine.migrations import from_format_1, scores_from_format_1

STORED = Path(__file__).parent / "data/format-1"
CLASS_OF = {"rest": "low", "sums": "high", "stroop": "high"}


def contains(whole, part):
    """Whether `whole` has all that `part` has. Later releases may add settings."""
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


def test_an_experiment_of_format_1_keeps_every_setting():
    file = STORED / "experiment.toml"
    assert contains(tomllib.loads(Experiment.from_file(file).to_toml()), tomllib.loads(file.read_text("utf-8")))


def test_results_of_format_1_open_whole_and_give_a_report(cli, tmp_path):
    results = Results.load(STORED)
    assert list(results.scores["arm"].unique()) == ["stack", "multiband", "spectral", "riemann", "csp"]
    assert len(results.predictions) == results.scores["n_epochs"].sum()
    assert results.comparisons["p_bh"].count() == 12
    assert cli("report", shutil.copytree(STORED, tmp_path / "copy")).exit_code == 0
    assert "multiband" in (tmp_path / "copy/report.html").read_text("utf-8")


def test_format_1_gets_its_conditions_where_its_recordings_show_them():
    both = {"dataset": "one file", "conditions": "rest sums", "kept_low": 5, "kept_high": 5}
    rows = [{"dataset": "apart", "conditions": name, f"kept_{label}": 5} for name, label in CLASS_OF.items()]
    provenance, _ = from_format_1({"components": []}, pd.DataFrame([*rows, both]).assign(labels="binary"))
    conditions = [entry["conditions"] for entry in provenance["classes"]]
    assert conditions == [{"low": ["rest"], "high": ["sums", "stroop"]}, {"low": [], "high": []}]


def test_format_1_gets_short_names():
    scores = pd.DataFrame({"arm": ["a/binary/csp [b]", "stack/csp"], "dataset": "a", "labels": "binary"})
    assert scores_from_format_1(scores)["short_name"].tolist() == ["csp [b]", "stack/csp"]


def test_format_1_keeps_its_defaults_and_its_recipes(tmp_path):
    assert [part.name for part in Experiment(format=1).components()[1:3]] == ["paper", "stack"]
    earlier = Experiment(format=1, preprocess="stream", models="multiband")
    (tmp_path / "again.toml").write_text(earlier.to_toml())
    for experiment in (earlier, Experiment.from_file(tmp_path / "again.toml")):
        [stream], [multiband] = experiment.preprocess, experiment.models
        assert (stream.skip, multiband.muscle, multiband.classifier.penalty) == (("blinks",), 0, 0.005)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("seeds = 1", ["stream", "multiband"]),
        ("set.bandpass.high = 30", ["stream", "multiband"]),
        ("set.ica.rule = 'frontal'", ["paper", "multiband"]),
        ("set.csp.filters = 4", ["stream", "stack"]),
        ("evaluators = 'study'", ["paper", "multiband"]),
        ("evaluators = 'signature'", ["paper", "multiband"]),
    ],
)
def test_a_file_that_states_no_format_opens_with_the_parts_that_it_needs(tmp_path, text, names):
    (tmp_path / "short.toml").write_text(text)
    assert [part.name for part in Experiment.from_file(tmp_path / "short.toml").components()[1:3]] == names
