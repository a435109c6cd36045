"""Where on the scalp, and at which frequencies, the conditions differ."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from mindload import Array
from mindload.constants import ALPHA
from mindload.lazy import mne, np, pd, scipy
from mindload_preprocessing.montage import positioned_info

from .spectral import USUAL_PEAK, Spectra, bands_around, decibels

PERMUTATIONS = 2048
MOST_MAPS = 5  # rows of three bands
FEWEST_PEOPLE = 6  # with fewer, no choice of signs is rare enough
BANDS = bands_around(USUAL_PEAK)
BySubjectAndCondition = Mapping[tuple[str, str], Spectra]


def mean_spectra(spectra: BySubjectAndCondition, regions: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Each region's spectrum in each condition, in dB re 1 µV²/Hz: the mean over people."""
    parts = []
    for (_, condition), own in spectra.items():
        for region, sites in regions.items():
            present = np.isin(own.channels, sites)
            if present.any():
                level = decibels(own.density[present].mean(axis=0))
                parts.append(
                    pd.DataFrame(
                        {"region": region, "condition": condition, "frequency": own.frequencies, "level": level}
                    )
                )
    return pd.concat(parts).groupby(["region", "condition", "frequency"], sort=False, as_index=False).mean()


def scalp_maps(
    spectra: BySubjectAndCondition, channels: tuple[str, ...], pairs: Sequence[tuple[str, str]], chosen_from: int
) -> pd.DataFrame:
    """The change in each band at each site, in dB, with the p of the cluster of sites that it belongs to.

    `pairs` are (condition, reference). The p is corrected for all bands, and for the pairs they were `chosen_from`.
    """
    whole = {key: own for key, own in spectra.items() if own.channels == channels}
    parts = []
    for condition, reference in pairs[:MOST_MAPS]:
        people = [subject for subject, own in whole if own == condition and (subject, reference) in whole]
        for band, edges in BANDS.items() if people else ():
            changes = np.array(
                [_levels(whole[one, condition], edges) - _levels(whole[one, reference], edges) for one in people]
            )
            p = np.minimum(_cluster_p(changes, channels) * len(BANDS) * chosen_from, 1)
            about = {"condition": condition, "reference": reference, "band": band, "people": len(people)}
            parts.append(pd.DataFrame({**about, "channel": channels, "change": changes.mean(axis=0), "cluster_p": p}))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _levels(spectra: Spectra, band: tuple[float, float]) -> Array:
    within = (spectra.frequencies >= band[0]) & (spectra.frequencies < band[1])
    return decibels(spectra.density[:, within].sum(axis=1))


def _cluster_p(changes: Array, channels: tuple[str, ...]) -> Array:
    """For changes of shape (people, channels): the p of each site's cluster, by MNE's permutation of signs."""
    p = np.full(len(channels), math.nan)
    if len(changes) < FEWEST_PEOPLE or len(channels) < 4 or not changes.std(axis=0).all():
        return p
    threshold = scipy.stats.t.ppf(1 - ALPHA / 2, len(changes) - 1)
    with mne.use_log_level("error"):
        adjacency, _ = mne.channels.find_ch_adjacency(positioned_info(channels, 1.0), "eeg")
        _, clusters, cluster_p, _ = mne.stats.permutation_cluster_1samp_test(
            changes, threshold, PERMUTATIONS, adjacency=adjacency, rng=0
        )
    for (sites,), own in zip(clusters, cluster_p, strict=True):
        p[sites] = own
    return p
