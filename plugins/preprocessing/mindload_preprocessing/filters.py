"""Zero-phase filters and resampling. They look ahead, and so need the whole recording."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Self

from pydantic import Field, model_validator

from mindload import Array, MindloadError, Notes, Preprocessor, Signal
from mindload.lazy import mne, np, scipy
from mindload.signals import Skipped

from .montage import DENSE, by_cap


def check_band(low: float, high: float | None) -> None:
    if high is not None and low >= high:
        raise ValueError(f"low ({low:g} Hz) must lie under high ({high:g} Hz)")


def band_passed(data: Array, rate: float, low: float | None, high: float | None, keep: Array | None = None) -> Array:
    """MNE's default FIR filter. With `low` above `high` it stops that band. `keep` masks the samples to return."""
    taps = _taps(rate, low, high)
    filtered = np.empty((len(data), data.shape[1] if keep is None else keep.sum()))
    for channel, out in zip(data, filtered, strict=True):
        padded = np.pad(channel, len(taps) // 2, "reflect", reflect_type="odd")
        whole = scipy.signal.oaconvolve(padded, taps, "valid")
        out[:] = whole if keep is None else whole[keep]
    return filtered


@cache
def _taps(rate: float, low: float | None, high: float | None) -> Array:
    transition = 0.5 if low and high and low > high else "auto"
    return mne.filter.create_filter(
        None, rate, low, high, l_trans_bandwidth=transition, h_trans_bandwidth=transition, verbose="error"
    )


class Notch(Preprocessor):
    """Remove the mains frequency."""

    name = "notch"
    phrase = "a zero-phase mains notch"

    frequency: float | None = Field(None, gt=0, description="In Hz. Unset, it is the dataset's `mains`.")

    def apply(self, data: Signal, notes: Notes) -> Signal:
        centre = self.frequency or data.mains
        half_width = centre / 400 + 0.5
        if centre + half_width >= data.rate / 2:
            notes["notch_skipped"] = Skipped(f"{centre:g} Hz is above what {data.rate:g} Hz can hold")
            return data
        return replace(data, data=band_passed(data.data, data.rate, centre + half_width, centre - half_width))


class Bandpass(Preprocessor):
    """Keep a band of frequencies."""

    name = "bandpass"
    phrase = "a zero-phase FIR band-pass of {low}–{high} Hz"

    low: float = Field(0.5, ge=0.01, description="Lower edge in Hz.")
    high: float = Field(45.0, gt=0, description="Upper edge in Hz.")

    @model_validator(mode="after")
    def _rising(self) -> Self:
        check_band(self.low, self.high)
        return self

    def apply(self, data: Signal, notes: Notes) -> Signal:
        if self.high >= data.rate / 2:
            raise MindloadError(
                f"At {data.rate:g} Hz it holds nothing at {self.high:g} Hz. Set bandpass.high under {data.rate / 2:g}."
            )
        # The filter passes a thousandth of an offset, and offsets reach 30,000 µV.
        centred = data.data - data.data.mean(axis=1, keepdims=True)
        return replace(data, data=band_passed(centred, data.rate, self.low, self.high))


class Downsample(Preprocessor):
    """Lower the sampling rate, so that the later steps have less to do."""

    name = "downsample"
    phrase = "downsampling to at most {rate}"

    rate: float = Field(128.0, ge=16, description=f"In Hz, under {DENSE} channels. A slower recording stays as it is.")
    dense_rate: float = Field(250.0, ge=16, description=f"In Hz, from {DENSE} channels on.")

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        rates = (self.rate, self.rate, self.dense_rate)
        return {"rate": by_cap(caps, *(f"{rate:g} Hz" for rate in rates)), "dense_rate": ""}

    def apply(self, data: Signal, notes: Notes) -> Signal:
        target = self.dense_rate if len(data.channels) >= DENSE else self.rate
        ratio = Fraction(target / data.rate).limit_denominator(1000)
        if ratio >= 1:
            return data
        lowered = np.empty((len(data.data), math.ceil(data.data.shape[1] * ratio)))
        for channel, out in zip(data.data, lowered, strict=True):
            out[:] = resampled(channel - channel.mean(dtype=float), ratio, len(out))
        return replace(data, data=lowered, rate=data.rate * ratio.numerator / ratio.denominator)


def resampled(data: Array, ratio: Fraction, count: int) -> Array:
    """The first `count` samples of SciPy's `resample_poly`, with the edges held. Matrix products are much faster."""
    previous, own, following = _resampling_matrices(ratio)
    length, block = data.shape[-1], len(own)
    padded = np.pad(data, [*[(0, 0)] * (data.ndim - 1), (block, 2 * block + -length % block)], "edge")
    blocks = padded.reshape(*data.shape[:-1], -1, block)
    sums = blocks[..., :-2, :] @ previous + blocks[..., 1:-1, :] @ own + blocks[..., 2:, :] @ following
    return sums.reshape(*data.shape[:-1], -1)[..., :count]


@cache
def _resampling_matrices(ratio: Fraction) -> Array:
    """What a block of samples, and the blocks before and after it, add to the new samples within it."""
    up, down = ratio.numerator, ratio.denominator
    reach = 12 * max(up, down)
    taps = up * scipy.signal.firwin(2 * reach + 1, 1 / max(up, down), window=("kaiser", 7.0))
    periods = math.ceil(max(reach / up, 64) / down)
    lags = down * np.arange(periods * up) - up * np.arange(-periods * down, 2 * periods * down)[:, None]
    return np.where(np.abs(lags) <= reach, taps.take(lags + reach, mode="clip"), 0).reshape(3, periods * down, -1)
