"""Specialists that pair a view with a classifier."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import ClassVar, Self

from pydantic import Field, model_validator

from mindload import Aligner, Array, Cohort, Context, Predictor, Specialist, Split, Transform, View, by_name, digest
from mindload.lazy import np

from .chains import Chain, Flatten, Mapped, Step, ViewPredictor, steps_of, takes
from .classifiers import Classifier, Scaler, Trainer
from .splits import inner_splits

PAPER = (
    "Mubaroq, Awangga et al., A Multi-Specialist Stacking Decoder of Cognitive Workload and a Decomposition of the "
    "Limits of Cross-Dataset Transfer in Electroencephalography"
)


class Paired(Specialist):
    """Any view with any classifier, as in `mine = { view = "tangent", classifier = "lda" }`."""

    name = "custom"
    calibration_folds: ClassVar[int] = 10  # as in `stack`, so that both use the same fits

    view: View = Field(description="The features.")
    classifier: Classifier = by_name("logistic", description="What turns them into probabilities.")

    @model_validator(mode="after")
    def _needs_features(self) -> Self:
        if self.view.stages[-1] == "signal":
            raise ValueError(f"the view '{self.view.label}' gives signals, which only a neural network can take")
        if self.view.training_only:
            raise ValueError(f"the view '{self.view.label}' serves training alone")
        return self

    def accepts(self, aligner: Aligner) -> bool:
        return takes(aligner, self.view)

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        chain, trainer = self._whole(cohort, context)
        maps = [chain, trainer.fit(np.arange(len(cohort)), cohort.labels)]
        if not self.classifier.gives_probabilities:
            splits = inner_splits(cohort, self.calibration_folds)
            rows = np.concatenate([test for _, test in splits])
            maps.append(
                self.classifier.calibrate(np.concatenate(self._scores(cohort, splits, context)), cohort.labels[rows])
            )
        return ViewPredictor(self.view, Chain(tuple(maps)))

    def out_of_fold(self, cohort: Cohort, splits: Sequence[Split], context: Context) -> Array:
        scores = self._scores(cohort, splits, context)
        probabilities = np.full((len(cohort), len(cohort.classes)), np.nan)
        for place, (_, test) in enumerate(splits):
            own = scores[place]
            if not self.classifier.gives_probabilities:
                others = [other for other in range(len(splits)) if other != place]
                if len({label for other in others for label in cohort.labels[splits[other][1]]}) < len(cohort.classes):
                    others.append(place)  # the rest lacks a class, so nothing else can calibrate this split
                labels = np.concatenate([cohort.labels[splits[other][1]] for other in others])
                own = self.classifier.calibrate(np.concatenate([scores[other] for other in others]), labels)(own)
            probabilities[test] = own
        return probabilities

    def _shared(self, cohort: Cohort, context: Context) -> tuple[Mapped, list[Step]]:
        """The leading steps that see no label, fitted once for the fold, and the steps that remain."""
        steps = steps_of(self.view, context.aligner)
        free = list(
            itertools.takewhile(lambda step: not step.supervised and getattr(step, "access", "none") == "none", steps)
        )
        # Keyed by these steps alone, so that aligned and unaligned arms share a tangent map.
        key = ("shared", self.view.source.id, *(step.id for step in free))
        mapped = context.unaligned().remember(cohort, key, lambda: Mapped.start(self.view, cohort).then(free, cohort))
        return mapped, steps[len(free) :]

    def _whole(self, cohort: Cohort, context: Context) -> tuple[Chain, Trainer]:
        mapped, rest = self._shared(cohort, context)
        key, everyone = ("trainer", self.id), np.arange(len(cohort))
        return context.remember(
            cohort, key, lambda: self._ready(Chain(()), mapped.then(rest, cohort), cohort, everyone)
        )

    def trainer(self, x: Array, mapping: Transform, cohort: Cohort, rows: Array) -> Trainer:
        """The classifier on `x`: these rows of the cohort, as `mapping` makes them from the view's stateless part."""
        return self.classifier.trainer(x)

    def _ready(self, earlier: Chain, mapped: Mapped, cohort: Cohort, rows: Array) -> tuple[Chain, Trainer]:
        """The chain up to the classifier, and its trainer. `earlier` is what came before `mapped`'s own chain."""
        x = Flatten()(mapped.x).astype(float, copy=False)
        scaler = Scaler.of(x) if self.classifier.standardise else Transform()
        chain = Chain((*mapped.chain.maps, Flatten(), scaler))
        return chain, self.trainer(scaler(x), Chain((earlier, chain)), cohort, rows)

    def _scores(self, cohort: Cohort, splits: Sequence[Split], context: Context) -> list[Array]:
        """The classifier's scores for each split's held-out rows."""

        mapped, rest = self._shared(cohort, context)

        def refitted(train: Array, test: Array) -> Array:
            staged = cohort.with_features({"x": mapped.x}, None if mapped.reserved is None else {"x": mapped.reserved})
            part = staged[train]
            start = Mapped(Chain(()), part.features["x"], part.reserved.features["x"] if part.reserved else None)
            chain, trainer = self._ready(mapped.chain, start.then(rest, part), cohort, train)
            chain = Chain((chain, trainer.fit(np.arange(len(train)), part.labels)))
            return staged[test].per_person(
                self.access(context.aligner),
                lambda features, known: (chain.adapt(known[0]["x"], known[1]) if known else chain)(features["x"]),
            )

        key = ("scores", self.id, digest(*(rows for split in splits for rows in split)))
        if rest:
            return context.remember(cohort, key, lambda: [refitted(train, test) for train, test in splits])
        return context.remember(cohort, key, lambda: self._whole(cohort, context)[1].held_out(splits, cohort.labels))


class Spectral(Paired):
    """Relative band power with an RBF support vector machine."""

    name = "spectral"
    citation = PAPER

    view: View = by_name("psd", description="The features.")
    classifier: Classifier = by_name("svm", description="What turns them into probabilities.")


class PsdLinear(Paired):
    """Relative band power with logistic regression."""

    name = "psd-linear"
    citation = PAPER

    view: View = by_name("psd", description="The features.")


class Riemann(Paired):
    """Covariances in the tangent space, with logistic regression."""

    name = "riemann"
    citation = PAPER

    view: View = by_name("tangent", description="The features.")


class CspLda(Paired):
    """Common spatial patterns with linear discriminant analysis."""

    name = "csp"
    citation = PAPER

    view: View = by_name("csp", description="The features.")
    classifier: Classifier = by_name("lda", description="What turns them into probabilities.")
