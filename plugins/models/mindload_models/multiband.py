"""The decoder for new people."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from pydantic import Field

from mindload import Array, Classifier, Cohort, Transform, View, by_name
from mindload.lazy import np
from mindload_features.artefacts import WithMuscle

from .classifiers import Trainer
from .paired import Paired
from .ridge import Disturbance, Repeats, Ridge

# With fewer, discounting people's differences ranks epochs hardly better, and puts a new person's level far off.
MANY_PEOPLE = 20
MOST_NOISY = 1500  # epochs, which are plenty to find the few directions in which muscle moves the features


class Multiband(Paired):
    """Log covariances in nine bands with a strong ridge: the best decoder here for a person it has never seen."""

    name = "multiband"
    calibration_folds: ClassVar[int] = 5

    view: View = by_name("log-covariance", description="The features.")
    classifier: Classifier = by_name("ridge", description="What turns them into probabilities.")
    muscle: float = Field(
        2.5,
        ge=0,
        description="How much `ridge` is penalised for responding to simulated muscle noise; 0 is not at all.",
    )
    within: float = Field(
        0.75,
        ge=0,
        le=1,
        description="How far `ridge` is fitted on the changes within each training subject; 0 pools all epochs. "
        f"Under {MANY_PEOPLE} subjects it falls in proportion.",
    )

    @classmethod
    def from_format_1(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"muscle": 0.0, "within": 0.0} | settings

    def views(self) -> tuple[View, ...]:
        if self.tune or not self.muscle or not isinstance(self.classifier, Ridge) or "record" in self.view.stages:
            return super().views()
        return self.view, WithMuscle.model_construct(view=self.view.source)

    def trainer(self, x: Array, mapping: Transform, cohort: Cohort, rows: Array) -> Trainer:
        if not isinstance(self.classifier, Ridge):
            return super().trainer(x, mapping, cohort, rows)
        people = cohort.groups[rows]
        share = self.within * min(len(np.unique(people)) / MANY_PEOPLE, 1)
        repeats = Repeats(people, cohort.labels[rows], share) if share else None
        return self.classifier.trainer(x, self._muscle_shifts(mapping, cohort, rows), repeats)

    def _muscle_shifts(self, mapping: Transform, cohort: Cohort, rows: Array) -> Disturbance | None:
        if len(self.views()) == 1:
            return None
        clean, noisy = (view.of(cohort.features) for view in self.views())
        places = np.flatnonzero(np.asarray(noisy.reshape(len(noisy), -1).any(axis=1))[rows])
        if not len(places):
            return None
        places = places[:: math.ceil(len(places) / MOST_NOISY)]
        # As a difference, since an aligner maps a training subject otherwise than `mapping` does a new one.
        shifts = mapping(noisy[rows[places]].astype(float)) - mapping(clean[rows[places]])
        # On few channels muscle looks much like workload, so it takes a heavier penalty to part them.
        return Disturbance(places, shifts, self.muscle / len(cohort.channels))
