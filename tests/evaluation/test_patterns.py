import mne
import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from mindload_evaluation.hiding import hide
from mindload_evaluation.patterns import activation_pattern

BANDS = {"theta": (4, 8), "alpha": (8, 13), "beta": (13, 30)}


def test_the_pattern_is_mnes_and_passes_over_a_feature_that_only_cancels_noise():
    generator = np.random.default_rng(0)
    labels, noise = np.arange(2000) % 2, generator.normal(0, 1, 2000)
    x = np.c_[labels + noise, noise, np.zeros(2000)] + generator.normal(0, 0.1, (2000, 3))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    reference = mne.decoding.LinearModel(LogisticRegression()).fit(x, labels)
    pattern = activation_pattern(x, reference.decision_function(x))
    expected = reference.patterns_.ravel()
    assert pattern / pattern[0] == pytest.approx(expected / expected[0], abs=1e-6)
    assert abs(reference.filters_[1]) > 0.8 * abs(reference.filters_[0])
    assert abs(pattern[1]) < 0.1 * pattern[0]


@given(st.integers(0, 1000), st.integers(1, 5))
def test_hidden_sites_leave_no_trace_even_through_the_average_reference(seed, count):
    generator = np.random.default_rng(seed)
    one, typical = generator.normal(size=(1, 6, 64)), generator.normal(size=(6, 64))
    sites = generator.permutation(6) < count
    other = np.where(sites[:, None], generator.normal(size=one.shape), one)
    first, second = (hide(x - x.mean(axis=1, keepdims=True), typical, 128, None, sites) for x in (one, other))
    assert first == pytest.approx(second)
    assert np.diff(first[0, ~sites], axis=0) == pytest.approx(np.diff(one[0, ~sites], axis=0))


def test_hiding_a_band_leaves_the_others():
    signals = np.random.default_rng(0).normal(size=(50, 2, 256))
    hidden = hide(signals, np.zeros((2, 256)), 128, (8, 13), np.ones(2, bool))
    before, after = (scipy.signal.welch(x, 128, nperseg=128)[1].mean(axis=(0, 1)) for x in (signals, hidden))
    assert after[10] < 0.01 * before[10]
    assert after[[5, 20]] == pytest.approx(before[[5, 20]], rel=0.01)


@pytest.mark.parametrize("model", ["multiband", "spectral"])
def test_it_finds_the_planted_bands_and_sites(run, model, tmp_path):
    evaluator = {"use": "patterns", "bands": BANDS, "folds": 3}
    results = run(tmp_path / "out", dataset="simulated", models=model, evaluators=evaluator, epochs_per_subject=50)
    sites = results.tables["patterns"].set_index(["band", "region"])["pattern"]
    assert (sites.idxmax(), sites.idxmin()) == (("theta", "frontal"), ("alpha", "occipital"))
    losses = results.tables["patterns-hidden"].set_index(["band", "region"])["loss"]
    assert list(losses[:, "all"].sort_values().index) == ["beta", "theta", "alpha"]
    assert losses["theta"].drop("all").idxmax() == "frontal"
    assert losses["alpha", "occipital"] > 0.02 > losses["alpha", "temporal"]
    assert set(results.scores["arm"]) == {model}
    assert {"patterns-activation.svg", "patterns-loss.svg"} <= {f.name for f in (tmp_path / "out/figures").iterdir()}
    assert "model hiding" not in (tmp_path / "out/methods.txt").read_text()


def test_a_combination_with_an_aligner_is_mapped_and_a_model_at_chance_is_said_to_be(run):
    cohort = {"use": "simulated", "subjects": 4, "seconds": 15, "channels": 4, "effect": 0}
    evaluator = {"use": "patterns", "bands": {"alpha": (8, 13)}, "folds": 2}
    results = run(dataset=cohort, models="vote", aligners="subject", evaluators=evaluator)
    assert set(results.tables["patterns-hidden"]["arm"]) == {"vote", "vote+subject"}
    assert set(results.tables["patterns-hidden"]["region"]) == {"frontal", "occipital", "all"}
    assert results.tables["patterns-findings"]["text"].str.contains("not clearly above chance").all()
