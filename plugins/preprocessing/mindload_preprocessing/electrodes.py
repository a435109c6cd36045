"""Measuring each electrode of a raw signal against the others, to find one that is loose, bridged or made up."""

from __future__ import annotations

from mindload import Array, Signal
from mindload.engine import sampled_spans
from mindload.lazy import np, scipy
from mindload.signals import Electrodes

from .montage import FEW
from .splines import residuals

BANDS = ((1, 4), (4, 8), (13, 25), (30, 45))  # Hz; another gain moves them all, and no rhythm or artefact does
RHYTHMS = (4, 20)  # Hz, where neighbours agree best
FLOOR = 1e-4  # of the median channel's power


def measure(signal: Signal, sites: dict[str, str]) -> Electrodes | None:
    """`sites` gives the site of each channel that takes part. A small cap has too few neighbours."""
    if len(sites) < FEW:
        return None
    rows, names = [signal.channels.index(name) for name in sites], np.array(list(sites.values()))
    spans, values, roughness = [], [], []
    for span, windows in sampled_spans(signal):
        windows = windows[:, rows]
        working = np.ptp(windows, axis=2) > 0  # neither flat nor NaN
        live = 2 * working.sum(axis=0) > len(windows)
        windows = windows[working[:, live].all(axis=1)][:, live]
        if len(windows) and live.sum() >= FEW - 1:
            by_site = np.full((len(sites), len(BANDS) + 2), np.nan)
            *measured, overall = _medians(windows, signal.rate, tuple(names[live].tolist()))
            by_site[live] = np.column_stack(measured)
            spans.append(span)
            values.append(by_site)
            roughness.append(overall)
    if not spans:
        return None
    table = np.array(values)
    return Electrodes(
        tuple(sites.values()), np.array(spans), table[..., :-2], table[..., -2], table[..., -1], np.array(roughness)
    )


def _medians(windows: Array, rate: float, sites: tuple[str, ...]) -> tuple[Array, Array, Array, float]:
    """One span's values for the fields of `Electrodes`, from centred windows of shape (windows, sites, samples)."""
    frequencies = np.fft.rfftfreq(windows.shape[2], 1 / rate)
    frequencies = frequencies[frequencies < BANDS[-1][1]]
    tapered = windows * np.hanning(windows.shape[2]).astype(windows.dtype)
    spectra = scipy.fft.rfft(tapered)[..., : len(frequencies)] * np.sqrt(frequencies)
    bands = np.array([(frequencies >= low) & (frequencies < high) for low, high in BANDS])
    power = (spectra.real**2 + spectra.imag**2) @ bands.T + 1e-40
    levels = _decibels(power / np.median(power, axis=1, keepdims=True))
    rhythms = spectra[..., (frequencies >= RHYTHMS[0]) & (frequencies < RHYTHMS[1])]
    covariance = (rhythms @ rhythms.conj().mT).real
    variance, others = np.diagonal(covariance, axis1=1, axis2=2), ~np.eye(len(sites), dtype=bool)
    likeness = np.abs(covariance / np.sqrt(variance[:, :, None] * variance[:, None] + 1e-80) * others).max(axis=2)
    # The rest holds for any reference.
    typical = np.median(_power(rhythms - rhythms.mean(axis=1, keepdims=True)), axis=1, keepdims=True) + 1e-40
    from_spline = _decibels(_power(residuals(sites) @ rhythms) / typical)
    distances = np.where(others, variance[:, :, None] + variance[:, None] - 2 * covariance, np.inf)
    from_nearest = _decibels(distances.min(axis=2) / typical)
    return levels, np.minimum(from_spline, from_nearest), np.median(likeness, axis=0), float(np.median(from_spline))


def _power(spectra: Array) -> Array:
    return (spectra.real**2 + spectra.imag**2).sum(axis=2)


def _decibels(ratios: Array) -> Array:
    """The median over windows."""
    return 10 * np.log10(np.maximum(np.median(ratios, axis=0), FLOOR))
