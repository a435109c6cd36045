"""What all analyses share: every dataset of the experiment is the target in turn."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations
from typing import Any

from pydantic import Field

from mindload import Dataset, Experiment, Figure, MindloadError, NotPossibleError, Summary
from mindload.component import Component
from mindload.constants import PAPER
from mindload.errors import suggestion
from mindload.jobs import Job, Outcome, Skip, finished
from mindload.lazy import pd

from ..comparison import Comparison
from .published import add_published, beside_published

ONE_DATASET = "It compares datasets, and there is only one."


def datasets_of(experiment: Experiment) -> tuple[Dataset, ...]:
    return (experiment.dataset, *experiment.sources)


def scheme_for(dataset: Dataset, wanted: str) -> str | None:
    """The wanted label scheme or, where a dataset has a single way to label its recordings, that one."""
    if wanted in dataset.schemes():
        return wanted
    distinct = distinct_schemes(dataset)
    return distinct[0] if len(distinct) == 1 and wanted in ("binary", "extreme") else None


def distinct_schemes(dataset: Dataset) -> list[str]:
    """The label schemes, without those that repeat an earlier one under another name."""
    first_names: dict[tuple[frozenset[str], ...], str] = {}
    for name, scheme in dataset.schemes().items():
        first_names.setdefault(tuple(map(frozenset, scheme.values())), name)
    return list(first_names.values())


def case_of(experiment: Experiment, target: Dataset, labels: str, source: Dataset | None = None) -> Experiment | Skip:
    """The experiment narrowed to one target, its labels and at most one source."""
    name = f"{target.label}/{labels}{f' [{source.label}]' if source else ''}"
    if (scheme := scheme_for(target, labels)) is None:
        hint = suggestion(labels, target.schemes())
        return Skip(name, f"The dataset '{target.label}' has no label scheme '{labels}'. {hint}")
    changes = {"dataset": target, "labels": scheme, "sources": (source,) if source else ()}
    case = experiment.model_copy(update=changes | {"aligners": (), "reference": ""})
    try:
        case.data()[0].schemes()
    except NotPossibleError as error:
        return Skip(name, str(error).partition(" Choose a scheme")[0])
    return case


def refuse_if_empty(name: str, items: Iterable[Job | Outcome | Skip]) -> None:
    reasons = dict.fromkeys(item.reason if isinstance(item, Skip) else "" for item in items)
    if "" not in reasons:
        raise NotPossibleError(f"Nothing of '{name}' can run. {' '.join(list(reasons)[:3])}".rstrip())


class Analysis(Comparison):
    """One question of the paper. Its models and labels are settings of its own, not the experiment's."""

    citation = PAPER
    usual_preprocess = "paper"

    datasets: tuple[str, ...] = Field((), description="Use these of the experiment's datasets only.")

    @abstractmethod
    def fill(self, summary: Summary, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> None:
        """Add the tests, tables and findings. At least one job has an outcome."""

    def essential(self) -> tuple[Component, ...]:
        """The components without which no part of the analysis is worth running."""
        return ()

    def chosen(self, experiment: Experiment) -> list[Dataset]:
        known = {dataset.label: dataset for dataset in datasets_of(experiment)}
        for name in sorted(set(self.datasets) - known.keys()):
            raise MindloadError(f"{self.label}.datasets names '{name}', which is not given. {suggestion(name, known)}")
        return [dataset for name, dataset in known.items() if name in (self.datasets or known)]

    def each_dataset(self, experiment: Experiment, labels: str) -> Iterator[Experiment | Skip]:
        """A case per dataset, or with the labels `all` per distinct scheme of each."""
        for dataset in self.chosen(experiment):
            for scheme in distinct_schemes(dataset) if labels == "all" else [labels]:
                yield case_of(experiment, dataset, scheme)

    def each_pair(self, experiment: Experiment, labels: str) -> list[Experiment | Skip]:
        """A case per ordered pair of datasets."""
        pairs = permutations(self.chosen(experiment), 2)
        return [case_of(experiment, target, labels, source) for target, source in pairs] or [
            Skip(self.label, ONE_DATASET)
        ]

    def plan(self, experiment: Experiment) -> Iterable[Job | Skip]:
        if len(experiment.preprocess) > 1:
            raise MindloadError(f"'{self.label}' takes one preprocessing, and there are {len(experiment.preprocess)}.")
        try:
            for component in self.essential():
                component.check_installed()
        except NotPossibleError as error:
            jobs: list[Job | Skip] = [Skip(self.label, str(error))]
        else:
            jobs = list(super().plan(experiment.model_copy(update={"reference": ""})))
        if experiment.evaluators == (self,):
            refuse_if_empty(self.label, jobs)
        return jobs

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = Summary()
        if experiment.evaluators == (self,):
            refuse_if_empty(self.label, outcomes.values())
            summary.notes += unused_options(self.label, experiment)
        if finished(outcomes):
            self.fill(summary, outcomes, experiment)
            tables = {name.removeprefix(self.key()): table for name, table in summary.tables.items()}
            if rows := beside_published(self.name, tables, self.chosen(experiment)):
                add_published(summary, self.key("published"), rows, section=self.label)
        return summary

    def key(self, part: str = "") -> str:
        """The name of one of its tables or figures, which is also a file name."""
        return re.sub(r"[^a-z0-9_-]", "-", f"{self.label}-{part}".lower()).removesuffix("-")

    def tabulate(self, summary: Summary, part: str, rows: Any, title: str, **options: Any) -> None:
        if len(rows):
            summary.tables[self.key(part)] = pd.DataFrame(rows)
            summary.figures[self.key(part)] = Figure("table", self.key(part), title, {"section": self.label, **options})

    def draw(self, summary: Summary, kind: str, part: str, title: str, name: str = "", /, **options: Any) -> None:
        """Declare a figure of the table `part`, if there is such a table."""
        if self.key(part) in summary.tables:
            figure = Figure(kind, self.key(part), title, {"section": self.label, **options})
            summary.figures[self.key(name or f"{part}-{kind}".lstrip("-"))] = figure

    def state(self, summary: Summary, sentences: Iterable[str]) -> None:
        """Descriptive findings. Whatever claims a difference is worded from the corrected tests instead."""
        if rows := [{"analysis": self.label, "text": text} for text in sentences]:
            summary.tables[self.key("findings")] = pd.DataFrame(rows)


def unused_options(name: str, experiment: Experiment) -> list[str]:
    given = {
        "--model": [model.label for model in experiment.models] not in (["multiband"], ["stack"]),
        "--align": bool(experiment.aligners),
        "--labels": experiment.scheme != next(iter(experiment.dataset.schemes())),
        "--reference": bool(experiment.reference),
    }
    unused = " and ".join(option for option, changed in given.items() if changed)
    remedy = f"Its models and labels are settings, changed with --set: see `mindload describe {name}`."
    return [f"'{name}' does not use {unused}. {remedy}"] if unused else []
