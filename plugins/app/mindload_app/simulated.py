"""A simulated headset, whose signal follows the task on the screen. It is not real EEG."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from mindload import Array, Dataset, Signal
from mindload.lazy import np
from mindload_tools.live.pieces import Piece, replayed

from .task import LEVELS, Level

STRETCH_SECONDS = 60
STRETCHES = 10  # that are made and then repeated: more than the longest calibration has of either level
TAKES = 100  # as the dataset has up to 1,000 sessions
TURN_SECONDS = 0.5  # from one level to the other


class SimulatedHeadset:
    """One person of the dataset `simulated`, at whichever level is asked for at each moment."""

    def __init__(self, seed: int = 0, effect: float = 1.0, take: int = 0) -> None:
        """Another `seed` gives another person, and another `take` other signal of the same one."""
        sessions = STRETCHES * (1 + take % TAKES)
        settings = {"subjects": 1, "sessions": sessions, "seconds": STRETCH_SECONDS, "continuous": False}
        found = Dataset.named({"use": "simulated", "seed": seed, "effect": effect} | settings).selected()
        found = [own for own in found if int(own.session) > sessions - STRETCHES]
        stretches = {level: [own.load() for own in found if own.spans[0].condition == level] for level in LEVELS}
        self.signals = {level: np.hstack([raw.get_data() for raw in raws]) for level, raws in stretches.items()}
        self.layout = Signal.from_raw(stretches["low"][0])
        self._used = dict.fromkeys(LEVELS, 0)  # samples of each level
        self._turn = 0.0  # 0 at the low level, and 1 at the high one

    def samples(self, level: Level, count: int) -> Array:
        """The next ones, in volts and of shape (channels, count)."""
        step = (1 if level == "high" else -1) / (TURN_SECONDS * self.layout.rate)
        turns = np.clip(self._turn + step * np.arange(1, count + 1), 0, 1)
        self._turn = turns[-1]
        data = np.zeros((len(self.layout.channels), count))
        # The two signals are unrelated, so their powers must add up to one.
        for name, shares in zip(LEVELS, (1 - turns, turns), strict=True):
            if shares.any():
                places = self._used[name] + np.arange(count)
                data += np.sqrt(shares) * self.signals[name].take(places, axis=1, mode="wrap")
                self._used[name] += count
        return data

    def pieces(self, level_at: Callable[[float], Level], clock: Callable[[], float], speed: float) -> Iterator[Piece]:
        """For ever, at `speed` times the real pace. `level_at` gives the level at a time on the clock."""
        # A replay of endless silence, which takes no memory, gives the pace.
        silence = replace(self.layout, data=np.broadcast_to(0.0, (1, 10**12)))
        began = clock()
        for beat in replayed(silence, speed):
            yield Piece(self.layout, self.samples(level_at(began + beat.start), beat.data.shape[1]))
