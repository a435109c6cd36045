"""The epochs themselves, for neural networks."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from mindload import Array, Epochs, View
from mindload.lazy import np


def _as_typed(name: Any) -> Any:
    """Read `µV/100` and `uV/100` as `uv/100`. Keyboards give µ as either of two characters."""
    return name.lower().replace("\u00b5", "u").replace("\u03bc", "u") if isinstance(name, str) else name


Scaling = Annotated[Literal["z-score", "uv", "uv/100"], BeforeValidator(_as_typed)]
SCALING = "The input's unit: µV, µV/100, or each channel of each epoch at mean 0 and SD 1."


def scaled(volts: Array, scaling: str) -> Array:
    """Signals of shape (..., samples) in a network's unit, as 32-bit floats."""
    if scaling == "z-score":
        spread = np.maximum(volts.std(axis=-1, keepdims=True), 1e-12)  # a flat channel stays flat
        return ((volts - volts.mean(axis=-1, keepdims=True)) / spread).astype(np.float32)
    return (volts * {"uv": 1e6, "uv/100": 1e4}[scaling]).astype(np.float32)


class Waveform(View):
    """The samples of an epoch, for a neural network."""

    name = "waveform"
    phrase = "the samples of each epoch"
    stages = ("signal",)

    scaling: Scaling = Field("uv", description=SCALING)

    def extract(self, epochs: Epochs) -> Array:
        return scaled(epochs.data, self.scaling)
