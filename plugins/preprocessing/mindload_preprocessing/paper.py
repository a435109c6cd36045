"""The paper's recipe."""

from __future__ import annotations

from pydantic import Field, field_validator

from mindload import Preprocessor, by_name
from mindload.errors import suggestion

from .epoching import Harmonise
from .filters import Bandpass, Downsample
from .sequence import Sequential

HEADROOM = 2.8  # sampling rate per Hz of the band's upper edge, which leaves room for both filters' slopes


class Recipe(Sequential):
    """Named steps, of which any can be changed, replaced or skipped."""

    skip: tuple[str, ...] = Field((), description="Steps to leave out, such as ['ica'].")

    @field_validator("skip")
    @classmethod
    def _known_steps(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        steps = [name.replace("_", "-") for name in cls.model_fields if name not in Recipe.model_fields]
        for name in names:
            if name.replace("_", "-") not in steps:
                raise ValueError(f"there is no step '{name}'. {suggestion(name, steps).rstrip('.')}")
        return names

    def parts(self) -> tuple[Preprocessor, ...]:
        skipped = {name.replace("-", "_") for name in self.skip}
        return tuple(step for name, step in self if isinstance(step, Preprocessor) and name not in skipped)


class Paper(Recipe):
    """The paper's cleaning: filters, channel repair, ICA, 2 s epochs and rejection. It needs whole recordings."""

    name = "paper"

    channels: Preprocessor = by_name("channels", description="Names and positions.")
    dropouts: Preprocessor = by_name("dropouts", description="Constant and missing signal.")
    downsample: Preprocessor = by_name("downsample", description="Never below what the band and the final rate need.")
    notch: Preprocessor = by_name("notch", description="Mains.")
    bandpass: Preprocessor = by_name("bandpass", description="The band.")
    bad_channels: Preprocessor = by_name("bad-channels", description="Flat and outlying channels.")
    interpolate: Preprocessor = by_name("interpolate", description="Their repair, before they can reach the reference.")
    reference: Preprocessor = by_name("reference", description="The average reference.")
    ica: Preprocessor = by_name("ica", description="Artefact components.")
    epochs: Preprocessor = by_name("epochs", description="Cutting.")
    reject: Preprocessor = by_name("reject", description="Flat and large epochs.")
    gate: Preprocessor = by_name("gate", description="Recordings with little left.")
    harmonise: Preprocessor = by_name("harmonise", description="The final rate and montage.")

    def parts(self) -> tuple[Preprocessor, ...]:
        needed = max(
            HEADROOM * self.bandpass.high if isinstance(self.bandpass, Bandpass) else 0,
            self.harmonise.rate if isinstance(self.harmonise, Harmonise) else 0,
        )
        return tuple(
            step.model_copy(update={"rate": max(step.rate, needed), "dense_rate": max(step.dense_rate, needed)})
            if isinstance(step, Downsample)
            else step
            for step in super().parts()
        )
