"""A Python function as a view."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import Field

from mindload import Array, Epochs, MindloadError, View
from mindload.hashing import digest
from mindload.lazy import np


class Function(View):
    """Whatever a Python function makes of the epochs, as in `view=lambda epochs: np.log(epochs.data.var(axis=2))`.

    It gets `mindload.Epochs`, whose `data` has shape (n_epochs, n_channels, n_samples) in volts, and gives an array
    with a row per epoch. No file holds its code: a decoder that uses it must be handed the function when it is loaded.
    """

    name = "function"
    phrase = "the features of the Python function {title}"

    title: str = Field(description="The function's name.")
    fingerprint: str = Field("", repr=False, description="A hash of the function, which tells it from others.")
    function: Callable[[Any], Any] | None = Field(None, exclude=True, repr=False, description="From Python alone.")

    @classmethod
    def settings_for(cls, value: Any) -> dict[str, Any] | None:
        if not callable(value) or isinstance(value, type):
            return None
        title = getattr(value, "__name__", type(value).__name__)
        return {"function": value, "title": title, "fingerprint": object_digest(value, f"The function {title}")}

    def check_ready(self) -> None:
        if self.function is None:
            raise MindloadError(
                f"The view {self.title} is a Python function, which no file holds. Run its experiment from Python, or "
                "hand it to its decoder: Decoder.load(PATH, code=[FUNCTION]), or --code FILE."
            )

    def extract(self, epochs: Epochs) -> Array:
        self.check_ready()
        assert self.function is not None
        # A copy, since the other views get these epochs too.
        features = np.asarray(self.function(replace(epochs, data=epochs.data.copy())), float)
        if features.shape[:1] != (len(epochs),):
            raise MindloadError(
                f"The function {self.title} turns epochs of shape {epochs.data.shape} into {features.shape}. "
                "It must give a row per epoch."
            )
        return features.reshape(len(epochs), np.prod(features.shape[1:], dtype=int))


def object_digest(value: object, title: str) -> str:
    """A hash of a function or another object from Python, as a worker would get it. `title` is for the error."""
    import cloudpickle

    try:
        return digest(cloudpickle.dumps(value).hex())
    except Exception as error:  # whatever it refers to may refuse in its own way
        raise MindloadError(
            f"{title} cannot be sent to a worker: {error}. Let it refer to plain values and modules."
        ) from None
