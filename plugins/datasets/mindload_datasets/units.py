"""From stored numbers to volts. A signal whose size no EEG has is refused, never rescaled on a guess."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from mindload import Array, MindloadError
from mindload.lazy import np

from .sites import sites_of

VOLTS = {"V": 1.0, "mV": 1e-3, "uV": 1e-6, "nV": 1e-9}
PLAUSIBLE = (0.2e-6, 1500e-6)  # EEG has 2 to 100 µV in the band, so a unit that is 1,000 times off lands outside
BAND = (1.0, 40.0)  # clear of offsets, drift and mains, each of which can be 1,000 times the EEG
WINDOW_SECONDS = 2
WINDOWS = 16
_PREFIXES = {"": "V", "m": "mV", "milli": "mV", "n": "nV", "nano": "nV", "u": "uV", "μ": "uV", "micro": "uV"}
_POWERS = {"0": "V", "-3": "mV", "-6": "uV", "-9": "nV"}  # as mne-lsl writes them


def unit_named(word: str) -> str | None:
    """The key of `VOLTS` for a spelling such as `microvolts`, `µV` or `-6`."""
    match = re.fullmatch(r"(.*?)[\s-]*v(olts?)?", word.strip().casefold())
    return _PREFIXES.get(match[1]) if match else _POWERS.get(word.strip())


def checked_units(word: str) -> str:
    """A user's `units` setting in its standard spelling."""
    if word.lower() == "auto":
        return "auto"
    unit = unit_named(word)
    if unit is None:
        raise MindloadError(f"'{word}' is no unit of voltage. Set `units` to auto, {', '.join(VOLTS)}.")
    return unit


def scalp_rows(channels: Sequence[str]) -> list[int]:
    """The channels named as scalp sites, or all if none is. Files also call counters and gyroscopes EEG."""
    return [row for row, site in enumerate(sites_of(channels)) if site] or list(range(len(channels)))


def amplitude(window: Callable[[int, int], Array], samples: int, rate: float) -> float:
    """The median RMS in `BAND`, over channels and over windows spread through a signal. NaN if all of them are flat.

    `window(start, stop)` gives (channels, samples), so that a long file need not be read whole.
    """
    size = min(samples, round(WINDOW_SECONDS * rate))
    if size < 8:
        return np.nan
    starts = np.linspace(0, samples - size, min(WINDOWS, samples // size)).astype(int)
    pieces = np.concatenate([window(start, start + size) for start in starts]).astype(float)
    pieces = pieces[np.isfinite(pieces).all(axis=1) & (pieces != pieces[:, :1]).any(axis=1)]
    if not len(pieces):
        return np.nan
    ramp, taper = np.linspace(-1, 1, size), np.hanning(size)
    pieces = pieces - pieces.mean(axis=1, keepdims=True) - np.outer(pieces @ ramp / (ramp @ ramp), ramp)
    frequencies = np.fft.rfftfreq(size, 1 / rate)
    spectra = np.fft.rfft(pieces * taper)[:, (frequencies >= BAND[0]) & (frequencies <= BAND[1])]
    return float(np.median(np.sqrt(2 * (np.abs(spectra) ** 2).sum(axis=1) / (size * taper @ taper))))


def refuse_implausible(volts: float, scale: float) -> None:
    """Refuse an amplitude that came from taking a stored 1 as `scale` volts, and say which unit would fit."""
    if np.isnan(volts) or PLAUSIBLE[0] <= volts <= PLAUSIBLE[1]:
        return
    taken, likely = (min(VOLTS, key=lambda unit: abs(np.log(VOLTS[unit] / to))) for to in (scale, scale * 1e-5 / volts))
    remedy = (
        "Check `units` and the electrodes' contact"
        if likely == taken
        else f'If it is in {likely}, set units = "{likely}" (for a decoder, --units {likely})'
    )
    raise MindloadError(
        f"read as {taken}, the signal has {volts * 1e6:.3g} µV RMS at {BAND[0]:g}–{BAND[1]:g} Hz, where EEG mostly has "
        f"2 to 100. {remedy}. If it is no EEG, leave it out."
    )


def volts_per_unit(
    data: Array, rate: float, units: str = "auto", declared: str = "", channels: Sequence[str] = ()
) -> float:
    """The factor that turns `data` (channels, samples) into volts: by `units`, else as `declared`, else from µV."""
    units = checked_units(units)
    scale = VOLTS[unit_named(declared) or "uV"] if units == "auto" else VOLTS[units]
    rows = scalp_rows(channels) if channels else slice(None)
    refuse_implausible(scale * amplitude(lambda start, stop: data[rows, start:stop], data.shape[1], rate), scale)
    return scale
