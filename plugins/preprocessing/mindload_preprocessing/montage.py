"""Electrode names and positions, and the cap sizes at which the recipe changes."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache

from mindload import Array, MindloadError
from mindload.lazy import mne, np
from mindload_datasets.sites import parse_channel as parse_channel
from mindload_datasets.sites import scalp_sites as scalp_sites
from mindload_datasets.sites import sites_of
from mindload_datasets.sites import standard_montage as standard_montage

FEW = 8  # under this many channels, robust statistics, interpolation and ICA have too little to go on
DENSE = 32
REGIONS = {  # by the letters of a 10-05 site's row
    "frontal": ("Fp", "AFp", "AF", "AFF", "F"),
    "central": ("FFC", "FC", "FCC", "C", "CCP", "CP"),
    "temporal": ("FFT", "FT", "FTT", "T", "TTP", "TP", "TPP"),
    "parietal": ("CPP", "P", "PPO"),
    "occipital": ("PO", "POO", "O", "OI", "I"),
}


@cache
def positions(channels: tuple[str, ...]) -> Array:
    """In metres, of shape (channels, 3); NaN for a channel that is no site. It is shared, so leave it as it is.

    Where most names are no sites, none is taken for one: a cap that numbers its sockets has a C3 too.
    """
    known = standard_montage().get_positions()["ch_pos"]
    sites = sites_of(channels)
    is_cap = 2 * sum(map(bool, sites)) > len(sites)
    return np.array([known[site] if site and is_cap else np.full(3, np.nan) for site in sites])


@cache
def regions(channels: tuple[str, ...]) -> tuple[str, ...]:
    """The one of REGIONS that each channel lies in, or "" for a channel that is no site."""
    by_row = {row: region for region, rows in REGIONS.items() for row in rows}
    return tuple(by_row.get(re.sub(r"(\d+h?|z)$", "", site or ""), "") for site in sites_of(channels))


def known_sites(names: tuple[str, ...], setting: str) -> list[str]:
    """The sites that a setting names, in any spelling."""
    sites = {name: parse_channel(name)[0] for name in names}
    unknown = [name for name, site in sites.items() if site is None]
    if unknown:
        raise MindloadError(f"{setting} names {' '.join(unknown)}, which the 10-05 system does not have.")
    return [site for site in sites.values() if site]


@cache
def positioned_info(channels: tuple[str, ...], rate: float) -> mne.Info:
    """MNE's description of these channels, at their standard positions. It is shared, so leave it as it is."""
    unknown = set(channels) - set(scalp_sites().values())
    if unknown:
        raise MindloadError(f"The channel '{min(unknown)}' has no position. Put the step 'channels' first.")
    return mne.create_info(list(channels), rate, "eeg").set_montage(standard_montage(), verbose="error")


def cap_size(channels: int) -> int:
    """0 under FEW channels, 1 under DENSE, and 2 from there on."""
    return (channels >= FEW) + (channels >= DENSE)


def by_cap(caps: Collection[int], *texts: str) -> str:
    """For a methods section: what applied to these caps, given what applies at each `cap_size`."""
    sizes = (f"under {FEW}", f"{FEW} to {DENSE - 1}", f"{DENSE} or more")
    used = sorted(set(map(cap_size, caps))) or [0, 1, 2]
    if len({texts[size] for size in used}) == 1:
        return texts[used[0]]
    return " or ".join(f"{texts[size]} ({sizes[size]} channels)" for size in used)
