"""How many people a model needs: its score by the number of training subjects, with and without the sources."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field, PositiveInt

from mindload import Experiment, Figure, Fold, NotPossibleError, Summary
from mindload.jobs import Folds, Job, Outcome, Skip, finished
from mindload.lazy import np, pd

from .arms import ArmName, VariantArm, loso_arms, reference_arm
from .comparison import Comparison
from .intervals import CAPTION, CHANCE, interval, interval_roles, mean_scores
from .splits import FoldCount, fold_count, held_out_words, person
from .statistics import by_subject, compare
from .tables import add_findings, add_table, table_name
from .transfer import matched_classes, transfer_arms


@dataclass(frozen=True)
class FewerSubjects:
    """Folds that keep `count` of the target's training subjects, and all of the sources'.

    Each fold draws its own. A larger draw holds every smaller one, and all arms get the same.
    """

    folds: Folds
    count: int

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        classes = index[index["source"] == 0].groupby("group")["label"].nunique()
        for fold in self.folds(index, seed):
            held_out = [person(holdout) for holdout in fold.holdouts]
            complete = classes.index[classes == classes.max()].difference(held_out)
            if len(complete) < self.count:
                raise NotPossibleError(f"Only {len(complete)} subjects with every class are left to train on.")
            chosen = np.random.default_rng([seed, *held_out]).permutation(complete)[: self.count]
            kept = (fold.train["source"] != 0) | fold.train["group"].isin(chosen)
            yield replace(fold, train=fold.train[kept])


class LearningCurve(Comparison):
    """Score models by the number of subjects that they train on, with and without the sources.

    Every point scores the same epochs of the same held-out people, and the last trains on all the others.
    """

    name = "learning-curve"
    phrase = (
        "{folds} was held out, and scored by models fitted on all the other subjects and on nested random draws of "
        "them (of size {subjects}, where there were more), made anew for each fold and seed"
    )

    subjects: tuple[PositiveInt, ...] = Field(
        (1, 2, 4, 8, 16, 32), min_length=1, description="The numbers of training subjects to score, beside all of them."
    )
    folds: FoldCount = "all"

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"folds": held_out_words(self.folds)}

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        arms = self._full_arms(experiment)
        listed = len({recording.subject for recording in experiment.dataset.selected()})
        counts = [count for count in sorted(set(self.subjects)) if count < self._training(listed)]
        smaller = [
            replace(arm, name=_name(arm.name, count), folds=FewerSubjects(arm.folds, count), optional=True)
            for arm in arms
            for count in counts
        ]
        return [*arms, *smaller]

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        curves = self._curves(finished(outcomes))
        arms = self._full_arms(experiment)
        reference = reference_arm(experiment, [arm.name for arm in arms])
        summary, rows = Summary(), []
        for arm in arms:
            alone = _without_sources(arm)
            references = [] if experiment.sources else [reference]
            references += [str(name) for name in arm.variant.references]
            for count, scores in sorted(curves[arm.name].items()):
                row: dict[str, Any] = {"arm": arm.name, "training_subjects": count, **mean_scores(scores)}
                if alone and count in curves[alone]:
                    row |= interval("auc_gain", (by_subject(scores) - by_subject(curves[alone][count]))["auc"])
                rows.append(row)
                for other in references:
                    if other != arm.name and count in curves[other]:
                        summary.tests += compare(scores, curves[other][count])
        self._present(summary, pd.DataFrame(rows))
        summary.notes += matched_classes(experiment.data()[0])
        return summary

    def _full_arms(self, experiment: Experiment) -> list[VariantArm]:
        """The arms that train on all the other subjects."""
        arms = transfer_arms if experiment.sources else loso_arms
        return list(arms(experiment, fold_count(self.folds), members=False))

    def _training(self, subjects: int) -> int:
        """How many of so many subjects train in the largest fold."""
        return subjects - (1 if self.folds == "all" else max(1, subjects // self.folds))

    def _curves(self, outcomes: Iterable[Outcome]) -> dict[str, dict[int, pd.DataFrame]]:
        """The scores by the name of the full arm, and by the number of training subjects."""
        curves: dict[str, dict[int, pd.DataFrame]] = {}
        for outcome in outcomes:
            arm, index = outcome.job, outcome.index
            assert isinstance(arm, VariantArm)
            name = str(arm.variant.name)
            sizes = {_name(name, count): count for count in self.subjects}
            everyone = self._training(index.loc[index["source"] == 0, "group"].nunique())
            curves.setdefault(name, {}).setdefault(sizes.get(arm.name, everyone), outcome.scores)
        return curves

    def _present(self, summary: Summary, table: pd.DataFrame) -> None:
        name, caption = table_name(self.label), f"{CAPTION} Every point scores the same epochs of held-out people."
        shown = ["arm", "training_subjects", "subjects", "auc", "macro_f1"]
        if "auc_gain" in table:
            shown.insert(-1, "auc_gain")
            caption += " Target-only does without the sources, and a gain is measured against it."
        title = "Scores by the number of training subjects"
        add_table(summary, name, table, title, columns=shown, caption=caption)
        look = {"x": "training_subjects", "series": "arm", "x_axis": "Training subjects of the target", "log_x": True}
        options = look | interval_roles("auc") | {"axis": "AUC", "line": CHANCE, "caption": caption}
        summary.figures[f"{name}-auc"] = Figure("curve", name, "AUC by the number of training subjects", options)
        add_findings(summary, self.label, "", [_sentence(arm, own) for arm, own in table.groupby("arm", sort=False)])


def _name(arm: str, count: int) -> str:
    return f"{arm} ({_subjects(count)})"


def _subjects(count: int) -> str:
    return f"{count} training subject{'s' if count != 1 else ''}"


def _without_sources(arm: VariantArm) -> str:
    """The name of the arm that differs from this one in the sources alone. Empty if it uses none itself."""
    if not arm.uses_sources:
        return ""
    alone: list[ArmName] = [name for name in arm.variant.references if name.training == "target-only"]
    return str(alone[-1]) if alone else ""


def _sentence(arm: str, curve: pd.DataFrame) -> str:
    first, *others = curve.itertuples()
    points = "".join(f", {point.auc:.2f} with {point.training_subjects}" for point in others)
    return f"The mean AUC of {arm} is {first.auc:.2f} with {_subjects(first.training_subjects)}{points}."
