import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.spatialfilters import CSP
from pyriemann.tangentspace import TangentSpace
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mindload import Cohort, Context, MindloadError, NotPossibleError, Specialist, View
from mindload_models.splits import inner_splits


def cohort_of(people, classes=2, sources=0, seed=0):
    generator = np.random.default_rng(seed)
    groups, labels = np.repeat(np.arange(people), 12 * classes), np.tile(np.arange(classes), 12 * people)
    signals = generator.standard_normal((len(groups), 8, 40)) * generator.lognormal(0, 0.1, (people, 8, 1))[groups]
    signals[:, 0] *= 1 + 0.2 * labels[:, None]
    features = {View.named("covariance").id: signals @ signals.mT / 40}
    datasets, names = (groups >= people - sources).astype(int), tuple("abc"[:classes])
    return Cohort(
        features, labels, datasets, groups, groups, groups, np.arange(len(groups)), names, tuple("12345678"), 1
    )


def peers():
    return {
        "riemann": make_pipeline(
            TangentSpace(), StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-8)
        ),
        "csp": make_pipeline(CSP(nfilter=6), LinearDiscriminantAnalysis()),
    }


@pytest.mark.parametrize("name", ["riemann", "csp"])
def test_a_specialist_equals_the_plain_pipeline(name):
    cohort, new = cohort_of(6), cohort_of(1, seed=1)
    [x], [new_x] = cohort.features.values(), new.features.values()
    ours = Specialist.named(name).fit(cohort, Context()).predict(new.features)
    np.testing.assert_allclose(ours, peers()[name].fit(x, cohort.labels).predict_proba(new_x), atol=5e-3)


def test_the_stack_equals_plain_nested_stacking():
    cohort, new = cohort_of(20), cohort_of(1, seed=1)
    [x], [new_x], y = cohort.features.values(), new.features.values(), cohort.labels
    options = {"groups": cohort.groups, "cv": GroupKFold(10), "method": "predict_proba"}
    opinions = np.hstack([cross_val_predict(peer, x, y, **options) for peer in peers().values()])
    outer = np.hstack([peer.fit(x, y).predict_proba(new_x) for peer in peers().values()])
    expected = LogisticRegression(class_weight="balanced").fit(opinions, y).predict_proba(outer)
    stack = Specialist.named({"use": "stack", "members": ["riemann", "csp"]})
    np.testing.assert_allclose(stack.fit(cohort, Context()).predict(new.features), expected, atol=0.01)


def test_csp_filters_are_refitted_without_the_held_out_subjects():
    cohort = cohort_of(6)
    [x] = cohort.features.values()
    expected = cross_val_predict(
        peers()["csp"], x, cohort.labels, groups=cohort.groups, cv=GroupKFold(3), method="predict_proba"
    )
    np.testing.assert_allclose(
        Specialist.named("csp").out_of_fold(cohort, inner_splits(cohort, 3), Context()), expected
    )


def test_combinations_nest_and_take_three_classes():
    cohort, new = cohort_of(6, classes=3), cohort_of(4, classes=3, seed=1)
    kernel = {"use": "custom", "view": "csp", "classifier": "svm"}
    inner = {"use": "stack", "members": [kernel, "csp"], "inner_folds": 2}
    members = [Specialist.named(spec) for spec in (inner, "riemann")]
    answers = [member.fit(cohort, Context()).predict(new.features) for member in members]
    vote = Specialist.named({"use": "vote", "members": members})
    np.testing.assert_allclose(vote.fit(cohort, Context()).predict(new.features), np.mean(answers, axis=0))
    outer = Specialist.named({"use": "stack", "members": [vote, "csp"], "inner_folds": 2})
    assert (outer.fit(cohort, Context()).predict(new.features).argmax(axis=1) == new.labels).mean() > 0.42


@given(st.integers(2, 14), st.integers(0, 3), st.integers(2, 10))
def test_inner_folds_validate_each_target_subject_once_and_whole(targets, sources, count):
    cohort = cohort_of(targets + sources, sources=sources)
    splits = inner_splits(cohort, count)
    assert sorted(np.concatenate([test for _, test in splits])) == list(np.flatnonzero(cohort.datasets == 0))
    for train, test in splits:
        assert not set(cohort.groups[train]) & set(cohort.groups[test])
        assert len(train) + len(test) == len(cohort)


def test_inner_folds_refuse_a_class_that_one_subject_alone_has():
    cohort = cohort_of(3)
    with pytest.raises(NotPossibleError, match="at least two training subjects"):
        inner_splits(cohort[(cohort.labels == 0) | (cohort.groups == 0)], 10)


@given(st.integers(0, 1000), st.integers(3, 8), st.sampled_from([2, 3]))
def test_a_stack_never_counts_a_member_against_its_own_answer(seed, people, classes):
    cohort = cohort_of(people, classes, seed=seed)
    cohort = replace(cohort, labels=np.random.default_rng(seed).permutation(cohort.labels))
    combine = Specialist.named({"use": "stack", "members": ["riemann", "csp"]}).fit(cohort, Context()).combine
    unsure = np.full((1, 2 * classes), 1 / classes)
    for member, label in itertools.product(range(2), range(classes)):
        sure = unsure.copy()
        sure[0, member * classes : (member + 1) * classes] = np.eye(classes)[label]
        scores = np.log(combine(sure) / combine(unsure))[0]
        assert scores.argmax() == label


def test_on_four_real_people_the_stack_keeps_up_with_the_vote(run, real_data):
    dataset = {"use": "eegmat", "path": real_data / "eegmat", "subjects": [4, 12, 20, 29]}
    auc = run(dataset=dataset, preprocess="paper", models=["stack", "vote"]).scores.groupby("arm")["auc"].mean()
    assert auc["stack"] > max(0.5, auc["vote"] - 0.03)


def test_stacks_that_would_never_end_are_refused():
    model = "csp"
    for _ in range(6):
        model = {"use": "stack", "members": [model]}
    with pytest.raises(MindloadError, match="limit is 5,000"):
        Specialist.named(model)
