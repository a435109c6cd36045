"""The world that a decoder was trained in, and telling window by window whether a signal belongs to it."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

from mindload import Array, State
from mindload.lazy import np, pd

from .distances import RUNS, held_out_distances, latest_mean, parts_of, running_means, whitener
from .scalp import Scalp
from .signs import EDGES, PATTERN, SIGNS, SPECTRUM

OUTSIDE = "unlike the training data"
MISPLACED = "misnamed, misplaced or faulty channels"
ENTER = 95  # percentile of held-out distances that a signal must come within
LEAVE = 99  # percentile that it must pass, by the margin, to be outside again
MARGINS = (1.3, 1.15, 1.1)  # for each of RUNS
RARE = 1  # percent of the training windows that may fail a sign of EEG
FEWEST_HEADS = 4  # to know how the pattern over the scalp varies


@dataclass(frozen=True, eq=False)
class World(State):
    """Limits on what `Signs` gives. Distances are Mahalanobis distances of the spectrum, averaged over each of RUNS."""

    least: Array  # (runs, signs)
    centre: Array  # (bands,)
    whiteners: Array  # (runs, bands, bands)
    enter: Array  # (runs,)
    leave: Array  # (runs,)
    scalp: Scalp | None  # None with few people, and once adapted, since the person's cap may be another

    @staticmethod
    def of(values: Array, index: pd.DataFrame, channels: tuple[str, ...]) -> World:
        """From the `Signs` of training epochs, and their rows of the index, which are in time order."""
        signs, spectra = values[:, : len(SIGNS)], values[:, SPECTRUM]
        usual = np.array([sign.least for sign in SIGNS])
        parts, blocks = parts_of(index), index["block"].to_numpy()
        people = index["group"].nunique()
        room = 1 + 1 / people  # a few people show less than there is
        least, whiteners, enter, leave = [], [], [], []
        for run, margin in zip(RUNS, MARGINS, strict=True):
            # A device or cap on which real EEG lacks a sign is not held to it.
            lowest = np.percentile(running_means(signs, blocks, run), RARE, axis=0)
            least.append(np.minimum(usual, lowest - 0.05 * usual))
            means = running_means(spectra, blocks, run)
            distances = room * held_out_distances(means, parts)
            whiteners.append(whitener(means))
            enter.append(np.percentile(distances, ENTER))
            leave.append(np.percentile(distances, LEAVE) * margin)
        scalp = Scalp.of(values[:, PATTERN], channels, blocks, parts, room) if people >= FEWEST_HEADS else None
        return World(
            np.array(least), spectra.mean(axis=0), np.array(whiteners), np.array(enter), np.array(leave), scalp
        )

    def check(self, channels: int) -> None:
        """Raise ValueError unless its arrays fit what `Signs` gives for that many channels."""
        runs, bands = len(RUNS), len(EDGES) - 1
        arrays = (self.least, self.centre, self.whiteners, self.enter, self.leave)
        if [array.shape for array in arrays] != [(runs, len(SIGNS)), (bands,), (runs, bands, bands), (runs,), (runs,)]:
            raise ValueError("the limits of its training data have the wrong shapes")
        if self.scalp:
            self.scalp.check(channels)

    def distance(self, spectrum: Array, run: int) -> float:
        """Of a mean spectrum; `run` is a place in RUNS."""
        return float(np.linalg.norm((spectrum - self.centre) @ self.whiteners[run]))

    def around(self, values: Array) -> World:
        """The same world, moved to one person's own windows."""
        return replace(self, centre=values[:, SPECTRUM].mean(axis=0), scalp=None)


class Watch:
    """Follows one unbroken signal. It must come well inside the world to get a level, and clearly leave to lose it."""

    def __init__(self, world: World) -> None:
        self.world, self.inside = world, False
        self._signs = deque[Array](maxlen=RUNS[-1])
        self._eeg = deque[Array](maxlen=RUNS[-1])  # all values, of the windows that are EEG

    def push(self, values: Array) -> list[str]:
        """For the `Signs` of the next windows: why each gets no level, or an empty text."""
        return [self.fault(window) or self._strange(window) for window in values]

    def fault(self, window: Array) -> str:
        """Why the next window is no EEG, or an empty text."""
        signs = window[: len(SIGNS)]
        self._signs.append(signs)
        mean, run = latest_mean(self._signs)
        lacking = (signs < self.world.least[0]) | ((mean < self.world.least[run]) & [sign.slow for sign in SIGNS])
        return SIGNS[lacking.argmax()].reason if lacking.any() else ""

    def _strange(self, window: Array) -> str:
        world = self.world
        self._eeg.append(window)
        mean, run = latest_mean(self._eeg)
        self.inside = world.distance(mean[SPECTRUM], run) <= (world.leave if self.inside else world.enter)[run]
        if not self.inside or world.distance(window[SPECTRUM], 0) > world.leave[0]:
            return OUTSIDE
        return MISPLACED if world.scalp and not world.scalp.holds(mean[PATTERN], run) else ""
