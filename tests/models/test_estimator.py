import pickle

import mne
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_array
from sklearn.utils.estimator_checks import check_estimator

from mindload import MindloadError
from mindload_models.estimator import SpecialistClassifier

CHANNELS = ["F3", "F4", "O1", "O2"]


@pytest.fixture(scope="module")
def planted():
    """Simulated noise in volts, with alpha on O1 in the class "easy"."""
    chance = np.random.default_rng(0)
    x = chance.normal(0, 10e-6, (96, 4, 256))
    y = np.tile(["easy", "hard"], 48)
    x[y == "easy", 2] += 12e-6 * np.sin(2 * np.pi * 10 * np.arange(256) / 128)
    return x, y, np.repeat(list("abcd"), 24)


def test_stack_finds_a_planted_effect_in_cross_validation(planted):
    x, y, subjects = planted
    classifier = SpecialistClassifier(rate=128)
    scores = cross_val_score(classifier, x, y, groups=subjects, cv=GroupKFold(2), params={"subjects": subjects})
    assert scores.min() > 0.9


def test_volts_microvolts_and_mne_epochs_agree(planted):
    x, y, _ = planted
    classifier = SpecialistClassifier({"view": {"use": "psd", "relative": False}}, rate=128)
    epochs = mne.EpochsArray(x, mne.create_info(CHANNELS, 128, "eeg"), verbose="error")
    expected = clone(classifier).fit(x, y).predict_proba(x)
    np.testing.assert_allclose(clone(classifier).fit(x * 1e6, y).predict_proba(x * 1e6), expected, atol=1e-8)
    reordered = epochs.copy().reorder_channels(CHANNELS[::-1])
    np.testing.assert_allclose(classifier.fit(epochs, y).predict_proba(reordered), expected, atol=1e-8)


def test_it_can_be_searched_and_pickled(planted):
    x, y, _ = planted
    search = GridSearchCV(SpecialistClassifier(rate=128), {"model": ["csp", "riemann"]}, cv=2).fit(x, y)
    assert (pickle.loads(pickle.dumps(search)).predict(x) == y).mean() > 0.9


def test_mistakes_are_named(planted):
    x, y, _ = planted
    with pytest.raises(MindloadError, match="sampling rate"):
        SpecialistClassifier().fit(x, y)
    with pytest.raises(MindloadError, match="must have"):
        SpecialistClassifier("riemann", rate=128).fit(x, y).predict(x[:, :3])
    with pytest.raises(MindloadError, match="Epoch 1 is flat"):
        SpecialistClassifier("riemann", rate=128).fit(x * (y == "easy")[:, None, None], y)


@pytest.mark.filterwarnings("ignore")
def test_stack_runs_in_moabb_with_its_subjects(tmp_path, monkeypatch):
    for name in ("_MNE_FAKE_HOME_DIR", "MNE_DATA"):  # MOABB writes to MNE's configuration
        monkeypatch.setenv(name, str(tmp_path))
    pytest.importorskip("moabb")
    from moabb.datasets.fake import FakeDataset
    from moabb.evaluations import CrossSubjectEvaluation
    from moabb.paradigms import LeftRightImagery

    from mindload_models import combinations

    seen, splits = [], combinations.inner_splits
    monkeypatch.setattr(combinations, "inner_splits", lambda c, n: seen.append(len(set(c.groups))) or splits(c, n))
    dataset = FakeDataset(["left_hand", "right_hand"], n_subjects=3, n_sessions=1, n_runs=1, seed=0)
    evaluation = CrossSubjectEvaluation(LeftRightImagery(), [dataset], overwrite=True, hdf5_path=str(tmp_path))
    scores = evaluation.process({"stack": make_pipeline(SpecialistClassifier("stack", rate=128))})["score"]
    assert scores.between(0, 1).tolist() == [True] * 3
    assert seen == [2, 2, 2]


def test_a_personal_aligner_must_be_adapted_and_then_removes_the_persons_gain(planted):
    x, y, subjects = planted
    classifier = SpecialistClassifier({"view": {"use": "psd", "relative": False}}, rate=128, aligner="subject")
    classifier.fit(x[:72], y[:72], subjects[:72])
    with pytest.raises(MindloadError, match="Call adapt"):
        classifier.predict(x[72:])
    plain, amplified = (classifier.adapt(gain * x[72:84]).predict_proba(gain * x[84:]) for gain in (1, 5))
    np.testing.assert_allclose(amplified, plain, atol=1e-8)
    assert (classifier.classes_[plain.argmax(axis=1)] == y[84:]).mean() > 0.9


