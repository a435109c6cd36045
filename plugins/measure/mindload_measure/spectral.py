"""Measures made of band power."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field

from mindload import Array, Epochs, MindloadError, View
from mindload.lazy import np, scipy
from mindload_features.psd import welch

from .measures import Measure
from .regions import CENTRO_PARIETAL, FRONTAL, PARIETAL, Region, sites_for

SEGMENT_SECONDS = 2
WHOLE_BAND = (1, 45)  # Hz
MUSCLE_BAND = (30, 45)
USUAL_PEAK = 10.0
PEAK_RANGE = (7, 13)
LEAST_PEAK = 1.0  # dB above the spectrum's slope
FLOOR = 1e-12  # µV²/Hz: a flat channel must not give -inf


class Spectra(NamedTuple):
    """Power spectral densities."""

    frequencies: Array  # in Hz, evenly spaced
    density: Array  # (..., channels, frequencies), in µV²/Hz
    channels: tuple[str, ...]

    @staticmethod
    def of(epochs: Epochs) -> Spectra:
        """By Welch's method, within WHOLE_BAND."""
        frequencies, density = welch(epochs, SEGMENT_SECONDS)
        within = (frequencies >= WHOLE_BAND[0]) & (frequencies < WHOLE_BAND[1])
        return Spectra(frequencies[within], np.maximum(density[..., within], FLOOR), epochs.channels)

    def power(self, band: tuple[float, float], region: Region | None = None) -> Array:
        """In µV², from a band's lower edge up to its upper one, as the mean over a region's sites or over all."""
        within = (self.frequencies >= band[0]) & (self.frequencies < band[1])
        if not within.any():
            raise MindloadError(f"These epochs hold no frequency from {band[0]:g} to {band[1]:g} Hz. Lengthen them.")
        density = self.density[..., within]
        if region:
            density = density[..., np.isin(self.channels, sites_for(region, self.channels)), :]
        return density.sum(axis=-1, dtype=float).mean(axis=-1) * (self.frequencies[1] - self.frequencies[0])

    def alpha_peak(self) -> float | None:
        """The frequency at which the mean parietal spectrum stands highest above its slope, if it has a peak."""
        parietal = self.density[..., np.isin(self.channels, sites_for(PARIETAL, self.channels)), :]
        levels = decibels(parietal).reshape(-1, len(self.frequencies)).mean(axis=0)
        in_range = (self.frequencies >= PEAK_RANGE[0]) & (self.frequencies <= PEAK_RANGE[1])
        beside = ~in_range & (self.frequencies >= 3) & (self.frequencies < MUSCLE_BAND[0])
        slope = np.polynomial.Polynomial.fit(np.log(self.frequencies[beside]), levels[beside], 1)
        excess = levels - slope(np.log(self.frequencies))
        peaks = [peak for peak in scipy.signal.find_peaks(excess, height=LEAST_PEAK)[0] if in_range[peak]]
        return float(self.frequencies[max(peaks, key=excess.__getitem__)]) if peaks else None


def decibels(power: Array) -> Array:
    return 10 * np.log10(power)


def bands_around(peak: float) -> dict[str, tuple[float, float]]:
    """In Hz. At the usual alpha peak of 10 Hz they are 4–8, 8–13 and 13–30."""
    return {"theta": (peak - 6, peak - 2), "alpha": (peak - 2, peak + 3), "beta": (peak + 3, 30)}


class Spectrum(View):
    """Each channel's log power spectral density from 1 to 45 Hz, by Welch's method."""

    name = "spectrum"
    phrase = "the log power spectrum from 1 to 45 Hz by Welch's method"

    def extract(self, epochs: Epochs) -> Array:
        """Shape (n_epochs, n_channels × n_frequencies), in dB re 1 µV²/Hz, channel after channel."""
        return decibels(Spectra.of(epochs).density).astype(np.float32).reshape(len(epochs), -1)


class SpectralMeasure(Measure):
    """A measure that a window's spectra decide."""

    regions: ClassVar[tuple[Region, ...]] = ()

    @abstractmethod
    def of_spectra(self, spectra: Spectra, own_peak: float | None = None) -> Array:
        """A value per spectrum, given the person's alpha peak in Hz if that is known."""

    def extract(self, epochs: Epochs) -> Array:
        return self.of_spectra(Spectra.of(epochs))[:, None]


