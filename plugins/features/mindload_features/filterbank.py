"""Spatial covariance per frequency band, and its logarithm. Nothing here is fitted, so all of it is cached."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field

from mindload import Array, Epochs, MindloadError, View, by_name
from mindload.lazy import np, scipy
from mindload_preprocessing.filters import cosine_frequencies
from mindload_preprocessing.montage import parse_channel, positions

from .artefacts import eye_patterns
from .covariance import CovarianceView
from .geometry import blocks_of, logarithm_function
from .psd import Band

BATCH = 128  # epochs at once, which bounds the scratch memory
EMPTY = 1e-9  # a band with less than this share of the strongest one's power holds only rounding noise


class BandCovariance(View):
    """The channels' covariance in each frequency band, from the cosine transform of the epoch."""

    name = "band-covariance"
    phrase = "the channel covariances in the bands {bands} Hz"
    stages = ("covariance",)

    bands: tuple[Band, ...] = Field(
        ((1, 4), (4, 8), (8, 10), (10, 13), (13, 20), (20, 30), (30, 45), (1, 13), (13, 45)),
        min_length=1,
        description="In Hz; a band excludes its upper edge.",
    )
    shrinkage: float = Field(
        0.5, ge=1e-6, le=1, description="Towards a multiple of the identity, so that faint patterns count for little."
    )
    relative: bool = Field(
        True, description="Divide by the epoch's geometric mean power over the bands, which removes the device's gain."
    )
    eyes: float = Field(
        10.0, ge=0, description="Under this many Hz, the scalp patterns of blinks are projected out of every epoch."
    )

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        bands = ((1, 4), (4, 8), (8, 10), (10, 13), (13, 20), (20, 30), (30, 45))
        return {"bands": bands, "shrinkage": 0.2, "eyes": 0.0} | settings

    def extract(self, epochs: Epochs) -> Array:
        """Shape (epochs, bands, channels, channels). A band without signal gives the identity."""
        channels, size = epochs.data.shape[1:]
        frequencies = cosine_frequencies(size, epochs.rate)
        # The cosine transform leaks little without a taper, so every sample of a short epoch counts in full.
        # The weights undo the 1/f slope, or a band's lowest frequencies would stand for all of it.
        spectra = scipy.fft.dct(epochs.data * 1e6, norm="ortho") * np.sqrt(frequencies)
        # From all epochs alike, since a blink that was removed or missed leaves its traces in these patterns.
        slow, patterns = spectra[..., : np.searchsorted(frequencies, self.eyes)], eye_patterns(epochs.channels)
        slow -= patterns @ (patterns.T @ slow)
        covariances = np.empty((len(epochs), len(self.bands), channels, channels))
        for band, (low, high) in enumerate(self.bands):
            first, last = np.searchsorted(frequencies, (low, high))
            if first == last:
                raise MindloadError(
                    f"The band {low:g}-{high:g} Hz of '{self.label}' holds no frequency of {size / epochs.rate:g} s "
                    f"epochs at {epochs.rate:g} Hz. Change {self.label}.bands."
                )
            covariances[:, band] = spectra[..., first:last] @ spectra[..., first:last].mT / (last - first)
        power = np.trace(covariances, axis1=2, axis2=3)[..., None, None] / channels
        filled = power > EMPTY * power.max(axis=1, keepdims=True)
        covariances *= 1 - self.shrinkage
        diagonal = np.arange(channels)
        covariances[..., diagonal, diagonal] += self.shrinkage * power[..., 0]
        if self.relative:
            total = np.log(np.where(filled, power, 1)).sum(axis=1, keepdims=True)
            covariances /= np.exp(total / np.maximum(filled.sum(axis=1, keepdims=True), 1))
        covariances[~filled[..., 0, 0]] = np.eye(channels)
        return covariances


class LogCovariance(View):
    """Matrix logarithms of covariances: the tangent space at the identity, which needs no fitting."""

    name = "log-covariance"
    phrase = "the matrix logarithms of {base}"
    citation = "Arsigny et al. 2007, Geometric means in a novel vector space structure on SPD matrices"

    base: CovarianceView = by_name("band-covariance", description="The view that gives the covariances.")
    mirror: bool = Field(
        True, description="Average each entry with its twin in the other hemisphere: half the features, less noise."
    )
    twins: Literal["sites", "numbers"] = Field(
        "sites",
        repr=False,
        description="Which channels have a twin: sites of the 10-05 system, or any whose name has a number.",
    )
    exact: bool = Field(
        False, repr=False, description="From eigenvectors. Otherwise from a series, which is off by about 0.00001."
    )

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"twins": "numbers", "exact": True} | settings

    def extract(self, epochs: Epochs) -> Array:
        """Shape (epochs, bands × entries)."""
        channels = self.base.channels_of(epochs.channels)
        own, twins = _entries(channels, self.twins if self.mirror else None)
        logarithm, batches = logarithm_function(self.exact), []
        for start in range(0, max(len(epochs), 1), BATCH):
            covariances = self.base.extract(epochs[start : start + BATCH])
            for block in blocks_of(covariances):
                logarithms = logarithm(covariances[block])
                flat = logarithms.reshape(*logarithms.shape[:-2], len(channels) ** 2)
                batches.append((flat[..., own] + flat[..., twins]) / 2)
        entries = np.concatenate(batches)
        return entries.reshape(len(epochs), np.prod(entries.shape[1:]))


@lru_cache(maxsize=8)
def _entries(channels: tuple[str, ...], pairing: str | None) -> tuple[Array, Array]:
    """Flat positions of a symmetric matrix's distinct entries, and of their mirror images."""
    names: list[str | None] = list(channels) if pairing == "numbers" else [None] * len(channels)
    if pairing == "sites":
        placed = np.isfinite(positions(channels)[:, 0])
        names = [parse_channel(name)[0] if known else None for name, known in zip(channels, placed, strict=True)]
    twins = [names.index(mirrored(name)) if name and mirrored(name) in names else row for row, name in enumerate(names)]
    own = np.arange(len(channels) ** 2).reshape(len(channels), -1)
    images = own[np.ix_(twins, twins)]
    distinct = own == np.minimum.reduce([own, own.T, images, images.T])
    return own[distinct], images[distinct]


def mirrored(site: str) -> str:
    """The 10-05 site opposite: F4 for F3, and Cz for Cz."""
    return re.sub(r"\d+", lambda number: str(int(number[0]) + (1 if int(number[0]) % 2 else -1)), site)
