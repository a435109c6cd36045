"""Cohorts and experiments with a target and sources, for the tests of transfer."""

import numpy as np

from mindload import Cohort


def cohort_of(x, labels, datasets, view=None, groups=None):
    """`x` as the features of a view. By default each dataset has four subjects, who have every class."""
    labels, datasets = np.asarray(labels), np.asarray(datasets)
    groups = 4 * datasets + np.arange(len(x)) * 4 // len(x) if groups is None else groups
    classes = tuple(f"class-{label}" for label in range(labels.max() + 1))
    features = {view.source.id if view else "x": x}
    return Cohort(features, labels, datasets, groups, groups, groups, np.arange(len(x)), classes, (), 128.0)


def design(epochs, datasets=2, classes=2):
    """Labels and datasets in which every combination is equally frequent."""
    return np.arange(epochs) % classes, np.arange(epochs) // classes % datasets


def simulated_source(name="other", **settings):
    """Other people than the `run` fixture's."""
    return {name: {"use": "simulated", "subjects": 5, "seconds": 20, "seed": 1} | settings}
