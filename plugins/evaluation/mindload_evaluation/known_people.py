"""Scoring models on people whom they have already seen, with whole sessions or blocks held out."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from pydantic import Field

from mindload import Arm, Array, Experiment, Fold, NotPossibleError, Summary
from mindload.jobs import Job, Outcome, Skip, finished
from mindload.lazy import np, pd

from .arms import loso_arms
from .comparison import Comparison, unscored
from .splits import Budget, draw, holdout_of, reserves


class KnownPeople(Comparison):
    checks_artefacts = True

    others: bool = Field(False, description="Also train on the other subjects and on the sources.")

    @abstractmethod
    def parts(self, person: pd.DataFrame) -> Array:
        """For each epoch of one person, the number of the fold that holds it out."""

    @abstractmethod
    def requirement(self) -> str:
        """What a subject must have to be scored."""

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        for arm in loso_arms(experiment):
            aligner = arm.aligner
            if aligner and reserves(aligner):
                reason = f"Here the person's own labelled blocks train already, so '{aligner.label}' adds none."
                yield Skip(arm.name, reason)
            elif aligner and aligner.needs_source and not self.others:
                yield Skip(arm.name, f"'{aligner.label}' needs the sources to train. Set {self.label}.others=true.")
            else:
                folds = PersonalFolds(self, experiment.epochs_per_subject, arm.access == "unlabelled")
                yield replace(arm, folds=folds, uses_sources=self.others, trains_on_subject=True)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = super().findings(outcomes, experiment)
        for outcome in finished(outcomes):
            left_out = unscored(outcome) if isinstance(outcome.job, Arm) else ""
            if left_out:
                summary.notes.append(f"'{self.label}' needs {self.requirement()}, and leaves out {left_out}.")
        return summary


@dataclass(frozen=True)
class PersonalFolds:
    """Each part of each person in turn, with the rest of that person to train on. Parts are scored apart."""

    evaluator: KnownPeople
    budget: Budget
    unlabelled: bool

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        classes, folds = index["label"].nunique(), []
        everyone = draw(index, self.budget, seed) if self.evaluator.others else index.iloc[:0]
        for group, person in index[index["source"] == 0].groupby("group"):
            parts = self.evaluator.parts(person)
            for part in np.unique(parts):
                held, rest = person[parts == part], person[parts != part]
                if rest["label"].nunique() == classes and held["label"].nunique() > 1:
                    train = pd.concat([everyone[everyone["group"] != group], draw(rest, self.budget, seed)])
                    holdout = holdout_of(draw(held, self.budget, seed), held, self.unlabelled, seed)
                    folds.append(Fold(train.sort_index(), (replace(holdout, repeat=int(part)),)))
        if not folds:
            raise NotPossibleError(
                f"The evaluator '{self.evaluator.label}' needs {self.evaluator.requirement()}, and no subject has "
                "them. Splitting a block would tell recordings apart instead of workload. Use the evaluator loso."
            )
        return iter(folds)


class CrossSession(KnownPeople):
    """Hold out each session of a person, and train on their other sessions."""

    name = "cross-session"

    def parts(self, person: pd.DataFrame) -> Array:
        return pd.factorize(person["session"])[0]

    def requirement(self) -> str:
        return "two sessions that each hold the classes"


class WithinSubject(KnownPeople):
    """Hold out whole blocks of a person, some of each class, and train on their other blocks."""

    name = "within-subject"

    folds: int = Field(5, ge=2, description="The most folds per person. Each holds out neighbouring blocks.")

    def parts(self, person: pd.DataFrame) -> Array:
        blocks = person.groupby("label")["block"]
        count = min(self.folds, blocks.nunique().min())
        return ((blocks.rank(method="dense") - 1) * count // blocks.transform("nunique")).to_numpy(int)

    def requirement(self) -> str:
        return "two recordings or blocks of every class"
