"""Band power."""

from __future__ import annotations

from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, Field

from mindload import Array, Epochs, MindloadError, View
from mindload.lazy import np, scipy


def _rising(band: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= band[0] < band[1]:
        raise ValueError("a band is [low, high] in Hz, with low under high")
    return band


Band = Annotated[tuple[float, float], AfterValidator(_rising)]
NAMED_BANDS: dict[str, Band] = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}


def welch(epochs: Epochs, seconds: float) -> tuple[Array, Array]:
    """Frequencies, and densities in µV²/Hz of shape (n_epochs, n_channels, n_frequencies), from segments this long."""
    size = max(2, min(round(seconds * epochs.rate), epochs.data.shape[-1]))
    # Welch's method is the spectrogram's mean over time. SciPy's `welch` takes nearly twice as long over it.
    frequencies, _, segments = scipy.signal.spectrogram(epochs.data * 1e6, epochs.rate, "hamming", size, size // 2)
    return frequencies, segments.mean(axis=-1)


class Psd(View):
    """Log power per channel and frequency band, by Welch's method."""

    name = "psd"
    phrase = "log {relative} band power by Welch's method ({bands} Hz; segments of up to {segment} s)"

    bands: tuple[Band, ...] = Field(
        tuple(NAMED_BANDS.values()),
        min_length=1,
        description="In Hz; a band excludes its upper edge.",
    )
    relative: bool = Field(True, description="As a share of the power from the lowest to the highest edge, not in µV².")
    segment: float = Field(2.0, gt=0, description="Length of a Hamming segment in seconds, if the epoch is as long.")

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"relative": "relative" if self.relative else "absolute"}

    def extract(self, epochs: Epochs) -> Array:
        """Shape (epochs, channels × bands), with a channel's bands side by side."""
        frequencies, density = welch(epochs, self.segment)
        resolution = frequencies[1]
        whole = (min(low for low, _ in self.bands), max(high for _, high in self.bands))
        masks = np.array([(frequencies >= low) & (frequencies < high) for low, high in (*self.bands, whole)])
        for (low, high), mask in zip(self.bands, masks, strict=False):
            if not mask.any():
                raise MindloadError(
                    f"The band {low:g}-{high:g} Hz of '{self.label}' holds no frequency of {1 / resolution:g} s "
                    f"segments at {epochs.rate:g} Hz. Change {self.label}.bands."
                )
        power = np.maximum(density @ masks.T * resolution, 1e-12)  # a flat channel must not give -inf
        return np.log(power[..., :-1] / (power[..., -1:] if self.relative else 1)).reshape(len(epochs), -1)
