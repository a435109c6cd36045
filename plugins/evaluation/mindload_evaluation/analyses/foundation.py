"""How a frozen foundation model should be fed, and whether its pretraining matters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from pydantic import Field

from mindload import Arm, Experiment, Specialist, Summary, by_name
from mindload.component import Component
from mindload.jobs import Outcome, Skip

from .scored import Case, Contrast, Scored, called, held_out


class Foundation(Scored):
    """Score CBraMod under each input scaling and pooling, against random weights and a stratified-random predictor."""

    name = "foundation"
    title = "Frozen CBraMod by input scaling and pooling"

    model: Specialist = by_name("cbramod", description="The pretrained model; its view has `scaling` and `pooling`.")
    scalings: tuple[str, ...] = Field(("z-score", "uv", "uv/100"), description="The input scalings to try.")
    poolings: tuple[str, ...] = Field(("mean", "mean-sd"), description="The poolings to try.")
    controls: tuple[Specialist, ...] = by_name(("cbramod-random", "chance"), description="What it is tested against.")
    labels: str = Field("binary", description="A label scheme, or all for each distinct scheme of each dataset.")

    def essential(self) -> tuple[Component, ...]:
        return (self.model,)

    def cases(self, experiment: Experiment) -> Iterable[Experiment | Skip]:
        return self.each_dataset(experiment, self.labels)

    def arms(self, case: Experiment) -> Iterable[Arm]:
        return held_out(case, self.model, *self._variants(), *self.controls)

    def contrasts(self, case: Case) -> Iterable[Contrast]:
        controls = [
            Contrast(self.model.label, control.label, place == 0) for place, control in enumerate(self.controls)
        ]
        return [*controls, *(Contrast(variant.label, self.model.label) for variant in self._variants())]

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        self.draw_scores(summary, "macro_f1", self.title)

    def _variants(self) -> list[Specialist]:
        """The model under every other scaling and pooling than its own."""
        variants = {
            f"{self.model.label} ({scaling}, {pooling})": self.model.updated(
                {"view.scaling": scaling, "view.pooling": pooling}
            )
            for scaling, pooling in product(self.scalings, self.poolings)
        }
        return [called(variant, name) for name, variant in variants.items() if variant.id != self.model.id]
