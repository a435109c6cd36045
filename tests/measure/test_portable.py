"""The portable index against SciPy's cross-spectra, and against what was planted."""

from dataclasses import replace

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from measured import RATE, SITES, study
from mindload import Epochs, NotPossibleError, View
from mindload_measure import measure
from mindload_measure.portable import pair_weights
from mindload_preprocessing.montage import positions, scalp_sites
from mindload_tools.decoders.headsets import HEADSETS

ALL_SITES = list(dict.fromkeys(scalp_sites().values()))


def index(epochs):
    return View.named("portable").extract(epochs)[:, 0]


def windows(sites, alpha=8.0, noise=1.0, count=200, seed=0):
    """One 10 Hz source under Pz and Oz, in each site's own white noise. Both are in µV."""
    generator, times = np.random.default_rng(seed), np.arange(2 * RATE) / RATE
    reach = np.exp(-((np.linalg.norm(positions(tuple(sites)) - positions(("POz",)), axis=1) / 0.11) ** 2))
    sizes = alpha * generator.lognormal(0, 0.2, (count, 1, 1))
    source = sizes * np.sin(2 * np.pi * (10 * times + generator.random((count, 1, 1))))
    data = reach[:, None] * source + noise * generator.standard_normal((count, len(sites), len(times)))
    return Epochs(data * 1e-6, RATE, tuple(sites), np.arange(count), np.zeros(count, int), np.full(count, ""))


def test_it_is_a_weighted_sum_of_scipys_cross_spectra():
    epochs = windows(SITES, count=5)
    data = epochs.data * 1e6
    frequencies, cross = scipy.signal.csd(data[:, :, None], data[:, None], RATE, ("tukey", 0.2), 2 * RATE)
    emphasis = frequencies / 11.5 * (frequencies >= 8) * (frequencies < 15)
    shared = np.sum(pair_weights(epochs.channels) * (cross.real @ emphasis) * frequencies[1], axis=(1, 2))
    np.testing.assert_allclose(index(epochs), -10 * np.log10(shared), atol=0.05)


def test_sites_on_the_neck_and_jaw_count_only_where_the_cap_needs_them():
    full = windows([*SITES, "PO9", "PO10", "FT9"], count=3)
    np.testing.assert_allclose(index(full), index(full.pick(SITES)))
    assert np.ptp(index(windows(HEADSETS["muse"], count=3))) > 0


@given(st.lists(st.sampled_from(ALL_SITES), min_size=4, max_size=12, unique=True))
def test_on_any_cap_neither_a_sites_own_noise_nor_the_reference_nor_the_order_counts(sites):
    weights = pair_weights(tuple(sites))
    np.testing.assert_allclose([np.diag(weights), weights.sum(axis=1)], 0, atol=1e-6)
    epochs = windows(sites, count=3)
    np.testing.assert_allclose(index(replace(epochs, data=epochs.data - epochs.data[:, :1])), index(epochs), atol=1e-6)
    np.testing.assert_allclose(index(epochs.pick(sites[::-1])), index(epochs), atol=1e-4)
    np.testing.assert_allclose(index(replace(epochs, data=10 * epochs.data)), index(epochs) - 20, atol=1e-6)


@pytest.mark.parametrize("sites", [*HEADSETS.values(), ALL_SITES[:300]], ids=[*HEADSETS, "dense"])
def test_weaker_alpha_raises_it_by_as_much_on_every_headset(sites):
    rest, work = (index(windows(sites, alpha, noise=0.3, count=20)) for alpha in (16, 8))
    assert np.median(work - rest) == pytest.approx(6, abs=0.5)


@pytest.mark.parametrize("sites", [HEADSETS["muse"], SITES], ids=["muse", "17 sites"])
def test_noise_in_its_own_band_moves_plain_power_and_not_the_index(sites):
    calm, noisy = (windows(sites, noise=noise, seed=seed).average_referenced() for seed, noise in enumerate((1, 5)))
    is_noisy = np.repeat([0, 1], len(calm))

    def auc(values):
        return roc_auc_score(is_noisy, np.concatenate([values(calm), values(noisy)]))

    assert auc(lambda epochs: View.named("band-power").extract(epochs)[:, -3]) > 0.95
    assert auc(index) == pytest.approx(0.5, abs=0.08)


def test_measure_takes_the_decoders_name_for_the_measure(cache):
    dataset = {"use": "simulated", "subjects": 6, "seconds": 20, "channels": 6}
    found = measure(dataset, decoder="portable", measures=["decoder"], cache=cache, jobs=1)
    [row] = found.comparisons.query("primary").itertuples()
    assert (row.measure, row.condition, row.n_higher) == ("portable", "high", 6)


def test_three_sites_give_the_other_measures_and_no_model(cache, run):
    found = measure(study({"a": 0, "b": 3}, people=2, sites=["Fz", "Cz", "Pz"]), cache=cache, jobs=1)
    assert {"theta-alpha", "portable"} & set(found.measures["measure"]) == {"theta-alpha"}
    with pytest.raises(NotPossibleError, match="needs 4 scalp sites"):
        run(dataset={"use": "simulated", "subjects": 3, "seconds": 12, "channels": ["Fz", "Oz"]}, models="portable")


def test_a_person_with_a_dead_site_on_a_small_cap_gets_the_other_measures_alone(cache):
    table = study({"a": 0, "b": 3}, people=2, sites=["F3", "F4", "P3", "P4"])
    table["file"][0].apply_function(lambda samples: 0 * samples, picks="P4")
    measures = measure(table, cache=cache, jobs=1).measures
    people = measures.groupby("measure")["subject"].agg(set)
    assert (people["portable"], people["theta-alpha"]) == ({"p1"}, {"p0", "p1"})


@pytest.mark.parametrize("classes", [2, 3])
def test_the_specialist_needs_no_labels_and_passes_the_sham(run, classes):
    dataset = {"use": "simulated", "subjects": 6, "seconds": 20, "classes": classes, "effect": 2}
    scores = run(dataset=dataset, models="portable").scores
    assert scores["auc"].mean() > 0.7
    assert scores["balanced_accuracy"].mean() > 1 / classes + 0.1
    assert scores["sham_auc"].mean() == pytest.approx(0.5, abs=0.05)
