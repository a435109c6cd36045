"""The recipe that runs live."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mindload import Epochs, Notes, Preprocessor, Signal, by_name
from mindload.lazy import np

from .paper import Recipe

PIECE_VALUES = 20_000_000


class Stream(Recipe):
    """Causal cleaning with nothing fitted on the recording, so that what is evaluated is what runs live.

    Blinks stay in, since removing them needs a fit. The rejection limit is wide enough to let them pass.
    """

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
        fields = ("data", "onsets", "spans", "rejected")
        return replace(pieces[0], **{name: np.concatenate([getattr(one, name) for one in pieces]) for name in fields})
