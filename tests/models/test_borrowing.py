"""`blend` and `borrow` against scikit-learn's discriminant, and against planted effects."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from mindload import Context, Epochs, NotPossibleError, Specialist, View
from two_datasets import cohort_of, simulated_source

FEATURES, EPOCHS = 30, 60
EFFECT = np.linspace(-0.35, 0.35, FEATURES)
BORROW = Specialist.named({"use": "borrow", "model": {"view": "band-power", "classifier": "lda"}})


def people(generator, count, effect=EFFECT, variety=0.4):
    """Features and labels. Each person has a level and an effect of their own."""
    labels = np.arange(count * EPOCHS) % 2
    levels, own = generator.normal(size=(2, count, FEATURES)).repeat(EPOCHS, axis=1)
    return levels + labels[:, None] * (effect + variety * own) + generator.normal(size=levels.shape), labels


def cohort(model, *datasets):
    x, labels = map(np.concatenate, zip(*datasets, strict=True))
    numbers = np.repeat(range(len(datasets)), [len(own) for own, _ in datasets])
    made = cohort_of(x, labels, numbers, model.view, np.arange(len(x)) // EPOCHS)
    return replace(made, features={view.source.id: 0 * x for view in model.views()} | made.features)


def auc(model, *datasets):
    """Within new people of the target."""
    x, labels = people(np.random.default_rng(99), 20)
    high = model.fit(cohort(model, *datasets), Context()).predict({model.view.id: x})[:, 1]
    return np.mean([roc_auc_score(*pair) for pair in zip(np.split(labels, 20), np.split(high, 20), strict=True)])


def test_band_power_adds_up_to_the_variance():
    data = np.random.default_rng(0).normal(0, 1e-5, (3, 2, 256))
    epochs = Epochs(data, 128.0, ("Fz", "Pz"), np.arange(3), np.zeros(3, int), np.full(3, ""))
    power = np.exp(View.named({"use": "band-power", "bands": [(0.1, 10), (10, 64)]}).extract(epochs))
    np.testing.assert_allclose(power.reshape(3, 2, 2).sum(axis=2), 1e12 * data.var(axis=2))


def test_the_discriminant_is_scikit_learns_within_people():
    blend = BORROW.baseline().updated({"shrinkage": 1e-9})
    x, labels = people(np.random.default_rng(0), 5)
    weights = blend.fit(cohort(blend, (x, labels)), Context()).weights @ [-1, 1]
    centred = np.concatenate([own - own.mean(axis=0) for own in np.split(x, 5)])
    [expected] = LinearDiscriminantAnalysis().fit(centred, labels).coef_
    np.testing.assert_allclose(weights / np.linalg.norm(weights), expected / np.linalg.norm(expected), atol=1e-6)


def test_a_source_helps_two_subjects_whatever_its_levels_and_units():
    generator = np.random.default_rng(0)
    target, (x, labels) = people(generator, 2), people(generator, 20)
    helped = auc(BORROW, target, (x, labels))
    assert helped > auc(BORROW.baseline(), target) + 0.03
    assert auc(BORROW, target, (50 + 7 * x, labels)) == pytest.approx(helped, abs=1e-3)


def test_a_reversed_source_does_a_large_study_no_harm():
    generator = np.random.default_rng(0)
    target, source = people(generator, 25), people(generator, 25, -2 * EFFECT)
    alone = auc(BORROW.baseline(), target)
    assert auc(BORROW.baseline(), target, source) < 0.5 < alone - 0.2
    assert auc(BORROW, target, source) > alone - 0.005


def test_a_source_of_one_class_a_person_is_refused():
    generator = np.random.default_rng(0)
    x, _ = people(generator, 4)
    with pytest.raises(NotPossibleError, match="more than one class"):
        auc(BORROW, people(generator, 2), (x, np.arange(len(x)) // EPOCHS % 2))


@pytest.mark.parametrize("classes", [2, 3])
def test_it_runs_on_recordings_beside_itself_without_sources(run, classes):
    dataset = {"use": "simulated", "subjects": 3, "seconds": 14, "classes": classes, "effect": 2, "channels": 8}
    sources = simulated_source(classes=classes, channels=8, seconds=14, subjects=3)
    scores = run(dataset=dataset, sources=sources, models="borrow").scores.groupby("arm")["auc"].mean()
    assert scores[["borrow", "borrow:target-only"]].min() > 0.7
