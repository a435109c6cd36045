"""How a frozen foundation model should be fed, and whether its pretraining matters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import product

from pydantic import Field

from mindload import Experiment, Specialist, Summary, by_name
from mindload.jobs import Job, Outcome, Skip

from .analysis import Analysis
from .cases import ArmPair, called, case_arms, cases_of, compare_arms, draw_scores


class Foundation(Analysis):
    """Score CBraMod under each input scaling and pooling, against random weights and a stratified-random predictor."""

    name = "foundation"

    model: Specialist = by_name("cbramod", description="The pretrained model; its view has `scaling` and `pooling`.")
    scalings: tuple[str, ...] = Field(("z-score", "uv", "uv/100"), description="The input scalings to try.")
    poolings: tuple[str, ...] = Field(("mean", "mean-sd"), description="The poolings to try.")
    controls: tuple[Specialist, ...] = by_name(("cbramod-random", "chance"), description="What it is tested against.")
    labels: str = Field("binary", description="A label scheme, or all for each distinct scheme of each dataset.")

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        models = [self.model, *self._other_inputs(), *self.controls]
        return case_arms(experiment, self.each_dataset(experiment, self.labels), models)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        pairs = [ArmPair(self.model.label, other.label, main=other is self.controls[0]) for other in self.controls]
        pairs += [ArmPair(other.label, self.model.label) for other in self._other_inputs()]
        title = "Frozen CBraMod by input scaling and pooling"
        summary = compare_arms(self.label, title, cases_of(outcomes), lambda case: pairs)
        draw_scores(summary, "macro_f1", title)
        return summary

    def _other_inputs(self) -> Iterator[Specialist]:
        """The model under every other scaling and pooling than its own."""
        for scaling, pooling in dict.fromkeys(product(self.scalings, self.poolings)):
            model = self.model.updated({"view.scaling": scaling, "view.pooling": pooling})
            if model.id != self.model.id:
                yield called(model, f"{self.model.label} ({scaling}, {pooling})")
