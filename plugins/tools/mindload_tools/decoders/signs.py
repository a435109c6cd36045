"""What a window's signal is like, whatever the model: its spectrum, and the signs by which EEG is known."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from mindload import Array, Epochs, View
from mindload.lazy import np, scipy
from mindload_preprocessing.montage import positions

EDGES = (0.5, 1.5, 3, 6, 13, 25, 32, 39, 45)  # Hz; narrow at both ends, where amplifiers and their filters differ
FEWEST_SITES = 4  # for a pattern over the scalp
TINY = 1e-9  # µV², so that an empty band has a logarithm


class Sign(NamedTuple):
    """A number that is high in EEG from any device."""

    reason: str  # for abstaining, if it is too low
    least: float
    slow: bool = False  # whether it also takes several windows to show, as on a small cap


SIGNS = (
    Sign("no EEG: too faint", 1.0),  # RMS in µV
    Sign("no EEG: a single frequency", 0.1),  # share of the power outside the strongest 1.5 Hz
    Sign("no EEG: one source on every channel", 0.05),  # share of the variance outside the first component
    Sign("no EEG: the channels are unrelated", 0.13, slow=True),  # that component's share, over what noise gives it
    Sign("no EEG, or misnamed channels", 0.4, slow=True),  # how well correlation falls with distance
    Sign("no EEG: noise without slow rhythms", 1.3),  # power under 13 Hz over that at 25 to 39 Hz
)
SPECTRUM = slice(len(SIGNS), len(SIGNS) + len(EDGES) - 1)
PATTERN = slice(SPECTRUM.stop, None)


class Signs(View):
    """Per window: a value for each of SIGNS, then the log power between the EDGES, then the pattern over the scalp.

    Decoders of format 2 hold limits on these numbers, so they must stay as they are.
    """

    name = "signs"

    def extract(self, epochs: Epochs) -> Array:
        size = epochs.data.shape[2]
        frequencies = np.fft.rfftfreq(size, 1 / epochs.rate)
        taper, bands = _weights(size, epochs.rate)
        centred = epochs.data - epochs.data.mean(axis=2, keepdims=True)
        spectra = scipy.fft.rfft(centred * taper)
        power = spectra.real**2 + spectra.imag**2 + TINY  # µV² per frequency, of shape (windows, channels, frequencies)
        # The lower quartile of the channels shows the device: eyes and muscles reach only some.
        levels = np.sort(np.log(power @ bands + TINY), axis=1)[:, (len(epochs.channels) - 1) // 4]
        typical = np.sort(power, axis=1)[:, len(epochs.channels) // 2, (frequencies >= 1) & (frequencies < 45)]
        total = typical.sum(axis=1)
        strongest = (typical + np.roll(typical, 1, axis=1) + np.roll(typical, -1, axis=1)).max(axis=1)
        slope = np.exp(levels[:, 1:4].max(axis=1) - levels[:, 5:7].mean(axis=1))
        rhythms = (frequencies >= 2) & (frequencies < 20)
        whitened = spectra[..., rhythms] * np.sqrt(frequencies[rhythms])
        correlations = _correlations(whitened)
        first = np.linalg.eigvalsh(correlations)[:, -1] / len(epochs.channels)
        coupling = first - 1 / max(1, len(epochs.channels) - 1)  # the average reference takes one dimension
        smoothness = _smoothness(correlations, epochs.channels)
        signs = [np.sqrt(total), 1 - strongest / total, 1 - first, coupling, smoothness, slope]
        return np.column_stack([*signs, levels, _pattern(whitened, epochs.channels)])


@lru_cache(maxsize=8)
def _weights(size: int, rate: float) -> tuple[Array, Array]:
    """A taper that also scales volts to µV per frequency, and the bands' means as a matrix (frequencies, bands)."""
    taper = scipy.signal.windows.hann(size, sym=False)
    inside = np.digitize(np.fft.rfftfreq(size, 1 / rate), EDGES)[:, None] == np.arange(1, len(EDGES))
    return 1e6 * taper * np.sqrt(2 / (size * taper @ taper)), inside / np.maximum(inside.sum(axis=0), 1)


def _correlations(spectra: Array) -> Array:
    products = (spectra @ spectra.conj().mT).real
    sizes = np.sqrt(np.diagonal(products, axis1=1, axis2=2) + TINY)
    return products / sizes[:, :, None] / sizes[:, None, :]


def _pattern(spectra: Array, channels: tuple[str, ...]) -> Array:
    """Each channel's log power against the mean's, and its correlation with the mean of its nearest neighbours."""
    power = (spectra.real**2 + spectra.imag**2).sum(axis=2) + TINY
    nearby = _neighbours(channels) @ spectra
    agreement = np.vecdot(spectra, nearby).real / np.sqrt(power * (np.vecdot(nearby, nearby).real + TINY))
    levels = np.log(power)
    return np.hstack([levels - levels.mean(axis=1, keepdims=True), agreement])


@lru_cache(maxsize=8)
def _neighbours(channels: tuple[str, ...]) -> Array:
    """A square matrix that sums each channel's neighbours, the nearest most."""
    places = positions(channels)
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    return np.nan_to_num(np.exp(-distances / 0.03)) * (1 - np.eye(len(channels)))


def _smoothness(correlations: Array, channels: tuple[str, ...]) -> Array:
    """How well the channels' correlations follow their nearness, from -1 to 1; 1 where the cap cannot show it."""
    rows, columns, nearness = _pairs(channels)
    if not len(rows):
        return np.ones(len(correlations))
    values = correlations[:, rows, columns]
    values -= values.mean(axis=1, keepdims=True)
    return values @ nearness / (np.linalg.norm(values, axis=1) + TINY)


@lru_cache(maxsize=8)
def _pairs(channels: tuple[str, ...]) -> tuple[Array, Array, Array]:
    """The pairs of channels with a position, and their negative distances as a centred unit vector."""
    places = positions(channels)
    known = np.flatnonzero(np.isfinite(places[:, 0]))
    if len(known) < FEWEST_SITES:
        return known[:0], known[:0], np.empty(0)
    rows, columns = (known[side] for side in np.triu_indices(len(known), 1))
    distances = np.linalg.norm(places[rows] - places[columns], axis=1)
    nearness = distances.mean() - distances
    return rows, columns, nearness / np.linalg.norm(nearness)
