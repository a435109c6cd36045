"""The plan of a run: each evaluator's jobs with their controls, checked without reading a signal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from ..errors import MindloadError, NotPossibleError
from ..experiment import Experiment
from ..jobs import Arm, Control, Job, Skip
from .arms import check_arm, check_data
from .controls import control_arms
from .people import check_people


class JobKey(NamedTuple):
    """A job's place in the plan. A control has the key of its arm, with its own name in `control`."""

    evaluator: str
    name: str
    control: str = ""


Plan: TypeAlias = dict[JobKey, Job | Skip]


def full_name(item: Job | Skip) -> str:
    """A name that is unique within the evaluator. A skip of a whole part is named after that part."""
    return item.name if item.part in ("", item.name) else f"{item.part}: {item.name}"


def make_plan(experiment: Experiment, controls: Sequence[Control]) -> tuple[Plan, list[str]]:
    """Every job or reason to skip one, and notes on them."""
    plan: Plan = {}
    notes: list[str] = []
    check_people([experiment.dataset, *experiment.sources])
    for key, item in _items(experiment, controls):
        if key in plan:
            raise MindloadError(f"Two arms of '{key.evaluator}' are called '{key.name}'. Give one a name of its own.")
        plan[key] = item
        if isinstance(item, Skip):
            continue
        with skipping(plan, key):
            check_data(item.data)
            if isinstance(item, Arm):
                notes += check_arm(item)
            elif item.view:
                item.view.check_installed()
    return plan, list(dict.fromkeys(notes))


def _items(experiment: Experiment, controls: Sequence[Control]) -> Iterator[tuple[JobKey, Job | Skip]]:
    for evaluator in experiment.evaluators:
        for item in evaluator.plan(experiment):
            key = JobKey(evaluator.label, full_name(item))
            yield key, item
            if isinstance(item, Arm):
                for name, control in control_arms(item, controls):
                    yield key._replace(control=name), control


@contextmanager
def skipping(plan: Plan, key: JobKey) -> Iterator[None]:
    """Replace an optional job by a skip if it turns out not to be possible."""
    try:
        yield
    except NotPossibleError as error:
        job = plan[key]
        if isinstance(job, Skip) or not job.optional:
            raise
        plan[key] = Skip(job.name, str(error), job.part)
