"""The adapter from specialists to scikit-learn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from mindload import Aligner, Array, Cohort, Context, Epochs, Features, MindloadError, Specialist, View
from mindload.constants import LEVELS

VOLTS = {"V": 1.0, "mV": 1e-3, "uV": 1e-6}
LARGEST_SD_IN_VOLTS = 0.01  # EEG stays far under this in volts, and far above it in µV


class SpecialistClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A specialist on epochs that are already clean: MNE Epochs, or an array of shape (epochs, channels, samples).

    `model` and `aligner` are names, tables as in an experiment file, or components. An array needs its `rate` in Hz,
    and `channels` if the model reads their names. `units` "auto" tells V from µV on the training data.

    `order` lists the classes from the lowest load to the highest, which a baseline needs. Numbers, an ordered
    categorical, and low, medium and high need none. `classes_` and the probabilities are sorted, as in scikit-learn.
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

    def fit(
        self,
        X: Any,  # noqa: N803
        y: Any,
        subjects: Any = None,
        X_target_unlabeled: Any = None,  # noqa: N803
        X_target_labeled: Any = None,  # noqa: N803
        y_target_labeled: Any = None,
    ) -> Self:
        """Learn. Inner folds keep each of the `subjects` on one side; without them they are stretches of the rows."""
        model, aligner = self._components()
        check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise MindloadError("y holds one class. Give epochs of at least two.")
        self._learn_layout(X)
        self.access_ = model.access(aligner)
        self.ranks_ = self._ranks(y)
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
        """A copy for one new person, from epochs of theirs. It is shown only what the aligner's access allows."""
        check_is_fitted(self)
        if self.adapted_ and self.access_ != "none":
            raise MindloadError("This classifier is already adapted to a person. Adapt the one that it was made from.")
        (adapted := copy(self))._adapt(X, y)
        return adapted

    def predict_proba(self, X: Any) -> Array:  # noqa: N803
        check_is_fitted(self)
        if not self.adapted_:
            raise MindloadError(f"This model needs {self.access_} epochs of the new person. Call adapt(X) first.")
        return np.asarray(self.predictor_.predict(self._features(X, self.views_)), float)[:, self.ranks_]

    def predict(self, X: Any) -> Array:  # noqa: N803
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _components(self) -> tuple[Specialist, Aligner | None]:
        model = Specialist.model_validate(self.model)
        aligner = None if self.aligner is None else Aligner.model_validate(self.aligner)
        for part in (*model.walk(), *([aligner] if aligner else [])):
            part.check_installed()
            if getattr(part, "needs_source", False):
                raise MindloadError(f"The {part.kind} '{part.label}' needs a source dataset. Use mindload.run for it.")
        if aligner and not model.accepts(aligner):
            raise MindloadError(f"The specialist '{model.label}' cannot take the aligner '{aligner.label}'.")
        return model, aligner

    def _ranks(self, y: Any) -> Array:
        """The place of each of `classes_`, counted from the lowest load."""
        classes, order = self.classes_.tolist(), self.order
        if order is None and getattr(getattr(y, "dtype", None), "ordered", False):
            order = y.dtype.categories.tolist()
        if order is None and all(str(name).lower() in LEVELS for name in classes):
            order = sorted(classes, key=lambda name: LEVELS.index(name.lower()))
        if order is None and all(str(name).isdecimal() for name in classes):
            order = sorted(classes, key=int)
        if order is None and self.access_ == "baseline" and isinstance(classes[0], str):
            raise MindloadError(
                f"A baseline is of the lowest class, and {classes} have no order of their own. "
                "Give SpecialistClassifier an `order`, from the lowest load to the highest."
            )
        ordered = [name for name in (classes if order is None else order) if name in classes]
        if sorted(ordered) != classes:
            raise MindloadError(f"`order` must list each of the classes {classes} once.")
        return np.array([ordered.index(name) for name in classes])

    def _learn_layout(self, given: Any) -> None:
        if hasattr(given, "info"):
            kinds = zip(given.ch_names, given.get_channel_types(), strict=True)
            self.channels_ = tuple(name for name, kind in kinds if kind == "eeg" and name not in given.info["bads"])
            self.rate_, self.samples_, self.volts_ = given.info["sfreq"], len(given.times), VOLTS.get(self.units, 1.0)
            return
        data = _epochs_array(given)
        if self.rate is None:
            raise MindloadError(
                "An array does not hold its sampling rate. Give SpecialistClassifier a `rate`, or pass MNE Epochs "
                "(in MOABB, return_epochs=True)."
            )
        if self.units != "auto" and self.units not in VOLTS:
            raise MindloadError(f"units is {self.units!r}. Choose from: auto, {', '.join(VOLTS)}.")
        guess = "V" if np.median(data.std(axis=2)) < LARGEST_SD_IN_VOLTS else "uV"
        self.rate_, self.samples_, self.volts_ = float(self.rate), data.shape[2], VOLTS.get(self.units, VOLTS[guess])
        self.channels_ = tuple(map(str, range(data.shape[1]) if self.channels is None else self.channels))

    def _features(self, given: Any, views: Sequence[View]) -> Features:
        if hasattr(given, "info"):
            if given.info["sfreq"] != self.rate_:
                raise MindloadError(f"These epochs are at {given.info['sfreq']:g} Hz. Resample to {self.rate_:g} Hz.")
            data = _epochs_array(given.get_data(list(self.channels_), verbose="error"))
        else:
            data = _epochs_array(given) * self.volts_
        if data.shape[1:] != (expected := (len(self.channels_), self.samples_)):
            raise MindloadError(f"Each epoch has (channels, samples) = {data.shape[1:]}, and must have {expected}.")
        if (flat := ~np.ptp(data, axis=2).any(axis=1)).any():
            raise MindloadError(f"Epoch {flat.argmax()} is flat on every channel. Reject such epochs first.")
        zeros = np.zeros(len(data), int)
        epochs = Epochs(data, self.rate_, self.channels_, zeros, zeros, np.full(len(data), ""))
        return {name: view.extract(epochs) for name, view in {view.id: view for view in views}.items()}

    def _cohort(self, features: Features, labels: Array, groups: Array) -> Cohort:
        zeros, classes = np.zeros(len(labels), int), tuple(map(str, self.classes_[np.argsort(self.ranks_)]))
        onsets = np.arange(len(labels)) * self.samples_ / self.rate_
        return Cohort(features, labels, zeros, groups, groups, groups, onsets, classes, self.channels_, self.rate_)

    def _adapt(self, given: Any, y: Any) -> None:
        if self.access_ == "none":
            return
        if self.access_ == "labelled" and (y is None or not np.array_equal(np.unique(y), self.classes_)):
            raise MindloadError(f"Calibration needs labelled epochs of each class: {self.classes_.tolist()}.")
        features = self._features(given, self.views_)
        zeros = np.zeros(len(given), int)
        person = self._cohort(features, zeros if y is None else self.ranks_[np.searchsorted(self.classes_, y)], zeros)
        self.predictor_, self.adapted_ = self.predictor_.adapt(*person.visible(self.access_)), True


def _epochs_array(given: Any) -> Array:
    data = check_array(given, allow_nd=True, ensure_2d=False, dtype=float)
    if data.ndim != 3:
        raise MindloadError(f"X has shape {data.shape}, and must have (epochs, channels, samples).")
    return data
