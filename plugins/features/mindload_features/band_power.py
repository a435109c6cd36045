"""Absolute band power, with as little noise as a short epoch allows."""

from __future__ import annotations

from pydantic import Field

from mindload import Array, Epochs, MindloadError, View
from mindload.lazy import np, scipy
from mindload_preprocessing.filters import cosine_frequencies

from .psd import Band

FLOOR = 1e-12  # µV²: a flat channel must not give -inf


class BandPower(View):
    """Log absolute power per channel and band. Unlike `psd` it needs no taper, so every sample counts in full."""

    name = "band-power"
    phrase = "log absolute band power from the cosine transform ({bands} Hz)"

    bands: tuple[Band, ...] = Field(
        ((1, 4), (4, 8), (8, 10), (10, 13), (13, 20), (20, 30), (30, 45)),
        min_length=1,
        description="In Hz; a band excludes its upper edge.",
    )

    def extract(self, epochs: Epochs) -> Array:
        """Shape (epochs, channels × bands), with a channel's bands side by side, as the logarithm of µV²."""
        size = epochs.data.shape[2]
        frequencies = cosine_frequencies(size, epochs.rate)
        masks = np.array([(frequencies >= low) & (frequencies < high) for low, high in self.bands])
        if not masks.any(axis=1).all():
            raise MindloadError(
                f"A band of '{self.label}' holds no frequency of {size / epochs.rate:g} s epochs at "
                f"{epochs.rate:g} Hz. Change {self.label}.bands."
            )
        power = scipy.fft.dct(epochs.data * 1e6, norm="ortho") ** 2 @ masks.T / size
        return np.log(np.maximum(power, FLOOR)).reshape(len(epochs), -1)
