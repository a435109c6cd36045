"""The base of specialists on one view. It applies the view and the aligner, so that a subclass need only learn."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field

from mindload import Aligner, Array, Cohort, Context, MindloadError, Predictor, View
from mindload.views import Stage

from .chains import Chain, Flatten, ViewPredictor, as_transform, label_free_part
from .tuning import Tunable


class ViewSpecialist(Tunable):
    """A specialist on one view. It works with every aligner that fits that view, and takes `tune`.

    Attributes
    ----------
    takes : tuple of str
        The stages that `fit_features` gets in their own shape. Covariances are otherwise flattened to vectors.

    Examples
    --------
    >>> class Forest(ViewSpecialist):
    ...     '''A random forest on band power.'''
    ...     name = "forest"
    ...     view: View = by_name("psd", description="The features.")
    ...     def fit_features(self, x, labels, groups):
    ...         return RandomForestClassifier(random_state=0).fit(x, labels)
    """

    takes: ClassVar[tuple[Stage, ...]] = ("vector",)

    view: View = Field(description="The features.")

    def fit_features(self, x: Array, labels: Array, groups: Array) -> Any:
        """Learn from the training epochs of a fold.

        Parameters
        ----------
        x : ndarray, shape (n_epochs, n_features)
            The view's features, with its fitted part and the aligner applied.
        labels : ndarray of int, shape (n_epochs,)
            Classes, counted from 0 for the lowest load. Each is present.
        groups : ndarray of int, shape (n_epochs,)
            A number per subject, for splits that keep each on one side.

        Returns
        -------
        fitted : Transform or scikit-learn estimator
            What maps new features to probabilities of shape (n_epochs, n_classes).
        """
        raise MindloadError(f"The specialist '{self.label}' must define fit_features(x, labels, groups).")

    def fit_as_set(self, cohort: Cohort, context: Context) -> Predictor:
        mapped, rest = label_free_part(self.view, cohort, context)
        mapped = mapped.then(rest, cohort)
        shaping = self.shaping()
        fitted = self.fit_features(shaping(mapped.x).copy(), cohort.labels, cohort.groups)
        return ViewPredictor(self.view, Chain((*mapped.chain.maps, shaping, as_transform(fitted))))

    def accepts(self, aligner: Aligner) -> bool:
        return any(stage in aligner.takes for stage in self.view.stages)

    def shaping(self) -> Chain:
        """From the view's last stage to a shape that it takes."""
        return Chain(() if self.view.stages[-1] in self.takes else (Flatten(),))

    def check_ready(self) -> None:
        super().check_ready()
        stage = self.view.stages[-1]
        if self.view.training_only:
            raise MindloadError(f"'{self.label}' cannot use the view '{self.view.label}', which serves training alone.")
        if stage not in self.takes and (stage == "signal" or "vector" not in self.takes):
            raise MindloadError(
                f"The view '{self.view.label}' gives {stage}s, and '{self.label}' takes "
                f"{' or '.join(f'{taken}s' for taken in self.takes)}. Choose another view."
            )
