"""The controls that plugins declare: which of them run beside an arm, and their verdicts in the results."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..errors import MindloadError, suggestion
from ..jobs import Arm, Control, Outcome
from ..lazy import np, pd
from ..registry import Registry
from .scoring import in_family

VERDICTS = ("", "passed", "not testable", "failed")  # from best to worst


def declared_controls(registry: Registry) -> list[Control]:
    return list(itertools.chain(*registry.plugins.hook.mindload_controls()))


def control_arms(arm: Arm, controls: Sequence[Control]) -> Iterator[tuple[str, Arm]]:
    """The name of each control that an arm gets, with the arm that runs it."""
    by_name = {control.name: control for control in controls}
    by_access = [control.name for control in controls if arm.access in control.accesses]
    for name in by_access if arm.controls is None else arm.controls:
        if name not in by_name:
            raise MindloadError(
                f"The arm '{arm.name}' asks for an unknown control, '{name}'. {suggestion(name, by_name)}"
            )
        yield name, replace(arm, name=f"{arm.name} ({name})", folds=by_name[name].folds(arm.folds), optional=True)


def with_verdicts(
    control: Control, outcomes: Iterable[Outcome], scores: pd.DataFrame, tests: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """A run's scores and tests with the control's columns, if any arm had it, and a note on each verdict."""
    verdicts, notes = {}, []
    aucs: dict[tuple[str, str, int, str], float] = {}
    for outcome in outcomes:
        if control.name not in outcome.controls:
            continue
        arm = outcome.scores["evaluator"].iloc[0], outcome.job.name
        checked = outcome.controls[control.name]
        verdicts[arm], note = control.judge(outcome.job.name, checked)
        notes.append(note)
        if isinstance(checked, Outcome):
            aucs |= {(*arm, row.seed, row.subject): row.auc for row in checked.scores.itertuples()}
    if not verdicts:
        return scores, tests, notes

    def verdicts_of(table: pd.DataFrame, column: str) -> list[str]:
        return [verdicts.get(arm, "") for arm in zip(table["evaluator"], table[column], strict=True)]

    rows = scores[["evaluator", "arm", "seed", "subject"]].itertuples(index=False, name=None)
    scores = scores.assign(**{f"{control.name}_auc": [aucs.get(row, np.nan) for row in rows]})
    scores[control.name] = verdicts_of(scores, "arm")
    if len(tests):
        sides = zip(verdicts_of(tests, "arm"), verdicts_of(tests, "reference"), strict=True)
        tests = tests.assign(**{control.name: [max(both, key=VERDICTS.index) for both in sides]})
        failed = tests[control.name] == "failed"
        if failed.any():
            tests["family"] = in_family(tests) & ~failed
    return scores, tests, notes
