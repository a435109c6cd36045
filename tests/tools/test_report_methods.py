import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mindload import Classifier, Experiment, Registry, Results
from mindload.engine.provenance import described
from mindload_preprocessing import montage
from mindload_preprocessing.epoching import AUTOMATIC_LIMITS
from mindload_tools.report import phrases, write_report
from mindload_tools.report.methods import Methods
from mindload_tools.report.stored import StoredRun

TESTS = Path(__file__).parents[1]
PHRASED = [component for component in Registry.installed().classes() if component.phrase]
EXAMPLES = {  # for those with required settings
    "custom": {"view": "psd"},
    "sklearn": {"estimator": "sklearn.naive_bayes.GaussianNB"},
    "function": {"title": "mine", "function": abs},
    "joined": {"views": ["psd", "tangent"]},
    "to-cap": {"sites": ["F3", "O1"]},
}


def test_methods_follow_the_settings_and_cite_in_order(run, tmp_path):
    changes = {"bandpass.high": 30, "paper.skip": ["ica"], "psd.bands": [[4, 8], [8, 13]], "psd.relative": False}
    models = {"mine": {"use": "spectral", "classifier": "lda"}, "csp": {}}
    text = Methods(
        StoredRun(Results.load(run(tmp_path / "results", preprocess="paper", models=models, set=changes).folder))
    ).text()
    for words in ("0.5–30 Hz", "absolute band power", "4–8 and 8–13 Hz", "5 recordings of 5 subjects", "not real EEG"):
        assert words in text
    for words in ("ICA", "support vector", "Ablin"):
        assert words not in text
    body, _, references = text.partition("\n[1] ")
    cited = [int(number) for group in re.findall(r"\[([\d, ]+)\]", body) for number in group.split(",")]
    assert list(dict.fromkeys(cited)) == list(range(1, len(references.strip().splitlines()) + 1))
    assert "Perrin et al. 1989" in references


@pytest.mark.parametrize("component", PHRASED, ids=lambda component: component.name)
def test_each_phrase_fits_its_component(component):
    if any(field.is_required() for field in component.model_fields.values()):
        component = component.model_validate(EXAMPLES[component.name])
    else:
        component = component()
    words = phrases.phrase(described(component, ()) | {"summary": "Summary."}, str, {})
    assert not words.startswith("summary")
    assert "{" not in words


@pytest.mark.parametrize(
    ("caps", "words"), [([4], "above 800 µV,"), ([14, 19], "above 200 µV,"), ([14, 64], "150 µV (32 or more channels)")]
)
def test_auto_is_told_as_what_it_meant(caps, words):
    reject = Experiment(preprocess="paper").preprocess[0].reject
    assert words in phrases.phrase(described(reject, caps), str, {})
    stated = set(map(int, re.findall(r"\d+", type(reject).model_fields["limit"].description)))
    assert stated == {*AUTOMATIC_LIMITS, montage.FEW, montage.DENSE}


@pytest.mark.parametrize(("caps", "is_cited"), [([19], False), ([64], True), ([19, 64], True)])
def test_iclabel_is_cited_only_where_it_ran(caps, is_cited):
    ica = Experiment(preprocess="paper").preprocess[0].ica
    assert ("Pion-Tonachini" in described(ica, caps)["citation"]) == is_cited


def test_tuned_settings_are_told_by_their_candidates_and_not_by_their_defaults(run):
    tune = {"classifier.c": [0.1, 10], "view.bands": [[[4, 8]], [[4, 8], [8, 13]]]}
    text = Methods(StoredRun(run(models={"mine": {"view": "psd", "classifier": "logistic", "tune": tune}}))).text()
    assert "the classifier's C from 0.1 and 10; the view's bands from (4–8) and (4–8 and 8–13)." in text
    assert "C = [tuned]" in text
    assert "[tuned] Hz" in text
    assert "tune =" not in text


def test_an_estimators_brackets_survive_its_second_mention():
    estimator = make_pipeline(StandardScaler(), LogisticRegression(C=3, random_state=1))
    classifier = described(Classifier.model_validate(estimator).updated({"standardise": True}), ())
    told = {}
    name = " ".join(repr(estimator).split())
    assert phrases.phrase(classifier, str, told) == f"{name} (standardised features)"
    assert phrases.phrase(classifier, str, told) == f"{name} (as above)"


def test_results_of_format_1_give_the_report_that_their_release_gave(tmp_path):
    folder = shutil.copytree(TESTS / "core/data/format-1", tmp_path / "results")
    qc = pd.read_csv(folder / "qc.csv")
    qc.assign(rejected=["1 flat", "", "", "3 flat; 15 over 200 µV"]).to_csv(folder / "qc.csv", index=False)
    page = write_report(folder).read_text("utf-8")
    # That release wrote this file from the same results. Its facts must stay, whatever has been reworded since.
    released = (TESTS / "tools/data/format-1-methods.txt").read_text("utf-8")
    released = released.replace(
        "The one family of 12 tests was corrected per metric by",
        "The p-values of 12 main tests were corrected together, per metric, by",
    )
    assert (folder / "methods.txt").read_text("utf-8") == released
    rejected = pd.read_csv(folder / "tables/data-rejected.csv")
    assert dict(zip(rejected["reason"], rejected["epochs"], strict=True)) == {"flat": 4, "over 200 µV": 15}
    assert page.count("<svg") == len(list((folder / "figures").iterdir())) == 6
    assert "Simulated data" in page


def test_format_1_marked_random_weights_by_a_name(tmp_path):
    folder = shutil.copytree(TESTS / "core/data/format-1", tmp_path / "results")
    file = folder / "provenance.json"
    file.write_text(file.read_text("utf-8").replace('"name": "tangent"', '"name": "theirs-random"'), "utf-8")
    assert "Random weights (stack and riemann)" in StoredRun(Results.load(folder)).caveat()
