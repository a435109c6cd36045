import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from mindload import Classifier
from mindload_models.classifiers import Refitting, Solver
from mindload_models.monotone import platt


def overlapping(count, features, classes=2, seed=0):
    generator = np.random.default_rng(seed)
    labels = generator.permutation(np.minimum(np.arange(count) % (classes + 2), classes) % classes)  # unequal classes
    centres = generator.standard_normal((classes, features)) / np.sqrt(features)
    return generator.standard_normal((count, features)) + centres[labels] + 3, labels


def fitted(spec, x, labels):
    return Classifier.named(spec).fit(x, labels, np.zeros(len(x), int))


@given(st.sampled_from([1, 5, 90]), st.integers(2, 4), st.sampled_from([0.01, 1, 10]), st.booleans())
def test_logistic_regression_equals_scikit_learns(features, classes, c, balanced):
    x, labels = overlapping(60, features, classes)
    peer = LogisticRegression(C=c, class_weight="balanced" if balanced else None, solver="newton-cg", tol=1e-10)
    ours = fitted({"use": "logistic", "c": c, "balanced": balanced}, x, labels)
    np.testing.assert_allclose(ours(x), peer.fit(x, labels).predict_proba(x), atol=1e-3)


def test_constant_features_give_the_prior():
    labels = np.array([0, 0, 0, 1])
    np.testing.assert_allclose(fitted("logistic", np.ones((4, 3)), labels)(np.ones((1, 3))), 0.5, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_lda_equals_scikit_learns(classes):
    x, labels = overlapping(90, 5, classes)
    np.testing.assert_allclose(
        fitted("lda", x, labels)(x), LinearDiscriminantAnalysis().fit(x, labels).predict_proba(x)
    )


@pytest.mark.parametrize(
    ("count", "features", "classes", "c"),
    [(200, 20, 2, 1), (200, 20, 3, 1), (1500, 40, 2, 1), (1500, 40, 3, 1), (1500, 3, 2, 0.1), (1500, 10, 2, 100)],
)
def test_svm_scores_equal_libsvms(count, features, classes, c):
    x, labels = overlapping(count + 100, features, classes)
    peer = SVC(C=c, class_weight="balanced", decision_function_shape="ovo").fit(x[:count], labels[:count])
    expected = peer.decision_function(x[count:]).reshape(100, -1) * (1 if classes == 2 else -1)
    scores = fitted({"use": "svm", "c": c}, x[:count], labels[:count])(x[count:])
    assert np.sqrt(np.mean((scores - expected) ** 2)) < 0.015 * max(1, expected.std())


def test_the_approximate_kernel_ranks_nearly_as_the_exact_one():
    x, labels = overlapping(2500, 15)
    exact = SVC(class_weight="balanced").fit(x[:2000], labels[:2000]).decision_function(x[2000:])
    scores = fitted({"use": "svm", "exact_up_to": 0, "landmarks": 500}, x[:2000], labels[:2000])(x[2000:])[:, 0]
    assert np.corrcoef(scores, exact)[0, 1] > 0.97
    assert roc_auc_score(labels[2000:], scores) > roc_auc_score(labels[2000:], exact) - 0.01


@pytest.mark.parametrize("name", ["logistic", "lda", "svm"])
def test_a_splits_scores_owe_nothing_to_its_held_out_labels(name):
    x, labels = overlapping(1500, 12)
    splits = [(np.flatnonzero(np.arange(1500) % 3 != k), np.arange(k, 1500, 3)) for k in range(3)]
    train, test = splits[0]
    flipped = labels.copy()
    flipped[test] = 1 - labels[test]
    classifier = Classifier.named(name)
    trainer = classifier.trainer(x) if isinstance(classifier, Solver) else Refitting(x, classifier, np.arange(1500) % 3)
    scores = trainer.held_out(splits, labels)[0]
    np.testing.assert_array_equal(scores, trainer.held_out(splits, flipped)[0])
    np.testing.assert_allclose(scores, trainer.fit(train, labels[train])(x[test]), atol=5e-3)


def test_platt_scaling_keeps_the_ranking_when_held_out_scores_point_the_wrong_way():
    scores = np.linspace(-1, 1, 20)[:, None]
    assert (np.diff(platt(scores, (scores[:, 0] < 0).astype(int), np.array([[-1, 1]]))(scores)[:, 1]) > 0).all()
