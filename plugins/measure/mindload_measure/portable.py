"""The portable index: the fall of the alpha and beta rhythms that neighbouring posterior sites share.

Load weakens these rhythms in most tasks, but plain band power also rises with muscle noise. That noise is mostly each
electrode's own, so it cancels out of the cross-spectrum of two sites, whatever its spectrum. Sites on the muscles of
the neck and jaw do share it with their neighbours. So the lowest are left out, and the highest count most.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection
from functools import lru_cache

from pydantic import Field

from mindload import Array, Epochs, MindloadError
from mindload.lazy import np, scipy
from mindload_features.psd import Band
from mindload_models.portable import FEWEST_SITES
from mindload_preprocessing.montage import DENSE, positions

from .measures import Measure
from .spectral import FLOOR, decibels

TAPER = 0.2  # share of a window that fades. Hamming's would waste half of so short a signal.
BLINK_FADE = 0.13  # seconds
POSTERIOR = -0.04  # metres: the CP row and all behind it
NEIGHBOURS = 0.02  # metres: the SD of the Gaussian by which a site weights its partners
SURROUNDINGS = 0.08  # likewise, of the local mean that each site is referenced to
RIM = -0.03  # metres of height, under which sites such as PO9 and FT9 lie
HEIGHTS, SITE_WEIGHTS = (0.0, 0.06), (1, 4)  # from the row of O1 and P7 to that of P3
LEAST_SHARE = 0.005  # of the posterior power, below which shared power is mostly chance
# A denser cap is thinned to these, since sites that lie closer share their muscle noise.
SPACED = tuple("Fp1 Fp2 F7 F3 Fz F4 F8 FC5 FC1 FC2 FC6 T7 C3 Cz C4 T8 CP5 CP1 CP2 CP6 P7 P3 Pz P4 P8 O1 Oz O2".split())


class PortableIndex(Measure):
    """The fall of the alpha and beta power that posterior sites share, in dB. It rises with workload, on any cap."""

    name = "portable"
    title = "the portable index"
    phrase = (
        "the power from {band} Hz that neighbouring posterior sites shared (the real part of their cross-spectra "
        "against a local reference, weighted by frequency and by height on the head), in dB below 1 µV²"
    )
    unit = "dB"
    falls_with_muscle = True
    needs_every_site = True
    unknown = -1000.0  # on a cap of fewer than four sites

    band: Band = Field((8, 15), description="In Hz, without its upper edge.")

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"band": "{:g} to {:g}".format(*self.band)}

    def extract(self, epochs: Epochs) -> Array:
        """Shape (n_epochs, 1)."""
        sites = _spaced_sites(epochs.channels)
        if len(sites) < FEWEST_SITES:
            return np.full((len(epochs), 1), self.unknown)
        epochs = epochs.pick(sites).average_referenced()
        spectra = self._spectra(epochs)
        shared = np.vecdot(spectra, pair_weights(epochs.channels) @ spectra).real.sum(axis=1)
        posterior = np.vecdot(spectra, spectra).real[:, _is_posterior(epochs.channels)].mean(axis=1)
        least = LEAST_SHARE * posterior + FLOOR
        # A soft maximum with `least`: the shared power is an estimate, and chance can make it negative.
        return -decibels(shared / 2 + np.hypot(shared / 2, least))[:, None]

    def _spectra(self, epochs: Epochs) -> Array:
        """The band's Fourier coefficients, of shape (epochs, channels, frequencies). Their squares add up to µV²."""
        size = epochs.data.shape[2]
        frequencies = scipy.fft.rfftfreq(size, 1 / epochs.rate)
        within = (frequencies >= self.band[0]) & (frequencies < self.band[1])
        if not within.any():
            low, high = self.band
            raise MindloadError(f"These epochs hold no frequency from {low:g} to {high:g} Hz. Lengthen them.")
        tapers = scipy.signal.windows.tukey(size, TAPER, sym=False) * _between_blinks(epochs)
        centred = epochs.data - epochs.data.mean(axis=2, keepdims=True)
        coefficients = scipy.fft.rfft(centred * tapers[:, None])[..., within]
        # Power falls as 1/f. Undoing that lets beta count beside alpha.
        emphasis = frequencies[within] / np.mean(self.band)
        return coefficients * 1e6 * np.sqrt(2 * emphasis / (size * np.vecdot(tapers, tapers)[:, None, None]))


def _between_blinks(epochs: Epochs) -> Array:
    """Weights of shape (epochs, samples) that fade out where a blink was removed.

    A blink's sharp edges stay in this band. On a Muse, whose reference is on the forehead, they outweigh the rhythms.
    """
    size, fade = epochs.data.shape[2], max(1, round(BLINK_FADE * epochs.rate))
    if epochs.blinked is None:
        return np.ones((len(epochs), size))
    blinked = epochs.blinked[:, np.arange(size) * epochs.blinked.shape[1] // size].astype(float)
    covered = scipy.ndimage.uniform_filter1d(scipy.ndimage.maximum_filter1d(blinked, fade), fade)
    return np.maximum(1 - covered, 1e-3)  # an epoch that is all blinks counts as it is


@lru_cache(maxsize=16)
def pair_weights(sites: tuple[str, ...]) -> Array:
    """The weight of each pair's cross-spectrum, of shape (sites, sites).

    The diagonal is zero, so no site's own noise counts. Each row adds up to zero, so the reference does not either.
    """
    places, identity = positions(sites), np.eye(len(sites))
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    posterior = _is_posterior(sites)
    pairs = np.exp(-0.5 * (distances / NEIGHBOURS) ** 2) * np.outer(posterior, posterior) * (1 - identity)
    totals = np.where(posterior, pairs.sum(axis=1), 1)
    shares = np.interp(places[:, 2], HEIGHTS, SITE_WEIGHTS) / totals
    pairs *= np.sqrt(np.outer(shares, shares))

    surroundings = np.exp(-0.5 * (distances / SURROUNDINGS) ** 2)
    local_reference = identity - surroundings / surroundings.sum(axis=1, keepdims=True)
    weights = local_reference.T @ pairs @ local_reference

    # Referencing spreads each site's noise over the others. This takes out just what that adds.
    centring = identity - 1 / len(sites)
    spread = np.linalg.solve(centring**2, np.diag(weights))
    weights -= centring * spread @ centring
    return 2 * weights / np.abs(weights).sum()


def _is_posterior(sites: tuple[str, ...]) -> Array:
    """A mask of the posterior sites or, on a cap with fewer than two, of its two hindmost and any beside them."""
    ahead = positions(sites)[:, 1]
    return np.asarray(ahead <= max(POSTERIOR, np.sort(ahead)[1] + 0.005))


@lru_cache(maxsize=16)
def _spaced_sites(channels: tuple[str, ...]) -> tuple[str, ...]:
    """The channels with a position, above the rim if those suffice. Of a dense cap, those nearest to SPACED."""
    sites = tuple(itertools.compress(channels, np.isfinite(positions(channels)[:, 0])))
    upper = tuple(itertools.compress(channels, positions(channels)[:, 2] > RIM))
    if len(upper) >= FEWEST_SITES and np.count_nonzero(positions(upper)[:, 1] <= POSTERIOR) > 1:
        sites = upper
    if len(sites) <= DENSE:
        return sites
    distances = np.linalg.norm(positions(SPACED)[:, None] - positions(sites), axis=2)
    return tuple(sites[place] for place in np.unique(distances.argmin(axis=1)))
