"""Whether other datasets help on the target, and with which alignment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from mindload import Aligner, Arm, Experiment, Figure, NotPossibleError, Specialist, Summary
from mindload.component import Component
from mindload.jobs import Job, Outcome, Skip, finished
from mindload.lazy import pd

from .arms import variants
from .comparison import Comparison
from .splits import SubjectFolds


def needs_source(model: Specialist, aligner: Aligner | None = None) -> bool:
    return any(getattr(part, "needs_source", False) for part in (*model.walk(), aligner))


def without_transfer(model: Specialist) -> Specialist:
    """The model that a transfer method adds to: `eegnet` for `dann`. A specialist names it in `baseline()`."""

    def plain(part: Component) -> Component:
        return part.baseline() if getattr(part, "needs_source", False) and hasattr(part, "baseline") else part

    return model.rewritten(plain) if needs_source(model) else model


def require_source(evaluator: Comparison, experiment: Experiment) -> None:
    if not experiment.sources:
        raise NotPossibleError(f"The evaluator '{evaluator.label}' needs another dataset. Add one with --source.")


def matched_classes(experiment: Experiment) -> list[str]:
    """Notes on sources whose classes are called otherwise than the target's."""
    target, *sources = experiment.data()[0].schemes()
    return [
        f"The classes of '{source.label}' are matched to the target's by their order: "
        f"{', '.join(f'{theirs} as {ours}' for theirs, ours in zip(scheme, target, strict=True))}."
        for source, scheme in zip(experiment.sources, sources, strict=True)
        if list(scheme) != list(target)
    ]


class Tested(NamedTuple):
    arm: Arm
    references: tuple[str, ...]  # the arms that it is tested against


def transfer_arms(experiment: Experiment, count: int | None = None) -> Iterator[Tested]:
    """Per model: `MODEL:target-only`, `MODEL:pooling`, then each method, `MODEL+ALIGNER` or a model such as `dann`."""
    for name, data, model, aligner in variants(experiment):
        suffix = f"@{data.preprocess.label}" if len(experiment.preprocess) > 1 else ""
        stem = name.removesuffix(suffix)
        base = stem.removesuffix(f"+{aligner.label}") if aligner else stem
        alone, pooled = f"{base}:target-only{suffix}", f"{base}:pooling{suffix}"
        plain = without_transfer(model)
        # Rows of (name, model, whether the sources train, references).
        rows: list[tuple[str, Specialist, bool, tuple[str, ...]]]
        if aligner is None:
            rows = [(alone, plain, False, ()), (pooled, plain, True, (alone,))]
            rows += [(name, model, True, (alone, pooled))] if plain.id != model.id else []
        elif aligner.needs_source:
            rows = [(name, model, True, (alone, pooled))]
        else:  # it may help without any source, and the source must not get the credit for that
            own = f"{stem}:target-only{suffix}"
            rows = [(own, plain, False, (alone,)), (name, model, True, (alone, pooled, own))]
        for title, learner, sources, references in rows:
            unlabelled = learner.access(aligner) == "unlabelled"
            folds = SubjectFolds(experiment.epochs_per_subject, sources=sources, count=count, unlabelled=unlabelled)
            yield Tested(Arm(title, data, learner, folds, aligner, uses_sources=sources), references)


class Transfer(Comparison):
    """Add the sources to the target's training subjects, and test each method against target-only and pooling.

    All arms score the same epochs of each held-out target subject, on the channels that the datasets share.
    """

    name = "transfer"

    folds: Literal["all"] | Annotated[int, Field(ge=2)] = Field(
        "all", description="Hold the target's subjects out in this many groups; all is one at a time."
    )

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        require_source(self, experiment)
        return [tested.arm for tested in transfer_arms(experiment, None if self.folds == "all" else self.folds)]

    def pairs(self, arms: list[str], experiment: Experiment) -> Iterable[tuple[str, str]]:
        pairs = [(arm.name, reference) for arm, references in transfer_arms(experiment) for reference in references]
        if experiment.reference in arms:  # beside the two baselines, which are always tested
            chosen = [(arm, experiment.reference) for arm in arms if arm != experiment.reference]
            pairs += [pair for pair in chosen if pair not in pairs and pair[::-1] not in pairs]
        return [pair for pair in pairs if set(pair) <= set(arms)]

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = super().findings(outcomes, experiment)
        summary.notes += matched_classes(experiment)
        choices = [
            {"arm": outcome.job.name, "lambda": facts["lambda"]}
            for outcome in finished(outcomes)
            for facts in outcome.facts
            if "lambda" in facts
        ]
        if choices:
            name = re.sub(r"[^\w-]", "-", f"{self.label}-lambda")  # it names a file
            summary.tables[name] = pd.DataFrame(choices).groupby(["arm", "lambda"]).size().reset_index(name="folds")
            summary.figures[name] = Figure("table", name, "The adversary's strength, as the inner folds chose it")
        return summary
