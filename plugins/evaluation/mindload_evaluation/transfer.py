"""Whether other datasets help on the target, and with which alignment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from mindload import Experiment, NotPossibleError, Specialist, Summary
from mindload.component import Component
from mindload.jobs import Data, Job, Outcome, Skip, finished
from mindload.lazy import pd

from .arms import Variant, VariantArm, loso_arms
from .comparison import Comparison
from .splits import FoldCount, fold_count
from .tables import add_table, table_name


def needs_source(model: Specialist) -> bool:
    return any(part.needs_source for part in model.walk())


def without_transfer(model: Specialist) -> Specialist:
    """The model with each transfer method in it replaced by its baseline."""

    def plain(part: Component) -> Component:
        return part.baseline() if part.needs_source and isinstance(part, Specialist) else part

    return model.rewritten(plain) if needs_source(model) else model


def require_source(evaluator: Comparison, experiment: Experiment) -> None:
    if not experiment.sources:
        raise NotPossibleError(f"The evaluator '{evaluator.label}' needs another dataset. Add one with --source.")


def matched_classes(data: Data) -> list[str]:
    """Notes on sources whose classes are called otherwise than the target's."""
    target, *sources = data.schemes()
    return [
        f"The classes of '{source.label}' are matched to the target's by their order: "
        f"{', '.join(f'{theirs} as {ours}' for theirs, ours in zip(scheme, target, strict=True))}."
        for source, scheme in zip(data.sources, sources, strict=True)
        if list(scheme) != list(target)
    ]


def with_baselines(method: Variant) -> list[Variant]:
    """A model or an aligned model with its references, after the baselines that it adds to the comparison.

    A model adds `MODEL:target-only` and `MODEL:pooling`, which its aligned forms refer to as well.
    """
    plain = without_transfer(method.model)
    alone = replace(method.name, aligner="", training="target-only")
    pooled = replace(method.name, aligner="", training="pooling")
    tested = method._replace(references=(alone, pooled))
    if method.aligner is None:
        baselines = [Variant(alone, plain), Variant(pooled, plain, references=(alone,))]
        return baselines if plain.id == method.model.id else [*baselines, tested]
    if method.aligner.needs_source:
        return [tested]
    # It may help without any source, and the source must not get the credit for that.
    aligned = replace(method.name, training="target-only")
    return [Variant(aligned, plain, method.aligner, (alone,)), method._replace(references=(alone, pooled, aligned))]


def transfer_arms(experiment: Experiment, count: int | None = None, members: bool = True) -> Iterator[VariantArm]:
    for arm in loso_arms(experiment, members=members):
        for variant in with_baselines(arm.variant):
            yield variant.arm(arm.data, experiment.epochs_per_subject, count)


class Transfer(Comparison):
    """Add the sources to the target's training subjects, and test each method against target-only and pooling.

    All arms score the same epochs of each held-out target subject, on the channels that the datasets share.
    """

    name = "transfer"
    checks_artefacts = True

    folds: FoldCount = "all"

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        require_source(self, experiment)
        return transfer_arms(experiment, fold_count(self.folds))

    def pairs(self, arms: list[str], experiment: Experiment) -> Iterable[tuple[str, str]]:
        pairs = [(arm.name, str(name)) for arm in transfer_arms(experiment) for name in arm.variant.references]
        if experiment.reference in arms:  # beside the two baselines, which are always tested
            chosen = [(arm, experiment.reference) for arm in arms if arm != experiment.reference]
            pairs += [pair for pair in chosen if pair not in pairs and pair[::-1] not in pairs]
        return [pair for pair in pairs if set(pair) <= set(arms)]

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary = super().findings(outcomes, experiment)
        summary.notes += matched_classes(experiment.data()[0])
        choices = [
            {"arm": outcome.job.name, "lambda": facts["lambda"]}
            for outcome in finished(outcomes)
            for facts in outcome.facts
            if "lambda" in facts
        ]
        if choices:
            counts = pd.DataFrame(choices).groupby(["arm", "lambda"]).size().reset_index(name="folds")
            title = "The adversary's strength, as the inner folds chose it"
            add_table(summary, table_name(self.label, "lambda"), counts, title)
        return summary
