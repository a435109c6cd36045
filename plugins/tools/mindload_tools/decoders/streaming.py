"""From samples to windows, for a stream and for a whole recording."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mindload import Array, Epochs, MindloadError, Notes, Preprocessor, Signal
from mindload.errors import ExcludedError
from mindload.lazy import np
from mindload_models.smoothing import Smoother
from mindload_preprocessing.sequence import Pipeline

from .screening import screened
from .windows import Row, WindowDecoder

BLOCK_SECONDS = 60  # of a recording at a time, so that its windows never stand in memory together
BLOCK_WINDOWS = 256
EARLY_SAMPLES = 2.5  # steps between windows are rounded to samples, at the input's rate and at the epochs'


class Windower:
    """Runs a decoder's causal preprocessing on one unbroken signal, whose channels, rate and marks are `layout`'s."""

    def __init__(self, decoder: WindowDecoder, layout: Signal, notes: Notes) -> None:
        if not 0 < layout.rate < math.inf:
            raise MindloadError(f"Its sampling rate is {layout.rate:g} Hz. A decoder needs a regular rate.")
        self.decoder, self.width, self.places = decoder, len(layout.channels), np.array(decoder.pick(layout.channels))
        self.layout = replace(layout, channels=tuple(layout.channels[p] for p in self.places), mains=decoder.mains)
        self.notes, self.samples = notes, 0  # what the steps changed, and how much was received so far
        self.latest = replace(self.layout, data=np.empty((len(self.places), 0)))  # a window's length of raw signal
        self._preprocess, self._state = decoder.preprocess, dict[Any, Any]()
        self._waiting: list[Array] = []
        self._due, self._onset, self._step = 0.0, -math.inf, math.inf

    def push(self, chunk: Array) -> Epochs | None:
        """The windows that these samples complete, if any."""
        chunk, rate = np.asarray(chunk, float), self.layout.rate
        if chunk.ndim != 2 or len(chunk) != self.width:
            raise MindloadError(f"A chunk has the shape ({self.width} channels, samples), not {chunk.shape}.")
        if not chunk.shape[1]:
            return None
        self._waiting.append(chunk.take(self.places, axis=0))  # a copy, since callers reuse their buffers
        self.samples += chunk.shape[1]
        # A pass costs the same for few samples as for many, so they wait until the next window can be complete.
        end = self.samples / rate
        if end < self._due:
            return None
        data, self._waiting = np.hstack(self._waiting), []
        recent = np.hstack([self.latest.data, data])
        raw = replace(self.layout, data=recent, start=(self.samples - recent.shape[1]) / rate)
        self.latest = replace(self.layout, data=recent[:, -math.ceil(self.decoder.seconds * rate) - 1 :])
        start = (self.samples - data.shape[1]) / rate
        bad_spans = tuple(span for span in self.layout.bad_spans if span[0] <= end and span[1] >= start)
        epochs = self._cleaned(replace(self.layout, data=data, start=start, bad_spans=bad_spans))
        for onset in epochs.onsets[-2:].tolist():
            self._onset, self._step = onset, min(self._step, onset - self._onset)
        if self._step < math.inf:
            self._due = self._onset + self._step + self.decoder.seconds - EARLY_SAMPLES / min(rate, epochs.rate)
        return screened(epochs, raw) if len(epochs) else None

    def _cleaned(self, chunk: Signal) -> Epochs:
        epochs = self._preprocess.push(chunk, self._state, self.notes)
        if epochs.rate != self.decoder.rate and self._preprocess is self.decoder.preprocess:
            self._preprocess, self._state = _with_resampling(self.decoder), {}
            return self._cleaned(chunk)
        return epochs


class Stream:
    """A decoder at work on one unbroken signal. Get one from `Decoder.stream`."""

    def __init__(self, decoder: WindowDecoder, layout: Signal, smooth: float = 0.0) -> None:
        self.decoder, self.windower, self.smoother = decoder, Windower(decoder, layout, {}), smoother_over(smooth)
        self.watch = decoder.watch()

    def push(self, chunk: Array) -> list[Row]:
        """Take the next samples, in volts and of shape (channels, samples), with NaN for lost ones.

        Returns a row for each window that they complete.
        """
        epochs = self.windower.push(chunk)
        return self.decoder.rows(epochs, self.smoother, self.watch) if epochs else []


def smoother_over(seconds: float) -> Smoother:
    if not 0 <= seconds < math.inf:
        raise MindloadError(f"Cannot smooth over {seconds:g} s. Give a number of seconds from 0 on.")
    return Smoother(seconds)


def windows_of(decoder: WindowDecoder, signal: Signal, notes: Notes) -> Iterator[Epochs]:
    """The windows of a whole recording, in batches."""
    if decoder.preprocess.causal:
        windower, size = Windower(decoder, signal, notes), math.ceil(BLOCK_SECONDS * signal.rate)
        blocks = (signal.data[:, first : first + size] for first in range(0, signal.data.shape[1], size))
        yield from filter(None, map(windower.push, blocks))
        return
    signal = replace(signal, mains=decoder.mains)
    epochs = _at_once(decoder.preprocess, signal, notes)
    if epochs.rate != decoder.rate and epochs.kept.any():
        epochs = _at_once(_with_resampling(decoder), signal, notes)
    yield from (
        screened(epochs[first : first + BLOCK_WINDOWS], signal) for first in range(0, len(epochs), BLOCK_WINDOWS)
    )


def _at_once(preprocess: Preprocessor, signal: Signal, notes: Notes) -> Epochs:
    try:
        return preprocess.apply(signal, notes)
    except ExcludedError as error:  # evaluation would not have scored this recording, so none of it is predicted
        if error.epochs is None:
            raise MindloadError(f"It cannot be decoded: {error}.") from None
        return error.epochs.reject(error.epochs.kept, f"recording excluded: {error}")


def _with_resampling(decoder: WindowDecoder) -> Preprocessor:
    """For a pipeline that sets no rate of its own, and a signal at another rate than it was trained on."""
    return Pipeline.model_validate({"steps": [{"use": "causal-resample", "rate": decoder.rate}, decoder.preprocess]})
