"""The base of evaluators that score arms and test them against one another."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping

from mindload import Evaluator, Experiment, Job, Outcome, Skip, Summary, finished

from .arms import reference_arm
from .statistics import compare


class Comparison(Evaluator):
    """Subclasses give `jobs`, and `pairs` or `findings` if each arm against one reference is not what they ask."""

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

    def plan(self, experiment: Experiment) -> Iterable[Job | Skip]:
        jobs = list(self.jobs(experiment))
        if jobs:
            reference_arm(experiment, [job.name for job in jobs])  # a misspelt reference is refused before the work
        return jobs

    def summarise(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        return self.findings(outcomes, experiment)
