"""Giving sites to channels that are only numbered: from a list, or from the name of a cap in MNE's montages."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from mindload import Array, MindloadError
from mindload.errors import log, suggestion
from mindload.lazy import mne, np

from .sites import bank_socket, has_lettered_banks, parse_channel, scalp_sites, sites_of

BIOSEMI = ("biosemi16", "biosemi32", "biosemi64", "biosemi128", "biosemi160", "biosemi256")
EGI = (
    "GSN-HydroCel-32",
    "GSN-HydroCel-64_1.0",
    "GSN-HydroCel-65_1.0",
    "GSN-HydroCel-128",
    "GSN-HydroCel-129",
    "GSN-HydroCel-256",
    "GSN-HydroCel-257",
    "EGI_256",
)
CAPS = (*BIOSEMI, *EGI, "easycap-M10")
UNUSED = ("", "-")
LEAST_SHARE = 0.85  # of a cap's sockets that a recording must have; 128 are 80% of 160
# Degrees between a socket and the site that it may stand for; 9° is 1.5 cm. The commoner sites choose first.
REACH = {"spherical_1020": 13.0, "spherical_1010": 9.0, "spherical_1005": 9.0}
_STRETCH = 92 / 72  # T7 lies 72° from Cz in MNE's spherical montages, and 92° on a sphere fitted to the scalp
_NUMBERED = re.compile(r"(?:eeg|exg|ch|chan|channel|eeg channel|exg channel)?[\s._-]*(e?)0*(\d+)", re.I)
# The sockets that EGI's nets have for these sites, by the size of the net. MNE's positions alone miss some by one.
_EGI_SITES = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 C4 T8 P7 P3 Pz P4 P8 O1 Oz O2".split()
_EGI_SOCKETS = {
    32: (1, 2, 11, 3, 17, 4, 12, 13, 5, 6, 14, 15, 7, 19, 8, 16, 9, 20, 10),
    64: (10, 5, 18, 12, 6, 60, 58, 24, 20, 50, 52, 30, 28, 34, 42, 44, 35, 37, 39),
    128: (22, 9, 33, 24, 11, 124, 122, 45, 36, 104, 108, 58, 52, 62, 92, 96, 70, 75, 83),
    256: (37, 18, 47, 36, 21, 224, 2, 69, 59, 183, 202, 96, 87, 101, 153, 170, 116, 126, 150),
}
_VERTEX = ("cz", "vref", "vertex reference")


def named_channels(names: Sequence[str], channels: Sequence[str]) -> list[str]:
    """A recording's channel names after the user's `channels` setting.

    Parameters
    ----------
    names : sequence of str
        The EEG channels as the file or stream names them.
    channels : sequence of str
        Nothing, the name of a cap, or a site for each channel, with "-" for an unused one.

    Returns
    -------
    list of str
        A name for each channel. An unused one keeps its name, unless that would pass for a site.
    """
    if not channels:
        return list(names)
    own = sites_of(names)
    names_its_sites = sum(map(bool, own)) >= 2
    if len(channels) == 1 and len(names) > 1:
        cap = cap_named(channels[0])
        if names_its_sites:
            return list(names)
        channels = _through_cap(names, cap)
    if names_its_sites and not _agree(own, channels):
        # One setting serves a study of mixed devices, so this is no error.
        log.warning(
            "`channels` does not apply to recordings that name other sites themselves (%s). They keep their names. "
            "To change or choose among those, set channels.rename or channels.keep.",
            " ".join(filter(None, own)),
        )
        return list(names)
    if len(channels) != len(names):
        raise MindloadError(
            f"`channels` lists {len(channels)} sites for its {len(names)} channels ({', '.join(names)}). List one for "
            "each, with '-' for an unused one"
        )
    refuse_repeats(channels)
    return [_spare(name, channels) if site in UNUSED else site for name, site in zip(names, channels, strict=True)]


def _spare(name: str, channels: Sequence[str]) -> str:
    is_misleading = name in channels or parse_channel(name)[0] or bank_socket(name)
    return f"unused {name}" if is_misleading else name


def refuse_repeats(channels: Sequence[str]) -> None:
    used = [site for site in channels if site not in UNUSED]
    twice = [site for site in used if used.count(site) > 1]
    if twice:
        raise MindloadError(f"`channels` lists {twice[0]} twice. Write '-' for the one that is unused")


def _agree(own: Sequence[str | None], channels: Sequence[str]) -> bool:
    """Whether a list renames no channel against the site that it names itself."""
    if len(own) != len(channels):
        return False
    pairs = zip(own, channels, strict=True)
    return all(site is None or given in UNUSED or parse_channel(given)[0] == site for site, given in pairs)


def cap_named(word: str) -> str:
    """MNE's name for a cap, from any letter case and punctuation."""

    def bare(name: str) -> str:
        return re.sub(r"[\W_]|^gsn|1\.0$", "", name.lower())

    for cap in CAPS:
        if bare(cap) == bare(word):
            return cap
    raise MindloadError(
        f"`channels` is '{word}', which is neither a list of sites nor a known cap. {suggestion(word, CAPS)}"
    )


def fitting_caps(names: Sequence[str]) -> list[str]:
    """The caps whose sockets these channels could be."""
    family = BIOSEMI if has_lettered_banks(names) else EGI if "E1" in names or "E2" in names else CAPS
    return [cap for cap in family if _sockets(names, cap)]


