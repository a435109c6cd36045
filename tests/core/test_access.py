from dataclasses import dataclass

import numpy as np
import pytest

from doubles import STEPS, CuriousSpy, Spy, write_study
from mindload import Arm, Evaluator, Fold, MindloadError, NotPossibleError, Predictor, View
from mindload_evaluation.splits import SubjectFolds


class Plain(Evaluator):
    name = "plain"
    leak: str = ""

    def plan(self, experiment):
        def folds(index, seed):
            for fold in SubjectFolds("all", unlabelled=True)(index, seed):
                yield Fold(index, fold.holdouts) if self.leak else fold
                return

        yield Arm("arm", experiment.data()[0], experiment.models[0], folds, trains_on_subject=self.leak == "epochs")


@pytest.fixture
def spy_on(run, tmp_path):
    def spy_on(model, evaluator=None):
        Spy.seen.clear()
        study = write_study(tmp_path / "study", "abc", gain=3)
        results = run(
            cache=tmp_path / "cache", dataset=study, preprocess=STEPS, models=model, evaluators=evaluator or Plain()
        )
        return results, {call[0]: call[1:] for call in Spy.seen}

    return spy_on


def test_without_access_a_model_sees_nothing_of_the_held_out_subject_before_predicting(spy_on):
    _, seen = spy_on(Spy())
    [cohort], [features] = seen["fit"], seen["predict"]
    assert "adapt" not in seen
    assert set(cohort.groups) == {1, 2}
    [scored], [trained] = features.values(), cohort.features.values()
    assert not np.isin(scored[:, 0, 0], trained[:, 0, 0]).any()


def test_unlabelled_and_scored_epochs_come_without_labels_or_order(spy_on):
    results, seen = spy_on(CuriousSpy())
    assert set(results.scores["access"]) == {"unlabelled"}
    assert seen["adapt"][1] is None
    for features in (seen["adapt"][0], seen["predict"][0]):
        [covariances] = features.values()
        # Under load the last channel is stronger, so the order of the recordings would show as a step in its power.
        strong = covariances[:, -1, -1] > np.median(covariances[:, -1, -1])
        assert np.count_nonzero(np.diff(strong)) > 4


@pytest.mark.parametrize(("leak", "cause"), [("subject", "trains on a subject"), ("epochs", "trains on epochs")])
def test_an_evaluator_that_leaks_is_refused(spy_on, leak, cause):
    with pytest.raises(MindloadError, match=cause):
        spy_on(Spy(), Plain(leak=leak))


def test_a_held_out_subjects_labels_change_none_of_their_predictions(run, tmp_path):
    study = write_study(tmp_path / "study", "abcde")
    honest, swapped = (
        run(dataset=dataset, preprocess=STEPS, models=["stack", "vote"]).predictions
        for dataset in (study, study.updated({"swapped": "b"}))
    )
    own = honest["subject"] == "b"
    assert (honest["label"] != swapped["label"])[own].all()
    np.testing.assert_array_equal(honest["p_high"][own], swapped["p_high"][own])
    assert (honest["p_high"] != swapped["p_high"])[~own].all()


class Refusing(Spy):
    name = "refusing"

    def fit(self, cohort, context):
        raise NotPossibleError("These data do not suit it.")


class Optional(Evaluator):
    name = "optional"

    def plan(self, experiment):
        for model in experiment.models:
            yield Arm(model.label, experiment.data()[0], model, SubjectFolds("all"), optional=True)


def test_a_fit_that_is_not_possible_skips_an_optional_arm_and_ends_the_run_otherwise(spy_on):
    results, _ = spy_on([Refusing(), "csp"], Optional())
    assert set(results.scores["arm"]) == {"csp"}
    assert [skip["reason"] for skip in results.provenance["skipped"]] == ["These data do not suit it."]
    with pytest.raises(NotPossibleError, match="do not suit"):
        spy_on(Refusing())


@dataclass(frozen=True, eq=False)
class Centred(Predictor):
    view: View

    def predict(self, features):
        power = np.log(self.view.of(features)[:, -1, -1])
        high = 1 / (1 + np.exp(power.mean() - power))
        return np.column_stack([1 - high, high])


class Centring(Spy):
    name = "centring"

    def fit(self, cohort, context):
        return Centred(self.view)


class RecordingScaled(View):
    name = "recording-scaled"

    def extract(self, epochs):
        power = np.log(epochs.data.var(axis=2))
        return power - power.mean(axis=0)


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (Centring(), "specialist 'centring'"),
        ({"vote": {"members": [Centring(), "csp"]}}, r"one of its members \(centring, csp\),"),
        ({"mine": {"view": RecordingScaled(), "classifier": "lda"}}, "view 'recording-scaled'"),
    ],
)
def test_looking_at_a_persons_other_epochs_is_noticed(spy_on, model, culprit):
    with pytest.raises(MindloadError, match=f"{culprit} gives an epoch other values alone"):
        spy_on(model)
