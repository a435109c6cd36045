"""The pattern over the scalp that a decoder was trained on, by which swapped channels and a turned cap show."""

from __future__ import annotations

from dataclasses import dataclass

from mindload import Array, State
from mindload.constants import HEAD_CENTRE
from mindload.lazy import np
from mindload_preprocessing.montage import positions

from .distances import RUNS, held_out_distances, running_means, whitener

MARGIN = 1.3  # over the 99th percentile of held-out distances: heads differ more than amplifiers do
TURNED = -0.5  # on a scale from 1 for the training mean to -1 for that mean on a cap worn backwards


@dataclass(frozen=True, eq=False)
class Scalp(State):
    centre: Array  # (values,)
    whiteners: Array  # (runs, values, values)
    limits: Array  # (runs,)
    facing: Array  # (values,): the discriminant between a cap the right way round and backwards
    least_facing: Array  # (runs,)

    @staticmethod
    def of(patterns: Array, channels: tuple[str, ...], blocks: Array, parts: Array, room: float) -> Scalp:
        """From the training epochs' patterns, of shape (epochs, 2 × channels), and their blocks and folds.

        `room` widens the limits.
        """
        centre = patterns.mean(axis=0)
        facing = _facing(patterns, channels)
        whiteners, limits, least = [], [], []
        for run in RUNS:
            means = running_means(patterns, blocks, run)
            whiteners.append(whitener(means))
            limits.append(room * MARGIN * np.percentile(held_out_distances(means, parts), 99))
            least.append(min(TURNED, np.percentile(1 + (means - centre) @ facing, 0.5) - 0.2))
        return Scalp(centre, np.array(whiteners), np.array(limits), facing, np.array(least))

    def holds(self, pattern: Array, run: int) -> bool:
        """Whether a mean pattern is that of a head under the training cap; `run` is a place in RUNS."""
        change = pattern - self.centre
        is_near = np.linalg.norm(change @ self.whiteners[run]) <= self.limits[run]
        return bool(is_near and 1 + change @ self.facing >= self.least_facing[run])

    def check(self, channels: int) -> None:
        """Raise ValueError unless its arrays fit that many channels."""
        runs, values = len(RUNS), 2 * channels
        shapes = [(values,), (runs, values, values), (runs,), (values,), (runs,)]
        if [array.shape for array in vars(self).values()] != shapes:
            raise ValueError("its pattern over the scalp has the wrong shapes")


def _facing(patterns: Array, channels: tuple[str, ...]) -> Array:
    """A turned cap gives nearly a possible head, so only a discriminant can tell it. Zero where none can."""
    places = positions(channels) - HEAD_CENTRE
    if not np.isfinite(places).all():
        return np.zeros(patterns.shape[1])
    opposite = np.linalg.norm(places[:, None] * (-1, -1, 1) - places, axis=2).argmin(axis=1)
    turned = patterns[:, np.concatenate([opposite, opposite + len(channels)])]
    white = whitener(np.vstack([patterns - patterns.mean(axis=0), turned - turned.mean(axis=0)]))
    half_way = (patterns.mean(axis=0) - turned.mean(axis=0)) / 2 @ white
    return white @ half_way / max(half_way @ half_way, 1e-6)
