"""The base of evaluators that score arms and test them against one another."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace

from mindload import Arm, Evaluator, Experiment, Summary
from mindload.jobs import Job, Outcome, Skip, finished

from .arms import reference_arm
from .sham import sham_arm, sham_name, with_verdicts
from .splits import Reserving, check_sizes, reserves
from .statistics import compare


class Comparison(Evaluator):
    """Subclasses give `jobs`, and `pairs` or `findings` if each arm against one reference is not what they ask.

    Their arms need not provide for adaptation: the blocks that an aligner reserves are set aside here, and every arm
    that looks at the held-out person without labels gets its sham.
    """

    @abstractmethod
    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        """The arms and requests, or reasons to skip them."""

    def pairs(self, arms: list[str], experiment: Experiment) -> Iterable[tuple[str, str]]:
        """The (arm, reference) pairs to test, among the arms that ran."""
        reference = reference_arm(experiment, arms)
        return [(arm, reference) for arm in arms if arm != reference]

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        """Tests and tables from the outcomes of `jobs`."""
        scores = {outcome.job.name: outcome.scores for outcome in finished(outcomes) if len(outcome.scores)}
        pairs = self.pairs(list(scores), experiment) if scores else ()
        return Summary(tests=[test for arm, reference in pairs for test in compare(scores[arm], scores[reference])])

    def needs_sham(self, arm: Arm) -> bool:
        return arm.access in ("unlabelled", "baseline")

    def plan(self, experiment: Experiment) -> Iterable[Job | Skip]:
        jobs = list(self.jobs(experiment))
        if jobs:
            reference_arm(experiment, [job.name for job in jobs])  # a misspelt reference is refused before the work
        check_sizes(job for job in jobs if isinstance(job, Arm) and not job.optional)
        planned: list[Job | Skip] = []
        for job in jobs:
            if isinstance(job, Arm) and job.aligner and reserves(job.aligner) and not isinstance(job.folds, Reserving):
                job = replace(job, folds=Reserving(job.folds, job.aligner))
            planned += [job, sham_arm(job)] if isinstance(job, Arm) and self.needs_sham(job) else [job]
        return planned

    def summarise(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        shams = {name: outcomes[sham_name(name)] for name in outcomes if sham_name(name) in outcomes}
        real = {name: outcome for name, outcome in outcomes.items() if name not in set(map(sham_name, shams))}
        summary = self.findings(real, experiment)
        summary.notes += _adaptation_notes(finished(real))
        return with_verdicts(summary, finished(real), shams) if shams else summary


def _adaptation_notes(outcomes: Iterable[Outcome]) -> list[str]:
    notes = []
    for outcome in outcomes:
        if isinstance(arm := outcome.job, Arm) and arm.aligner and reserves(arm.aligner):
            notes.append(f"Arms with '{arm.aligner.label}' neither score nor train on the blocks that it adapts on.")
            if left_out := unscored(outcome):
                notes.append(f"'{arm.aligner.label}' finds no spare block of {left_out}, who go unscored with it.")
    return notes


def unscored(outcome: Outcome) -> str:
    """The target's subjects who have epochs but no row of scores."""
    subjects = outcome.index.loc[outcome.index["source"] == 0, "subject"]
    return ", ".join(subjects[~subjects.isin(outcome.scores["subject"])].unique())
