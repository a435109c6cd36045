"""Electrode names and positions, and the cap sizes at which the recipe changes."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache

from mindload import Array, MindloadError
from mindload.lazy import mne, np

FEW = 8  # under this many channels, robust statistics, interpolation and ICA have too little to go on
DENSE = 32
MONTAGE = "colin27_1005"
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_EARS = ("A1", "A2", "M1", "M2")


@cache
def standard_montage() -> mne.channels.DigMontage:
    return mne.channels.make_standard_montage(MONTAGE)


@cache
def scalp_sites() -> dict[str, str]:
    """The 10-05 name of each scalp site, by its lower-case and its old name, in the montage's order."""
    return {name.lower(): _OLD_NAMES.get(name, name) for name in standard_montage().ch_names if name not in _EARS}


def parse_channel(name: str) -> tuple[str | None, str | None]:
    """The scalp sites, if any, of a channel such as `EEG F3-CPz` or `Fc5.` and of its reference."""
    site, _, reference = re.sub(r"^eeg[\s._:-]*", "", name.strip().lower()).partition("-")
    return scalp_sites().get(site.strip(". ")), scalp_sites().get(reference.strip(". "))


@cache
def positions(channels: tuple[str, ...]) -> Array:
    """In metres, of shape (channels, 3); NaN for a channel that is no site. It is shared, so leave it as it is.

    Where most names are no sites, none is taken for one: a cap that numbers its sockets has a C3 too.
    """
    known = standard_montage().get_positions()["ch_pos"]
    sites = [parse_channel(name)[0] for name in channels]
    is_cap = 2 * sum(map(bool, sites)) > len(sites)
    return np.array([known[site] if site and is_cap else np.full(3, np.nan) for site in sites])


def known_sites(names: tuple[str, ...], setting: str) -> list[str]:
    """The sites that a setting names, in any spelling."""
    sites = {name: parse_channel(name)[0] for name in names}
    if unknown := [name for name, site in sites.items() if site is None]:
        raise MindloadError(f"{setting} names {' '.join(unknown)}, which the 10-05 system does not have.")
    return [site for site in sites.values() if site]


@cache
def positioned_info(channels: tuple[str, ...], rate: float) -> mne.Info:
    """MNE's description of these channels, at their standard positions. It is shared, so leave it as it is."""
    if unknown := set(channels) - set(scalp_sites().values()):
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
