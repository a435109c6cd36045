"""The one trainer behind every neural network: a subclass of `Network` only says how to build its module."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from pydantic import Field

from mindload import Aligner, Array, Cohort, Context, Predictor, Specialist, State, Transform, View, by_name
from mindload.lazy import np
from mindload_features.devices import Device, torch_device

from .chains import Chain, Mapped, ViewPredictor, steps_of, takes
from .classifiers import Scaler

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


class Network(Specialist):
    """A PyTorch module on a view, trained with AdamW. The run's seed decides its start, batches and dropout."""

    extra = "deep"
    needs: ClassVar[tuple[str, ...]] = ("torch",)

    view: View = by_name("waveform", description="The input.")
    passes: int = Field(25, ge=1, description="Passes over the training epochs.")
    batch: int = Field(128, ge=4, description="The most epochs in one step.")
    learning_rate: float = Field(1e-3, gt=0, description="AdamW's step size.")
    weight_decay: float = Field(0.01, ge=0, description="AdamW's decay.")
    balanced: bool = Field(True, description="Weight the classes of each dataset equally, whatever their sizes.")
    standardise: bool = Field(True, description="Scale each channel or feature by its training mean and SD first.")
    device: Device = "auto"

    @abstractmethod
    def build(self, shape: Shape) -> nn.Module:
        """A new module that maps (epochs, *shape.epoch) to a score per class, before any softmax."""

    def loss(self, module: nn.Module, batch: Batch) -> Tensor:
        return batch.cross_entropy(module(batch.x))

    def pace(self, parameter: str) -> float:
        """The factor on the learning rate for the module's parameter of this name."""
        return 1.0

    def accepts(self, aligner: Aligner) -> bool:
        return takes(aligner, self.view)

    def check_ready(self) -> None:
        if self.device not in ("auto", "cpu"):
            torch_device(self.device)

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        from ._training import trained_weights

        chain, x, _ = Mapped.start(self.view, cohort).then(steps_of(self.view, context.aligner), cohort)
        scaler = _scaler(x, self.view) if self.standardise else Transform()
        present, datasets = np.unique(cohort.datasets, return_inverse=True)
        shape = Shape(x.shape[1:], len(cohort.classes), cohort.rate, len(present), bool(present[0] == 0))
        weights = balancing_weights(cohort.labels, datasets) if self.balanced else np.ones(len(x))
        learnt = trained_weights(self, shape, scaler(x), cohort.labels, datasets, weights, context.seed)
        trained = TrainedNetwork(self, shape, learnt)
        trained.module.eval()  # built now, so that the first prediction takes no longer than the others
        return ViewPredictor(self.view, Chain((*chain.maps, scaler, trained)))


def _scaler(x: Array, view: View) -> Scaler:
    if view.stages[-1] != "signal":
        return Scaler.of(x)
    # Channel by channel, because the deviations of all at once, in double precision, would be twice the size of `x`.
    moments = [(own.mean(dtype=float), own.std(dtype=float)) for own in x.swapaxes(0, 1)]
    mean, spread = np.array(moments, x.dtype).T[..., None]
    return Scaler(mean, np.where(spread > 1e-6 * spread.max(), spread, 1))


def balancing_weights(labels: Array, datasets: Array) -> Array:
    """Weights under which the classes of a dataset count equally, and each dataset keeps its share."""
    weights = np.empty(len(labels))
    for dataset in np.unique(datasets):
        rows = datasets == dataset
        _, classes, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
        weights[rows] = counts.mean() / counts[classes]
    return weights


@dataclass(frozen=True, eq=False)
class TrainedNetwork(Transform):
    """Class probabilities from a module's weights, which are kept as arrays. It runs on the CPU."""

    network: Network
    shape: Shape
    weights: Mapping[str, Array]

    @cached_property
    def module(self) -> nn.Module:
        """The trained module, in evaluation mode."""
        from ._training import restored

        return restored(self.network, self.shape, self.weights)

    def __call__(self, x: Array) -> Array:
        from ._training import probabilities

        return probabilities(self.module, x, self.shape.classes)