@pytest.mark.parametrize(
    ("low", "high", "order"), [("low", "high", None), ("rest", "arithmetic", ["rest", "arithmetic"]), ("2", "10", None)]
)
def test_a_baseline_is_of_the_lowest_class_whatever_the_alphabet_says(planted, low, high, order):
    x, y, subjects = planted
    y, new = np.where(y == "easy", low, high), subjects == "d"
    classifier = SpecialistClassifier("psd-linear", rate=128, aligner="rest-baseline", order=order)
    adapted = classifier.fit(x[~new], y[~new], subjects[~new]).adapt(x[new & (y == low)])
    assert adapted.score(x[new], y[new]) > 0.9
    assert roc_auc_score(y[new], adapted.predict_proba(x[new])[:, 1]) > 0.9


def test_a_baseline_needs_an_order_where_the_labels_have_none(planted):
    with pytest.raises(MindloadError, match="`order`"):
        SpecialistClassifier("psd-linear", rate=128, aligner="rest-baseline").fit(*planted)


@pytest.mark.parametrize("channels", [None, ["E0", "E1", "E2", "E3"], ["A1", "B2", "C3", "C4"]])
def test_channels_that_are_no_sites_are_not_mirrored(channels):
    x, y = np.random.default_rng(0).normal(0, 1e-5, (120, 4, 256)), np.arange(120) % 2
    for first in (1, 2):  # the classes differ in which of two neighbours is louder
        louder = x.copy()
        louder[np.arange(120), first + y] *= 2
        classifier = SpecialistClassifier("multiband", rate=128, channels=channels).fit(louder[:80], y[:80])
        assert classifier.score(louder[80:], y[80:]) > 0.95


def test_mne_epochs_go_through_cross_validation_as_their_array_does(planted):
    x, y, subjects = planted
    epochs = mne.EpochsArray(x, mne.create_info(CHANNELS, 128, "eeg"), verbose="error")
    options = {"groups": subjects, "cv": GroupKFold(2), "scoring": "neg_log_loss", "error_score": "raise"}
    expected = cross_val_score(SpecialistClassifier("multiband", rate=128, channels=CHANNELS), x, y, **options)
    np.testing.assert_allclose(cross_val_score(SpecialistClassifier("multiband"), epochs, y, **options), expected)


@pytest.mark.parametrize(
    ("model", "key", "useless", "useful"),
    [
        ("psd-linear", "model__classifier__c", 1e-9, 1.0),
        ("psd-linear", "model__view__bands", [[20, 30], [30, 40]], [[8, 13], [20, 30]]),
        ({"use": "vote", "members": ["riemann"]}, "model__riemann__classifier__c", 1e-9, 1.0),
        ({"view": "psd", "classifier": LogisticRegression()}, "model__classifier__C", 1e-9, 1.0),
    ],
)
def test_a_search_reaches_nested_settings(planted, model, key, useless, useful):
    x, y, _ = planted
    grid = {key: [useless, useful]}
    search = GridSearchCV(SpecialistClassifier(model, rate=128), grid, scoring="neg_log_loss", cv=2).fit(x, y)
    assert search.best_params_ == {key: useful}
    assert np.diff(search.cv_results_["mean_test_score"]) > 0.2


def test_nested_settings_are_listed_and_a_misspelt_one_is_named():
    classifier = SpecialistClassifier(aligner="subject").set_params(model__csp__view__filters=4, aligner__emphasis=1)
    params = clone(classifier).get_params()
    assert (params["model__csp__view__filters"], params["aligner__emphasis"]) == (4, 1)
    with pytest.raises(ValueError, match="Did you mean 'inner_folds'"):
        classifier.set_params(model__inner_fold=3)


class OnRows(SpecialistClassifier):
    """scikit-learn's checks give tables. Here each value is a channel of an epoch, and the view takes it back out."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = True, False
        return tags

    def _learn_layout(self, given):
        super()._learn_layout(self._as_epochs(given))

    def _features(self, given, views):
        return super()._features(self._as_epochs(given), views)

    def _as_epochs(self, given):
        return check_array(given, dtype=float)[:, :, None] + [0, 1]


def first_samples(epochs):
    return epochs.data[:, :, 0]


ABOUT_COLUMNS = {"check_n_features_in_after_fitting": "it expects a message that counts columns"}


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    check_estimator(SpecialistClassifier())
    on_rows = OnRows({"view": first_samples, "classifier": "logistic"}, rate=1, units="V")
    outcomes = check_estimator(on_rows, expected_failed_checks=ABOUT_COLUMNS, on_fail=None)
    assert {row["check_name"]: row["exception"] for row in outcomes if row["status"] == "failed"} == {}
    assert sum(row["status"] == "passed" for row in outcomes) > 45
