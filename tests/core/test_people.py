"""One person in two datasets is held out of both."""

import numpy as np
import pytest

from doubles import STEPS, Spy, write_recording, write_study
from mindload import MindloadError


@pytest.fixture
def studies(tmp_path):
    target = write_study(tmp_path / "target", ["p1", "p2", "p3"])
    (tmp_path / "source").mkdir()
    for seed, name in enumerate(f"{subject}_{task}" for subject in ("P01", "P02", "P09") for task in ("rest", "task")):
        write_recording(tmp_path / f"source/{name}.fif", 100 + seed)
    return target, target.updated({"path": tmp_path / "source", "alias": "other"})


def people_per_fit(run, target, source, evaluator):
    """How many subjects of the target and of the source each fit was given."""
    Spy.seen.clear()
    run(dataset=target, sources=source, preprocess=STEPS, models=Spy(), evaluators=evaluator)
    cohorts = [event[1] for event in Spy.seen if event[0] == "fit"]
    return sorted(tuple(len(np.unique(c.groups[c.datasets == dataset])) for dataset in (0, 1)) for c in cohorts)


def test_equal_names_in_two_own_datasets_must_be_explained(run, studies):
    with pytest.raises(MindloadError, match=r"p1, p2\. If .* --set other\.people=A.* --set other\.people=B"):
        people_per_fit(run, *studies, "transfer")


@pytest.mark.parametrize(
    ("people", "evaluator", "fits"),
    [
        ("folder", "loso", [(2, 2), (2, 2), (2, 3)]),
        ("other", "loso", [(2, 3)] * 3),
        ("folder", "transfer", [(2, 0)] * 3 + [(2, 2), (2, 2), (2, 3)]),
        ("folder", "zero-shot", [(0, 2), (0, 2), (0, 3)]),
        ("other", "zero-shot", [(0, 3)]),
    ],
)
def test_the_same_people_are_held_out_on_both_sides(run, studies, people, evaluator, fits):
    target, source = studies
    target, source = target.updated({"people": "Folder "}), source.updated({"people": people})
    assert people_per_fit(run, target, source, evaluator) == fits


def test_a_setting_that_cannot_be_meant_is_refused(run, studies):
    target, source = studies
    with pytest.raises(MindloadError, match="both have subjects"):
        people_per_fit(run, target.updated({"people": "lab"}), source, "loso")
    with pytest.raises(MindloadError, match="no subject has the same name"):
        people_per_fit(run, target, source.updated({"people": "folder", "subjects": ["P09"]}), "loso")


def test_two_tasks_of_the_same_people_may_share_their_rest(run, studies):
    target, source = studies
    (source.path / "P01_rest.fif").write_bytes((target.path / "p1_rest.fif").read_bytes())
    results = run(dataset=target, sources=source.updated({"people": "folder"}), preprocess=STEPS, models="csp")
    assert set(results.qc["status"]) == {"kept"}
