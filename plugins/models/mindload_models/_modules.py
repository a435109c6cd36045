"""The built-in networks' modules.

Those that stand in for a layer of PyTorch or braindecode give the same function, and are kept for speed on the CPU.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from scipy.fft import next_fast_len
from torch import Tensor, nn
from torch.nn import functional

from mindload_features._cbramod import braindecode_models

from .batches import Shape


class Dropout(nn.Dropout):
    """PyTorch draws uniform numbers on the CPU in half the time of Bernoulli ones."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p:
            return input
        return input * torch.rand_like(input).ge_(self.p).div_(1 - self.p)


class _Elu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        slope = x.clamp(max=0).exp_()
        context.save_for_backward(slope)
        return x.relu().add_(slope).sub_(1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient * context.saved_tensors[0]


class Elu(nn.Module):
    """On the CPU, PyTorch's own takes several times as long: a third of EEGNet's training."""

    def forward(self, x: Tensor) -> Tensor:
        return _Elu.apply(x)


class EegnetEncoder(nn.Module):
    """EEGNet's convolutions. The layers have braindecode's names and shapes, and give the same function.

    The temporal filters, their batch norm and the spatial filters are all linear, so they are applied as one product
    on the input's spectrum. The first batch norm then never measures its input. Nothing is lost by that in training,
    where the second removes whatever scale and offset the first one gives.
    """

    def __init__(self, channels: int, filters: int, depth: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.width = width = filters * depth
        self.conv_temporal = nn.Conv2d(1, filters, (1, kernel), bias=False)
        self.bnorm_temporal = nn.BatchNorm2d(filters, eps=1e-3)
        self.conv_spatial = nn.Conv2d(filters, width, (channels, 1), groups=filters, bias=False)
        self.bnorm_1 = nn.BatchNorm2d(width, eps=1e-3)
        self.conv_separable_depth = nn.Conv2d(width, width, (1, 16), padding=(0, 8), groups=width, bias=False)
        self.conv_separable_point = nn.Conv2d(width, width, 1, bias=False)
        self.bnorm_2 = nn.BatchNorm2d(width, eps=1e-3)
        self.elu, self.dropout = Elu(), Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        """From (epochs, channels, samples) to (epochs, width, 1, samples / 32)."""
        maps = self._filtered(x)[:, :, None].contiguous(memory_format=torch.channels_last)
        maps = self.dropout(functional.avg_pool2d(self.elu(self.bnorm_1(maps)), (1, 4)))
        maps = self.bnorm_2(self.conv_separable_point(self.conv_separable_depth(maps)))
        return self.dropout(functional.avg_pool2d(self.elu(maps), (1, 8)))

    def _filtered(self, x: Tensor) -> Tensor:
        norm, kernels = self.bnorm_temporal, self.conv_temporal.weight.flatten(1)
        assert norm.running_mean is not None
        assert norm.running_var is not None
        (filters, taps), samples = kernels.shape, x.shape[-1]
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        spatial = self.conv_spatial.weight.flatten(1).renorm(2, 0, 1.0)
        # The convolution wraps around, but only into the samples that are cut off below.
        size = next_fast_len(max(samples + taps // 2, taps), real=True)
        spectra = torch.view_as_real(torch.fft.rfft(x, size)).flatten(2)
        mixed = torch.view_as_complex(spatial.expand(len(x), -1, -1).bmm(spectra).unflatten(2, (-1, 2)))
        responses = torch.fft.rfft(kernels.flip(1) * gain[:, None], size).repeat_interleave(self.width // filters, 0)
        maps = torch.fft.irfft(mixed * responses, size)[..., (taps - 1) // 2 : samples + taps // 2]
        if self.training:  # the next batch norm would subtract the offset again
            return maps
        offset = (norm.bias - gain * norm.running_mean).repeat_interleave(self.width // filters)
        return maps + (offset * spatial.sum(dim=1))[:, None]


class TwoHeads(nn.Module):
    """An encoder whose maps are averaged over time, a head for the class, and a head for the dataset."""

    def __init__(self, encoder: EegnetEncoder, shape: Shape) -> None:
        super().__init__()
        self.encoder = encoder
        self.label_head, self.dataset_head = (
            nn.Sequential(nn.Linear(encoder.width, 64), nn.GELU(), nn.Linear(64, outputs))
            for outputs in (shape.classes, max(2, shape.datasets))
        )

    def features(self, x: Tensor) -> Tensor:
        return self.encoder(x).mean(dim=(2, 3))

    def forward(self, x: Tensor) -> Tensor:
        return self.label_head(self.features(x))

    def dataset_scores(self, features: Tensor, strength: float) -> Tensor:
        """The adversary's guesses for a batch. Their gradient reaches the features multiplied by -strength."""
        reversing = features.detach() - strength * (features - features.detach())
        # Standardised, so that a difference between the datasets cannot hide in a feature of small variance.
        return self.dataset_head(functional.batch_norm(reversing, None, None, training=True))


class SharedTrunk(nn.Module):
    """Dense layers with one or more heads. It predicts with the first `predicting` of them, averaged."""

    def __init__(self, sizes: Sequence[int], dropout: float, classes: int, heads: int, predicting: int) -> None:
        super().__init__()
        self.classes, self.predicting = classes, predicting
        layers = [nn.Sequential(nn.Linear(*pair), nn.GELU(), Dropout(dropout)) for pair in itertools.pairwise(sizes)]
        self.trunk = nn.Sequential(nn.Flatten(), *layers)
        self.heads = nn.Linear(sizes[-1], heads * classes)

    def by_head(self, x: Tensor) -> Tensor:
        """Scores of shape (epochs, heads, classes)."""
        return self.heads(self.trunk(x)).unflatten(1, (-1, self.classes))

    def forward(self, x: Tensor) -> Tensor:
        return self.by_head(x)[:, : self.predicting].mean(dim=1)


class FusedFilters(nn.Module):
    """A temporal convolution and the spatial one that follows it, applied as the single convolution that they are."""

    def __init__(self, temporal: nn.Conv2d, spatial: nn.Conv2d) -> None:
        super().__init__()
        self.temporal, self.spatial = temporal, spatial

    def forward(self, x: Tensor) -> Tensor:
        assert self.temporal.bias is not None
        assert self.spatial.bias is not None
        mixing = self.spatial.weight[..., 0]
        kernels = torch.einsum("ofc,fk->ock", mixing, self.temporal.weight.flatten(1))
        bias = self.spatial.bias + mixing.sum(dim=2) @ self.temporal.bias
        return functional.conv1d(x[:, 0], kernels, bias)[:, :, None]


class Attention(nn.Module):
    """braindecode's self-attention, on its own layers. The CPU's softmax is slow along a last axis of few tokens."""

    def __init__(self, layers: Any, heads: int, dropout: float) -> None:
        super().__init__()
        self.keys, self.queries, self.values = layers.keys, layers.queries, layers.values
        self.projection, self.heads, self.dropout = layers.projection, heads, Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        keys, queries, values = (
            layer(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for layer in (self.keys, self.queries, self.values)
        )
        scores = (queries @ keys.mT / keys.shape[-1] ** 0.5).movedim(-1, 0)
        weights = self.dropout(scores.softmax(dim=0)).movedim(0, -1)
        return self.projection((weights @ values).transpose(1, 2).flatten(2))


def conformer(shape: Shape, layers: int, heads: int, dropout: float) -> nn.Module:
    """braindecode's EEG-Conformer, with its first two convolutions fused and its slowest layers replaced."""
    models = braindecode_models()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This model has only been tested on no more than 64 channels")
        module = models.EEGConformer(
            n_outputs=shape.classes,
            n_chans=shape.epoch[0],
            n_times=shape.epoch[1],
            num_layers=layers,
            num_heads=heads,
            drop_prob=dropout,
            att_drop_prob=dropout,
        )
    temporal, spatial, *rest = module.patch_embedding.shallownet
    module.patch_embedding.shallownet = nn.Sequential(FusedFilters(temporal, spatial), *rest)
    for name, part in list(module.named_modules()):
        if isinstance(part, nn.Dropout | nn.ELU):
            module.set_submodule(name, Dropout(part.p) if isinstance(part, nn.Dropout) else Elu())
        elif type(part).__name__ == "MultiHeadAttention":
            module.set_submodule(name, Attention(part, heads, dropout))
    return module
