"""Zero-phase resampling by a rational factor.

Kept for speed: it equals SciPy's `resample_poly`, which sums sample by sample where this multiplies matrices.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache

from mindload import Array
from mindload.lazy import np, scipy

REACH = 12  # of the kernel to either side, in samples of the lower rate
ROW = 128  # output samples, at least, after which the weights repeat
GROUP = 32  # output samples that share one small matrix of weights


def resampled(data: Array, ratio: Fraction, count: int) -> Array:
    """From shape (..., n_samples) to (..., count), at `ratio` times the rate. Beyond its ends, the signal is held."""
    repeats = math.ceil(ROW / ratio.numerator)
    outputs, inputs = repeats * ratio.numerator, repeats * ratio.denominator  # of a row
    rows, margin = math.ceil(count / outputs), _margin(ratio)
    after = max(rows * inputs - data.shape[-1], 0) + margin
    held = np.concatenate([data[..., :1].repeat(margin, -1), data, data[..., -1:].repeat(after, -1)], axis=-1)
    if ratio == 1:
        return held[..., margin : margin + count]
    windows = np.lib.stride_tricks.sliding_window_view(held, inputs + 2 * margin, -1)[..., : rows * inputs : inputs, :]
    groups = [windows[..., first : first + len(weights)] @ weights for first, weights in _groups(ratio, outputs)]
    return np.concatenate(groups, axis=-1).reshape(*data.shape[:-1], -1)[..., :count]


def low_pass(ratio: Fraction) -> Array:
    """The taps of an anti-aliasing filter with less ripple than SciPy's default."""
    factor = max(ratio.as_integer_ratio())
    return scipy.signal.firwin(2 * REACH * factor + 1, 1 / factor, window=("kaiser", 7.0))


def _margin(ratio: Fraction) -> int:
    """How many input samples the kernel reaches to either side."""
    return math.ceil(REACH / ratio) if ratio < 1 else REACH


@lru_cache(maxsize=8)
def _groups(ratio: Fraction, outputs: int) -> list[tuple[int, Array]]:
    """For each group of a row's outputs: the first input that it takes, and weights of shape (inputs, outputs)."""
    (up, down), margin = ratio.as_integer_ratio(), _margin(ratio)
    taps, groups = up * low_pass(ratio), []
    for own in np.array_split(np.arange(outputs), outputs // GROUP):
        taken = np.arange(own[0] * down // up, own[-1] * down // up + 2 * margin + 1)
        places = len(taps) // 2 + own * down - (taken[:, None] - margin) * up
        groups.append(
            (int(taken[0]), np.where((places >= 0) & (places < len(taps)), taps.take(places, mode="clip"), 0))
        )
    return groups
