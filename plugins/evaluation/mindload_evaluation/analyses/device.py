"""Whether a model carries over better to a dataset that was recorded with the same class of device."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from mindload import Arm, Dataset, Experiment, MindloadError, Specialist, Summary, by_name
from mindload.component import Component
from mindload.errors import suggestion
from mindload.jobs import Job, Outcome, Skip
from mindload.lazy import pd, scipy

from ..statistics import difference_tests
from ..zero_shot import ZeroShot
from .analysis import datasets_of
from .pooling import alone
from .scored import INTERVALS, TESTED, Case, Contrast, Scored, interval, transferred

SAME, DIFFERENT, UNKNOWN = "same device class", "different device class", "unknown"


class Device(Scored):
    """Train on one dataset and score another, for every ordered pair; test same device class against different."""

    name = "device"
    title = "Training on the source alone, for every pair of datasets"

    model: Specialist = by_name("psd-linear", description="The model that is carried over.")
    labels: str = Field("extreme", description="The label scheme.")
    classes: dict[str, str] = Field(
        {}, description="Device classes by dataset, such as classes.files = 'consumer', in place of the datasets' own."
    )

    def essential(self) -> tuple[Component, ...]:
        return (self.model,)

    def cases(self, experiment: Experiment) -> Iterable[Experiment | Skip]:
        return self.each_pair(experiment, self.labels)

    def arms(self, case: Experiment) -> Iterable[Arm]:
        arms = ZeroShot.named({}).jobs(case.model_copy(update={"models": (self.model,)}))
        carried = [replace(arm, name=self._carried) for arm in arms if isinstance(arm, Arm) and arm.model is self.model]
        return [transferred(case, self.model)[0].arm, *carried]

    def jobs(self, experiment: Experiment) -> Iterator[Job | Skip]:
        known = [dataset.label for dataset in datasets_of(experiment)]
        for name in sorted(self.classes.keys() - set(known)):
            raise MindloadError(f"{self.label}.classes names '{name}', which is not given. {suggestion(name, known)}")
        yield from super().jobs(experiment)
        datasets = self.chosen(experiment)
        if len(datasets) > 1 and not any(
            {SAME, DIFFERENT} <= {self._match(a, b) for b in datasets if b != a} for a in datasets
        ):
            classes = ", ".join(f"{dataset.label} is {self._class(dataset)}" for dataset in datasets)
            yield Skip(
                "test of device classes",
                f"Its test needs two datasets of one device class and one of another ({classes}; "
                f"set one with --set {self.label}.classes.NAME=CLASS).",
            )

    def contrasts(self, case: Case) -> Iterable[Contrast]:
        return [Contrast(self._carried, alone(self.model))]

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        carried = {
            (
                self._match(case.experiment.dataset, case.experiment.sources[0]),
                case.about["dataset"],
                case.about["source"],
            ): case.scores(self._carried)
            for case in cases
            if case.has(self._carried)
        }
        if not carried:
            return
        for metric, name in (("auc", "AUC"), ("macro_f1", "macro-F1")):
            look = {"row": "source", "column": "dataset", "row_axis": "Trained on", "column_axis": "Scored on"}
            look |= {"value": metric, "axis": name}
            title = f"{name} after training on the source alone"
            self.draw(summary, "matrix", "", title, metric, where={"model": self._carried}, line=0.5, **look)
        scores = pd.concat(carried, names=["match", "dataset", "source"]).dropna()
        groups = {match: scores.xs(match) for match in (SAME, DIFFERENT) if match in scores.index}
        caption = f"{INTERVALS} A subject's scores are averaged over their sources too."
        self.tabulate(
            summary,
            "classes",
            [_row(*group) for group in groups.items()],
            "Transfer within and between device classes",
            caption=caption,
        )
        if len(groups) == 2:
            summary.tests += [
                {"arm": SAME, "reference": DIFFERENT, **test, "labels": self.labels}
                for test in _tests(groups[SAME], groups[DIFFERENT])
            ]

    @property
    def _carried(self) -> str:
        return f"{self.model.label}:zero-shot"

    def _class(self, dataset: Dataset) -> str:
        return self.classes.get(dataset.label, dataset.device_class).strip().lower()

    def _match(self, target: Dataset, source: Dataset) -> str:
        classes = {self._class(target), self._class(source)}
        return UNKNOWN if UNKNOWN in classes else SAME if len(classes) == 1 else DIFFERENT


def _by_person(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(["seed", "dataset", "subject"]).mean()


def _by_pair(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(["dataset", "source", "subject"]).mean()


def _row(match: str, scores: pd.DataFrame) -> dict[str, Any]:
    people = _by_person(scores).groupby(["dataset", "subject"]).mean().reset_index(drop=True).rename_axis("subject")
    row = {"source_has": match, "pairs": scores.groupby(["dataset", "source"]).ngroups, "subjects": len(people)}
    for metric in TESTED:
        row |= interval(metric, people[metric], lowest=0)
    return row | {f"{metric}_over_pairs": _by_pair(scores)[metric].mean() for metric in TESTED}


def _tests(same: pd.DataFrame, different: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """A paired test on the people who have both kinds of source, and the paper's test, which counts people twice."""
    question = "a source of the same device class against one of another"
    if len(differences := (_by_person(same) - _by_person(different)).dropna()):
        targets = " and ".join(differences.index.unique("dataset"))
        yield from (
            test | {"dataset": targets, "question": question, "family": True} for test in difference_tests(differences)
        )
    for metric in TESTED:
        first, second = _by_pair(same)[metric], _by_pair(different)[metric]
        yield {
            "metric": metric,
            "n": len(first) + len(second),
            "difference": first.mean() - second.mean(),
            "p": float(scipy.stats.mannwhitneyu(first, second).pvalue),
            "test": "Mann-Whitney",
            "question": f"{question}, unpaired as in the paper, with a subject counted once per source",
            "family": False,
        }
