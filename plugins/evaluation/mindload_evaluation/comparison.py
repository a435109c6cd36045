"""The base of evaluators that score arms and test them against one another."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import ClassVar

from mindload import Arm, Evaluator, Experiment, Summary
from mindload.jobs import Job, Outcome, Skip, finished

from .arms import reference_arm
from .artefacts import add_artefacts, artefact_requests
from .splits import Reserving, check_sizes, reserves, wrapped
from .statistics import compare
from .tables import add_tuning


class Comparison(Evaluator):
    """An evaluator that scores arms and tests them against one another.

    A subclass gives `jobs`. Each arm is then tested against one reference, unless it also gives `pairs` or `findings`.
    Around those, this class sets aside the blocks that an aligner adapts on, refuses a run that is too large, and
    stores what a model's `tune` chose as the table EVALUATOR-tuning: `arm`, `seed`, `subject`, `setting`, `value`.

    Attributes
    ----------
    checks_artefacts : bool
        Whether to measure what eye and muscle activity alone can score, and warn where that comes close to a model.
    """

    checks_artefacts: ClassVar[bool] = False

    @abstractmethod
    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        """Say what to run, without reading a signal.

        Parameters
        ----------
        experiment : Experiment
            Its `data()`, `models`, `aligners` and `epochs_per_subject` are what arms are made of.

        Returns
        -------
        jobs : iterable of Arm, Request or Skip
            Each with a name of its own.
        """

    def pairs(self, arms: list[str], experiment: Experiment) -> Iterable[tuple[str, str]]:
        """Choose what the default `findings` tests: by default, each arm against the user's reference or the first.

        Parameters
        ----------
        arms : list of str
            The names of those that ran.
        experiment : Experiment

        Returns
        -------
        pairs : iterable of (arm, reference)
        """
        reference = reference_arm(experiment, arms)
        return [(arm, reference) for arm in arms if arm != reference]

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        """Give tests, tables and figures: by default, a paired test over subjects per metric for each of `pairs`.

        Parameters
        ----------
        outcomes : mapping of str to Outcome or Skip
            What came of each of `jobs`, by its name. `mindload.jobs.Outcome` lists the columns of its tables.
        experiment : Experiment

        Returns
        -------
        summary : Summary
        """
        scores = {outcome.job.name: outcome.scores for outcome in finished(outcomes) if len(outcome.scores)}
        pairs = self.pairs(list(scores), experiment) if scores else ()
        return Summary(tests=[test for arm, reference in pairs for test in compare(scores[arm], scores[reference])])

    def plan(self, experiment: Experiment) -> Iterable[Job | Skip]:
        jobs = list(self.jobs(experiment))
        if jobs:
            reference_arm(experiment, [job.name for job in jobs])  # a misspelt reference is refused before the work
        check_sizes(job for job in jobs if isinstance(job, Arm) and not job.optional)
        if self.checks_artefacts:
            jobs += artefact_requests(jobs)
        return [_with_reserved_blocks(job) for job in jobs]

    def summarise(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = self.findings(outcomes, experiment)
        summary.notes += [note for outcome in finished(outcomes) for note in _adaptation_notes(outcome)]
        add_tuning(summary, self.label, finished(outcomes))
        add_artefacts(summary, self.label, finished(outcomes))
        return summary


def _with_reserved_blocks(job: Job | Skip) -> Job | Skip:
    if isinstance(job, Arm) and job.aligner and reserves(job.aligner) and not isinstance(job.folds, Reserving):
        return replace(job, folds=wrapped(job.folds, partial(Reserving, aligner=job.aligner)))
    return job


def _adaptation_notes(outcome: Outcome) -> Iterator[str]:
    aligner = outcome.job.aligner if isinstance(outcome.job, Arm) else None
    if aligner and reserves(aligner):
        yield f"Models with '{aligner.label}' neither score nor train on the blocks that it adapts on."
        if unscored(outcome):
            yield f"'{aligner.label}' finds no spare block of {unscored(outcome)}, who go unscored with it."


def unscored(outcome: Outcome) -> str:
    """The target's subjects who have epochs but no row of scores."""
    subjects = outcome.index.loc[outcome.index["source"] == 0, "subject"]
    return ", ".join(subjects[~subjects.isin(outcome.scores["subject"])].unique())
