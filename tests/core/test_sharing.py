"""Sharing work within a fold changes no answer."""

import numpy as np
import pytest

from mindload import Aligner, Context, Specialist
from mindload.specialists import predict_as_new
from mindload_models.paired import Paired
from mindload_tools.conformance._samples import sample_cohort

MODELS = ["stack", "vote", "riemann", "multiband", {"use": "stack", "members": ["vote", "csp"], "inner_folds": 2}]


@pytest.mark.parametrize("aligner", [None, "subject", "rest-baseline", "coral", "tlcenter"])
def test_models_that_share_answer_as_each_does_alone_and_fit_less(aligner, monkeypatch):
    models, aligner = [Specialist.named(spec) for spec in MODELS], aligner and Aligner.named(aligner)
    views = [view for model in models for view in model.views()]
    cohort, person = sample_cohort(views), sample_cohort(views, people=1, seed=5)
    trainers, trainer = [], Paired.trainer
    monkeypatch.setattr(Paired, "trainer", lambda *given: trainers.append(1) or trainer(*given))

    def answers(context):
        trainers.clear()
        given = [predict_as_new(context.fit(model, cohort), person, model.access(aligner)) for model in models]
        return given, len(trainers)

    shared, few = answers(Context(aligner=aligner))
    plain, many = answers(Context(aligner=aligner, shared=None))
    np.testing.assert_array_equal(shared, plain)
    assert few < many
