"""The recipe that runs live."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mindload import Epochs, Notes, Preprocessor, Signal, by_name
from mindload.lazy import np

from .paper import Recipe

PIECE_VALUES = 20_000_000


class StreamRecipe(Recipe):
    """Causal cleaning with nothing fitted on the recording, so that what is evaluated is what runs live."""

    name = "stream"

    channels: Preprocessor = by_name("channels", description="Names and positions.")
    flatline: Preprocessor = by_name("flatline", description="Constant and missing signal.")
    resample: Preprocessor = by_name("causal-resample", description="First, so that the filters suit every device.")
    bandpass: Preprocessor = by_name("causal-filter", description="The band and mains.")
    epochs: Preprocessor = by_name({"use": "epochs", "step": 1.0}, description="Cutting.")
    repair: Preprocessor = by_name("repair", description="Bad channels and the average reference, per epoch.")
    reject: Preprocessor = by_name(
        {"use": "reject", "limit": 800.0}, description="For what repair leaves on small caps."
    )
    blinks: Preprocessor = by_name("blinks", description="Last, so that no artefact can pass as a removed blink.")

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return settings if "blinks" in settings else settings | {"skip": (*settings.get("skip", ()), "blinks")}

    def apply(self, data: Signal, notes: Notes) -> Epochs | Signal:
        """A long recording is pushed in pieces, so that no step holds a copy of all of it."""
        size = PIECE_VALUES // len(data.channels)
        if data.data.shape[1] <= size or not self.causal or self.after("signal") != "epochs":
            return super().apply(data, notes)
        state: dict[Any, Any] = {}
        pieces = [
            self.push(replace(data, data=data.data[:, at : at + size], start=data.start + at / data.rate), state, notes)
            for at in range(0, data.data.shape[1], size)
        ]
        joined = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in pieces[0].per_epoch()}
        return replace(pieces[0], **joined)
