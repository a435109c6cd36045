"""A solver converges, or says that it did not."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from mindload import NotPossibleError
from mindload_models import admm, logistic
from mindload_models.monotone import fit_monotone
from mindload_models.svm import Svm

X = np.random.default_rng(0).standard_normal((900, 6))
NOISE = np.random.default_rng(1).standard_normal((900, 3))
LABELS = (X[:, 0] * X[:, 1] + X[:, 2] + NOISE[:, 0] > 0).astype(int)
ROWS = np.arange(len(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_signs_that_the_data_obey_leave_scikit_learns_regression(classes):
    labels = (X[:, :classes] + NOISE[:, :classes]).argmax(axis=1)
    fitted = fit_monotone(X[:, :classes], labels, 2 * np.eye(classes) - 1, c=1)
    expected = LogisticRegression(class_weight="balanced", tol=1e-9).fit(X[:, :classes], labels)
    np.testing.assert_allclose(fitted(X[:, :classes]), expected.predict_proba(X[:, :classes]), atol=1e-3)


def test_the_approximate_svm_goes_on_until_it_converges_and_else_says_so(monkeypatch):
    trainer = Svm(c=1000, exact_up_to=0, landmarks=200).trainer(X)
    assert ((trainer.fit(ROWS, LABELS)(X)[:, 0] > 0) == LABELS).mean() > 0.8
    monkeypatch.setattr(admm, "MOST_CHEAP_PRODUCTS", 5)
    with pytest.raises(NotPossibleError, match="did not converge"):
        trainer.fit(ROWS, LABELS)


def test_a_logistic_regression_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(logistic, "MOST_STEPS", 1)
    with pytest.raises(NotPossibleError, match="did not converge"):
        logistic.Logistic().fit(X, LABELS, ROWS)


def test_an_ica_that_does_not_converge_is_noted(run):
    dataset = {"use": "simulated", "subjects": 2, "seconds": 12}
    results = run(dataset=dataset, preprocess="paper", models="csp", set={"ica.tolerance": 1e-12})
    notes = " ".join(results.provenance["notes"])
    assert "did not converge in 2 of 2 recordings. See ica_unconverged in qc.csv" in notes
