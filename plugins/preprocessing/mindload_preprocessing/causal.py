"""Causal steps on the continuous signal. Each gives the same samples however the signal is cut into chunks.

A sample that cannot be trusted travels through them as NaN, until `repair` rebuilds its channel or rejects its epoch.
The filter is SciPy's. The resampler is our own, since neither SciPy's nor MNE's carries a state from chunk to chunk.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

from pydantic import Field, model_validator

from mindload import Array, MindloadError, Notes, Preprocessor, Signal
from mindload.lazy import np, scipy

from .filters import check_band, check_rate

DELAY = 8  # of the resampler, in output samples: half its kernel
PHASES = 1024  # positions between two input samples at which the kernel is tabulated
PIECE = 16384  # input samples that are resampled at once
LOWEST_RATIO = 0.75  # of the input rate to the output rate: 96 Hz still holds the bands up to 45 Hz
NOTCH_WIDTH = 4.0  # Hz


class Flatline(Preprocessor):
    """Blank out constant raw signal, as from padding, saturation or a lost electrode, and channels marked bad."""

    name = "flatline"
    phrase = "blanking of a channel that was constant for {seconds} s, or of all that were for {frozen} s"

    seconds: float = Field(0.25, gt=0, description="One channel is blanked once it has been constant for this long.")
    frozen: float = Field(0.03, gt=0, description="All are blanked once all have been constant for this many seconds.")

    def push(self, chunk: Signal, state: dict[Any, Any], notes: Notes) -> Signal:
        channels, count = chunk.data.shape
        if not count:
            return chunk
        previous = state.get("last", np.full((channels, 1), np.nan))
        repeats = np.hstack([chunk.data[:, :1] == previous, chunk.data[:, 1:] == chunk.data[:, :-1]])
        runs = state.setdefault("runs", np.zeros(channels + 1, int))
        state["last"] = chunk.data[:, -1:].copy()
        blank = ~np.isfinite(chunk.data)
        blank[[name in chunk.bad_channels for name in chunk.channels]] = True
        for row in np.flatnonzero(repeats.any(axis=1) | (runs[:-1] > 0)):
            blank[row] |= _lasting(repeats[row], runs[row : row + 1], self.seconds * chunk.rate)
        blank |= _lasting(np.all(repeats, axis=0), runs[-1:], self.frozen * chunk.rate)
        if not blank.any():
            return chunk
        state["lost"] = state.get("lost", 0) + int(blank.all(axis=0).sum())
        notes["dropout_seconds"] = round(state["lost"] / chunk.rate, 3)
        return replace(chunk, data=np.where(blank, np.nan, chunk.data), bad_channels=())


def _lasting(repeats: Array, run: Array, samples: float) -> Array:
    """Where a value has been held for so many samples. `run` carries the count of repeats from chunk to chunk."""
    held = np.flatnonzero(repeats)
    lasting = np.zeros(len(repeats), bool)
    if not len(held):
        run[0] = 0
        return lasting
    starts = np.where(np.diff(held, prepend=-2) > 1, held, 0)
    starts = np.maximum.accumulate(starts)
    lengths = held - starts + 1 + np.where(starts == 0, run[0], 0)
    lasting[held] = lengths + 1 >= max(3, round(samples))
    run[0] = lengths[-1] if repeats[-1] else 0
    return lasting


class CausalResample(Preprocessor):
    """Bring any sampling rate to one, from past samples alone. The delay is eight output samples at every rate."""

    name = "causal-resample"
    phrase = "causal resampling to {rate} Hz"

    rate: float = Field(128.0, ge=16, description="In Hz.")

    def push(self, chunk: Signal, state: dict[Any, Any], notes: Notes) -> Signal:
        ratio = chunk.rate / self.rate
        if ratio < LOWEST_RATIO:
            raise MindloadError(
                f"At {chunk.rate:g} Hz it is too slow to bring to {self.rate:g} Hz. Record at "
                f"{LOWEST_RATIO * self.rate:g} Hz or more, or lower {self.label}.rate and the frequency bands."
            )
        start = state.setdefault("origin", chunk.start) + state.get("done", 0) / self.rate
        pieces = np.split(chunk.data, range(PIECE, chunk.data.shape[1], PIECE), axis=1)
        data = np.hstack([_resampled(piece, ratio, state) for piece in pieces])
        return replace(chunk, data=data, rate=self.rate, start=start)


def _resampled(data: Array, ratio: float, state: dict[Any, Any]) -> Array:
    kernel = _kernel(ratio)
    taps, done, seen = kernel.shape[1], state.get("done", 0), state.get("seen", 0)
    # Before its start, the signal is taken to have held its first value, so that an offset makes no step.
    tail = state["tail"] if seen else data[:, :1].T.repeat(taps + math.ceil(ratio), axis=0)
    samples = np.concatenate([tail, data.T], dtype=float)
    # An output sample waits until its whole period has arrived, so no chunk has to take back an earlier one.
    total = math.floor((seen + data.shape[1]) / ratio + 1e-9)
    newest, phases = np.divmod(np.round(np.arange(done, total) * (ratio * PHASES)).astype(int), PHASES)
    columns = (newest - seen + len(tail))[:, None] - np.arange(taps)
    weights = scipy.sparse.csr_array(
        (kernel[phases].ravel(), columns.ravel(), np.arange(total - done + 1) * taps), (total - done, len(samples))
    )
    state.update(done=total, seen=seen + data.shape[1], tail=samples[len(samples) - len(tail) :].copy())
    return (weights @ samples).T


@lru_cache(maxsize=8)
def _kernel(ratio: float) -> Array:
    """A Kaiser-windowed sinc of shape (phases, taps), newest sample first. Each phase passes an offset exactly."""
    half = DELAY * ratio
    lags = np.arange(PHASES)[:, None] / PHASES + np.arange(math.ceil(2 * half)) - half
    window = np.i0(7 * np.sqrt(np.maximum(1 - (lags / half) ** 2, 0)))
    kernel = np.sinc(lags / max(ratio, 1)) * window * (np.abs(lags) < half)
    return kernel / kernel.sum(axis=1, keepdims=True)


class CausalFilter(Preprocessor):
    """Butterworth band-pass and mains notches that run forward only. Offsets and gaps leave no transient."""

    name = "causal-filter"
    phrase = "a causal Butterworth band-pass of {low}–{high} Hz{notches}"

    low: float = Field(1.0, ge=0.01, description="Lower edge in Hz, of order 2.")
    high: float = Field(45.0, gt=0, description="Upper edge in Hz, of order 8.")
    notches: tuple[float, ...] = Field(
        (50.0, 60.0), description="In Hz. With both mains frequencies, a decoder is the same wherever it runs."
    )

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        notches = " and ".join(f"{notch:g}" for notch in self.notches)
        return {"notches": f", with notches at {notches} Hz" if notches else ""}

    @model_validator(mode="after")
    def _rising(self) -> Self:
        check_band(self.low, self.high)
        if min(self.notches, default=NOTCH_WIDTH) < NOTCH_WIDTH:
            raise ValueError(f"a notch must lie at {NOTCH_WIDTH:g} Hz or above")
        return self

    def push(self, chunk: Signal, state: dict[Any, Any], notes: Notes) -> Signal:
        if not chunk.data.shape[1]:
            return chunk
        if not state:
            check_rate(chunk.rate, self.high, self.label)
            sections = _sections(self.low, self.high, self.notches, chunk.rate)
            state.update(
                sections=sections, memory=np.zeros((len(sections), len(chunk.data), 2)), last=chunk.data[:, :1]
            )
        steps = np.diff(chunk.data, prepend=state["last"])
        steps[~np.isfinite(steps)] = 0
        data, state["memory"] = scipy.signal.sosfilt(state["sections"], steps, zi=state["memory"])
        data[~np.isfinite(chunk.data)] = np.nan
        state["last"] = chunk.data[:, -1:].copy()
        return replace(chunk, data=data)


@lru_cache(maxsize=8)
def _sections(low: float, high: float, notches: tuple[float, ...], rate: float) -> Array:
    """The filter for the signal's steps: taking them stands in for one of the high-pass's two zeros."""
    high_pass = scipy.signal.butter(2, low, "highpass", fs=rate, output="sos")
    high_pass[0, :3] = high_pass[0, 0] * np.array([1, -1, 0])
    bands = [(centre - NOTCH_WIDTH / 2, centre + NOTCH_WIDTH / 2) for centre in notches]
    stops = [scipy.signal.butter(2, band, "bandstop", fs=rate, output="sos") for band in bands if band[1] < rate / 2]
    return np.vstack([high_pass, scipy.signal.butter(8, high, fs=rate, output="sos"), *stops])
