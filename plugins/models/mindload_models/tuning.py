"""Choosing settings inside the training subjects, on folds that keep each subject on one side."""

from __future__ import annotations

import itertools
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import Field, JsonValue, field_validator

from mindload import Array, Cohort, Context, Features, Predictor, Specialist, View
from mindload.engine import score
from mindload.lazy import np

from .options import from_plain, to_plain
from .splits import inner_splits

TUNING_FOLDS = 5
MOST_CANDIDATES = 200


@dataclass(frozen=True, eq=False)
class Chosen(Predictor):
    """The fit of the best of several candidates. A subclass adds what was chosen."""

    predictor: Predictor

    def predict(self, features: Features) -> Array:
        return self.predictor.predict(features)

    def adapt(self, features: Features, labels: Array | None) -> Predictor:
        return replace(self, predictor=self.predictor.adapt(features, labels))


@dataclass(frozen=True, eq=False)
class Tuned(Chosen):
    """A fitted specialist, with the settings that were chosen for it."""

    chosen: Mapping[str, Any]

    def facts(self) -> dict[str, Any]:
        return self.predictor.facts() | {"tuned": dict(self.chosen)}


class Tunable(Specialist):
    """A specialist that can choose among values of its settings."""

    tune: dict[str, tuple[JsonValue, ...]] = Field(
        {},
        description="Values to choose from, as in {'classifier.c' = [0.1, 1, 10]}. Each fold takes the combination "
        f"with the best AUC in {TUNING_FOLDS} folds of its own training subjects.",
    )

    @field_validator("tune", mode="before")
    @classmethod
    def _as_grid(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return value
        grid = _by_path(value)
        if not all(isinstance(values, list) and values for values in grid.values()):
            raise ValueError("give each setting a list of values")
        if math.prod(map(len, grid.values())) > MOST_CANDIDATES:
            raise ValueError(f"it has more than {MOST_CANDIDATES} combinations, which is the limit")
        return grid

    @abstractmethod
    def fit_as_set(self, cohort: Cohort, context: Context) -> Predictor:
        """`fit`, with the settings as they stand."""

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        if not self.tune:
            return self.fit_as_set(cohort, context)
        candidates = self.candidates()
        best = best_of(candidates, cohort, context, TUNING_FOLDS)
        return Tuned(context.fit(candidates[best], cohort), self._grid()[best])

    def candidates(self) -> list[Self]:
        """This specialist under each combination in `tune`."""
        fixed = self.model_copy(update={"tune": {}})
        return [fixed.updated(from_plain(settings)) for settings in self._grid()] if self.tune else [self]

    def views(self) -> tuple[View, ...]:
        if not self.tune:
            return super().views()
        return tuple({view.id: view for candidate in self.candidates() for view in candidate.views()}.values())

    def check_ready(self) -> None:
        for candidate in self.candidates() if self.tune else ():
            candidate.check_installed()

    def _grid(self) -> list[dict[str, Any]]:
        return [dict(zip(self.tune, values, strict=True)) for values in itertools.product(*self.tune.values())]


def _by_path(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads the key `classifier.c` as nested tables."""
    grid: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            grid |= {f"{key}.{path}": values for path, values in _by_path(value).items()}
        else:
            grid[key] = to_plain(value)
    return grid


def best_of(candidates: Sequence[Specialist], cohort: Cohort, context: Context, folds: int) -> int:
    """The place of the candidate with the highest AUC on training subjects that it has not seen."""
    if len(candidates) == 1:
        return 0
    splits = inner_splits(cohort, folds)
    rows = np.concatenate([test for _, test in splits])
    aucs = []
    for candidate in candidates:
        # Fresh, so that a large grid does not keep every candidate's kernel matrix.
        probabilities = context.fresh().out_of_fold(candidate, cohort, splits)
        aucs.append(_mean_auc(probabilities[rows], cohort.labels[rows], cohort.groups[rows]))
    return int(np.argmax(aucs))


def _mean_auc(probabilities: Array, labels: Array, groups: Array) -> float:
    """The mean over subjects, as in the results; or over all epochs, if no subject has two classes."""
    own = [score(labels[groups == group], probabilities[groups == group])["auc"] for group in np.unique(groups)]
    defined = [auc for auc in own if not math.isnan(auc)]
    return float(np.mean(defined)) if defined else score(labels, probabilities)["auc"]
