"""A view on fewer channels, without preprocessing the recordings again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from mindload import Array, Epochs, View, by_name
from mindload.constants import EMOTIV
from mindload.views import Stage


class CommonMontage(View):
    """Another view, on those channels of a montage that the recordings have.

    Recordings that have fewer than two of them keep their own channels.
    """

    name = "common-montage"
    phrase = "{view} on those of {channels} that were recorded"

    view: View = by_name("psd", description="A view without a fitted part.")
    channels: tuple[str, ...] = Field(EMOTIV, min_length=2, description="The montage.")

    @model_validator(mode="after")
    def _needs_stateless(self) -> Self:
        if len(self.view.stages) > 1:
            raise ValueError(
                f"the view '{self.view.label}' has a fitted part; put common-montage under it, as its base"
            )
        return self

    @property
    def stages(self) -> tuple[Stage, ...]:  # type: ignore[override]
        return self.view.stages

    def among(self, channels: Sequence[str]) -> Sequence[str]:
        present = [channel for channel in self.channels if channel in channels]
        return present if len(present) > 1 else channels

    def channels_of(self, channels: tuple[str, ...]) -> tuple[str, ...]:
        return self.view.channels_of(tuple(self.among(channels)))

    def extract(self, epochs: Epochs) -> Array:
        return self.view.extract(epochs.pick(self.among(epochs.channels)))
