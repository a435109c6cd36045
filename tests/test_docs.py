import re
import runpy
from pathlib import Path

import pytest

from mindload import Experiment

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_component_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs/reference.py"))["reference"]
    assert (ROOT / "docs/components.md").read_text("utf-8") == reference(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_manuals_experiment_files_are_valid(tmp_path):
    first, second = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/experiments.md").read_text("utf-8"), re.S)
    (file := tmp_path / "experiment.toml").write_text(first + second)
    experiment = Experiment.from_file(file)
    assert [model.label for model in experiment.models] == ["stack", "small-stack", "mine"]
    assert [preprocess.label for preprocess in experiment.preprocess] == ["paper", "no-ica"]
