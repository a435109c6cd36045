"""Which arms an experiment asks for, what they are called, and which one the others are tested against."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from mindload import Aligner, Experiment, MindloadError, Specialist
from mindload.errors import suggestion
from mindload.jobs import Data


class Variant(NamedTuple):
    name: str
    data: Data
    model: Specialist
    aligner: Aligner | None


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


def variants(experiment: Experiment, members: bool = True) -> Iterator[Variant]:
    """Each model and member, without and with each aligner, under each preprocessing: `model+aligner@preprocess`."""
    models = with_members(experiment.models) if members else {model.label: model for model in experiment.models}
    for data in experiment.data():
        suffix = f"@{data.preprocess.label}" if len(experiment.preprocess) > 1 else ""
        for aligner in (None, *experiment.aligners):
            # An aligner that no model takes is planned all the same, so that the runner refuses it with the cause.
            unusable = aligner and not any(model.accepts(aligner) for model in experiment.models)
            for name, model in models.items():
                if aligner is None:
                    yield Variant(f"{name}{suffix}", data, model, None)
                elif unusable or model.accepts(aligner):
                    yield Variant(f"{name}+{aligner.label}{suffix}", data, model, aligner)


def reference_arm(experiment: Experiment, arms: Collection[str]) -> str:
    """The arm that the user chose, or else the first."""
    if experiment.reference and experiment.reference not in arms and len(experiment.evaluators) == 1:
        raise MindloadError(
            f"There is no arm '{experiment.reference}' to test against. {suggestion(experiment.reference, arms)}"
        )
    return experiment.reference if experiment.reference in arms else next(iter(arms))
