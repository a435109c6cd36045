"""Which arms an experiment asks for, what they are called, and which one the others are tested against."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Literal, NamedTuple

from mindload import Aligner, Arm, Experiment, MindloadError, Specialist
from mindload.errors import suggestion
from mindload.jobs import Data

from .splits import Budget, SourceFold, SubjectFolds


@dataclass(frozen=True)
class ArmName:
    """What tells an arm from the others of its evaluator. As text, it is `model+aligner:training@preprocess`."""

    model: str
    aligner: str = ""
    training: Literal["", "target-only", "pooling", "zero-shot"] = ""
    preprocess: str = ""

    def __str__(self) -> str:
        return "".join(mark + word for mark, word in zip(("", "+", ":", "@"), astuple(self), strict=True) if word)


class Variant(NamedTuple):
    """An arm without its data. `references` are the baselines that a transfer method is tested against."""

    name: ArmName
    model: Specialist
    aligner: Aligner | None = None
    references: tuple[ArmName, ...] = ()

    def arm(self, data: Data, budget: Budget, count: int | None = None) -> VariantArm:
        """The arm that holds out the target's subjects, one by one or in `count` groups, and trains as it is named."""
        unlabelled = self.model.access(self.aligner) == "unlabelled"
        sources = self.name.training != "target-only"
        zero_shot = self.name.training == "zero-shot"
        folds = SourceFold(budget, unlabelled) if zero_shot else SubjectFolds(budget, sources, count, unlabelled)
        return VariantArm(str(self.name), data, self.model, folds, self.aligner, uses_sources=sources, variant=self)


@dataclass(frozen=True, eq=False, kw_only=True)
class VariantArm(Arm):
    """An arm that keeps its variant, so that nothing has to be read back from its name."""

    variant: Variant
    place: int = 0  # in its analysis's plan, since a study runs the jobs in another order


def class_names(data: Data) -> list[str]:
    """What a reader calls each class of the target, lowest load first: its condition, if it has only one."""
    return [conditions[0] if len(conditions) == 1 else name for name, conditions in data.schemes()[0].items()]


def with_members(models: Sequence[Specialist]) -> dict[str, Specialist]:
    """The models by name, and then their members. A member whose name is taken gets its owner's too."""
    named = {model.label: model for model in models}
    waiting = list(models)
    while waiting:
        owner = waiting.pop(0)
        for member in owner.parts():
            if all((known.label, known.id) != (member.label, member.id) for known in named.values()):
                name = member.label
                while name in named:
                    name = f"{owner.label}/{name}"
                named[name] = member
                waiting.append(member)
    return named


def loso_arms(experiment: Experiment, count: int | None = None, members: bool = True) -> Iterator[VariantArm]:
    """Each model and member, without and with each aligner, under each preprocessing.

    Their folds hold out the target's subjects, one by one or in `count` groups. Other evaluators replace them.
    """
    models = with_members(experiment.models) if members else {model.label: model for model in experiment.models}
    for data in experiment.data():
        preprocess = data.preprocess.label if len(experiment.preprocess) > 1 else ""
        for aligner in (None, *experiment.aligners):
            # An aligner that no model takes is planned all the same, so that the runner refuses it with the cause.
            unusable = aligner and not any(model.accepts(aligner) for model in experiment.models)
            for label, model in models.items():
                if aligner is None or unusable or model.accepts(aligner):
                    name = ArmName(label, aligner.label if aligner else "", preprocess=preprocess)
                    yield Variant(name, model, aligner).arm(data, experiment.epochs_per_subject, count)


def reference_arm(experiment: Experiment, arms: Collection[str]) -> str:
    """The arm that the user chose, or else the first."""
    if experiment.reference and experiment.reference not in arms and len(experiment.evaluators) == 1:
        raise MindloadError(
            f"There is no arm '{experiment.reference}' to test against. {suggestion(experiment.reference, arms)}"
        )
    return experiment.reference if experiment.reference in arms else next(iter(arms))
