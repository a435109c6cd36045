"""Whether a model carries over better to a dataset that was recorded with the same class of device."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import Field

from mindload import Dataset, Experiment, Specialist, Summary, by_name
from mindload.jobs import Job, Outcome, Skip
from mindload.lazy import pd, scipy

from ..arms import ArmName, Variant
from ..intervals import CHANCE, METRIC_NAMES, mean_scores
from ..statistics import DifferenceTest, difference_tests
from ..transfer import needs_source
from ..zero_shot import ONE_SOURCE
from .analysis import Analysis, check_names
from .cases import INTERVALS, ArmPair, case_arms, cases_of, compare_arms
from .pooling import alone

SAME, DIFFERENT, UNKNOWN = "same device class", "different device class", "unknown"


class Device(Analysis):
    """Train on one dataset and score another, for every ordered pair; test same device class against different."""

    name = "device"

    model: Specialist = by_name("psd-linear", description="The model that is carried over.")
    labels: str = Field("extreme", description="The label scheme.")
    classes: dict[str, str] = Field(
        {}, description="Device classes by dataset, such as classes.files = 'consumer', in place of the datasets' own."
    )

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        check_names(f"{self.label}.classes", self.classes, experiment)
        if needs_source(self.model):
            yield Skip(self.label, ONE_SOURCE.format(model=self.model.label))
            return
        variants = [
            Variant(ArmName(self.model.label, training=way), self.model) for way in ("target-only", "zero-shot")
        ]
        yield from case_arms(experiment, self.each_pair(experiment, self.labels), variants)
        datasets = self.chosen(experiment)
        matches = [{self._match(target, source) for source in datasets if source != target} for target in datasets]
        if len(datasets) > 1 and not any({SAME, DIFFERENT} <= own for own in matches):
            classes = ", ".join(f"{dataset.label} is {self._class(dataset)}" for dataset in datasets)
            yield Skip(
                "test of device classes",
                f"Its test needs two datasets of one device class and one of another ({classes}; "
                f"set one with --set {self.label}.classes.NAME=CLASS).",
            )

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        cases, arm = cases_of(outcomes), str(ArmName(self.model.label, training="zero-shot"))
        title = "Training on the source alone, for every pair of datasets"
        summary = compare_arms(self.label, title, cases, lambda case: [ArmPair(arm, alone(self.model))])
        carried = {
            (self._match(*case.data.datasets), case.about["dataset"], case.about["source"]): case.scores[arm]
            for case in cases
            if case.has(arm)
        }
        if not carried:
            return summary
        axes = {"row": "source", "column": "dataset", "row_axis": "Trained on", "column_axis": "Scored on"}
        for metric, name in METRIC_NAMES.items():
            look = {"value": metric, "axis": name, "where": {"model": arm}, "line": CHANCE}
            summary.draw("matrix", "", f"{name} after training on the source alone", metric, **axes, **look)
        scores = pd.concat(carried, names=["match", "dataset", "source"]).dropna()
        groups = {match: scores.xs(match) for match in (SAME, DIFFERENT) if match in scores.index}
        rows = [_row(match, own) for match, own in groups.items()]
        caption = f"{INTERVALS} A subject's scores are averaged over their sources too."
        summary.tabulate("classes", rows, "Transfer within and between device classes", caption=caption)
        if len(groups) == 2:
            names = DifferenceTest(arm=SAME, reference=DIFFERENT, labels=self.labels)
            summary.tests += [test | names for test in _tests(groups[SAME], groups[DIFFERENT])]
        return summary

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
    people = _by_person(scores).groupby(["dataset", "subject"]).mean()
    means = mean_scores(people.assign(subject=range(len(people))))  # two datasets may use the same names
    row = {"source_has": match, "pairs": scores.groupby(["dataset", "source"]).ngroups, **means}
    return row | {f"{metric}_over_pairs": _by_pair(scores)[metric].mean() for metric in METRIC_NAMES}


def _tests(same: pd.DataFrame, different: pd.DataFrame) -> Iterator[DifferenceTest]:
    """A paired test on the people who have both kinds of source, and the paper's test, which counts people twice."""
    question = "a source of the same device class against one of another"
    differences = (_by_person(same) - _by_person(different)).dropna()
    if len(differences):
        targets = tuple(differences.index.unique("dataset"))
        for test in difference_tests(differences):
            yield test | {"dataset": " and ".join(targets), "datasets": targets, "question": question, "family": True}
    for metric in METRIC_NAMES:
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
