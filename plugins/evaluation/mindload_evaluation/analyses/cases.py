"""Scoring the same arms in each case, and comparing them. A case is a target with its labels, and perhaps a source."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mindload import Aligner, Experiment, Specialist
from mindload.jobs import Data, Job, Outcome, Skip, finished
from mindload.lazy import np, pd

from ..arms import ArmName, Variant, VariantArm
from ..intervals import CHANCE, METRIC_NAMES, interval_roles, mean_gains, mean_scores
from ..statistics import DifferenceTest, arm_tests, by_subject
from ..transfer import matched_classes
from .summary import AnalysisSummary

INTERVALS = "Means over people, each averaged over seeds first, with 95% intervals."


class ArmPair(NamedTuple):
    """Two arms of a case to test. Only main tests join the corrected family."""

    arm: str
    reference: str
    main: bool = False
    role: str = ""  # what the reference is, such as "the best specialist"


@dataclass(frozen=True, eq=False)
class Case:
    """The arms that ran on one case's data, by their names within it. `scores` are indexed by seed and subject."""

    data: Data
    variants: list[Variant] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    scores: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def about(self) -> DifferenceTest:
        """The columns that name it in tables and tests."""
        about = DifferenceTest(dataset=self.data.dataset.label, labels=self.data.labels)
        return about | {"source": self.data.sources[0].label} if self.data.sources else about

    @property
    def title(self) -> str:
        source = "".join(f", source {source.label}" for source in self.data.sources)
        return f"{self.data.dataset.label} ({self.data.labels}{source})"

    def mean(self, arm: str, metric: str = "auc") -> float:
        return float(self.scores[arm][metric].groupby("subject").mean().mean())

    def gain(self, arm: str, reference: str) -> pd.DataFrame:
        return self.scores[arm] - self.scores[reference]

    def has(self, *arms: str) -> bool:
        """Whether these arms ran, and scored a subject who has more than one class."""
        return all(arm in self.scores and self.scores[arm]["auc"].count() for arm in arms)


def full_name(data: Data, arm: str) -> str:
    """DATASET/LABELS/ARM, and then [SOURCE] if there is one."""
    source = "".join(f" [{source.label}]" for source in data.sources)
    return f"{data.dataset.label}/{data.labels}/{arm}{source}"


def called(model: Specialist, name: str) -> Specialist:
    return model.model_copy(update={"alias": name})


def variant_of(model: Specialist, aligner: Aligner | None = None) -> Variant:
    return Variant(ArmName(model.label, aligner.label if aligner else ""), model, aligner)


def case_arms(
    experiment: Experiment, cases: Iterable[Data | Skip], arms: Iterable[Specialist | Variant]
) -> Iterator[Job | Skip]:
    """Each of these models or variants in each case, with every subject of the target held out in turn."""
    variants = [arm if isinstance(arm, Variant) else variant_of(arm) for arm in arms]
    distinct = {variant.name: variant for variant in variants}
    places = itertools.count()
    for data in cases:
        if isinstance(data, Skip):
            yield data
            continue
        for variant in distinct.values():
            arm = variant.arm(data, experiment.epochs_per_subject)
            yield replace(arm, name=full_name(data, arm.name), optional=True, place=next(places))


def cases_of(outcomes: Mapping[str, Outcome | Skip]) -> list[Case]:
    """The outcomes of `case_arms`, case by case, in the order of the plan."""
    ran = {outcome.job: outcome for outcome in finished(outcomes) if isinstance(outcome.job, VariantArm)}
    cases: dict[Data, Case] = {}
    for arm in sorted(ran, key=lambda arm: arm.place):
        case, name = cases.setdefault(arm.data, Case(arm.data)), str(arm.variant.name)
        case.variants.append(arm.variant)
        case.outcomes[name] = ran[arm]
        case.scores[name] = by_subject(ran[arm].scores, list(METRIC_NAMES))
    return list(cases.values())


def compare_arms(
    analysis: str, title: str, cases: Sequence[Case], pairs_of: Callable[[Case], Iterable[ArmPair]]
) -> AnalysisSummary:
    """The tests of each case's pairs whose arms ran, and a table of scores with the gain in each arm's first pair."""
    summary, rows = AnalysisSummary(analysis), []
    for case in cases:
        pairs = [pair for pair in pairs_of(case) if pair.arm in case.scores and pair.reference in case.scores]
        summary.tests += [test for pair in pairs for test in _tests(case, pair)]
        summary.notes += matched_classes(case.data)
        references = {pair.arm: pair.reference for pair in reversed(pairs)}
        rows += [_row(case, arm, references.get(arm, "")) for arm in case.scores]
    caption = f"{INTERVALS} A gain is the model minus the one that it stands against."
    summary.tabulate("", rows, title, caption=caption)
    return summary


def draw_scores(summary: AnalysisSummary, metric: str, title: str) -> None:
    """Declare a forest plot of a score in the table of `compare_arms`."""
    look = {"panel": "dataset", "series": "labels", "axis": METRIC_NAMES[metric], "line": CHANCE}
    summary.draw("forest", "", title, label="model", **interval_roles(metric), **look, caption=INTERVALS)


def _tests(case: Case, pair: ArmPair) -> Iterator[DifferenceTest]:
    role = f" ({pair.role})" if pair.role else ""
    source = "".join(f", with {source.label} as the source" for source in case.data.sources)
    question = f"{pair.arm} against {pair.reference}{role}{source}"
    names = DifferenceTest(arm=full_name(case.data, pair.arm), reference=full_name(case.data, pair.reference))
    for test in arm_tests(case.scores[pair.arm], case.scores[pair.reference]):
        yield {**names, **test, **case.about, "question": question, "family": pair.main}


def _row(case: Case, arm: str, reference: str) -> dict[str, Any]:
    gains = case.gain(arm, reference) if reference else case.scores[arm] * np.nan
    means = mean_scores(case.scores[arm].reset_index())
    return {**case.about, "model": arm, **means, "against": reference, **mean_gains(gains)}
