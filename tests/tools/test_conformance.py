from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from cohorts import Mislabelled, cohort
from mindload import (
    Aligner,
    Alignment,
    Classifier,
    NotPossibleError,
    Predictor,
    Preprocessor,
    Registry,
    Specialist,
    Transform,
    View,
    by_name,
)
from mindload_tools.conformance import ConformanceError, check
from several_tasks import Tasks

# Datasets need files, and are checked beside their fixtures.
BUILT_IN = [cls for cls in Registry.installed().classes() if cls.kind != "dataset" or cls.name == "simulated"]
REQUIRED = {
    "pipeline": {"steps": ["channels", "reference", "epochs"]},
    "custom": {"view": "tangent"},
    "to-cap": {"sites": ["F3", "AF7", "O1"]},
    "joined": {"views": ["psd", "csp"]},
    "function": {"title": "spread", "function": lambda epochs: epochs.data.std(axis=2)},
    "sklearn": {"estimator": "sklearn.ensemble.ExtraTreesClassifier", "options": {"n_estimators": 5}},
}
NETWORK = """
from torch import nn

def network(n_features, n_outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(n_features, n_outputs))
"""


def quick(part):
    return part.updated({"passes": 1}) if "passes" in type(part).model_fields else part


@pytest.mark.parametrize("cls", BUILT_IN, ids=lambda cls: f"{cls.kind}:{cls.name}")
def test_every_built_in_conforms(cls, tmp_path):
    (file := tmp_path / "network.py").write_text(NETWORK)
    component = cls(**(REQUIRED | {"network": {"file": file}}).get(cls.name, {})).rewritten(quick)
    try:
        component.check_installed()
    except NotPossibleError as missing:
        pytest.skip(str(missing))
    needs = {"construct": {"sources": cohort("other", 1, Mislabelled)}, "cross-task": {"dataset": Tasks()}}
    check(component, **needs.get(cls.name, {}))


class InPlace(Preprocessor):
    """Writes into its input."""

    name = "in-place"

    def apply(self, data, notes):
        data.data[:] *= 2
        return data


class LooksAhead(Preprocessor):
    """Claims to be causal."""

    name = "looks-ahead"

    def push(self, chunk, state, notes):
        return replace(chunk, data=chunk.data - chunk.data.mean(axis=1, keepdims=True))


class BatchScaled(View):
    """Mixes the epochs of a recording."""

    name = "batch-scaled"

    def extract(self, epochs):
        power = epochs.data.var(axis=2)
        return power / power.mean(axis=0)


class Peeking(View):
    """Reads labels without saying so."""

    name = "peeking"

    def extract(self, epochs):
        return epochs.data.var(axis=2)

    def fit(self, x, labels):
        from mindload_models.classifiers import Scaler

        scaler = Scaler.of(x[labels == 0])
        return scaler, scaler(x)


@dataclass(frozen=True, eq=False)
class BatchRanks(Predictor):
    view: View

    def predict(self, features):
        x = self.view.of(features)[:, 0]
        high = (x.argsort().argsort() + 0.5) / len(x)
        return np.column_stack([1 - high, high])


class Ranking(Specialist):
    """Compares the held-out epochs with one another."""

    name = "ranking"
    view: View = by_name("psd", description="The features.")

    def fit(self, cohort, context):
        return BatchRanks(self.view)


class Closing(Peeking):
    """Keeps its fitted part in a function."""

    name = "closing"

    def fit(self, x, labels):
        return lambda new: new, x


@pytest.mark.parametrize(
    ("cls", "rule"),
    [
        (Closing, "cannot be saved"),
        (InPlace, "leave its input"),
        (LooksAhead, "in chunks"),
        (BatchScaled, "alone as in a batch"),
        (Peeking, "supervised"),
        (Ranking, "alone as in a batch"),
    ],
)
def test_a_broken_contract_is_named(cls, rule):
    with pytest.raises(ConformanceError, match=rule):
        check(cls())


class Rescale(Aligner):
    """Leaves signals as they are."""

    name = "rescale"
    takes = ("signal",)

    def fit(self, x, cohort, reserved):
        return Alignment(), x


def test_an_aligner_on_signals_passes():
    check(Rescale())


class Scores(Classifier):
    """Gives its features back, and calls them probabilities."""

    name = "scores"

    def fit(self, x, labels, groups):
        return Transform()


class Unseeded(Classifier):
    """Draws from the global generator."""

    name = "unseeded"

    def fit(self, x, labels, groups):
        return RandomForestClassifier(3).fit(x, labels)


class Reversed(Classifier):
    """Has its columns the wrong way round."""

    name = "reversed"

    def fit(self, x, labels, groups):
        return LogisticRegression().fit(x, -labels)


class OnlyTwo(Classifier):
    """Knows two classes."""

    name = "only-two"

    def fit(self, x, labels, groups):
        return LogisticRegression().fit(x, labels > 0)


@pytest.mark.parametrize(
    ("cls", "rule"),
    [
        (Scores, "a probability per epoch and class"),
        (Unseeded, "fit the same"),
        (Reversed, "lowest load first"),
        (OnlyTwo, "also for three"),
    ],
)
def test_a_classifiers_broken_contract_is_named(cls, rule):
    with pytest.raises(ConformanceError, match=f"The classifier '{cls.name}' must .*{rule}"):
        check(cls())
