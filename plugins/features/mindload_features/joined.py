"""Several views as one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, model_validator

from mindload import Array, Epochs, Transform, View
from mindload.lazy import np
from mindload.views import Stage


@dataclass(frozen=True, eq=False)
class SideBySide(Transform):
    """A fitted part for each field of a record."""

    transforms: tuple[Transform, ...]

    def __call__(self, x: Array) -> Array:
        return _side_by_side([transform(x[str(place)]) for place, transform in enumerate(self.transforms)])


class Joined(View):
    """The features of several views side by side, as in `view = ["psd", "tangent"]`."""

    name = "joined"
    phrase = "{views}, side by side"

    views: tuple[View, ...] = Field(min_length=1, description="Views that give vectors or covariances.")

    @classmethod
    def settings_for(cls, value: Any) -> dict[str, Any] | None:
        return {"views": value} if isinstance(value, list | tuple) else None

    @model_validator(mode="after")
    def _needs_features(self) -> Self:
        for view in self.views:
            if view.stages[-1] == "signal" or view.training_only:
                raise ValueError(f"the view '{view.label}' gives no features that can be joined")
        return self

    @property
    def label(self) -> str:
        return self.alias or "+".join(view.label for view in self.views)

    @property
    def stages(self) -> tuple[Stage, ...]:  # type: ignore[override]
        return ("record", "vector") if self._is_fitted else ("vector",)

    @property
    def supervised(self) -> bool:  # type: ignore[override]
        return any(view.supervised for view in self.views)

    @property
    def _is_fitted(self) -> bool:
        return any(len(view.stages) > 1 or type(view).fit is not View.fit for view in self.views)

    def extract(self, epochs: Epochs) -> Array:
        """Shape (n_epochs, n_features); or, if a view is fitted, (n_epochs,) records with a field per view."""
        parts = [view.source.extract(epochs) for view in self.views]
        if not self._is_fitted:
            return _side_by_side(parts)
        records = np.empty(len(epochs), [(str(place), part.dtype, part.shape[1:]) for place, part in enumerate(parts)])
        for place, part in enumerate(parts):
            records[str(place)] = part
        return records

    def fit(self, x: Array, labels: Array) -> tuple[Transform, Array]:
        if not self._is_fitted:
            return super().fit(x, labels)
        fitted = [view.fit(np.ascontiguousarray(x[str(place)]), labels) for place, view in enumerate(self.views)]
        transforms, mapped = zip(*fitted, strict=True)
        return SideBySide(transforms), _side_by_side(mapped)


def _side_by_side(parts: Any) -> Array:
    return np.hstack([part.reshape(len(part), np.prod(part.shape[1:], dtype=int)) for part in parts])
