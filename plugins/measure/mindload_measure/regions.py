"""Regions of the scalp, and what stands in for them on a cap that lacks them."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from mindload import MindloadError
from mindload.lazy import np
from mindload_preprocessing.montage import positions

MIDDLE = 0.015  # metres before and behind Cz, which count as neither front nor back
ABOUT_AS_NEAR = 1.3  # times the nearest site's distance, which takes in its twin and their close neighbours


class Region(NamedTuple):
    name: str
    sites: tuple[str, ...]  # the first is its centre


FRONTAL = Region("frontal", ("Fz", "F1", "F2", "F3", "F4"))
PARIETAL = Region("parietal", ("Pz", "P1", "P2", "P3", "P4"))
CENTRO_PARIETAL = Region("centro-parietal", ("Pz", "Cz", "P3", "P4"))


@lru_cache(maxsize=64)
def sites_for(region: Region, channels: tuple[str, ...]) -> tuple[str, ...]:
    """The region's own sites among these channels or, if there are none, those nearest to its centre."""
    own = tuple(site for site in channels if site in region.sites)
    if own:
        return own
    distances = np.linalg.norm(positions(channels) - positions(region.sites)[0], axis=1)
    if np.isnan(distances).all():
        raise MindloadError(f"None of the channels {' '.join(channels)} is a scalp site, so none is {region.name}.")
    # Never from the other half of the head, unless this half has no site: a ratio would divide a site by itself.
    ahead = positions(channels)[:, 1] - positions(("Cz",))[0, 1]
    on_its_side = ahead * np.sign(positions(region.sites)[0, 1]) > MIDDLE
    if on_its_side.any():
        distances[~on_its_side] = np.nan
    near = distances <= ABOUT_AS_NEAR * np.nanmin(distances)
    return tuple(site for site, is_near in zip(channels, near, strict=True) if is_near)
