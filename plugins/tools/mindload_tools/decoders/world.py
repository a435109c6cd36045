"""The world that a decoder was trained in, and telling window by window whether a signal belongs to it."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

from mindload import Array, State
from mindload.lazy import np, pd

from .signs import EDGES, SIGNS

OUTSIDE = "unlike the training data"
RUNS = (1, 3, 10)  # windows that are averaged; another device shows best in a mean
FOLDS = 12
SHRINKAGE = 0.02
ENTER = 95  # percentile of held-out distances that a signal must come within
LEAVE = 99  # percentile that it must pass, by the margin, to be outside again
MARGINS = (1.3, 1.15, 1.1)  # for each of RUNS
RARE = 1  # percent of the training windows that may fail a sign of EEG


@dataclass(frozen=True, eq=False)
class World(State):
    """Limits on what `Signs` gives. Distances are Mahalanobis distances of the spectrum, averaged over each of RUNS."""

    least: Array  # (runs, signs)
    centre: Array  # (bands,)
    whiteners: Array  # (runs, bands, bands)
    enter: Array  # (runs,)
    leave: Array  # (runs,)

    @staticmethod
    def of(values: Array, index: pd.DataFrame) -> World:
        """From the `Signs` of training epochs, and their rows of the index, which are in time order."""
        signs, spectra = values[:, : len(SIGNS)], values[:, len(SIGNS) :]
        usual = np.array([sign.least for sign in SIGNS])
        parts, centre, blocks = _parts(index), spectra.mean(axis=0), index["block"].to_numpy()
        least, whiteners, enter, leave = [], [], [], []
        for run, margin in zip(RUNS, MARGINS, strict=True):
            # A device or cap on which real EEG lacks a sign is not held to it.
            lowest = np.percentile(_running_means(signs, blocks, run), RARE, axis=0)
            least.append(np.minimum(usual, lowest - 0.05 * usual))
            means = _running_means(spectra, blocks, run)
            distances = _held_out_distances(means, parts)
            whiteners.append(_whitener(means))
            enter.append(np.percentile(distances, ENTER))
            leave.append(np.percentile(distances, LEAVE) * margin)
        room = 1 + 1 / index["group"].nunique()  # a few people show less than there is
        return World(np.array(least), centre, np.array(whiteners), room * np.array(enter), room * np.array(leave))

    def check(self) -> None:
        """Raise ValueError unless its arrays fit what `Signs` gives."""
        runs, bands = len(RUNS), len(EDGES) - 1
        shapes = [(runs, len(SIGNS)), (bands,), (runs, bands, bands), (runs,), (runs,)]
        if [array.shape for array in vars(self).values()] != shapes:
            raise ValueError("the limits of its training data have the wrong shapes")

    def distance(self, spectrum: Array, run: int) -> float:
        """Of a mean spectrum; `run` is a place in RUNS."""
        return float(np.linalg.norm((spectrum - self.centre) @ self.whiteners[run]))

    def around(self, values: Array) -> World:
        """The same world, moved to one person's own windows."""
        return replace(self, centre=values[:, len(SIGNS) :].mean(axis=0))


class Watch:
    """Follows one unbroken signal. It must come well inside the world to get a level, and clearly leave to lose it."""

    def __init__(self, world: World) -> None:
        self.world, self.inside = world, False
        self._signs, self._spectra = deque[Array](maxlen=RUNS[-1]), deque[Array](maxlen=RUNS[-1])

    def push(self, values: Array) -> list[str]:
        """For the `Signs` of the next windows: why each gets no level, or an empty text."""
        return [self.fault(window) or self._strange(window[len(SIGNS) :]) for window in values]

    def fault(self, window: Array) -> str:
        """Why the next window is no EEG, or an empty text."""
        signs = window[: len(SIGNS)]
        self._signs.append(signs)
        mean, run = _latest_mean(self._signs)
        lacking = (signs < self.world.least[0]) | ((mean < self.world.least[run]) & [sign.slow for sign in SIGNS])
        return SIGNS[lacking.argmax()].reason if lacking.any() else ""

    def _strange(self, spectrum: Array) -> str:
        world = self.world
        self._spectra.append(spectrum)
        mean, run = _latest_mean(self._spectra)
        distance = world.distance(mean, run)
        self.inside = distance <= (world.leave if self.inside else world.enter)[run]
        return "" if self.inside and world.distance(spectrum, 0) <= world.leave[0] else OUTSIDE


def _latest_mean(recent: deque[Array]) -> tuple[Array, int]:
    """The mean over the longest of RUNS that there are windows for, and its place in RUNS."""
    run = sum(len(recent) >= length for length in RUNS) - 1
    return np.mean(list(recent)[-RUNS[run] :], axis=0), run


def _parts(index: pd.DataFrame) -> Array:
    """A fold for each epoch: by subject or, with a single one, by thirds of each block."""
    if index["group"].nunique() > 1:
        return pd.factorize(index["group"])[0] % FOLDS
    blocks = index.groupby("block")["onset"]
    return (3 * blocks.cumcount() // blocks.transform("size")).to_numpy()


def _running_means(values: Array, blocks: Array, run: int) -> Array:
    """Of each window and up to `run` - 1 before it in its block."""
    rolling = pd.DataFrame(values).groupby(blocks).rolling(run, min_periods=1)
    return rolling.mean().droplevel(0).sort_index().to_numpy()


def _whitener(spectra: Array) -> Array:
    scale = np.maximum(spectra.std(axis=0), 0.05)  # an empty band has no spread at all
    standard = (spectra - spectra.mean(axis=0)) / scale
    covariance = (1 - SHRINKAGE) * standard.T @ standard / len(standard) + SHRINKAGE * np.eye(len(scale))
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances) / scale[:, None]


def _held_out_distances(spectra: Array, parts: Array) -> Array:
    distances = []
    for part in np.unique(parts):
        own, others = spectra[parts == part], spectra[parts != part]
        known = others if len(others) else own
        distances.append(np.linalg.norm((own - known.mean(axis=0)) @ _whitener(known), axis=1))
    return np.concatenate(distances)
