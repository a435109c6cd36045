"""Which channels take part, and against which reference."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

from pydantic import Field

from mindload import Array, MindloadError, Notes, Preprocessor, Signal
from mindload.errors import ExcludedError
from mindload.lazy import mne, np
from mindload.signals import Electrodes, Repaired, Skipped
from mindload_datasets.caps import cap_remedy
from mindload_datasets.sites import sites_of

from .electrodes import measure
from .montage import FEW, known_sites, parse_channel, positioned_info, scalp_sites
from .sequence import Pipeline
from .to_cap import ToCap, common_cap

FAINT_VOLTS = 8e-6
FAINT_SHARE = 0.15  # of the median channel's range
ROUGH = 4  # times the median channel's steps between samples


class Channels(Preprocessor):
    """Keep the scalp channels with a known position, under their 10-05 names and in one fixed order."""

    name = "channels"
    phrase = "selection of the scalp channels with a 10-05 position"

    rename: dict[str, str] = Field({}, description="Sites for channels whose names do not say, as in {Ch1 = 'Fp1'}.")
    keep: tuple[str, ...] = Field((), description="Use these sites only, and refuse a recording without them.")
    drop: tuple[str, ...] = Field((), description="Leave these sites out.")
    dead: tuple[str, ...] = Field((), description="Blank these sites, as if their electrodes had recorded nothing.")

    def treating_alike(self, sites: tuple[str, ...], dead: tuple[str, ...]) -> Preprocessor:
        return self.updated({"keep": sites or self.keep, "dead": (*self.dead, *dead)})

    def joining(self, caps: list[tuple[str, ...]]) -> Preprocessor:
        cap = common_cap(caps)
        return self.onto(cap) if cap else self

    def onto(self, cap: tuple[str, ...]) -> Preprocessor:
        """This step, and then the move onto another cap."""
        return Pipeline.model_construct(steps=(self, ToCap.model_construct(sites=cap)))

    def electrodes(self, signal: Signal) -> Electrodes | None:
        dead, sites = known_sites(self.dead, "channels.dead"), self._sites(signal.channels, {})
        return measure(signal, {name: site for name, site in sites.items() if site not in dead})

    def push(self, chunk: Signal, state: dict[Any, Any], notes: Notes) -> Signal:
        if "sites" not in state:
            state["sites"] = self._sites(chunk.channels, notes)
        sites: dict[str, str] = state["sites"]
        bad = tuple(sites[name] for name in chunk.bad_channels if name in sites)
        chunk = replace(chunk.pick(list(sites)), channels=tuple(sites.values()), bad_channels=bad)
        if not self.dead:
            return chunk
        blank = np.isin(chunk.channels, known_sites(self.dead, "channels.dead"))
        bad = tuple(site for site, is_dead in zip(chunk.channels, blank, strict=True) if is_dead or site in bad)
        return replace(chunk, data=np.where(blank[:, None], 0, chunk.data), bad_channels=bad)

    def _sites(self, names: tuple[str, ...], notes: Notes) -> dict[str, str]:
        parsed = dict(zip(names, sites_of(names, self.rename), strict=True))
        given = {name.lower(): site for name, site in self.rename.items()}
        references = {parse_channel(given.get(name.lower(), name))[1] for name in names if parsed[name]}
        if len(references - {None}) > 1:
            raise MindloadError("Its channels are bipolar pairs. Export it against one common reference.")
        by_site: dict[str, str] = {}
        for name, site in parsed.items():
            if site and by_site.setdefault(site, name) != name:
                raise MindloadError(
                    f"The channels '{by_site[site]}' and '{name}' are both {site}. "
                    "Give one its true site, or an empty one to leave it out, with channels.rename."
                )
        if len(by_site) < 2 and cap_remedy(names):
            raise MindloadError(cap_remedy(names))
        keep, drop = known_sites(self.keep, "channels.keep"), known_sites(self.drop, "channels.drop")
        missing = [site for site in keep if site not in by_site]
        if missing:
            raise MindloadError(
                f"It lacks the channels {' '.join(missing)}. It has {' '.join(by_site) or ' '.join(names)}."
            )
        wanted = set(keep or by_site) - set(drop)
        sites = {by_site[site]: site for site in scalp_sites().values() if site in wanted}
        if len(sites) < 2:
            raise MindloadError(
                f"Fewer than two of its channels ({' '.join(names)}) are scalp sites of the 10-05 system. "
                "Name their sites with channels.rename or, for your own files, in order with the dataset's `channels`."
            )
        notes["channels"] = len(sites)
        notes["sites"] = " ".join(sites.values())
        notes["channels_left_out"] = "; ".join(
            f"{name} ({'not chosen' if site else 'no scalp position'})"
            for name, site in parsed.items()
            if name not in sites
        )
        notes["channels_renamed"] = "; ".join(f"{name} > {site}" for name, site in sites.items() if name != site)
        return sites


class BadChannels(Preprocessor):
    """Mark channels that are flat, or whose range is an outlier among the channels."""

    name = "bad-channels"
    phrase = (
        "marking of channels that spanned at most {flat} µV, or whose log peak-to-peak amplitude had a robust z above"
        " {z}"
    )

    z: float = Field(3.5, gt=0, description="Highest robust z-score of log peak-to-peak amplitude.")
    flat: float = Field(1.0, ge=0, description="Lowest peak-to-peak amplitude in µV.")

    def apply(self, data: Signal, notes: Notes) -> Signal:
        good = data.good_samples()
        spread = np.array([np.ptp(channel[good]) if good.any() else 0 for channel in data.data]) * 1e6
        bad = (spread <= self.flat) | np.isin(data.channels, data.bad_channels)
        dead = bad | faint(spread * 1e-6)
        if bad.all():
            raise ExcludedError("every channel is flat or marked bad")
        if len(data.channels) < FEW:
            notes["bad_channels_skipped"] = Skipped(f"no outlier test under {FEW} channels")
        else:
            deviation = np.log(spread[~bad]) - np.median(np.log(spread[~bad]))
            # The floor keeps a cap of nearly equal channels from losing those that differ by a few percent.
            bad[~bad] = deviation > self.z * max(1.4826 * np.median(np.abs(deviation)), 0.02)
            if (bad & ~dead).any():
                # An outlier may owe its range to one artefact. One that is rough throughout has lost its electrode.
                roughness = np.array([np.median(np.abs(np.diff(channel[good]))) for channel in data.data])
                dead |= bad & (roughness > ROUGH * np.median(roughness))
        notes["bad_channels"] = Repaired(" ".join(compress(data.channels, bad)))
        notes["bad_channels_count"] = int(bad.sum())
        return replace(
            data, bad_channels=tuple(compress(data.channels, bad)), dead_channels=tuple(compress(data.channels, dead))
        )


def faint(spreads: Array) -> Array:
    """Which channels hold no more than an amplifier's own noise, from peak-to-peak volts of shape (..., channels)."""
    return spreads < np.minimum(FAINT_VOLTS, FAINT_SHARE * np.median(spreads, axis=-1, keepdims=True))


