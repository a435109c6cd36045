"""All analyses as one run, with one family of tests."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from mindload import Arm, Evaluator, Experiment, MindloadError, Summary, by_name
from mindload.component import Component
from mindload.constants import PAPER
from mindload.errors import suggestion
from mindload.jobs import Data, Job, Outcome, Request, Skip, finished
from mindload.lazy import pd

from .analysis import Analysis, refuse_if_empty, unused_options
from .published import add_published, beside_published

DEEP = "deep"
NOT_PICKED = "Not among those picked with --only."
ANALYSES = tuple(
    """quality cleaning montage stacking ablation signature transfer-baselines construct alignment device foundation
    deep-baselines adversarial""".split()
)


def is_deep(*components: Component | None) -> bool:
    return any(part.extra == DEEP for component in components if component for part in component.walk())


def job_is_deep(job: Job | Skip) -> bool:
    if isinstance(job, Arm):
        return is_deep(job.model, job.aligner)
    return isinstance(job, Request) and is_deep(job.view)


class Study(Evaluator):
    """Every analysis of the paper that the datasets allow, with their main tests corrected together.

    The target and the sources count alike: each is the target in turn. `mindload study` runs this evaluator.
    """

    name = "study"
    citation = PAPER
    usual_preprocess = "paper"

    analyses: tuple[Evaluator, ...] = by_name(ANALYSES, min_length=1, description="Any evaluators.")
    only: tuple[str, ...] = Field((), description="Run these analyses only; deep is all that have a deep model.")
    skip: tuple[str, ...] = Field((), description="Leave these out; deep is every deep model, in whichever analysis.")

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"analyses": [name for name in ANALYSES if name != "cleaning"]} | settings

    @field_validator("only", "skip", mode="before")
    @classmethod
    def _as_names(cls, value: object) -> object:
        if not isinstance(value, list | tuple):
            return value
        return tuple(name.strip() for text in value for name in str(text).split(",") if name.strip())

    @model_validator(mode="after")
    def _known_analyses(self) -> Self:
        names = [_spelling(analysis.label) for analysis in self.analyses]
        if len(set(names)) < len(names):
            raise MindloadError(f"Each of {self.label}.analyses needs a name of its own.")
        if any(isinstance(analysis, Study) for analysis in self.analyses):
            raise MindloadError(f"{self.label}.analyses holds another study. List that one's analyses instead.")
        for name in (*self.only, *self.skip):
            if _spelling(name) not in (*names, DEEP):
                raise MindloadError(f"There is no analysis '{name}'. {suggestion(name, (*names, DEEP))}")
        return self

    def plan(self, experiment: Experiment) -> Iterable[Job | Skip]:
        items = [
            (place, replace(item, part=analysis.label))
            for place, analysis in enumerate(self.analyses)
            for item in self._planned(analysis, experiment)
        ]
        picked = [item for _, item in items if not isinstance(item, Skip) or item.reason != NOT_PICKED]
        refuse_if_empty(self.label, picked)
        first_use: dict[Data, int] = {}

        def order(place: int, item: Job | Skip) -> tuple[int, int]:
            """Classical jobs first, by their data so that they share fits; then the deep ones, by analysis."""
            if isinstance(item, Skip):
                return -2, 0
            return place if job_is_deep(item) else -1, first_use.setdefault(item.data, len(first_use))

        return [item for _, item in sorted(items, key=lambda entry: order(*entry))]

    def summarise(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        # A job that failed on the data was planned after every skip, and its reason is the one worth giving.
        refuse_if_empty(self.label, reversed([*outcomes.values()]))
        whole = Summary(notes=unused_options(self.label, experiment) if experiment.evaluators == (self,) else [])
        scores, predictions, published = [], [], []
        for analysis in self.analyses:
            own = dict(_outcomes_of(analysis.label, outcomes.values()))
            ran = finished(own)
            if not ran:
                continue
            summary = analysis.summarise(own, experiment)
            if isinstance(analysis, Analysis):
                datasets = analysis.chosen(experiment)
                published += beside_published(analysis.name, analysis.label, summary.tables, datasets)
            whole.tests += [{"evaluator": analysis.label, **test} for test in summary.tests]
            whole.tables |= summary.tables
            whole.figures |= summary.figures
            whole.notes += summary.notes
            scores += [outcome.scores for outcome in ran] if summary.scores is None else [summary.scores]
            predictions += [o.predictions for o in ran] if summary.predictions is None else [summary.predictions]
        add_published(whole, "published", published)
        whole.scores, whole.predictions = (
            pd.concat([table for table in tables if len(table)] or [pd.DataFrame()], ignore_index=True)
            for tables in (scores, predictions)
        )
        return whole

    def _planned(self, analysis: Evaluator, experiment: Experiment) -> list[Job | Skip]:
        name, only, skip = _spelling(analysis.label), set(map(_spelling, self.only)), set(map(_spelling, self.skip))
        if name in skip:
            return [Skip(analysis.label, "Left out with --skip.")]
        if only and name not in only and not (DEEP in only and is_deep(analysis)):
            return [Skip(analysis.label, NOT_PICKED)]
        if DEEP not in skip:
            return list(analysis.plan(experiment))
        # Decided before planning, which may look for pretrained weights on the network.
        if isinstance(analysis, Analysis) and is_deep(*analysis.essential()):
            return [Skip(analysis.label, "Left out with --skip deep.")]
        items = list(analysis.plan(experiment))
        kept = [item for item in items if not job_is_deep(item)]
        return [*kept, Skip("deep models", "Left out with --skip deep.")] if len(kept) < len(items) else kept


def _spelling(name: str) -> str:
    return name.lower().replace("_", "-")


def _outcomes_of(analysis: str, outcomes: Iterable[Outcome | Skip]) -> Iterator[tuple[str, Outcome | Skip]]:
    """One analysis's outcomes, under the names that they have when it runs alone."""
    for outcome in outcomes:
        item = outcome.job if isinstance(outcome, Outcome) else outcome
        if item.part == analysis:
            yield item.name, outcome
