"""The built-in neural networks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from mindload import Cohort, Context, MindloadError, NotPossibleError, Predictor, View, by_name
from mindload.constants import PAPER
from mindload.specialists import Cost

from .network import Batch, Network, Shape
from .tuning import Chosen, best_of

if TYPE_CHECKING:
    from torch import Tensor, nn


class OnSignal(Network):
    """A network that takes (channels, samples)."""

    fewest_samples: ClassVar[int]

    @model_validator(mode="after")
    def _needs_signal(self) -> Self:
        if self.view.stages[-1] != "signal":
            raise MindloadError(f"'{self.label}' takes signals, which '{self.view.label}' does not give. Use waveform.")
        return self

    def check_length(self, shape: Shape) -> None:
        if shape.epoch[1] < self.fewest_samples:
            raise NotPossibleError(
                f"'{self.label}' needs epochs of {self.fewest_samples} samples or more, and these have "
                f"{shape.epoch[1]}. Raise epochs.length."
            )


class Eegnet(OnSignal):
    """EEGNet: temporal, spatial and separable convolutions, averaged over time, and a small dense head."""

    name = "eegnet"
    citation = "Lawhern et al. 2018, EEGNet: a compact convolutional neural network for EEG-based BCIs"
    fewest_samples = 32

    filters: int = Field(8, ge=1, le=512, description="Temporal filters.")
    depth: int = Field(2, ge=1, le=64, description="Spatial filters behind each of them.")
    kernel: int = Field(64, ge=2, le=4096, description="Length of a temporal filter, in samples.")
    dropout: float = Field(0.3, ge=0, lt=1, description="Share of the encoder's activations dropped in training.")

    def build(self, shape: Shape) -> nn.Module:
        from ._modules import EegnetEncoder, TwoHeads

        self.check_length(shape)
        return TwoHeads(EegnetEncoder(shape.epoch[0], self.filters, self.depth, self.kernel, self.dropout), shape)


@dataclass(frozen=True, eq=False)
class Adversarial(Chosen):
    """A fitted `dann`, with the λ that it was trained with."""

    strength: float

    def facts(self) -> dict[str, float]:
        return {"lambda": self.strength}


class Dann(Eegnet):
    """EEGNet trained against an adversary that tells the datasets apart from its features."""

    name = "dann"
    needs_source = True
    citation = "Ganin et al. 2016, Domain-adversarial training of neural networks"

    lambdas: tuple[NonNegativeFloat, ...] = Field(
        (0.1, 0.3, 1.0), min_length=1, description="Strengths of the adversary to choose from; 0 is plain pooling."
    )
    inner_folds: int = Field(5, ge=2, description="Folds of the target's training subjects that choose among them.")

    def baseline(self) -> Eegnet:
        return Eegnet(**{key: value for key, value in self if key in Eegnet.model_fields and key != "alias"})

    def fit_as_set(self, cohort: Cohort, context: Context) -> Predictor:
        candidates = [self.model_copy(update={"lambdas": (strength,)}) for strength in sorted(set(self.lambdas))]
        best = candidates[best_of(candidates, cohort, context, self.inner_folds)]
        return Adversarial(Network.fit_as_set(best, cohort, context), best.lambdas[0])

    def cost(self, epochs: int) -> Cost:
        fits = 1 + len(self.lambdas) * (self.inner_folds - 1) if len(self.lambdas) > 1 else 1
        return Cost(*(fits * seconds for seconds in super().cost(epochs)))

    def learning_rate_factor(self, parameter: str) -> float:
        # An adversary that lags can be fooled by moving the datasets' difference about, instead of removing it.
        return 10.0 if parameter.startswith("dataset_head.") else 1.0

    def loss(self, module: Any, batch: Batch) -> Tensor:
        features = module.features(batch.x)
        guesses = module.dataset_scores(features, self.lambdas[0])
        # Datasets count equally, and so do the classes in each: the adversary must gain nothing from their shares.
        totals = (batch.datasets == batch.datasets[:, None]).float() @ batch.weights
        shares = batch.weights / totals
        adversary = batch._replace(labels=batch.datasets, weights=shares / shares.mean())
        return batch.cross_entropy(module.label_head(features)) + adversary.cross_entropy(guesses)


class Conformer(OnSignal):
    """EEG-Conformer: convolutions, then a transformer over stretches of the epoch."""

    name = "conformer"
    needs = ("torch", "braindecode")
    citation = "Song et al. 2023, EEG Conformer: convolutional transformer for EEG decoding and visualization"
    fewest_samples = 99
    seconds_per_pass = 1.5

    layers: int = Field(6, ge=1, le=100, description="Transformer layers.")
    heads: int = Field(10, ge=1, description="Attention heads; a divisor of 40.")
    dropout: float = Field(0.5, ge=0, lt=1, description="Share of activations dropped in training.")

    @model_validator(mode="after")
    def _heads_divide(self) -> Self:
        if 40 % self.heads:
            raise MindloadError(f"'{self.label}' cannot share 40 features among {self.heads} heads. Choose 5, 8 or 10.")
        return self

    def build(self, shape: Shape) -> nn.Module:
        from ._modules import conformer

        self.check_length(shape)
        return conformer(shape, self.layers, self.heads, self.dropout)


class Mlp(Network):
    """A small dense network on band power."""

    name = "mlp"
    seconds_per_pass = 0.015

    view: View = by_name("psd", description="The input.")
    hidden: tuple[PositiveInt, ...] = Field((64, 32), min_length=1, description="Units in each hidden layer.")
    dropout: float = Field(0.3, ge=0, lt=1, description="Share of the hidden units dropped in training.")

    def build(self, shape: Shape) -> nn.Module:
        return self._module(shape, heads=1, predicting=1)

    def _module(self, shape: Shape, heads: int, predicting: int) -> nn.Module:
        from ._modules import SharedTrunk

        return SharedTrunk((math.prod(shape.epoch), *self.hidden), self.dropout, shape.classes, heads, predicting)


class Multitask(Mlp):
    """A small dense network on band power, with a trunk that the datasets share and a head for each."""

    name = "multitask"
    needs_source = True
    citation = PAPER

    def baseline(self) -> Mlp:
        return Mlp(**{key: value for key, value in self if key != "alias"})

    def build(self, shape: Shape) -> nn.Module:
        return self._module(shape, heads=shape.datasets, predicting=1 if shape.has_target else shape.datasets)

    def loss(self, module: Any, batch: Batch) -> Tensor:
        return batch.cross_entropy(module.by_head(batch.x).take_along_dim(batch.datasets[:, None, None], dim=1)[:, 0])
