"""The one trainer behind every neural network: a subclass of `Network` only says how to build its module."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from mindload import Array, Cohort, Context, Predictor, Transform, View, by_name
from mindload.lazy import np
from mindload.specialists import Cost
from mindload_features.devices import Device, torch_device

from .batches import Batch, Shape
from .chains import Chain, ViewPredictor, label_free_part
from .classifiers import Scaler
from .on_view import ViewSpecialist

if TYPE_CHECKING:
    from torch import Tensor, nn


__all__ = ["Batch", "Network", "Shape", "TrainedNetwork"]


class Network(ViewSpecialist):
    """A PyTorch module on a view, trained with AdamW. The run's seed decides its start, batches and dropout."""

    extra = "deep"
    needs: ClassVar[tuple[str, ...]] = ("torch",)
    takes = ("signal", "covariance", "vector")
    seconds_per_pass: ClassVar[float] = 0.15  # of CPU time, over 1,000 epochs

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
        """Make a new module.

        Parameters
        ----------
        shape : Shape
            `epoch` is the shape of one input, `classes` their number, and `rate` the sampling rate in Hz.

        Returns
        -------
        module : torch.nn.Module
            It maps (n_epochs, *shape.epoch) to scores of shape (n_epochs, n_classes), before any softmax.
        """

    def loss(self, module: nn.Module, batch: Batch) -> Tensor:
        """The scalar to minimise. `batch` has `x`, and each epoch's `labels`, `datasets` and `weights`."""
        return batch.cross_entropy(module(batch.x))

    def learning_rate_factor(self, parameter: str) -> float:
        """The factor on the learning rate for the module's parameter of this name."""
        return 1.0

    def cost(self, epochs: int) -> Cost:
        seconds = self.seconds_per_pass * self.passes * epochs / 1000
        return Cost(seconds, 10 * seconds)

    def check_ready(self) -> None:
        super().check_ready()
        if self.device not in ("auto", "cpu"):
            torch_device(self.device)

    def fit_as_set(self, cohort: Cohort, context: Context) -> Predictor:
        from ._training import trained_weights

        mapped, rest = label_free_part(self.view, cohort, context)
        chain, x, _ = mapped.then(rest, cohort)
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
