"""The pieces in which a live signal arrives: from a replayed recording, or cut at the gaps in a stream's timestamps."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

from mindload import Array, Signal
from mindload.lazy import np

REPLAY_SECONDS = 0.125  # of signal in a replayed piece
BRIDGED_SECONDS = 2.0  # a longer gap ends a signal, and the decoder starts afresh after it
HISTORY_SECONDS = 10.0  # over which the timestamps' jitter is measured
SHORTEST_GAP = 0.04  # seconds; just under one lost packet of a Muse
FIRST_TOLERANCE = 0.5  # seconds, until a second of timestamps shows their jitter


class Piece(NamedTuple):
    """Samples without a gap among them. A source gives None instead while nothing arrives."""

    layout: Signal  # the channels, the rate and any marks; one object for as long as a connection lasts
    data: Array  # volts, of shape (channels, samples)
    lost: float = 0.0  # seconds of signal that are missing before it
    stamp: float | None = None  # LSL time of its last sample

    def bridged(self) -> Array:
        """The data, after NaN for the lost samples of a short gap."""
        count = round(min(self.lost, BRIDGED_SECONDS) * self.layout.rate)
        return np.hstack([np.full((len(self.data), count), np.nan), self.data]) if count else self.data


def replayed(signal: Signal, speed: float) -> Iterator[Piece]:
    """A recording at `speed` times its own pace, or without waiting if that is 0."""
    size, began = math.ceil(REPLAY_SECONDS * signal.rate), time.monotonic()
    for first in range(0, signal.data.shape[1], size):
        if speed:
            time.sleep(max(0.0, began + (first + size) / signal.rate / speed - time.monotonic()))
        yield Piece(signal, signal.data[:, first : first + size])


class GapFinder:
    """Tells lost samples from jitter.

    A sample's lag is its timestamp less the time that its number implies. Jitter moves the lag to and fro, so a gap
    is where it rises above its recent maximum by more than its recent range.
    """

    def __init__(self, layout: Signal) -> None:
        self.layout, self._count, self._lags = layout, 0, np.empty(0)

    def pieces(self, data: Array, stamps: Array) -> Iterator[Piece]:
        rate, lost = self.layout.rate, 0.0
        lags = stamps - (self._count + np.arange(len(stamps))) / rate
        self._count += len(stamps)
        while len(lags):
            known = len(self._lags)
            jitter = np.ptp(self._lags) if known >= rate else FIRST_TOLERANCE
            ceilings = np.maximum.accumulate(np.concatenate([[self._lags.max() if known else lags[0]], lags]))[:-1]
            gaps = np.flatnonzero(lags - ceilings > max(SHORTEST_GAP, jitter))
            count = int(gaps[0]) if len(gaps) else len(lags)
            if count:
                yield Piece(self.layout, data[:, :count], lost, float(stamps[count - 1]))
            self._lags = np.concatenate([self._lags, lags[:count]])[-round(HISTORY_SECONDS * rate) :]
            if len(gaps):
                lost = float(lags[count] - ceilings[count])
                self._lags = self._lags + lost
            data, stamps, lags = data[:, count:], stamps[count:], lags[count:]
