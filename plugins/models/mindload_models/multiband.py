"""The decoder for new people."""

from __future__ import annotations

from typing import ClassVar

from mindload import View, by_name

from .classifiers import Classifier
from .paired import Paired


class Multiband(Paired):
    """Log covariances in seven bands with a strong ridge: the best decoder here for a person it has never seen."""

    name = "multiband"
    calibration_folds: ClassVar[int] = 5

    view: View = by_name("log-covariance", description="The features.")
    classifier: Classifier = by_name("ridge", description="What turns them into probabilities.")
