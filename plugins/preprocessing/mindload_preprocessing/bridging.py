"""Finding single blinks, and replacing them by the signal beside them, for caps that are too small for ICA."""

from __future__ import annotations

from dataclasses import replace

from pydantic import Field

from mindload import Array, Notes, Preprocessor, Signal
from mindload.lazy import np, scipy
from mindload.signals import Skipped

from .blinks import forehead_weights
from .dropouts import runs

BLINKS_UP_TO = 6.0  # Hz; strong alpha must not pass for a blink
BLINK_SECONDS = (0.05, 0.5)  # wide, at half its height
BEFORE, AFTER = 1.5, 2.0  # a blink's reach around its peak, in those widths; lids open more slowly than they close
HEIGHT = "The least that a blink raises the forehead against the rest, in µV."


def slow_forehead(data: Array, channels: tuple[str, ...], rate: float) -> Array | None:
    """The trace in which blinks show, in µV, from volts of shape (..., channels, samples). None if the cap has none."""
    weights = forehead_weights(channels)
    if weights is None:
        return None
    return scipy.signal.sosfiltfilt(scipy.signal.butter(4, BLINKS_UP_TO, fs=rate, output="sos"), weights @ data * 1e6)


def blinks_in(trace: Array, rate: float, height: float) -> tuple[Array, Array]:
    """The sample of each blink's peak, and its width in samples."""
    widths = tuple(seconds * rate for seconds in BLINK_SECONDS)
    peaks, shapes = scipy.signal.find_peaks(trace, prominence=height, width=widths, wlen=2 * widths[1])
    return peaks, shapes["widths"]


class BridgeBlinks(Preprocessor):
    """Replace each blink by the mirrored signal on both sides of it, unless an ICA has already run.

    That leaves the spectrum as it is without blinks. Regressing them out would take the brain's theta with them.
    """

    name = "bridge-blinks"
    phrase = (
        "where there was no ICA, replacement of each blink of {height} µV or more by the mirrored signal on both "
        "sides of it"
    )

    height: float = Field(50.0, gt=0, description=HEIGHT)

    def apply(self, data: Signal, notes: Notes) -> Signal:
        if "ica_removed" in notes or data.data.shape[1] < data.rate:
            return data
        trace = slow_forehead(data.data, data.channels, data.rate)
        if trace is None:
            notes["blinks_skipped"] = Skipped("no frontal channel, or no other")
            return data
        covered = np.zeros(len(trace), bool)
        for peak, width in zip(*blinks_in(trace, data.rate, self.height), strict=True):
            covered[max(0, round(peak - BEFORE * width)) : round(peak + AFTER * width)] = True
        stretches = runs(covered)
        bridged, lost = data.data.copy(), []
        for first, last in stretches:
            if not _bridge(bridged, covered, first, last):
                lost.append((data.start + first / data.rate, data.start + last / data.rate, "blinks"))
        notes["blinks_bridged"] = len(stretches) - len(lost)
        return replace(data, data=bridged, bad_spans=(*data.bad_spans, *lost))


def _bridge(samples: Array, covered: Array, first: int, last: int) -> bool:
    """Fill a stretch in place, from both sides. False if too little beside it is free of blinks."""
    length = last - first
    reach = -(-2 * length // 3)  # of each side, so that they overlap in the middle third
    if first <= reach or last + reach >= len(covered):
        return False
    if covered[first - reach - 1 : first].any() or covered[last : last + reach + 1].any():
        return False
    from_before = samples[:, first - reach - 1 : first - 1][:, ::-1]
    from_after = samples[:, last + 1 : last + reach + 1][:, ::-1]
    # Their rhythms are unrelated, so their powers must add up to one. The level that they share must not.
    level = (from_before.mean(axis=1, keepdims=True) + from_after.mean(axis=1, keepdims=True)) / 2
    turn = np.pi / 2 * np.clip(3 * np.linspace(0, 1, length) - 1, 0, 1)
    samples[:, first:last] = level
    samples[:, first : first + reach] += (from_before - level) * np.cos(turn[:reach])
    samples[:, last - reach : last] += (from_after - level) * np.sin(turn[-reach:])
    return True
