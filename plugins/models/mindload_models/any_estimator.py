"""Any estimator of scikit-learn or pyRiemann as a classifier."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, Self

from pydantic import Field, JsonValue, field_validator

from mindload import Array, Classifier, MindloadError
from mindload.errors import suggestion
from mindload.lazy import joblib, sklearn
from mindload.views import Stage
from mindload_features.function import object_digest

from .options import from_plain, public_name, to_plain

LIBRARIES = ("sklearn", "pyriemann", "mne")  # whose versions are part of every cache key
TAKING_MATRICES = ("pyriemann", "mne")


class Sklearn(Classifier):
    """Any classifier or pipeline that follows scikit-learn's conventions, such as pyRiemann's.

    In Python, give the estimator itself. One of pyRiemann or MNE gets covariances or signals in their own shape. One
    without `predict_proba` is calibrated on held-out subjects. A `random_state` that is not set becomes 0.
    """

    name = "sklearn"
    phrase = "{estimator}"

    estimator: str = Field(description="The class, as in sklearn.ensemble.RandomForestClassifier. It is imported.")
    options: dict[str, JsonValue] = Field(
        {}, description='Its arguments. Write "None" for None, and {estimator = …, options = …} for an estimator.'
    )
    standardise: bool = Field(False, description="Scale each feature to mean 0 and SD 1 first.")
    instance: Any = Field(None, exclude=True, repr=False, description="From Python: one that no file could spell out.")
    fingerprint: str = Field("", repr=False, description="A hash of that instance.")

    @field_validator("options", mode="before")
    @classmethod
    def _as_plain(cls, options: Any) -> Any:
        return to_plain(options) if options is not None else {}

    @classmethod
    def settings_for(cls, value: Any) -> dict[str, Any] | None:
        if isinstance(value, Mapping):
            return dict(value) if "estimator" in value else None
        if not hasattr(value, "get_params"):
            return None
        if isinstance(value, type):
            raise MindloadError(f"{value.__name__} is a class. Give an estimator, as in {value.__name__}().")
        estimator = sklearn.base.clone(value)
        return _spelt_out(estimator) or {
            "estimator": public_name(type(estimator)),
            "instance": estimator,
            "fingerprint": object_digest(estimator, f"The estimator {type(estimator).__name__}"),
        }

    def updated(self, settings: Mapping[str, Any], context: Mapping[str, Any] | None = None) -> Self:
        """The estimator's own arguments count as settings, as in `classifier.max_depth`."""
        fields = type(self).model_fields
        own = {key: value for key, value in settings.items() if key.partition(".")[0] in fields}
        options = {f"options.{key.replace('.', '__')}": value for key, value in settings.items() if key not in own}
        return super().updated(own | options, context)

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        with sklearn.config_context(print_changed_only=True):
            return {"estimator": " ".join(self.built().__repr__(N_CHAR_MAX=2000).split()), "options": ""}

    def check_ready(self) -> None:
        estimator = self.built()
        if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
            raise MindloadError(f"{self.estimator} has no predict_proba or decision_function. Give a classifier.")

    @property
    def takes(self) -> tuple[Stage, ...]:  # type: ignore[override]
        first = self.built()
        while isinstance(first, sklearn.pipeline.Pipeline | sklearn.model_selection.GridSearchCV):
            first = first[0] if isinstance(first, sklearn.pipeline.Pipeline) else first.estimator
        packages = {base.__module__.partition(".")[0] for base in type(first).__mro__}
        return ("signal", "covariance", "vector") if packages & set(TAKING_MATRICES) else ("vector",)

    @property
    def gives_probabilities(self) -> bool:  # type: ignore[override]
        return hasattr(self.built(), "predict_proba")

    def built(self) -> Any:
        """A new, unfitted estimator."""
        if self.fingerprint and self.instance is None:
            raise MindloadError(f"This {self.estimator} came from Python, and no file can hold it. Run it from there.")
        given = {"estimator": self.estimator, "options": self.options}
        estimator = _built(given) if self.instance is None else _with_options(self.instance, self.options)
        unseeded = [
            key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, 0))

    def fit(self, x: Array, labels: Array, groups: Array) -> Any:
        estimator = self.built()
        splitter: Any = getattr(estimator, "cv", None)
        by_group = hasattr(splitter, "split") and splitter.get_metadata_routing().consumes("split", ["groups"])
        try:
            return estimator.fit(x, labels, **{"groups": groups} if by_group else {})
        except (ValueError, TypeError, IndexError) as error:
            raise MindloadError(
                f"{self.estimator} cannot learn from features of shape {x.shape}: {str(error).rstrip('.')}. "
                "Check its options, and that it suits the view."
            ) from error


def _built(value: Any) -> Any:
    """A plain value, with each table that names an estimator turned into one."""
    if isinstance(value, list):
        return [_built(item) for item in value]
    if not isinstance(value, Mapping) or not isinstance(value.get("estimator"), str):
        return from_plain(value)
    name = value["estimator"]
    try:
        cls = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise MindloadError(f"Cannot import the estimator {name}: {error}. Give its module and class.") from None
    if not (isinstance(cls, type) and hasattr(cls, "get_params")):
        raise MindloadError(f"{name} is no class that follows scikit-learn's conventions.")
    options = value.get("options", {})
    names = inspect.signature(cls).parameters
    try:
        estimator = cls(**{key: _argument(item, names[key].default) for key, item in options.items() if key in names})
    except TypeError as error:
        raise MindloadError(f"Cannot make a {name}: {error}. Add that to its options.") from None
    return _with_options(estimator, {key: item for key, item in options.items() if key not in names})


def _with_options(estimator: Any, options: Mapping[str, Any]) -> Any:
    """A copy with other arguments, which may be nested ones such as `svc__C`."""
    known = estimator.get_params()
    unknown = sorted(options.keys() - known.keys())
    if unknown:
        hint = suggestion(unknown[0], known)
        raise MindloadError(f"{type(estimator).__name__} has no option '{unknown[0]}'. {hint}")
    arguments = {key: _argument(item, known[key]) for key, item in options.items()}
    return sklearn.base.clone(estimator).set_params(**arguments)


def _argument(value: Any, default: Any) -> Any:
    """A file has lists alone, and scikit-learn wants tuples where its default is one, and for named steps."""
    value = _built(value)
    if not isinstance(value, list):
        return value
    items = [
        tuple(item) if isinstance(item, list) and any(hasattr(part, "fit") for part in item) else item for item in value
    ]
    return tuple(items) if isinstance(default, tuple) else items


def _spelt_out(estimator: Any) -> dict[str, Any] | None:
    """Settings from which the very same estimator is built again, if there are any."""
    parts = [estimator, *estimator.get_params().values()]
    packages = {type(part).__module__.partition(".")[0] for part in parts if hasattr(part, "get_params")}
    if packages <= set(LIBRARIES):
        with suppress(MindloadError):
            settings: dict[str, Any] = to_plain(estimator)
            if joblib.hash(_built(Sklearn.model_validate(settings).model_dump())) == joblib.hash(estimator):
                return settings
    return None
