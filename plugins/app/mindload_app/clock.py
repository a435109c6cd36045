"""The one clock of the signal, the task and the page."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from mindload import Signal
from mindload_tools.live.lsl import lsl_clock
from mindload_tools.live.pieces import Piece

STEADYING_SECONDS = 2.0  # longer than a sender's bursts, and too short for its drift to count


@dataclass(frozen=True)
class Clock:
    """Seconds of signal, which pass `speed` times as fast as real ones."""

    speed: float = 1.0

    def __call__(self) -> float:
        return self.speed * time.monotonic()


class Arrival(NamedTuple):
    piece: Piece
    time: float  # of its last sample, on the clock

    def until(self, moment: float) -> Arrival:
        """Without the samples after a moment, but with one at least. A sender that has stalled brings many at once."""
        rate, count = self.piece.layout.rate, self.piece.data.shape[1]
        late = min(max(int((self.time - moment) * rate), 0), count - 1)
        return Arrival(self.piece._replace(data=self.piece.data[:, : count - late]), self.time - late / rate)


class Timer:
    """Tells when each piece's last sample was taken."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self._layout: Signal | None = None
        self._seconds = 0.0  # of signal since the last gap
        self._origins = deque[tuple[float, float]]()  # those seconds, and when each piece says that they began

    def __call__(self, piece: Piece) -> Arrival:
        if piece.layout is not self._layout or piece.lost:
            self._layout, self._seconds = piece.layout, 0.0
            self._origins.clear()
        self._seconds += piece.data.shape[1] / piece.layout.rate
        if piece.stamp is None:  # it is paced by this clock, so its first piece dates them all
            if not self._origins:
                self._origins.append((self._seconds, self.clock() - self._seconds))
        else:
            self._origins.append((self._seconds, piece.stamp - lsl_clock() + self.clock() - self._seconds))
            while self._origins[0][0] < self._seconds - STEADYING_SECONDS:
                self._origins.popleft()
        # Many senders stamp a sample when it reaches them. A stamp can be late but not early, so the earliest counts.
        return Arrival(piece, min(origin for _, origin in self._origins) + self._seconds)
