"""What a score rests on: null designs, parts of the signal, and the price of a wrong split."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from pydantic import Field

from mindload import Arm, Experiment, Figure, Fold, NotPossibleError, Preprocessor, Summary
from mindload.jobs import Folds, Job, Outcome, Skip, finished
from mindload.lazy import np, pd
from mindload_preprocessing.sequence import Pipeline

from .arms import class_names, loso_arms
from .artefacts import CLOSE, comes_close
from .comparison import Comparison
from .intervals import CAPTION, CHANCE, above_chance, interval_roles, mean_scores, worded
from .sham import SHAM
from .splits import Budget, FoldCount, draw, fold_count, holdout_of, reserves
from .statistics import compare
from .tables import add_findings, add_warnings

ControlName = Literal["sham", "permuted", "time-order", "frontal", "bands", "epoch-split"]
EPOCH_FOLDS = 10
FRONTAL, NOT_FRONTAL = "frontal only", "without frontal"
LEAK = "Shuffled labels hold nothing to learn, so the true ones leak into the model."
DRIFT = "It tells the earlier part of one condition from the later, so drift can pass for workload."
HOW_TO_READ = (
    "The dashed line is chance. 'Real' is the model as it is, and each other row fits it anew. It should score at "
    "chance with permuted (shuffled) labels, and on the earlier against the later part of one condition (time order). "
    "Frontal channels carry the eyes, and high frequencies the muscles. A split by epoch trains on the person who is "
    "scored, which inflates a score."
)


@dataclass(frozen=True)
class Permuted:
    """Folds on labels that are shuffled within each subject."""

    folds: Folds

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterable[Fold]:
        labels = index["label"].to_numpy(copy=True)
        for group, rows in index.groupby("group").indices.items():
            labels[rows] = np.random.default_rng([seed, group]).permutation(labels[rows])
        return self.folds(index.assign(label=labels), seed)


@dataclass(frozen=True)
class TimeOrder:
    """Folds on one class alone, with the earlier and later parts of each recording as the classes."""

    folds: Folds
    label: int

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterable[Fold]:
        parts, own = index["label"].max() + 1, index[index["label"] == self.label]
        recordings = own.groupby(["group", "recording"])
        start, end = recordings["onset"].transform("min"), recordings["end"].transform("max")
        first, last = ((parts * (time - start) // (end - start)) for time in (own["onset"], own["end"] - 1e-6))
        whole = own.assign(label=first.astype(int))[first == last]
        if whole.empty:
            raise NotPossibleError("Its recordings are too short to split in time.")
        return self.folds(whole, seed)


@dataclass(frozen=True)
class EpochFolds:
    """The wrong way: random epochs are held out, while their neighbours and their subject train."""

    budget: Budget
    unlabelled: bool

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        drawn = draw(index, self.budget, seed)
        parts = np.where(drawn["source"] == 0, np.random.default_rng(seed).permutation(len(drawn)) % EPOCH_FOLDS, -1)
        for part in np.unique(parts[parts >= 0]):
            people = drawn[parts == part].groupby("group")
            yield Fold(drawn[parts != part], tuple(holdout_of(own, index, self.unlabelled, seed) for _, own in people))


class Controls(Comparison):
    """Check what each model's score rests on: swapped or shuffled labels, time order, eyes, muscles, a wrong split.

    Every control fits the model anew.
    """

    name = "controls"

    only: tuple[ControlName, ...] = Field(get_args(ControlName), min_length=1, description="The controls to run.")
    edge: float = Field(20.0, gt=1, description="Muscle dominates above this frequency, in Hz.")
    folds: FoldCount = "all"

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        for arm, controls in self._families(experiment):
            yield arm
            yield from controls.values()

    def _families(self, experiment: Experiment) -> Iterator[tuple[Arm, dict[str, Arm]]]:
        """Each real arm, with its controls by title."""
        for arm in loso_arms(experiment, fold_count(self.folds), members=False):
            changes = self._changes(arm, experiment.epochs_per_subject)
            controls: dict[str, Arm] = {
                title: replace(arm, name=f"{arm.name}: {title}", optional=True, **change)
                for title, change in changes.items()
            }
            with_sham = "sham" in self.only and arm.access != "labelled"
            yield replace(arm, controls=(SHAM.name,) if with_sham else None), controls

    def _changes(self, arm: Arm, budget: Budget) -> dict[str, dict[str, Any]]:
        """How each control differs from the arm. Those with the workload taken out already need no sham."""
        classes = class_names(arm.data)
        changes: dict[str, dict[str, Any]] = {}
        if "permuted" in self.only:
            changes["permuted labels"] = {"folds": Permuted(arm.folds), "controls": ()}
        if "time-order" in self.only and not reserves(arm.aligner):  # its spare blocks belong to the real classes
            for label in (0, len(classes) - 1):
                changes[f"time order within {classes[label]}"] = {"folds": TimeOrder(arm.folds, label), "controls": ()}
        if "epoch-split" in self.only and not reserves(arm.aligner):
            wrong = EpochFolds(budget, arm.access == "unlabelled")
            changes["split by epoch"] = {"folds": wrong, "trains_on_subject": True}
        for title, settings in self._restrictions().items():
            steps = (arm.data.preprocess, Preprocessor.named({"use": "restrict", **settings}))
            preprocess = Pipeline(steps=steps, alias=f"{arm.data.preprocess.label}, {title}")
            changes[title] = {"data": replace(arm.data, preprocess=preprocess)}
        return changes

    def _restrictions(self) -> dict[str, dict[str, Any]]:
        regions = {FRONTAL: {"region": "frontal"}, NOT_FRONTAL: {"region": "not-frontal"}}
        bands = {self._band("above"): {"low": self.edge}, self._band("under"): {"high": self.edge}}
        return {**(regions if "frontal" in self.only else {}), **(bands if "bands" in self.only else {})}

    def _band(self, side: str) -> str:
        return f"{side} {self.edge:g} Hz only"

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        ran = {outcome.job.name: outcome for outcome in finished(outcomes)}
        summary, rows = Summary(), []
        for arm, controls in self._families(experiment):
            real = ran[arm.name]
            for title, outcome in {"real": real, **real.controls}.items():
                if isinstance(outcome, Outcome):
                    rows.append({"arm": arm.name, "control": title, **mean_scores(outcome.scores)})
            for title, control in controls.items():
                if control.name not in ran:
                    continue
                means = mean_scores(ran[control.name].scores)
                rows.append({"arm": arm.name, "control": title, **means})
                if not isinstance(control.folds, Permuted | TimeOrder):
                    # A control explains a score. It is no finding, so it stays out of the corrected family.
                    tests = compare(ran[control.name].scores, real.scores, ("auc",))
                    summary.tests += [test | {"family": False} for test in tests]
                elif above_chance(means):
                    doubt = LEAK if isinstance(control.folds, Permuted) else DRIFT
                    summary.notes.append(f"'{arm.name}' is above chance on {title} ({worded(means)}). {doubt}")
        summary.tables[self.label] = table = pd.DataFrame(rows)
        findings: list[str] = []
        warnings: list[str] = []
        for name, own in table.groupby("arm", sort=False):
            by_control = own.set_index("control").to_dict("index")
            warnings += self._artefact_warnings(name, by_control)
            findings += self._parts_in_words(name, by_control)
        add_findings(summary, self.label, "artefacts", findings)
        add_warnings(summary, self.label, warnings)
        roles = {"label": "control", **interval_roles("auc"), "panel": "arm"}
        options = roles | {"axis": "AUC", "line": CHANCE, "caption": f"{CAPTION} {HOW_TO_READ}"}
        summary.figures[self.label] = Figure("forest", self.label, "Controls", options)
        return summary

    def _parts_in_words(self, name: str, means: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
        parts = {
            (FRONTAL, NOT_FRONTAL): "On the frontal channels alone, which carry the eyes",
            (self._band("above"), self._band("under")): f"Above {self.edge:g} Hz alone, where the muscles are",
        }
        for (part, rest), words in parts.items():
            if part in means:
                without = f", and {means[rest]['auc']:.2f} without that part" if rest in means else ""
                yield f"{words}, {name} scores an AUC of {means[part]['auc']:.2f}{without}."

    def _artefact_warnings(self, name: str, means: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
        """Where the part of the signal that holds the eyes, or the muscles, comes close to the real score."""
        real = f"against {means['real']['auc']:.2f} on the whole signal"
        # Frontal theta lies at the frontal channels too. So they are suspect only if the others fall short.
        if _suffices(FRONTAL, means) and not _suffices(NOT_FRONTAL, means):
            yield (
                f"Eye activity could explain the score of {name}. On the frontal channels alone, where blinks and eye "
                f"movements are strongest, its AUC is {means[FRONTAL]['auc']:.2f}, {real}."
            )
        elif _needs_frontal(means):
            yield (
                f"Eye activity could explain the score of {name}. Without the frontal channels, where blinks and eye "
                f"movements are strongest, its AUC falls to {means[NOT_FRONTAL]['auc']:.2f}, {real}."
            )
        if _suffices(self._band("above"), means):
            yield (
                f"Muscle activity could explain the score of {name}. Above {self.edge:g} Hz alone, where muscle "
                f"outweighs the brain, its AUC is {means[self._band('above')]['auc']:.2f}, {real}."
            )


def _needs_frontal(means: Mapping[str, Mapping[str, float]]) -> bool:
    """Whether little is left without the frontal channels. Their own reference cancels much of a blink among them."""
    if NOT_FRONTAL not in means or not above_chance(means["real"]):
        return False
    return means[NOT_FRONTAL]["auc"] - CHANCE < (1 - CLOSE) * (means["real"]["auc"] - CHANCE)


def _suffices(control: str, means: Mapping[str, Mapping[str, float]]) -> bool:
    return control in means and comes_close(means[control], means["real"])