class Interpolate(Preprocessor):
    """Rebuild the bad channels from the others by spherical splines."""

    name = "interpolate"
    phrase = "spherical-spline interpolation of the marked channels"
    citation = "Perrin et al. 1989, Spherical splines for scalp potential and current density mapping"

    def apply(self, data: Signal, notes: Notes) -> Signal:
        if not data.bad_channels:
            return data
        if len(data.channels) < FEW:
            notes["interpolation_skipped"] = Skipped(f"under {FEW} channels")
            return data
        if 2 * len(data.bad_channels) > len(data.channels):
            raise ExcludedError(f"{len(data.bad_channels)} of {len(data.channels)} channels are bad")
        notes["interpolated"] = " ".join(data.bad_channels)
        return replace(data, data=spline_matrix(data.channels, data.bad_channels) @ data.data, bad_channels=())


@cache
def spline_matrix(channels: tuple[str, ...], bad: tuple[str, ...]) -> Array:
    """The square matrix that replaces the bad channels and keeps the others."""
    raw = mne.io.RawArray(np.eye(len(channels)), positioned_info(channels, 1.0), verbose="error")
    raw.info["bads"] = list(bad)
    return raw.interpolate_bads(origin=(0, 0, 0.04), verbose="error").get_data()


class Reference(Preprocessor):
    """Subtract the mean of the good channels."""

    name = "reference"
    phrase = "the average reference"

    def push(self, chunk: Signal, state: dict[Any, Any], notes: Notes) -> Signal:
        good = [name for name in chunk.channels if name not in chunk.bad_channels]
        return replace(chunk, data=chunk.data - chunk.pick(good or chunk.channels).data.mean(axis=0))
