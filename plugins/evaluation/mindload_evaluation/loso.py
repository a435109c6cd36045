"""Scoring models on people whom they have never seen."""

from __future__ import annotations

from collections.abc import Iterable

from pydantic import Field

from mindload import Experiment
from mindload.jobs import Job, Skip

from .arms import loso_arms
from .comparison import Comparison


class Loso(Comparison):
    """Leave one subject out, and test each model against the first."""

    name = "loso"
    phrase = "each subject in turn was held out, and scored by models fitted on all the others"
    checks_artefacts = True

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        return loso_arms(experiment)


class KFold(Comparison):
    """Hold subjects out in a few groups: for cohorts in which leaving out each one would take too long."""

    name = "kfold"
    phrase = "subjects were held out in {folds} groups, and scored by models fitted on the other groups"
    checks_artefacts = True

    folds: int = Field(10, ge=2, description="Groups of subjects. Each seed forms them anew.")

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        return loso_arms(experiment, self.folds)
