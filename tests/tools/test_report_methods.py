import re

import pytest

from mindload import Experiment, Registry, Results
from mindload_preprocessing import montage
from mindload_tools.report import phrases
from mindload_tools.report.methods import Methods
from mindload_tools.report.stored import Stored


def test_methods_follow_the_settings_and_cite_in_order(run, tmp_path):
    changes = {"bandpass.high": 30, "paper.skip": ["ica"], "psd.bands": [[4, 8], [8, 13]], "psd.relative": False}
    models = {"mine": {"use": "spectral", "classifier": "lda"}, "csp": {}}
    text = Methods(
        Stored(Results.load(run(tmp_path / "results", preprocess="paper", models=models, set=changes).folder))
    ).text()
    for words in ("0.5–30 Hz", "absolute band power", "4–8 and 8–13 Hz", "5 recordings of 5 subjects", "not real EEG"):
        assert words in text
    for words in ("ICA", "support vector", "Ablin"):
        assert words not in text
    body, _, references = text.partition("\n[1] ")
    cited = [int(number) for group in re.findall(r"\[([\d, ]+)\]", body) for number in group.split(",")]
    assert list(dict.fromkeys(cited)) == list(range(1, len(references.strip().splitlines()) + 1))
    assert "Perrin et al. 1989" in references


@pytest.mark.parametrize(("kind", "name"), phrases.PHRASES)
def test_each_phrase_fits_its_component(kind, name):
    settings = Registry.installed().get(kind, name)().model_dump()
    described = {"kind": kind, "name": name, "citation": "", "summary": "Summary.", "settings": settings, "parts": []}
    assert not phrases.phrase(described, str, (), {}).startswith("summary")


@pytest.mark.parametrize(
    ("caps", "words"), [([4], "above 800 µV,"), ([14, 19], "above 200 µV,"), ([14, 64], "150 µV (32 or more channels)")]
)
def test_auto_is_told_as_what_it_meant(caps, words):
    reject = Experiment(preprocess="paper").preprocess[0].reject
    described = {"kind": "preprocessor", "name": "reject", "citation": "", "settings": dict(reject), "parts": []}
    assert words in phrases.phrase(described, str, caps, {})
    stated = set(map(int, re.findall(r"\d+", type(reject).model_fields["limit"].description)))
    assert stated == {*phrases.AUTOMATIC_LIMITS, montage.FEW, montage.DENSE}
    assert (phrases.FEW, phrases.DENSE) == (montage.FEW, montage.DENSE)
