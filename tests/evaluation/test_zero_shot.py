import numpy as np
import pytest

from mindload import MindloadError
from two_datasets import simulated_source


def zero_shot(run, **settings):
    return run(**{"sources": simulated_source(), "models": "psd-linear", "evaluators": "zero-shot"} | settings)


def test_it_learns_what_the_source_teaches(run):
    alike, reversed_ = zero_shot(run).scores, zero_shot(run, sources=simulated_source(shift=3)).scores
    assert len(alike) == 5
    assert alike["auc"].mean() > 0.7 > 0.3 > reversed_["auc"].mean()


def test_no_subject_of_the_target_trains(run):
    everyone = zero_shot(run).predictions.query("subject == 'sim-01'")
    alone = zero_shot(run, dataset={"use": "simulated", "subjects": 1, "seconds": 20}).predictions
    np.testing.assert_allclose(everyone["p_high"], alone["p_high"])


def test_an_aligner_that_learns_from_the_target_is_skipped(run):
    results = zero_shot(run, aligners="coral")
    assert set(results.scores["arm"]) == {"psd-linear"}
    assert [skip["name"] for skip in results.provenance["skipped"]] == ["psd-linear+coral"]


@pytest.mark.parametrize(
    ("settings", "message"), [({"sources": []}, "needs another dataset"), ({"models": "dann"}, "two datasets or more")]
)
def test_refusals(run, settings, message):
    with pytest.raises(MindloadError, match=message):
        zero_shot(run, **settings)
