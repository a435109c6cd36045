"""Specialists that pair a view with a classifier."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from mindload import Array, Classifier, Cohort, Context, Predictor, Transform, View, by_name
from mindload.constants import PAPER
from mindload.hashing import digest
from mindload.lazy import np
from mindload.specialists import Cost, Split, predict_as_new
from mindload.views import Stage

from .chains import Chain, Mapped, ViewPredictor, label_free_part
from .classifiers import Refitting, Scaler, Solver, Trainer
from .monotone import platt
from .on_view import ViewSpecialist
from .splits import inner_splits


class Paired(ViewSpecialist):
    """Any view with any classifier, as in `mine = { view = "tangent", classifier = "lda" }`."""

    name = "custom"
    phrase = "{view}, classified by {classifier}"
    calibration_folds: ClassVar[int] = 10  # as in `stack`, so that both use the same fits

    classifier: Classifier = by_name("logistic", description="What turns them into probabilities.")

    @classmethod
    def settings_for(cls, value: Any) -> dict[str, Any] | None:
        return dict(value) if cls is Paired and isinstance(value, Mapping) and "view" in value else None

    @property
    def takes(self) -> tuple[Stage, ...]:  # type: ignore[override]
        return self.classifier.takes

    def fit_as_set(self, cohort: Cohort, context: Context) -> Predictor:
        chain, trainer = self._on_everyone(cohort, context)
        calibrations = []
        if not self.classifier.gives_probabilities:
            splits = inner_splits(cohort, self.calibration_folds)
            calibrations.append(self._calibration(self._scores(cohort, splits, context), splits, cohort))
        fitted = trainer.fit(np.arange(len(cohort)), cohort.labels)
        return ViewPredictor(self.view, Chain((chain, fitted, *calibrations)))

    def out_of_fold(self, cohort: Cohort, splits: Sequence[Split], context: Context) -> Array:
        if self.tune:  # each split must choose for itself
            return super().out_of_fold(cohort, splits, context)
        scores = self._scores(cohort, splits, context)
        probabilities = np.full((len(cohort), len(cohort.classes)), np.nan)
        for place, (_, test) in enumerate(splits):
            if self.classifier.gives_probabilities:
                probabilities[test] = scores[place]
                continue
            others = [other for other in range(len(splits)) if other != place]
            if len({label for other in others for label in cohort.labels[splits[other][1]]}) < len(cohort.classes):
                others.append(place)  # the rest lacks a class, so nothing else can calibrate this split
            calibration = self._calibration(
                [scores[other] for other in others], [splits[other] for other in others], cohort
            )
            probabilities[test] = calibration(scores[place])
        return probabilities

    def trainer(self, x: Array, mapping: Transform, cohort: Cohort, rows: Array) -> Trainer:
        """The classifier on `x`: these rows of the cohort, as `mapping` makes them from the view's stateless part."""
        if isinstance(self.classifier, Solver):
            return self.classifier.trainer(x)
        return Refitting(x, self.classifier, cohort.groups[rows])

    def _calibration(self, scores: list[Array], splits: Sequence[Split], cohort: Cohort) -> Transform:
        """The map from scores to probabilities, learnt from these splits' held-out rows."""
        together = np.concatenate(scores)
        labels = np.concatenate([cohort.labels[test] for _, test in splits])
        if isinstance(self.classifier, Solver):
            return self.classifier.calibrate(together, labels)
        return platt(together, labels, np.eye(together.shape[1]) if together.shape[1] > 1 else np.array([[-1, 1]]))

    def _on_everyone(self, cohort: Cohort, context: Context) -> tuple[Chain, Trainer]:
        def prepare() -> tuple[Chain, Trainer]:
            mapped, rest = label_free_part(self.view, cohort, context)
            return self._up_to_classifier(Chain(()), mapped.then(rest, cohort), cohort, np.arange(len(cohort)))

        return context.share(cohort, ("trainer", self.id), prepare)

    def _up_to_classifier(self, earlier: Chain, mapped: Mapped, cohort: Cohort, rows: Array) -> tuple[Chain, Trainer]:
        """The chain up to the classifier, and its trainer. `earlier` is what came before `mapped`'s own chain."""
        shaping = self.shaping()
        x = shaping(mapped.x)
        if not (x.dtype == np.float32 and isinstance(self.classifier, Solver) and self.classifier.single_precision):
            x = x.astype(float, copy=False)
        scaler = Scaler.of(x) if self.classifier.standardise else Transform()
        chain = Chain((*mapped.chain.maps, shaping, scaler))
        return chain, self.trainer(scaler(x), Chain((earlier, chain)), cohort, rows)

    def _scores(self, cohort: Cohort, splits: Sequence[Split], context: Context) -> list[Array]:
        """The classifier's scores for each split's held-out rows."""
        key = ("scores", self.id, digest(*(rows for split in splits for rows in split)))
        return context.share(cohort, key, lambda: self._scored_anew(cohort, splits, context))

    def _scored_anew(self, cohort: Cohort, splits: Sequence[Split], context: Context) -> list[Array]:
        mapped, rest = label_free_part(self.view, cohort, context)
        if not rest:  # nothing before the classifier sees a label, so one trainer serves every split
            _, trainer = self._on_everyone(cohort, context)
            return trainer.held_out(splits, cohort.labels)
        # The cohort with its features as the label-free steps leave them, so that a split fits only the rest.
        name = self.view.source.id
        reserved = None
        if cohort.reserved and mapped.reserved is not None:
            reserved = replace(cohort.reserved, features={name: mapped.reserved})
        halfway = replace(cohort, features={name: mapped.x}, reserved=reserved)
        scores = []
        for train, test in splits:
            part = halfway[train]
            refitted = Mapped.start(self.view, part).then(rest, part)
            chain, trainer = self._up_to_classifier(mapped.chain, refitted, cohort, train)
            predictor = ViewPredictor(self.view, Chain((chain, trainer.fit(np.arange(len(train)), part.labels))))
            scores.append(predict_as_new(predictor, halfway[test], self.access(context.aligner)))
        return scores


class Linear(Paired):
    """A pair whose time grows in proportion to the epochs."""

    citation = PAPER
    per_thousand_epochs: ClassVar[Cost]

    def cost(self, epochs: int) -> Cost:
        return Cost(*(seconds * epochs / 1000 for seconds in self.per_thousand_epochs))


class Spectral(Paired):
    """Relative band power with an RBF support vector machine."""

    name = "spectral"
    citation = PAPER

    view: View = by_name("psd", description="The features.")
    classifier: Classifier = by_name("svm", description="What turns them into probabilities.")

    def cost(self, epochs: int) -> Cost:
        return Cost(3e-8 * epochs**2, 2e-9 * epochs**2)


class PsdLinear(Linear):
    """Relative band power with logistic regression."""

    name = "psd-linear"
    per_thousand_epochs = Cost(0.003, 0.02)

    view: View = by_name("psd", description="The features.")


class Riemann(Linear):
    """Covariances in the tangent space, with logistic regression."""

    name = "riemann"
    per_thousand_epochs = Cost(0.02, 0.03)

    view: View = by_name("tangent", description="The features.")


class CspLda(Linear):
    """Common spatial patterns with linear discriminant analysis."""

    name = "csp"
    per_thousand_epochs = Cost(0.003, 0.02)

    view: View = by_name("csp", description="The features.")
    classifier: Classifier = by_name("lda", description="What turns them into probabilities.")