class OnRhythms(SpectralMeasure):
    """A measure of theta, alpha or beta, whose bands lie around the alpha peak."""

    unit = "dB"

    alpha_peak: Literal["own"] | Annotated[float, Field(ge=PEAK_RANGE[0], le=PEAK_RANGE[1])] = Field(
        USUAL_PEAK,
        description="In Hz, or own for each person's. Theta runs from 6 to 2 Hz under it, alpha from there to 3 Hz "
        "above it, and beta on to 30 Hz.",
    )

    def bands(self, own_peak: float | None) -> dict[str, tuple[float, float]]:
        if self.alpha_peak != "own":
            return bands_around(self.alpha_peak)
        if own_peak is None:
            raise MindloadError(f"A model sees each window alone, so {self.label}.alpha_peak must be a number there.")
        return bands_around(own_peak)

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        if self.alpha_peak == "own":
            around = {
                "theta": "6 to 2 Hz under",
                "alpha": "2 Hz under to 3 Hz above",
                "beta": "up to 30 Hz from 3 Hz above",
            }
            bands = {name: f"{words} the person's own alpha peak" for name, words in around.items()}
        else:
            bands = {name: f"{low:g}–{high:g} Hz" for name, (low, high) in bands_around(self.alpha_peak).items()}
        return bands | {"alpha_peak": ""}


class ThetaAlpha(OnRhythms):
    """Frontal theta power over parietal alpha power, in dB. It rises with workload."""

    name = "theta-alpha"
    title = "the theta/alpha ratio"
    phrase = "frontal theta power ({theta}) over parietal alpha power ({alpha}), in dB"
    citation = "Holm et al. 2009, Estimating brain load from the EEG"
    regions = (FRONTAL, PARIETAL)

    def of_spectra(self, spectra: Spectra, own_peak: float | None = None) -> Array:
        bands = self.bands(own_peak)
        return decibels(spectra.power(bands["theta"], FRONTAL) / spectra.power(bands["alpha"], PARIETAL))


class RegionalPower(OnRhythms):
    """One band's power in one region."""

    band: ClassVar[str]

    relative: bool = Field(False, description="As a share of the region's power from 1 to 45 Hz, not in µV².")

    def of_spectra(self, spectra: Spectra, own_peak: float | None = None) -> Array:
        [region] = self.regions
        whole = spectra.power(WHOLE_BAND, region) if self.relative else 1
        return decibels(spectra.power(self.bands(own_peak)[self.band], region) / whole)

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return super().phrase_values(caps) | {"relative": "the power from 1 to 45 Hz" if self.relative else "1 µV²"}


class FrontalTheta(RegionalPower):
    """Frontal theta power, in dB. It rises with workload."""

    name = "frontal-theta"
    title = "frontal theta power"
    phrase = "frontal power in the theta band ({theta}), in dB against {relative}"
    regions = (FRONTAL,)
    band = "theta"


class ParietalAlpha(RegionalPower):
    """Parietal alpha power, in dB. It falls with workload."""

    name = "parietal-alpha"
    title = "parietal alpha power"
    phrase = "parietal power in the alpha band ({alpha}), in dB against {relative}"
    under_load = -1
    regions = (PARIETAL,)
    band = "alpha"


class Engagement(OnRhythms):
    """Centro-parietal beta power over that of alpha plus theta. It rises with engagement, and with muscle noise."""

    name = "engagement"
    title = "the engagement index"
    phrase = "centro-parietal beta power ({beta}) over the sum of alpha ({alpha}) and theta ({theta}) power"
    citation = "Pope, Bogart and Bartolome 1995, Biocybernetic system evaluates indices of operator engagement"
    unit = ""
    regions = (CENTRO_PARIETAL,)

    def of_spectra(self, spectra: Spectra, own_peak: float | None = None) -> Array:
        power = {name: spectra.power(band, CENTRO_PARIETAL) for name, band in self.bands(own_peak).items()}
        return power["beta"] / (power["alpha"] + power["theta"])


class Muscle(SpectralMeasure):
    """Power from 30 to 45 Hz over all sites, in dB. It is no workload: muscle noise can pass for it."""

    name = "muscle"
    title = "muscle noise"
    phrase = "the mean power of all sites from 30 to 45 Hz, in dB against 1 µV²"
    unit = "dB"
    under_load = 0

    def of_spectra(self, spectra: Spectra, own_peak: float | None = None) -> Array:
        return decibels(spectra.power(MUSCLE_BAND))
