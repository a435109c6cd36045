"""The adapter from specialists to scikit-learn."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from mindload import Aligner, Array, Cohort, Context, Epochs, Features, MindloadError, Specialist, View
from mindload.component import Component
from mindload.constants import LEVELS

VOLTS = {"V": 1.0, "mV": 1e-3, "uV": 1e-6}
_NESTING: dict[str, type[Component]] = {"model": Specialist, "aligner": Aligner}
LARGEST_SD_IN_VOLTS = 0.01  # EEG stays far under this in volts, and far above it in µV


class InputError(MindloadError, ValueError):
    """scikit-learn's tools expect a ValueError for unusable input."""


class SpecialistClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A specialist as a scikit-learn classifier, on epochs that are already clean.

    `X` is MNE Epochs, or an array of shape (n_epochs, n_channels, n_samples). The model's settings are nested
    parameters, as in `model__classifier__c`, and so are the aligner's.

    Parameters
    ----------
    model, aligner : str, dict or component
        A name, a table as in an experiment, or an instance.
    rate : float, optional
        An array's sampling rate, in Hz. MNE Epochs bring their own.
    channels : list of str, optional
        An array's channel names, for a model that reads them.
    units : {"auto", "V", "mV", "uV"}
        Of an array. "auto" tells V from µV on the training data.
    order : list, optional
        The classes from the lowest load to the highest, which a baseline needs. Numbers, an ordered categorical, and
        low, medium and high need none.
    seed : int, default 0

    Attributes
    ----------
    classes_ : ndarray, shape (n_classes,)
        Sorted, as in scikit-learn. The probabilities' columns follow it.
    n_features_in_ : int
        The number of channels.
    """

    # MOABB hands these to estimators that ask for them.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("subjects", "X_target_unlabeled", "X_target_labeled", "y_target_labeled"), True
    )

    def __init__(
        self,
        model: str | Mapping[str, Any] | Specialist = "stack",
        *,
        rate: float | None = None,
        channels: Sequence[str] | None = None,
        units: Literal["auto", "V", "mV", "uV"] = "auto",
        aligner: str | Mapping[str, Any] | Aligner | None = None,
        order: Sequence[Any] | None = None,
        seed: int = 0,
    ) -> None:
        self.model, self.aligner, self.order, self.seed = model, aligner, order, seed
        self.rate, self.channels, self.units = rate, channels, units

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Its parameters and, if `deep`, the settings of its model and aligner."""
        params = super().get_params(deep=False)
        for name in _NESTING if deep else ():
            with suppress(MindloadError):  # `fit` reports it
                params |= dict(_nested_params(name, self._component(name)))
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also nested ones. A member goes by its name, as in `model__csp__view__filters`."""
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        for key, value in params.items():
            name, *path = key.split("__")
            if not path or self.get_params().get(key, self) is value:
                continue
            component = self._component(name) if name in _NESTING else None
            if component is None:
                raise InputError(f"Cannot set {key}: {name} holds no settings.")
            try:
                setattr(self, name, component.updated({".".join(path): value}))
            except MindloadError as error:
                raise InputError(f"Cannot set {key}. {error}") from None
        return self

    def fit(
        self,
        X: Any,  # noqa: N803
        y: Any,
        subjects: Any = None,
        X_target_unlabeled: Any = None,  # noqa: N803
        X_target_labeled: Any = None,  # noqa: N803
        y_target_labeled: Any = None,
    ) -> Self:
        """Learn from labelled epochs.

        Parameters
        ----------
        X : mne.Epochs or ndarray, shape (n_epochs, n_channels, n_samples)
        y : array, shape (n_epochs,)
        subjects : array, shape (n_epochs,), optional
            Inner folds keep each on one side. Without them, those are stretches of the rows.
        X_target_unlabeled, X_target_labeled, y_target_labeled : optional
            A new person's epochs to `adapt` to at once, under MOABB's names.
        """
        model, aligner = self._components()
        if y is None:
            raise InputError("SpecialistClassifier requires y to be passed, but the target y is None.")
        stated_order = y.dtype.categories.tolist() if getattr(getattr(y, "dtype", None), "ordered", False) else None
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        self._learn_layout(X)
        if len(self.classes_) < 2:
            raise InputError("y holds one class. Give epochs of at least two.")
        self.access_ = model.access(aligner)
        self.ranks_ = self._ranks(stated_order)
        labels = self.ranks_[places]
        self.views_ = tuple(view.source for view in model.views() if not view.training_only)
        features = self._features(X, [view.source for view in model.views()])
        check_consistent_length(labels, subjects, *features.values())
        groups = np.zeros(len(labels), int) if subjects is None else np.unique(subjects, return_inverse=True)[1]
        self.predictor_ = Context(self.seed, aligner).fit(model, self._cohort(features, labels, groups))
        self.adapted_ = self.access_ == "none"
        if X_target_labeled is not None:
            self._adapt(X_target_labeled, y_target_labeled)
        elif X_target_unlabeled is not None:
            self._adapt(X_target_unlabeled, None)
        return self

    def adapt(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Give a copy for one new person. It is shown only what the aligner's access allows.

        Parameters
        ----------
        X : mne.Epochs or ndarray, shape (n_epochs, n_channels, n_samples)
            That person's, other than those to predict.
        y : array, shape (n_epochs,), optional
            Their classes, for calibration.
        """
        check_is_fitted(self)
        if self.adapted_ and self.access_ != "none":
            raise InputError("This classifier is already adapted to a person. Adapt the one that it was made from.")
        adapted = copy(self)
        adapted._adapt(X, y)
        return adapted

    def predict_proba(self, X: Any) -> Array:  # noqa: N803
        """Probabilities of shape (n_epochs, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        if not self.adapted_:
            raise InputError(f"This model needs {self.access_} epochs of the new person. Call adapt(X) first.")
        return np.asarray(self.predictor_.predict(self._features(X, self.views_)), float)[:, self.ranks_]

    def predict(self, X: Any) -> Array:  # noqa: N803
        """The likeliest class of each epoch, of shape (n_epochs,)."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _component(self, name: str) -> Any:
        given = getattr(self, name)
        if isinstance(given, str):
            return _named(_NESTING[name], given)
        return None if given is None and name == "aligner" else _NESTING[name].model_validate(given)

    def _components(self) -> tuple[Specialist, Aligner | None]:
        model, aligner = self._component("model"), self._component("aligner")
        for part in (*model.walk(), *([aligner] if aligner else [])):
            part.check_installed()
            if part.needs_source:
                raise InputError(f"The {part.kind} '{part.label}' needs a source dataset. Use mindload.run for it.")
            if isinstance(part, View) and part.needs_ecg:
                raise InputError(f"The view '{part.label}' needs a whole recording's ECG. Use mindload.run for it.")
        if aligner and not model.accepts(aligner):
            raise InputError(f"The specialist '{model.label}' cannot take the aligner '{aligner.label}'.")
        return model, aligner

    def _ranks(self, stated_order: Sequence[Any] | None) -> Array:
        """The place of each of `classes_`, counted from the lowest load."""
        classes = self.classes_.tolist()
        order = stated_order if self.order is None else self.order
        if order is None and all(str(name).lower() in LEVELS for name in classes):
            order = sorted(classes, key=lambda name: LEVELS.index(name.lower()))
        if order is None and all(str(name).isdecimal() for name in classes):
            order = sorted(classes, key=int)
        if order is None and self.access_ == "baseline" and isinstance(classes[0], str):
            raise InputError(
                f"A baseline is of the lowest class, and {classes} have no order of their own. "
                "Give SpecialistClassifier an `order`, from the lowest load to the highest."
            )
        ordered = [name for name in (classes if order is None else order) if name in classes]
        if sorted(ordered) != classes:
            raise InputError(f"`order` must list each of the classes {classes} once.")
        return np.array([ordered.index(name) for name in classes])

    @property
    def n_features_in_(self) -> int:
        return len(self.channels_)

    def _learn_layout(self, given: Any) -> None:
        if _mne_parts(given):
            first = _mne_parts(given)[0]
            kinds = zip(first.ch_names, first.get_channel_types(), strict=True)
            self.channels_ = tuple(name for name, kind in kinds if kind == "eeg" and name not in first.info["bads"])
            self.rate_, self.samples_, self.volts_ = first.info["sfreq"], len(first.times), VOLTS.get(self.units, 1.0)
            return
        data = _epochs_array(given)
        if self.rate is None:
            raise InputError(
                "An array does not hold its sampling rate. Give SpecialistClassifier a `rate`, or pass MNE Epochs "
                "(in MOABB, return_epochs=True)."
            )
        if self.units != "auto" and self.units not in VOLTS:
            raise InputError(f"units is {self.units!r}. Choose from: auto, {', '.join(VOLTS)}.")
        guess = "V" if np.median(data.std(axis=2)) < LARGEST_SD_IN_VOLTS else "uV"
        self.rate_, self.samples_, self.volts_ = float(self.rate), data.shape[2], VOLTS.get(self.units, VOLTS[guess])
        self.channels_ = tuple(map(str, range(data.shape[1]) if self.channels is None else self.channels))

    def _features(self, given: Any, views: Sequence[View]) -> Features:
        if _mne_parts(given):
            data = _epochs_array(np.concatenate([self._volts_of(part) for part in _mne_parts(given)]))
        else:
            data = _epochs_array(given) * self.volts_
        expected = (len(self.channels_), self.samples_)
        if data.shape[1:] != expected:
            raise InputError(f"Each epoch has (channels, samples) = {data.shape[1:]}, and must have {expected}.")
        flat = ~np.ptp(data, axis=2).any(axis=1)
        if flat.any():
            raise InputError(f"Epoch {flat.argmax()} is flat on every channel. Reject such epochs first.")
        zeros = np.zeros(len(data), int)
        epochs = Epochs(data, self.rate_, self.channels_, zeros, zeros, np.full(len(data), ""))
        return {name: view.extract(epochs) for name, view in {view.id: view for view in views}.items()}

    def _volts_of(self, epochs: Any) -> Array:
        if epochs.info["sfreq"] != self.rate_:
            raise InputError(f"These epochs are at {epochs.info['sfreq']:g} Hz. Resample to {self.rate_:g} Hz.")
        missing = [name for name in self.channels_ if name not in epochs.ch_names]
        if missing:
            raise InputError(f"These epochs lack the channels {' '.join(missing)}, which the model was fitted on.")
        return epochs.get_data(list(self.channels_), verbose="error")

    def _cohort(self, features: Features, labels: Array, groups: Array) -> Cohort:
        zeros, classes = np.zeros(len(labels), int), tuple(map(str, self.classes_[np.argsort(self.ranks_)]))
        onsets = np.arange(len(labels)) * self.samples_ / self.rate_
        return Cohort(features, labels, zeros, groups, groups, groups, onsets, classes, self.channels_, self.rate_)

    def _adapt(self, given: Any, y: Any) -> None:
        if self.access_ == "none":
            return
        if self.access_ == "labelled" and (y is None or not np.array_equal(np.unique(y), self.classes_)):
            raise InputError(f"Calibration needs labelled epochs of each class: {self.classes_.tolist()}.")
        features = self._features(given, self.views_)
        zeros = np.zeros(len(next(iter(features.values()))), int)
        person = self._cohort(features, zeros if y is None else self.ranks_[np.searchsorted(self.classes_, y)], zeros)
        self.predictor_, self.adapted_ = self.predictor_.adapt(*person.visible(self.access_)), True


@cache
def _named(kind: type[Component], name: str) -> Component:
    """Cached, since scikit-learn expects `get_params` to give the very same objects each time."""
    return kind.named(name)


def _nested_params(prefix: str, component: Component | None) -> Iterator[tuple[str, Any]]:
    if component is None:
        return
    nested = component.nested()
    for key, value in component:
        if key != "alias":
            yield f"{prefix}__{key}", value
        for part in nested.get(key, ()):
            yield from _nested_params(f"{prefix}__{part.label if isinstance(value, tuple) else key}", part)


def _mne_parts(given: Any) -> list[Any]:
    """MNE Epochs as a list, or nothing for an array. scikit-learn's splitters hand them over one epoch an item."""
    parts = given if isinstance(given, list) else [given]
    return parts if all(hasattr(part, "ch_names") for part in parts) else []


def _epochs_array(given: Any) -> Array:
    data = check_array(given, allow_nd=True, ensure_2d=False, dtype=float)
    if data.ndim != 3:
        raise InputError(f"X has shape {data.shape}, and must have (epochs, channels, samples).")
    return data
