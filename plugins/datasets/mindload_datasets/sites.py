"""Which channel names are scalp sites. Readers, preprocessing and `check` all go by this one definition."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache

from mindload.lazy import mne

MONTAGE = "colin27_1005"
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_EARS = ("A1", "A2", "M1", "M2")
_BANK_SOCKET = re.compile(r"(?:eeg[\s._:-]*|1-)?([a-h])0?(\d\d?)(?:-.*)?", re.I)  # BioSemi's A1 to H32


@cache
def standard_montage() -> mne.channels.DigMontage:
    return mne.channels.make_standard_montage(MONTAGE)


@cache
def scalp_sites() -> dict[str, str]:
    """The 10-05 name of each scalp site, by its lower-case and its old name, in the montage's order."""
    return {name.lower(): _OLD_NAMES.get(name, name) for name in standard_montage().ch_names if name not in _EARS}


def parse_channel(name: str) -> tuple[str | None, str | None]:
    """The scalp sites, if any, of a channel such as `EEG F3-CPz` or `Fc5.` and of its reference."""
    bare = re.sub(r"^eeg[\s._:-]*", "", name.strip().lower())
    site, _, reference = bare.replace(":", "-").partition("-")
    return scalp_sites().get(site.strip(". ")), scalp_sites().get(reference.strip(". "))


def bank_socket(name: str) -> str | None:
    """The socket, such as `B12`, that a name would be on an amplifier with lettered banks."""
    match = _BANK_SOCKET.fullmatch(name.strip())
    return f"{match[1].upper()}{match[2]}" if match else None


def has_lettered_banks(names: Sequence[str]) -> bool:
    """Whether the names run A1, A2, A3 and so on. Then C3 and F4 are sockets too, far from the sites so called."""
    sockets = sites = 0
    for name in names:
        socket, site = bank_socket(name), parse_channel(name)[0]
        sockets += bool(socket and not site and socket[0] in "ABCD" and socket not in _EARS)
        sites += bool(site and not socket)
    return sockets >= 4 and sockets > 2 * sites


def sites_of(names: Sequence[str], renamed: Mapping[str, str] = {}) -> list[str | None]:
    """The 10-05 site of each of a recording's channels, or None. `renamed` gives some of them, in any letter case."""
    given = {name.lower(): parse_channel(site)[0] for name, site in renamed.items()}
    lettered = has_lettered_banks(names)
    own = [None if lettered and bank_socket(name) else parse_channel(name)[0] for name in names]
    return [given.get(name.lower(), site) for name, site in zip(names, own, strict=True)]
