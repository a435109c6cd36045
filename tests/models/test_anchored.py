"""`anchored` against its two parts, and where a trained model misleads."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from mindload import Aligner, Context, NotPossibleError, Specialist, View
from two_datasets import cohort_of

PEOPLE, EPOCHS = 6, 100
POWER, INDEX = View.named("band-power"), View.named("portable")


def lab(seed, effect=1.0, sites=("Fz", "Cz", "P3", "P4")):
    """Load lifts the index by one SD in every lab, and band power by this lab's own `effect`."""
    generator = np.random.default_rng(seed)
    labels, groups = np.arange(PEOPLE * EPOCHS) % 2, np.arange(PEOPLE * EPOCHS) // EPOCHS
    power = generator.normal(size=(len(labels), 3)) + effect * (labels[:, None] - 0.5)
    index = 2 * (generator.normal(size=len(labels)) + labels)[:, None]
    cohort = cohort_of(power, labels, 0 * labels, POWER, groups)
    return replace(cohort, features=cohort.features | {INDEX.id: index}, channels=sites)


def fitted(**settings):
    model = Specialist.named({"use": "anchored", "model": {"view": "band-power", "classifier": "lda"}, **settings})
    return model.fit(lab(0), Context())


def high(predictor, cohort):
    return predictor.predict(cohort.features)[:, 1]


def test_the_index_has_its_share_of_the_spread_within_a_person():
    cohort = lab(0)
    model, index, both = (logit(high(fitted(share=share), cohort)) for share in (0, 1, 0.25))
    np.testing.assert_allclose(both, 0.75 * model + 0.25 * index, atol=1e-6)
    assert index.reshape(PEOPLE, -1).var(axis=1).mean() == pytest.approx(model.reshape(PEOPLE, -1).var(axis=1).mean())
    assert roc_auc_score(cohort.labels, index) == pytest.approx(roc_auc_score(cohort.labels, INDEX.of(cohort.features)))


def test_it_holds_in_a_lab_where_the_trained_model_is_inverted():
    other = lab(1, effect=-0.3)
    assert roc_auc_score(other.labels, high(fitted(share=0), other)) < 0.45
    assert roc_auc_score(other.labels, high(fitted(), other)) > 0.6


def test_it_needs_nothing_of_a_new_person_and_adapts_to_their_rest_if_asked():
    model = Specialist.named("anchored")
    assert model.access() == "none"
    assert model.access(Aligner.named("rest-baseline")) == "baseline"
    person = lab(1)
    louder = replace(person, features=person.features | {INDEX.id: INDEX.of(person.features) - 20})
    quiet, loud = (high(fitted().adapt(own.features, None), own) for own in (person, louder))
    np.testing.assert_allclose(quiet, loud, atol=1e-9)


def test_a_cap_that_is_too_small_for_the_index_is_refused():
    with pytest.raises(NotPossibleError, match="'anchored' needs 4 scalp sites"):
        Specialist.named("anchored").fit(lab(0, sites=("Fp1", "Fp2")), Context())
