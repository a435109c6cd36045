"""Functions and lists as views, any estimator as a classifier, and `tune`."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from mindload import Classifier, Context, Experiment, MindloadError, Specialist, View
from mindload.engine import Runner, load_state, save_state
from mindload_tools.conformance._samples import sample_cohort, sample_epochs
from mindload_tools.decoders import Decoder, train

COHORT = {"use": "simulated", "subjects": 4, "seconds": 20, "channels": 6}


def log_variance(epochs):
    return np.log(epochs.data.var(axis=2))


def fitted_and_new(spec):
    model = Specialist.named(spec)
    model.check_installed()
    cohort, person = sample_cohort(model.views()), sample_cohort(model.views(), people=1, seed=5)
    return model, cohort, person, model.fit(cohort, Context())


@pytest.mark.parametrize(
    ("view", "estimator"),
    [
        ("psd", RandomForestClassifier(10, max_depth=None, random_state=3)),
        ("psd", make_pipeline(MinMaxScaler((-1, 1)), SelectKBest(k=5), LogisticRegression(class_weight={0: 2, 1: 1}))),
        ("covariance", MDM()),
        ("waveform", make_pipeline(Covariances("oas"), TangentSpace(), LogisticRegression())),
        (log_variance, LogisticRegression()),
    ],
)
def test_an_estimator_predicts_as_it_does_on_its_own_and_after_saving(view, estimator):
    model, cohort, person, predictor = fitted_and_new({"view": view, "classifier": estimator})
    x, new = (model.view.of(part.features).astype(float) for part in (cohort, person))
    expected = clone(estimator).fit(x, cohort.labels).predict_proba(new)
    np.testing.assert_allclose(predictor.predict(person.features), expected, atol=1e-4)
    save_state(predictor, file := io.BytesIO())
    file.seek(0)
    np.testing.assert_array_equal(load_state(file).predict(person.features), predictor.predict(person.features))


def test_scores_become_probabilities_in_the_same_order():
    model, cohort, person, predictor = fitted_and_new({"view": "psd", "classifier": SVC(kernel="linear")})
    scores = SVC(kernel="linear").fit(model.view.of(cohort.features), cohort.labels)
    expected = scores.decision_function(model.view.of(person.features))
    probabilities = predictor.predict(person.features)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(np.argsort(probabilities[:, 1]), np.argsort(expected))


def test_a_search_by_group_is_handed_the_subjects():
    search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=GroupKFold(5))
    *_, person, predictor = fitted_and_new({"view": "psd", "classifier": search})
    assert predictor.predict(person.features).shape == (16, 2)


@pytest.mark.parametrize("names", [["psd", "tangent"], ["csp", ["psd", log_variance]], ["psd", "covariance"]])
def test_a_list_of_views_gives_each_ones_features_side_by_side(names):
    labels = np.arange(24) % 2
    training, new = sample_epochs(labels), sample_epochs(labels, seed=1)

    def features(view):
        transform, _ = view.fit(view.source.extract(training), labels)
        return transform(view.source.extract(new)).reshape(len(new), -1)

    expected = np.hstack([features(View.model_validate(name)) for name in names])
    np.testing.assert_allclose(features(View.model_validate(names)), expected)


def test_functions_that_differ_only_in_what_they_refer_to_are_told_apart(run):
    models = {f"m{k}": {"view": lambda epochs, k=k: log_variance(epochs)[:, k], "classifier": "lda"} for k in (0, 5)}
    first, second = (
        own["p_high"].to_numpy() for _, own in run(dataset=COHORT, models=models).predictions.groupby("arm")
    )
    assert np.abs(first - second).max() > 0.05


def test_a_function_that_writes_into_its_epochs_spoils_no_other_view(run):
    def spoiling(epochs):
        features = log_variance(epochs)
        epochs.data[:] = 0
        return features

    models = {"first": {"view": spoiling}, "second": {"view": log_variance}}
    first, second = (own["p_high"].tolist() for _, own in run(dataset=COHORT, models=models).predictions.groupby("arm"))
    assert first == second


def test_a_file_gives_what_python_gives_and_so_does_the_file_that_a_run_writes(tmp_path):
    (tmp_path / "forest.toml").write_text("""
        [models.forest]
        view = ["psd", "tangent"]
        tune.classifier.max_depth = [2, "None"]
        [models.forest.classifier]
        use = "sklearn"
        estimator = "sklearn.ensemble.RandomForestClassifier"
        options = { n_estimators = 5 }
    """)
    settings = {"view": ["psd", "tangent"], "tune": {"classifier.max_depth": [2, None]}}
    in_python = Experiment(models={"forest": settings | {"classifier": RandomForestClassifier(5)}})
    (tmp_path / "written.toml").write_text(in_python.to_toml())
    assert Experiment.from_file(tmp_path / "written.toml").models == in_python.models
    for experiment in (in_python, Experiment.from_file(tmp_path / "forest.toml")):
        built = [candidate.classifier.built().get_params() for candidate in experiment.models[0].candidates()]
        assert built == [RandomForestClassifier(5, max_depth=depth, random_state=0).get_params() for depth in (2, None)]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"classifier": RandomForestClassifier}, "is a class"),
        ({"classifier": MinMaxScaler()}, "no predict_proba"),
        ({"classifier": {"use": "sklearn", "estimator": "os.system"}}, "no class that follows"),
        ({"classifier": {"use": "sklearn", "estimator": "sklearn.Forest"}}, "Cannot import"),
        ({"classifier": SVC(), "tune": {"classifier.c": [1, 2]}}, "Did you mean 'C'"),
        ({"classifier": "svm", "tune": {"classifier.cost": [1, 2]}}, "no setting 'cost'"),
        ({"classifier": "svm", "tune": {"classifier.c": 1}}, "a list of values"),
        ({"classifier": "svm", "tune": {"classifier.c": range(1, 300)}}, "the limit"),
        ({"classifier": MDM()}, r"cannot learn from features of shape \(\d+, 30\)"),
        ({"classifier": "mdm"}, "takes covariances"),
        ({"view": "waveform"}, "gives signals"),
        ({"view": lambda epochs: epochs.data.var(axis=0)}, "a row per epoch"),
    ],
)
def test_mistakes_are_named(run, model, cause):
    with pytest.raises(MindloadError, match=cause):
        run(dataset=COHORT, models={"mine": {"view": "psd"} | model})


def test_tune_picks_what_scikit_learn_does_on_folds_by_subject():
    depths, tree = [1, 2, 4, 8], DecisionTreeClassifier(random_state=0)
    model = Specialist.named({"view": "psd", "classifier": tree, "tune": {"classifier.max_depth": depths}})
    picks = []
    for seed in range(4):
        cohort = sample_cohort(model.views(), seed=seed)
        cohort = replace(cohort, datasets=np.zeros(len(cohort), int))
        search = GridSearchCV(tree, {"max_depth": depths}, scoring="roc_auc", cv=GroupKFold(5))
        search.fit(model.view.of(cohort.features), cohort.labels, groups=cohort.groups)
        picks.append(model.fit(cohort, Context()).facts()["tuned"]["classifier.max_depth"])
        assert picks[-1] == search.best_params_["max_depth"]
    assert len(set(picks)) > 1


def test_tune_can_choose_among_views():
    views = [{"use": "psd", "relative": relative} for relative in (True, False)]
    *_, person, predictor = fitted_and_new({"view": "psd", "tune": {"view": views}})
    assert predictor.facts()["tuned"] == {"view": views[1]}  # only absolute power differs between these classes
    assert roc_auc_score(person.labels, predictor.predict(person.features)[:, 1]) == 1


def saved(model, cache, path):
    experiment = Experiment(dataset=COHORT, models={"mine": model})
    decoder = train(experiment, score=False, runner=Runner(cache, jobs=1))
    decoder.save(path)
    raw = experiment.dataset.selected()[0].load()
    return raw, decoder.predict(raw)


def test_a_saved_forest_predicts_as_it_did(cache, tmp_path):
    model = {
        "view": ["psd", "tangent"],
        "classifier": RandomForestClassifier(10),
        "tune": {"classifier.max_depth": [2, 4]},
    }
    raw, before = saved(model, cache, tmp_path / "forest.decoder")
    assert before["p_high"].nunique() > 3
    assert Decoder.load(tmp_path / "forest.decoder").predict(raw).equals(before)


def test_a_decoder_knows_its_function_by_what_it_computes(cache, tmp_path):
    raw, before = saved({"view": ["psd", lambda epochs: log_variance(epochs)]}, cache, path := tmp_path / "f.decoder")
    with pytest.raises(MindloadError, match="is a Python function"):
        Decoder.load(path).predict(raw)
    with pytest.raises(MindloadError, match="No function that you gave"):
        Decoder.load(path, code=[lambda epochs: 2 * log_variance(epochs)])
    assert Decoder.load(path, code=[len, log_variance]).predict(raw).equals(before)
    (tmp_path / "mine.py").write_text("import numpy as np\nview = lambda epochs: np.log(epochs.data.var(axis=2))")
    assert Decoder.load(path, code=[tmp_path / "mine.py"]).predict(raw).equals(before)


class Mine(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        self.inner_ = LogisticRegression().fit(x, y)
        return self

    def predict_proba(self, x):
        return self.inner_.predict_proba(x)


def test_a_foreign_type_loads_only_once_it_is_named(cache, tmp_path):
    raw, before = saved({"view": "psd", "classifier": Mine()}, cache, path := tmp_path / "mine.decoder")
    name = f"{Mine.__module__}.Mine"
    with pytest.raises(MindloadError, match=f"--trust {name}"):
        Decoder.load(path)
    assert Decoder.load(path, trust=[name]).predict(raw).equals(before)


@pytest.mark.parametrize(
    ("module", "function"),
    [("os", "getcwd"), ("sklearn.utils._testing", "check_output"), ("sklearn.utils._show_versions", "show_versions")],
)
def test_a_function_that_no_estimator_needs_is_never_loaded(module, function):
    save_state(FunctionTransformer(log_variance), file := io.BytesIO())
    file.seek(0)
    arrays = dict(np.load(file))
    with zipfile.ZipFile(io.BytesIO(arrays["0"].tobytes())) as archive:
        schema = archive.read("schema.json").decode()
    schema = schema.replace(json.dumps(log_variance.__module__), json.dumps(module)).replace("log_variance", function)
    with zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", schema)
    np.savez(file := io.BytesIO(), **arrays | {"0": np.frombuffer(changed.getvalue(), np.uint8)})
    file.seek(0)
    with pytest.raises(MindloadError, match=f"holds {module}.{function}"):
        load_state(file)


def test_naming_an_estimator_imports_nothing():
    assert Classifier.named({"use": "sklearn", "estimator": "no_such_module.Forest"}).label == "sklearn"
    assert (
        Specialist.named({"view": "psd", "classifier": {"use": "sklearn", "estimator": "no.Forest"}}).label == "custom"
    )
