"""Zero-phase filters and resampling. They look ahead, and so need the whole recording."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache
from typing import Literal, Self

from pydantic import Field, model_validator

from mindload import Array, MindloadError, Notes, Preprocessor, Signal
from mindload.lazy import mne, np, scipy
from mindload.signals import Skipped

from .montage import DENSE, by_cap

NOTCH_SLOPE = 0.5  # Hz
BLOCK_VALUES = 160_000  # that are filtered at once, within the processor's cache, unless a channel has more
CHANNELS_AT_ONCE = 4  # that are resampled: as many as the processor takes side by side
LOW_PASS_REACH = 12  # samples at the lower rate, to each side
FEWEST_BLOCKS = 3  # so that the scratch memory stays a small multiple of the signal


Slope = float | Literal["auto"]  # the width of a transition band, in Hz


def check_band(low: float, high: float | None) -> None:
    if high is not None and low >= high:
        raise ValueError(f"low ({low:g} Hz) must lie under high ({high:g} Hz)")


def check_rate(rate: float, high: float, step: str) -> None:
    if high >= rate / 2:
        raise MindloadError(f"At {rate:g} Hz it holds nothing at {high:g} Hz. Set {step}.high under {rate / 2:g}.")


class Notch(Preprocessor):
    """Remove the mains frequency."""

    name = "notch"
    phrase = "a zero-phase mains notch"

    frequency: float | None = Field(None, gt=0, description="In Hz. Unset, it is the dataset's `mains`.")

    def apply(self, data: Signal, notes: Notes) -> Signal:
        centre = self.frequency or data.mains
        half_width = centre / 400 + NOTCH_SLOPE  # of MNE's notch, with its slopes
        if centre + half_width >= data.rate / 2:
            notes["notch_skipped"] = Skipped(f"{centre:g} Hz is above what {data.rate:g} Hz can hold")
            return data
        stop_band = centre + half_width, centre - half_width
        return replace(data, data=fir_filter(data.data.copy(), data.rate, *stop_band, slope=NOTCH_SLOPE))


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
        check_rate(data.rate, self.high, self.name)
        # The filter passes a thousandth of an offset, and offsets reach 30,000 µV.
        centred = data.data - data.data.mean(axis=1, keepdims=True, dtype=float).astype(data.data.dtype)
        return replace(data, data=fir_filter(centred, data.rate, self.low, self.high))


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
        # Without its offset, a signal needs only single precision, in which filters take half the time.
        lowered = np.empty((len(data.data), math.ceil(data.data.shape[1] * ratio)), np.float32)
        for last in range(len(lowered), 0, -CHANNELS_AT_ONCE):
            first = max(last - CHANNELS_AT_ONCE, 0)  # a full block takes less time than a part of one
            block = slice(first, first + CHANNELS_AT_ONCE)
            samples = resampled(data.data[block], ratio, lowered.shape[1])
            lowered[block] = samples - samples.mean(axis=1, keepdims=True)
        return replace(data, data=lowered, rate=data.rate * ratio.numerator / ratio.denominator)


def cosine_frequencies(samples: int, rate: float) -> Array:
    """In Hz, of shape (samples,): those of the cosine transform of a signal that is so long."""
    return np.arange(samples) * rate / (2 * samples)


def fir_filter(data: Array, rate: float, low: float, high: float | None, slope: Slope = "auto") -> Array:
    """MNE's `filter_data`, in place on shape (n_channels, n_samples). SciPy convolves in under half of MNE's time."""
    taps = _fir_taps(rate, low, high, slope).astype(data.dtype)
    reach = len(taps) // 2
    # The same sums either way. Overlap-add is the faster on long signals, and in single precision.
    is_short_double = data.shape[1] < BLOCK_VALUES / 2 and data.dtype == float
    convolve = scipy.signal.fftconvolve if is_short_double else scipy.signal.oaconvolve
    for block in np.array_split(data, min(len(data), max(FEWEST_BLOCKS, data.size // BLOCK_VALUES))):
        mirrored = np.pad(block, ((0, 0), (reach, reach)), "reflect", reflect_type="odd")
        block[:] = convolve(mirrored, taps[None], "valid", axes=1)
    return data


@cache
def _fir_taps(rate: float, low: float, high: float | None, slope: Slope) -> Array:
    return mne.filter.create_filter(None, rate, low, high, "auto", slope, slope, verbose="error")


def resampled(data: Array, ratio: Fraction, count: int) -> Array:
    """From shape (..., n_samples) to (..., count), at `ratio` times the rate. Beyond its ends, the signal is held.

    To lower a rate, it does what SciPy's `resample_poly` does, by SciPy's Fourier method and in half the time.
    """
    up, down = ratio.as_integer_ratio()
    size, reach = data.shape[-1], math.ceil(LOW_PASS_REACH * max(down / up, 1))
    needed = max(size, math.ceil(count / ratio)) + 3 * reach
    periods = scipy.fft.next_fast_len(math.ceil(needed / down), real=True)
    means = data.mean(axis=-1, keepdims=True, dtype=float)
    # Single precision is twice as fast, and is fine enough once the offset is gone.
    padded = np.empty((*data.shape[:-1], periods * down), np.float32)
    np.subtract(data, means, out=padded[..., :size])
    # The transform joins the end to the start, so the padding leads from the last value to the first.
    spare = padded.shape[-1] - size
    fade = np.interp(np.arange(spare), (spare - 2 * reach, spare - reach), (0, 1))
    padded[..., size:] = (1 - fade) * padded[..., size - 1 : size] + fade * padded[..., :1]
    gains = _gains(padded.shape[-1], min(up / down, 1))
    # At twice the rate, since cutting the filter's slope off at the new Nyquist frequency would ring.
    doubled = scipy.signal.resample(padded, 2 * periods * up, axis=-1, window=gains)
    return doubled[..., : 2 * count : 2] + means


@lru_cache(maxsize=2)
def _gains(size: int, ratio: float) -> Array:
    """Those of the anti-aliasing filter, at each frequency of a transform of this size."""
    return np.interp(np.abs(np.fft.fftfreq(size, ratio)), *_low_pass(), right=0).astype(np.float32)


@cache
def _low_pass() -> tuple[Array, Array]:
    """Frequencies, as shares of the lower of two rates, and gains with less ripple than `resample_poly` has."""
    rate = 32  # times the lower rate, at which the filter is as good as continuous
    taps = scipy.signal.firwin(2 * LOW_PASS_REACH * rate + 1, 0.5, window=("kaiser", 7.0), fs=rate)
    frequencies, response = scipy.signal.freqz(taps, worN=4096 * rate, fs=rate)
    return frequencies[frequencies <= 1], np.abs(response[frequencies <= 1])
