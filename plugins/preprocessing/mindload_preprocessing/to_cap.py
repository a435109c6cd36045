"""Bringing a recording onto the sites of another cap."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import Field

from mindload import Array, Notes, NotPossibleError, Preprocessor, Signal
from mindload.lazy import np
from mindload.signals import Repaired

from .causal import Flatline
from .montage import known_sites, positions, scalp_sites

REACH = 0.065  # metres, about one step of the 10-20 system
ABOUT_AS_NEAR = 1.5  # times the nearest electrode's distance


class ToCap(Preprocessor):
    """Keep the sites of a cap, and interpolate those that were not recorded from their nearest electrodes.

    It follows `channels`. A spherical spline does no better between electrodes, and worse below them, where headsets
    have sites behind the ears (docs/validation.md).
    """

    name = "to-cap"
    phrase = (
        "restriction to the sites {sites}, of which any that was not recorded was the mean of its nearest electrodes, "
        "weighted by inverse squared distance"
    )

    sites: tuple[str, ...] = Field(min_length=2, description="The cap.")
    dead: tuple[str, ...] = Field((), repr=False, description="Blank these of its sites.")

    def treating_alike(self, sites: tuple[str, ...], dead: tuple[str, ...]) -> Preprocessor:
        return self.updated({"dead": (*self.dead, *dead)})

    def push(self, chunk: Signal, state: dict[Any, Any], notes: Notes) -> Signal:
        wanted = known_sites(self.sites, f"{self.label}.sites")
        cap = tuple(site for site in dict.fromkeys(scalp_sites().values()) if site in wanted)
        missing = tuple(site for site in cap if site not in chunk.channels)
        if obstacle := obstacle_to(cap, chunk.channels):
            raise NotPossibleError(f"It lacks the channels {' '.join(missing)}. {obstacle}")
        notes["sites_interpolated"] = Repaired(" ".join(missing))
        chunk = chunk.pick(electrodes_for(cap, chunk.channels))
        rows = dict(zip(chunk.channels, chunk.data, strict=True))
        if missing:
            # A lost electrode would vanish in the mean. As NaN it takes the site with it, where later steps see that.
            checked = Flatline.model_construct().push(chunk, state, {}).data
            for site, weights in zip(missing, neighbour_weights(missing, chunk.channels), strict=True):
                rows[site] = weights[weights > 0] @ checked[weights > 0]
        data = np.array([np.zeros_like(rows[site]) if site in self.dead else rows[site] for site in cap])
        bad = tuple(site for site in cap if site in (*chunk.bad_channels, *self.dead))
        return replace(chunk, data=data, channels=cap, bad_channels=bad)


@lru_cache(maxsize=64)
def neighbour_weights(sites: tuple[str, ...], recorded: tuple[str, ...]) -> Array:
    """Of shape (n_sites, n_recorded). A row sums to 1, or is 0 if no electrode is within reach. Leave it as it is."""
    distances = np.linalg.norm(positions(sites)[:, None] - positions(recorded), axis=2)
    is_near = distances <= np.minimum(REACH, ABOUT_AS_NEAR * distances.min(axis=1, keepdims=True))
    weights = np.where(is_near, 1 / np.maximum(distances, 1e-6) ** 2, 0)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)


def electrodes_for(cap: Sequence[str], recorded: Sequence[str]) -> list[str]:
    """Those of the recorded sites that are the cap's own, or stand in for one."""
    weights = neighbour_weights(tuple(cap), tuple(recorded))
    return [site for site, column in zip(recorded, weights.T, strict=True) if column.any()]


def obstacle_to(cap: Sequence[str], recorded: Sequence[str]) -> str:
    """Why the recorded sites cannot stand in for a cap, or an empty text."""
    weights = neighbour_weights(tuple(cap), tuple(recorded))
    far = [site for site, row in zip(cap, weights, strict=True) if not row.any()]
    if far:
        return f"No electrode lies within {100 * REACH:g} cm of {' '.join(far)}, to interpolate from."
    count = len(electrodes_for(cap, recorded))
    return f"Its {count} electrodes near them cannot make {len(cap)} channels." if count < len(cap) else ""


def common_cap(caps: Collection[tuple[str, ...]]) -> tuple[str, ...]:
    """The smallest cap that all can be brought onto. Empty if there is none, or if they share half of it as it is."""
    shared = set.intersection(*map(set, caps))
    for cap in sorted(caps, key=len):
        if len(cap) < 2 or len(shared) >= max(2, len(cap) / 2):
            break
        if not any(obstacle_to(cap, other) for other in caps):
            return cap
    return ()
