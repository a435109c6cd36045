"""What a network and the loop that trains it exchange."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from mindload import State

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True)
class Shape(State):
    """What a module must fit."""

    epoch: tuple[int, ...]  # (channels, samples) for a signal, (features,) for a vector
    classes: int
    rate: float
    datasets: int = 1  # how many train
    has_target: bool = True  # whether the first of them is the target


class Batch(NamedTuple):
    """The epochs of one training step."""

    x: Tensor
    labels: Tensor
    datasets: Tensor  # from 0 to `Shape.datasets` - 1
    weights: Tensor  # they average 1 over the cohort

    def cross_entropy(self, scores: Tensor) -> Tensor:
        """The weighted loss of a score per epoch and class."""
        from torch.nn.functional import cross_entropy

        return (cross_entropy(scores, self.labels, reduction="none") * self.weights).mean()


class Trainable(Protocol):
    """What the training loop asks of a network."""

    passes: int
    batch: int
    learning_rate: float
    weight_decay: float
    device: str

    @property
    def label(self) -> str: ...

    def build(self, shape: Shape) -> nn.Module: ...

    def loss(self, module: nn.Module, batch: Batch) -> Tensor: ...

    def learning_rate_factor(self, parameter: str) -> float: ...
