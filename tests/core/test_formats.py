"""What a release stored must open in every later one. Never regenerate data/format-1: it is a run on simulated data."""

import shutil
import tomllib
from pathlib import Path

from mindload import Experiment, Results

STORED = Path(__file__).parent / "data/format-1"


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
