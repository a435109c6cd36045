import csv
import errno

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn import metrics
from statsmodels.stats.multitest import multipletests

from doubles import STEPS, write_study
from mindload import MindloadError, Results
from mindload.engine import score
from mindload.engine.scoring import corrected


@pytest.fixture
def results(run, tmp_path):
    study = write_study(tmp_path / "study", ["=1+1", "'=2", "007", "NA", "@x"])
    return run(dataset=study, preprocess=STEPS, models=["csp", "riemann"])


def test_awkward_names_survive_storage_and_stay_text_in_a_spreadsheet(results, tmp_path):
    results.write(tmp_path / "out")
    stored = Results.load(tmp_path / "out")
    columns = ["subject", "seed", "auc", "source"]
    assert_frame_equal(stored.scores[columns], results.scores[columns])
    assert_frame_equal(stored.predictions, results.predictions)
    with (tmp_path / "out/scores.csv").open() as file:
        assert {row["subject"] for row in csv.DictReader(file)} == {"'=1+1", "''=2", "007", "NA", "'@x"}


def test_a_full_disk_leaves_no_half_written_result(results, tmp_path):
    def fail(draft):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(MindloadError, match="No space left on device"):
        results.write(tmp_path / "runs/out", fail)
    assert not list((tmp_path / "runs").iterdir())


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "provenance.json").write_text('{"format": 99}')
    with pytest.raises(MindloadError, match="format 99"):
        Results.load(tmp_path)


@given(st.integers(2, 4), st.integers(0, 1000))
def test_scores_equal_scikit_learns(classes, seed):
    generator = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), generator.integers(classes, size=30)]
    votes = generator.integers(1, 4, (len(labels), classes))  # with many ties
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    chosen = probabilities.argmax(axis=1)
    assert score(labels, probabilities) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(np.eye(classes)[labels], probabilities),
            "macro_f1": metrics.f1_score(labels, chosen, average="macro"),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, chosen),
        }
    )


def test_tests_are_corrected_per_metric_and_undefined_ones_stay_out():
    tests = corrected(pd.DataFrame({"metric": ["auc"] * 4 + ["macro_f1"], "p": [0.01, np.nan, 0.04, 1.0, 0.03]}))
    np.testing.assert_allclose(tests["p_bh"], [0.03, np.nan, 0.06, 1.0, 0.03])
    np.testing.assert_allclose(tests["p_holm"], [0.03, np.nan, 0.08, 1.0, 0.03])


@given(st.lists(st.floats(0, 1) | st.sampled_from([0.01, 1.0]), min_size=1, max_size=30))
def test_both_corrections_equal_statsmodels(p):
    tests = corrected(pd.DataFrame({"metric": "auc", "p": p}))
    for column, method in (("p_bh", "fdr_bh"), ("p_holm", "holm")):
        np.testing.assert_allclose(tests[column], multipletests(p, method=method)[1], atol=1e-15)