def cap_remedy(names: Sequence[str]) -> str:
    """What to tell the user of a recording whose channels are a cap's sockets. Empty for any other."""
    caps = fitting_caps(names)
    if not (caps or has_lettered_banks(names)):
        return ""
    where = "in the dataset's `channels` (for a decoder, --channels)"
    remedy = f"List a site or '-' for each {where}, or give a file of them there."
    if caps:
        remedy += f" If the cap is {' or '.join(caps)}, its name will do."
    return f"Its channels ({names[0]} to {names[-1]}) are numbered sockets, not sites. {remedy}"


def _through_cap(names: Sequence[str], cap: str) -> list[str]:
    sockets = _sockets(names, cap)
    if not sockets:
        fitting = fitting_caps(names)
        remedy = f"They would fit {' or '.join(fitting)}" if fitting else "List a site for each in `channels`"
        raise MindloadError(
            f"its {len(names)} channels ({names[0]} to {names[-1]}) are not the {len(cap_sites(cap))} sockets of the "
            f"cap {cap}. {remedy}"
        )
    return [cap_sites(cap).get(socket, "-") for socket in sockets]


def _sockets(names: Sequence[str], cap: str) -> list[str]:
    """Each channel's socket on the cap, with "" for other inputs. Empty if the channels are not this cap's."""
    known = list(cap_sites(cap))
    numbered = [_NUMBERED.fullmatch(name.strip()) for name in names]
    if has_lettered_banks(names):
        sockets = [bank_socket(name) or "" for name in names]
    elif any(match and match[1] for match in numbered):
        sockets = [f"E{match[2]}" if match and match[1] else "" for match in numbered]
    else:
        # Plain numbers may count from 0 or from 1, so none may be missing.
        numbers = sorted(int(match[2]) for match in numbered if match)
        if len(numbers) != len(known) and not (cap in EGI and len(numbers) == len(known) - 1):
            return []
        by_number = dict(zip(numbers, known, strict=False))
        sockets = [by_number[int(match[2])] if match else "" for match in numbered]
    if cap in EGI and known[-1] not in sockets:
        sockets = [known[-1] if name.lower() in _VERTEX else own for name, own in zip(names, sockets, strict=True)]
    found = set(filter(None, sockets))
    return sockets if found <= set(known) and len(found) >= LEAST_SHARE * len(known) else []


@cache
def cap_sites(cap: str) -> dict[str, str]:
    """The 10-05 site of each of a cap's sockets, in their order. "-" stands where none is near, as on the cheeks."""
    montage = mne.channels.make_standard_montage("GSN-HydroCel-256" if cap == "EGI_256" else cap)  # the same net
    if "Fp1" in montage.ch_names:  # MNE lists BioSemi's small caps by their sites, in the order of the sockets
        return {f"{'AB'[place // 32]}{place % 32 + 1}": site for place, site in enumerate(montage.ch_names)}
    positions = mne.channels.transform_to_head(montage).get_positions()["ch_pos"]
    sockets = [name for name in positions if name != "Cz"]
    directions = _from_centre(np.array(list(positions.values())))[: len(sockets)]
    if cap not in EGI:
        found = _nearest_sites(directions, {})
        return {socket: found.get(place, "-") for place, socket in enumerate(sockets)}
    anchors = {number - 1: site for number, site in zip(_EGI_SOCKETS[len(sockets)], _EGI_SITES, strict=True)}
    anchors[len(sockets)] = "Cz"  # the reference, which is stored as one more channel
    found = _nearest_sites(_fitted_to(anchors, np.vstack([directions, [0, 0, 1]])), anchors)
    return {f"E{place + 1}": found.get(place, "-") for place in range(len(sockets) + 1)}


def _fitted_to(anchors: dict[int, str], sockets: Array) -> Array:
    """The sockets' directions, after the affine map that brings the anchors nearest to their sites."""
    names, sites = _site_directions("spherical_1005")
    design = np.column_stack([sockets, np.ones(len(sockets))])
    moved = design @ np.linalg.lstsq(design[list(anchors)], sites[list(map(names.index, anchors.values()))])[0]
    return moved / np.linalg.norm(moved, axis=1, keepdims=True)


def _from_centre(points: Array) -> Array:
    """Unit vectors of shape (points, 3) from the centre of the sphere that fits the points best."""
    design = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(design, (points**2).sum(axis=1))[0][:3]
    return (points - centre) / np.linalg.norm(points - centre, axis=1, keepdims=True)


def _nearest_sites(sockets: Array, anchors: dict[int, str]) -> dict[int, str]:
    """Pair sockets with sites on their own side of the head, the closest first, and alike on both sides."""
    found = dict(anchors)
    for system, reach in REACH.items():
        names, sites = _site_directions(system)
        angles = np.degrees(np.arccos(np.clip(sockets @ sites.T, -1, 1))).round(2)
        same_side = np.sign(sockets[:, :1].round(2)) == np.sign(sites[:, 0].round(2))
        pairs = np.argwhere(same_side & (angles <= reach)).tolist()
        for socket, site in sorted(pairs, key=lambda pair: (angles[*pair], sockets[pair[0], 1], sites[pair[1], 1])):
            if socket not in found and names[site] not in found.values():
                found[socket] = names[site]
    return found


def _site_directions(system: str) -> tuple[list[str], Array]:
    positions = mne.channels.make_standard_montage(system).get_positions()["ch_pos"]
    names = [name for name in positions if name.lower() in scalp_sites()]
    x, y, z = np.array([positions[name] for name in names]).T
    polar = _STRETCH * np.arctan2(np.hypot(x, y), z)
    azimuth = np.arctan2(y, x)
    return names, np.column_stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)])
