"""Each electrode's contact, judged before any repair or reference, which would hide the one that needs attention."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from mindload import Array, Signal
from mindload.lazy import np
from mindload_preprocessing.channels import faint

NOISY_MICROVOLTS = 200
FLAT_MICROVOLTS = 0.1
FAINT_MICROVOLTS = 3  # the noise of an amplifier without a head
HUM_MICROVOLTS = 100
HUM_RATIO = 5  # to the median electrode's; hum that all share goes with the notch and the reference
MAINS = (50.0, 60.0)

Condition: TypeAlias = Literal["good", "noisy", "hum", "faint", "flat", "lost"]


class Contact(NamedTuple):
    channel: str
    condition: Condition
    microvolts: float  # peak to peak from 1 to 45 Hz, so that neither drift nor mains counts


def contacts(window: Signal) -> list[Contact]:
    """One for each channel of a second or two of raw signal."""
    spreads = _spreads(window, 1, 45)
    hums = _hums(window).max(axis=0)
    findings: dict[Condition, Array] = {
        "lost": ~np.isfinite(window.data.sum(axis=1)),
        "flat": np.ptp(window.data, axis=1) * 1e6 <= FLAT_MICROVOLTS,
        "noisy": spreads > NOISY_MICROVOLTS,
        "faint": (spreads < FAINT_MICROVOLTS) | faint(spreads * 1e-6),
        "hum": hums > max(HUM_MICROVOLTS, HUM_RATIO * np.median(hums)),
    }
    conditions = np.select(list(findings.values()), list(findings), "good").tolist()
    return [Contact(*own) for own in zip(window.channels, conditions, spreads.tolist(), strict=True)]


def mains_of(window: Signal) -> float:
    """The mains frequency that hums the more, in Hz."""
    return MAINS[int(np.median(_hums(window), axis=1).argmax())]


def _hums(window: Signal) -> Array:
    """Shape (len(MAINS), n_channels)."""
    return np.array([_spreads(window, mains - 2, mains + 2) for mains in MAINS])


def _spreads(window: Signal, low: float, high: float) -> Array:
    """Each channel's peak-to-peak amplitude in a band, in µV."""
    data = np.nan_to_num(window.data) * 1e6
    spectrum = np.fft.rfft(data - np.linspace(data[:, 0], data[:, -1], data.shape[1], axis=1))
    frequencies = np.fft.rfftfreq(data.shape[1], 1 / window.rate)
    return np.ptp(np.fft.irfft(spectrum * ((frequencies >= low) & (frequencies <= high)), data.shape[1]), axis=1)
