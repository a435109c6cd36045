"""The pieces in which a live signal arrives: from a replayed recording, or cut at the gaps in a stream's timestamps."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from mindload import Array, Signal
from mindload.lazy import np

PIECE_SECONDS = 1 / 32  # between the pieces of a replay, which is how late a window can be
UNPACED_SECONDS = 0.125  # of signal in a piece that does not wait
BRIDGED_SECONDS = 2.0  # a longer gap ends a signal, and the decoder starts afresh after it
HISTORY_SECONDS = 10  # over which the timestamps' jitter is measured
SHORTEST_GAP = 0.04  # seconds; just under one lost packet of a Muse
FIRST_TOLERANCE = 0.5  # seconds, until a second of timestamps shows their jitter

Pick: TypeAlias = Callable[[Sequence[str]], list[int]]  # the places of the wanted channels among a source's


class Piece(NamedTuple):
    """Samples without a gap among them. A source gives None instead while nothing arrives."""

    layout: Signal  # the channels, the rate and any marks; one object for as long as a connection lasts
    data: Array  # volts, of shape (channels, samples)
    lost: float = 0.0  # seconds of signal that are missing before it
    stamp: float | None = None  # LSL time of its last sample
    start: float = 0.0  # of a replayed piece, in seconds from the recording's first sample

    def continues(self, layout: Signal | None) -> bool:
        """Whether it belongs to the same unbroken signal as the piece before it, which had this layout."""
        return self.layout is layout and self.lost <= BRIDGED_SECONDS

    def layout_from_here(self) -> Signal:
        """The layout, with its bad stretches counted from this piece's first sample."""
        bad_spans = tuple((start - self.start, end - self.start, why) for start, end, why in self.layout.bad_spans)
        return replace(self.layout, bad_spans=bad_spans)

    def bridged(self) -> Array:
        """The data, after NaN for the lost samples of a short gap."""
        count = round(min(self.lost, BRIDGED_SECONDS) * self.layout.rate)
        return np.hstack([np.full((len(self.data), count), np.nan), self.data]) if count else self.data


def replayed(signal: Signal, speed: float) -> Iterator[Piece]:
    """A recording at `speed` times its own pace, or without waiting if that is 0."""
    seconds = min(speed * PIECE_SECONDS, 1.0) if speed else UNPACED_SECONDS
    size, began = math.ceil(seconds * signal.rate), time.monotonic()
    for first in range(0, signal.data.shape[1], size):
        if speed:
            time.sleep(max(0.0, began + (first + size) / signal.rate / speed - time.monotonic()))
        yield Piece(signal, signal.data[:, first : first + size], start=first / signal.rate)


class GapFinder:
    """Tells lost samples from jitter.

    A sample's lag is its timestamp less the time that its number implies. Jitter moves the lag to and fro, so a gap
    is where it rises above its recent maximum by more than its recent range.
    """

    def __init__(self, layout: Signal) -> None:
        self.layout, self._count, self._lost = layout, 0, 0.0
        self._lows = deque[float](maxlen=HISTORY_SECONDS)  # of the lag, second by second
        self._highs = deque[float](maxlen=HISTORY_SECONDS)
        self._second = -1

    def pieces(self, data: Array, stamps: Array) -> Iterator[Piece]:
        rate, lost = self.layout.rate, 0.0
        while count := len(stamps):
            lags = stamps - np.arange(self._count, self._count + count) / rate - self._lost
            values = lags.tolist()  # for the few samples of a usual chunk, Python's max is the quicker
            ceiling = max(self._highs, default=values[0])
            tolerance = max(SHORTEST_GAP, ceiling - min(self._lows)) if self._count >= rate else FIRST_TOLERANCE
            if max(values) - ceiling > tolerance:
                rises = lags - np.maximum.accumulate([ceiling, *values[:-1]])
                count = int(np.argmax(np.append(rises > tolerance, True)))
            if count:
                yield Piece(self.layout, data[:, :count], lost, float(stamps[count - 1]))
                self._remember(values[:count])
            if count < len(stamps):
                lost = float(rises[count])
                self._lost += lost
            data, stamps = data[:, count:], stamps[count:]

    def _remember(self, lags: list[float]) -> None:
        self._count += len(lags)
        second = int(self._count / self.layout.rate)
        if second == self._second:
            lags += [self._lows.pop(), self._highs.pop()]
        self._second = second
        self._lows.append(min(lags))
        self._highs.append(max(lags))
