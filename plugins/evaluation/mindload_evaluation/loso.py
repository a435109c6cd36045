"""Scoring models on people whom they have never seen."""

from __future__ import annotations

from collections.abc import Iterable

from pydantic import Field

from mindload import Arm, Experiment
from mindload.jobs import Job, Skip

from .arms import variants
from .comparison import Comparison
from .splits import subject_folds


class Loso(Comparison):
    """Leave one subject out, and test each arm against the first model."""

    name = "loso"
    phrase = "each subject in turn was held out, and scored by models fitted on all the others"

    def fold_count(self) -> int | None:
        return None

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        for name, data, model, aligner in variants(experiment):
            yield Arm(name, data, model, subject_folds(experiment, model, aligner, self.fold_count()), aligner)


class KFold(Loso):
    """Hold subjects out in a few groups: for cohorts in which leaving out each one would take too long."""

    name = "kfold"
    phrase = "subjects were held out in {folds} groups, and scored by models fitted on the other groups"

    folds: int = Field(10, ge=2, description="Groups of subjects. Each seed forms them anew.")

    def fold_count(self) -> int | None:
        return self.folds
