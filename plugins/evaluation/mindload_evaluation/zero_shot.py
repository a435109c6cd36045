"""Scoring models on a dataset of which they have seen nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from mindload import Arm, Experiment, Fold, Holdout, NotPossibleError, Summary
from mindload.jobs import Job, Outcome, Skip
from mindload.lazy import pd

from .arms import variants
from .comparison import Comparison
from .splits import Budget, draw, unlabelled_draw
from .transfer import matched_classes, needs_source, require_source


@dataclass(frozen=True)
class SourceFold:
    """One fit on the sources alone, which scores the target's subjects. One who is in a source too gets their own."""

    budget: Budget
    unlabelled: bool = False  # whether to set out unlabelled epochs of each scored person

    def __call__(self, index: pd.DataFrame, seed: int) -> Iterator[Fold]:
        drawn = draw(index, self.budget, seed)
        sources, strangers = drawn[drawn["source"] != 0], []
        for group, scored in drawn[drawn["source"] == 0].groupby("group"):
            holdout = Holdout(
                scored, unlabelled_draw(index[index["group"] == group], seed) if self.unlabelled else None
            )
            if scored["person"].isin(sources["person"]).any():
                yield Fold(sources, (holdout,))  # the runner takes this person out of the sources
            else:
                strangers.append(holdout)
        if strangers:
            yield Fold(sources, tuple(strangers))


class ZeroShot(Comparison):
    """Train on the sources alone, and score every subject of the target."""

    name = "zero-shot"
    phrase = "models were fitted on the sources alone, and scored on every subject of the target"

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        require_source(self, experiment)
        jobs: list[Job | Skip] = []
        for name, data, model, aligner in variants(experiment):
            if aligner and aligner.needs_source:
                jobs.append(Skip(name, f"'{aligner.label}' learns from the target's subjects, and here none trains."))
            elif needs_source(model) and len(data.sources) < 2:
                jobs.append(Skip(name, f"'{model.label}' learns from two datasets or more, and here one trains."))
            else:
                folds = SourceFold(experiment.epochs_per_subject, model.access(aligner) == "unlabelled")
                jobs.append(Arm(name, data, model, folds, aligner))
        if len(experiment.evaluators) == 1 and isinstance(jobs[0], Skip) and not any(isinstance(j, Arm) for j in jobs):
            raise NotPossibleError(f"{jobs[0].reason} Add a source, or use the evaluator transfer.")
        return jobs

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = super().findings(outcomes, experiment)
        summary.notes += matched_classes(experiment)
        return summary
