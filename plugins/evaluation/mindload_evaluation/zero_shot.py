"""Scoring models on a dataset of which they have seen nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mindload import Experiment, NotPossibleError, Summary
from mindload.jobs import Job, Outcome, Skip

from .arms import loso_arms
from .comparison import Comparison
from .splits import SourceFold
from .transfer import matched_classes, needs_source, require_source

ONE_SOURCE = "'{model}' learns from two datasets or more, and here one trains."


class ZeroShot(Comparison):
    """Train on the sources alone, and score every subject of the target."""

    name = "zero-shot"
    phrase = "models were fitted on the sources alone, and scored on every subject of the target"
    checks_artefacts = True

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        require_source(self, experiment)
        jobs: list[Job | Skip] = []
        for arm in loso_arms(experiment):
            if arm.aligner and arm.aligner.needs_source:
                reason = f"'{arm.aligner.label}' learns from the target's subjects, and here none trains."
                jobs.append(Skip(arm.name, reason))
            elif needs_source(arm.model) and len(arm.data.sources) < 2:
                jobs.append(Skip(arm.name, ONE_SOURCE.format(model=arm.model.label)))
            else:
                jobs.append(replace(arm, folds=SourceFold(experiment.epochs_per_subject, arm.access == "unlabelled")))
        reasons = [job.reason for job in jobs if isinstance(job, Skip)]
        if len(experiment.evaluators) == 1 and len(reasons) == len(jobs):
            raise NotPossibleError(f"{reasons[0]} Add a source, or use the evaluator transfer.")
        return jobs

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = super().findings(outcomes, experiment)
        summary.notes += matched_classes(experiment.data()[0])
        return summary
