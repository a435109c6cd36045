from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Literal

import numpy as np
import pytest
from scipy.signal import periodogram
from sklearn.metrics import roc_auc_score

from mindload import Experiment
from mindload.cli import summary
from mindload.engine import Runner
from mindload_datasets.simulated import Simulated
from mindload_evaluation.artefacts import ArtefactPower, comes_close
from mindload_features.artefacts import blinks
from mindload_preprocessing.montage import positions
from real_rest import null_study

NO_ICA = {"use": "paper", "skip": ["ica"]}


class Spoilt(Simulated):
    """Its high load comes with blinks or with muscle noise."""

    name = "spoilt"
    artefact: Literal["blinks", "muscle", "none"] = "none"

    def recordings(self):
        for number, recording in enumerate(super().recordings()):
            yield replace(recording, load=partial(self._spoilt, recording, number))

    def _spoilt(self, recording, number):
        raw = recording.load()
        channels, samples = tuple(raw.ch_names), raw.n_times
        if self.artefact == "blinks":
            added = 0.5 * blinks(channels, self.rate, samples, per_minute=45)
        else:
            white = np.fft.rfft(np.random.default_rng(number).standard_normal((len(channels), samples)))
            noise = np.fft.irfft(white * (np.fft.rfftfreq(samples, 1 / self.rate) > 20), samples)
            sideways = np.abs(positions(channels)[:, :1])
            added = 4e-6 * (sideways / sideways.max()) ** 2 * noise * (self.artefact == "muscle")
        [high] = [span for span in recording.spans if span.condition == "high"]
        during = (raw.times >= high.start) & (raw.times < high.end)
        return raw.apply_function(lambda data: data + added * during, channel_wise=False)


def spoilt(artefact, **settings):
    return Spoilt(**{"artefact": artefact, "effect": 2 * (artefact == "none"), "subjects": 6, "seconds": 20} | settings)


def suspects(results, evaluator):
    table = results.tables.get(f"{evaluator}-warnings", {"text": []})
    return [text.split()[0] for text in table["text"]]


CASES = [("blinks", ["Eye"]), ("muscle", ["Muscle"]), ("none", [])]


@pytest.mark.parametrize("channels", [14, 4])
@pytest.mark.parametrize(("artefact", "expected"), CASES)
def test_a_plain_run_names_a_planted_artefact_and_leaves_a_clean_effect_alone(run, artefact, expected, channels):
    results = run(dataset=spoilt(artefact, channels=channels), preprocess=NO_ICA, models="psd-linear")
    assert results.scores["auc"].mean() > 0.7
    assert suspects(results, "loso") == expected


@pytest.mark.parametrize(("artefact", "expected"), [CASES[1], CASES[2]])
def test_the_controls_name_muscle_and_leave_a_clean_effect_alone(run, artefact, expected):
    controls = {"controls": {"only": ["frontal", "bands"]}}
    results = run(dataset=spoilt(artefact), preprocess=NO_ICA, models="riemann", evaluators=controls)
    assert suspects(results, "controls") == expected


def test_the_controls_name_blinks(run):
    controls = {"controls": {"only": ["frontal", "bands"]}}
    results = run(dataset=spoilt("blinks"), preprocess=NO_ICA, models="riemann", evaluators=controls)
    assert suspects(results, "controls") == ["Eye"]


def blinking(raw):
    added = 0.6 * blinks(tuple(raw.ch_names), raw.info["sfreq"], raw.n_times, per_minute=40)
    return raw.apply_function(lambda data: data + added, channel_wise=False)


@pytest.mark.parametrize("drop", [(), ("F7", "F3", "Fz", "F4", "F8", "C3", "Cz", "C4", "P7", "P3", "Pz", "P4", "P8")])
def test_blinks_in_one_class_of_real_rest_leave_the_default_at_chance(run, real_data, tmp_path, drop):
    dataset = null_study(real_data, tmp_path, blinking, people=12)
    results = run(dataset=dataset, set={"channels.drop": drop})
    assert results.scores["auc"].mean() < 0.62


def test_a_run_names_removed_blinks_for_a_model_that_keeps_the_eyes_patterns(run, real_data, tmp_path):
    results = run(dataset=null_study(real_data, tmp_path, blinking, people=12), set={"band-covariance.eyes": 0})
    assert "Blinks" in suspects(results, "loso")


def test_a_study_shows_the_warning_before_any_table(run, tmp_path):
    study = {"use": "study", "only": "stacking"}
    settings = {"preprocess": NO_ICA, "evaluators": study, "set": {"stack.inner_folds": 2}}
    results = run(tmp_path / "out", dataset=spoilt("muscle"), **settings)
    page = (results.folder / "report.html").read_text("utf-8")
    for text, table in ((page, "<table"), (results._repr_html_(), "<table"), (summary(results), "mean ± SD")):
        assert text.index("Muscle activity could explain") < text.index(table)


def test_the_score_of_a_sign_agrees_with_scikit_learn(run, cache):
    settings = {"dataset": spoilt("blinks"), "preprocess": NO_ICA, "models": "psd-linear"}
    corpus = Runner(cache, jobs=1).corpus(Experiment(**settings).data()[0])
    [signs] = corpus.features([ArtefactPower()], np.arange(len(corpus.index))).values()
    people = [own for _, own in corpus.index.groupby("subject")]
    aucs = np.mean([[roc_auc_score(own["label"], sign[own.index]) for sign in signs.T[:2]] for own in people], axis=0)
    assert run(**settings).tables["loso-artefacts"]["auc"].tolist() == pytest.approx(np.maximum(aucs, 1 - aucs))


def test_the_signs_are_band_power_as_scipy_gives_it():
    data = np.random.default_rng(0).normal(1, 1e-5, (5, 2, 256))
    epochs = SimpleNamespace(data=data, rate=128.0, channels=("first", "second"), blinked=None)
    frequencies, density = periodogram(data, 128, np.hanning(256))
    bands = [(frequencies >= low) & (frequencies < high) for low, high in ((0.5, 3), (30, 45))]
    expected = np.column_stack([np.log(density[..., band].sum(axis=2)).mean(axis=1) for band in bands])
    signs = ArtefactPower().extract(epochs)[:, :2]
    np.testing.assert_allclose(signs - signs[0, 0], expected - expected[0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("auc", "low", "real", "expected"),
    [(0.83, 0.7, 0.9, True), (0.81, 0.7, 0.9, False), (0.9, 0.8, 0.7, True), (0.7, 0.45, 0.7, False)],
)
def test_close_is_four_fifths_of_the_lead_over_chance(auc, low, real, expected):
    assert comes_close({"auc": auc, "auc_low": low}, {"auc": real}) == expected
