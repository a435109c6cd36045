"""Analyses that score the same arms in each case: a target with its labels, and perhaps a source."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from mindload import Aligner, Arm, Experiment, Specialist, Summary
from mindload.engine import mean_interval
from mindload.jobs import Job, Outcome, Skip
from mindload.lazy import np, pd

from ..intervals import above_chance
from ..loso import Loso
from ..statistics import arm_tests, by_subject
from ..transfer import Tested, matched_classes, transfer_arms
from .analysis import Analysis

CHANCE = 0.5
TESTED = ("auc", "macro_f1")
METRIC_NAMES = {"auc": "AUC", "macro_f1": "macro-F1"}
INTERVALS = "Means over subjects, each averaged over seeds first, with 95% intervals."


class Contrast(NamedTuple):
    """A paired test between two arms of a case. Only main tests join the corrected family."""

    arm: str
    reference: str
    main: bool = False
    role: str = ""  # what the reference is, such as "the best specialist"


@dataclass(frozen=True, eq=False)
class Case:
    """The arms that ran on one target, by their short names."""

    experiment: Experiment
    outcomes: dict[str, Outcome]

    @property
    def about(self) -> dict[str, str]:
        about = {"dataset": self.experiment.dataset.label, "labels": self.experiment.labels}
        return about | {"source": self.experiment.sources[0].label} if self.experiment.sources else about

    @property
    def title(self) -> str:
        source = "".join(f", source {source.label}" for source in self.experiment.sources)
        return f"{self.experiment.dataset.label} ({self.experiment.labels}{source})"

    def scores(self, arm: str) -> pd.DataFrame:
        """By seed and subject."""
        return self._scores[arm]

    @cached_property
    def _scores(self) -> dict[str, pd.DataFrame]:
        return {arm: by_subject(outcome.scores, TESTED) for arm, outcome in self.outcomes.items()}

    def mean(self, arm: str, metric: str = "auc") -> float:
        return float(self.scores(arm)[metric].groupby("subject").mean().mean())

    def gain(self, arm: str, reference: str) -> pd.DataFrame:
        return self.scores(arm) - self.scores(reference)

    def decodes(self, *arms: str) -> bool:
        """Whether any of these arms scores clearly above chance."""
        return any(above_chance(interval("auc", self.scores(arm)["auc"])) for arm in arms if self.has(arm))

    def has(self, *arms: str) -> bool:
        """Whether these arms ran, and scored a subject who has more than one class."""
        return all(arm in self.outcomes and self.scores(arm)["auc"].count() for arm in arms)


def interval(name: str, values: pd.Series, lowest: float = -1.0) -> dict[str, float]:
    """The columns NAME, NAME_low and NAME_high, from values by seed and subject."""
    ends = mean_interval(values.groupby("subject").mean().dropna().to_numpy(), shared_training=True, limits=(lowest, 1))
    return dict(zip((name, f"{name}_low", f"{name}_high"), map(float, ends), strict=True))


def full_name(case: Experiment, arm: str) -> str:
    return f"{case.dataset.label}/{case.labels}/{arm}{''.join(f' [{source.label}]' for source in case.sources)}"


def held_out(case: Experiment, *models: Specialist, members: bool = False) -> list[Arm]:
    """The arms that `loso` would run for these models."""
    arms = Loso.named({}).jobs(case.model_copy(update={"models": models}))
    return [arm for arm in arms if isinstance(arm, Arm) and (members or any(arm.model is model for model in models))]


def transferred(case: Experiment, model: Specialist, *aligners: Aligner) -> list[Tested]:
    """The arms that `transfer` would run for this model: target-only, pooling, and then each method."""
    tested = transfer_arms(case.model_copy(update={"models": (model,), "aligners": aligners}))
    return [
        entry
        for entry in tested
        if entry.arm.name.startswith((f"{model.label}:", f"{model.label}+")) or entry.arm.model is model
    ]


def called(model: Specialist, name: str) -> Specialist:
    return model.model_copy(update={"alias": name})


class Scored(Analysis):
    """Subclasses give the cases, the arms of a case, and the contrasts between them."""

    title: ClassVar[str]  # of the table of scores

    @abstractmethod
    def cases(self, experiment: Experiment) -> Iterable[Experiment | Skip]:
        """The experiment, narrowed once for each case."""

    @abstractmethod
    def arms(self, case: Experiment) -> Iterable[Arm]:
        """Named within the case."""

    @abstractmethod
    def contrasts(self, case: Case) -> Iterable[Contrast]:
        """An arm's first contrast is the gain that the table shows. Those of arms that did not run are dropped."""

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        """Add what goes beyond the table and the contrasts."""

    def jobs(self, experiment: Experiment) -> Iterator[Job | Skip]:
        for case in self.cases(experiment):
            if isinstance(case, Skip):
                yield case
            else:
                arms = {full_name(case, arm.name): arm for arm in self.arms(case)}
                yield from (replace(arm, name=name, optional=True) for name, arm in arms.items())

    def fill(self, summary: Summary, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> None:
        cases = list(self._ran(outcomes, experiment))
        rows = []
        for case in cases:
            contrasts = [
                found for found in self.contrasts(case) if {found.arm, found.reference} <= case.outcomes.keys()
            ]
            summary.tests += [test for contrast in contrasts for test in _tests(case, contrast)]
            summary.notes += matched_classes(case.experiment)
            baselines = {contrast.arm: contrast.reference for contrast in reversed(contrasts)}
            rows += [_row(case, arm, baselines.get(arm, "")) for arm in case.outcomes]
        caption = f"{INTERVALS} A gain is the model minus the one that it stands against."
        self.tabulate(summary, "", rows, self.title, caption=caption)
        self.conclude(summary, cases, outcomes)

    def draw_scores(self, summary: Summary, column: str, title: str) -> None:
        """Declare a forest plot of a score or a gain in the table."""
        metric = METRIC_NAMES[column.removesuffix("_gain")]
        gain = column.endswith("_gain")
        self.draw(
            summary,
            "forest",
            "",
            title,
            label="model",
            value=column,
            low=f"{column}_low",
            high=f"{column}_high",
            panel="dataset",
            series="source" if "source" in summary.tables.get(self.key(), ()) else "labels",
            axis=f"Gain in {metric} over target-only" if gain else metric,
            line=0 if gain else CHANCE,
            caption=INTERVALS,
        )

    def _ran(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Iterator[Case]:
        for case in self.cases(experiment):
            if not isinstance(case, Skip):
                own = {arm.name: outcomes.get(full_name(case, arm.name)) for arm in self.arms(case)}
                if ran := {name: outcome for name, outcome in own.items() if isinstance(outcome, Outcome)}:
                    yield Case(case, ran)


def _tests(case: Case, contrast: Contrast) -> list[dict[str, Any]]:
    source = "".join(f", with {source.label} as the source" for source in case.experiment.sources)
    question = f"{contrast.arm} against {contrast.reference}{f' ({contrast.role})' if contrast.role else ''}{source}"
    names = {
        "arm": full_name(case.experiment, contrast.arm),
        "reference": full_name(case.experiment, contrast.reference),
    }
    about = {**case.about, "question": question, "family": contrast.main}
    return [names | test | about for test in arm_tests(case.scores(contrast.arm), case.scores(contrast.reference))]


def _row(case: Case, arm: str, baseline: str) -> dict[str, Any]:
    scores = case.scores(arm)
    row: dict[str, Any] = {**case.about, "model": arm, "subjects": scores["auc"].groupby("subject").mean().count()}
    for metric in TESTED:
        row |= interval(metric, scores[metric], lowest=0)
    row["against"] = baseline
    for metric in TESTED:
        row |= interval(f"{metric}_gain", case.gain(arm, baseline)[metric] if baseline else scores[metric] * np.nan)
    return row
