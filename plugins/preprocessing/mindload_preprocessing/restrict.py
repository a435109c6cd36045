"""Hiding part of the scalp or of the spectrum from a model, to see what it leans on."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from itertools import compress
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from mindload import Epochs, Notes, NotPossibleError, Preprocessor
from mindload.lazy import np, scipy

from .filters import check_band, cosine_frequencies
from .montage import regions


class Restrict(Preprocessor):
    """Keep one region or one range of frequencies of each epoch, and no trace of the rest.

    An ordinary filter would not do: it only weakens a band, and a model that scales its features restores it.
    """

    name = "restrict"
    phrase = "restriction of each epoch to {region} channels, from {low} Hz{high}"
    takes = "epochs"
    gives = "epochs"

    region: Literal["all", "frontal", "not-frontal"] = Field("all", description="Frontal are the Fp, AF and F rows.")
    low: float = Field(0.0, ge=0, description="Lowest frequency kept, in Hz.")
    high: float | None = Field(None, gt=0, description="Frequencies from here on are removed, in Hz.")

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {"high": " up" if self.high is None else f" to {self.high:g} Hz"}

    @model_validator(mode="after")
    def _rising(self) -> Self:
        check_band(self.low, self.high)
        return self

    def push(self, chunk: Epochs, state: dict[Any, Any], notes: Notes) -> Epochs:
        if self.region != "all":
            is_frontal = np.array(regions(chunk.channels)) == "frontal"
            kept = list(compress(chunk.channels, is_frontal if self.region == "frontal" else ~is_frontal))
            if len(kept) < 2:
                raise NotPossibleError(f"Fewer than two of {' '.join(chunk.channels)} are {self.region}.")
            # The old average reference would carry the other channels into these.
            chunk = chunk.pick(kept).average_referenced()
        if len(chunk) and (self.low or self.high):
            size = chunk.data.shape[-1]
            frequencies = cosine_frequencies(size, chunk.rate)
            inside = (frequencies >= self.low) & (frequencies < (self.high or np.inf))
            chunk = replace(chunk, data=scipy.fft.idct(scipy.fft.dct(chunk.data) * inside))
        return chunk
