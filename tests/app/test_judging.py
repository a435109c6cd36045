from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from calibrations import calibrated, drifting, simulated, with_blinks, with_muscle
from mindload import Dataset
from mindload_app.judging import judge
from mindload_app.wording import verdict_view
from mindload_features import artefacts
from mindload_tools.decoders import Decoder, cards

SHORT = {"blocks": 8, "seconds": 15}


def test_a_planted_effect_gives_an_ordinary_decoder_that_reads_new_signal(tmp_path, cli):
    layout, samples = simulated(0, effect=1)
    verdict = judge(calibrated(tmp_path / "study", layout, samples, **SHORT), "simulated")
    assert verdict.outcome == "works"
    verdict.decoder.save("own.decoder")
    decoder = Decoder.load("own.decoder")
    low, high = (
        decoder.predict(replace(layout, data=samples(own, 0, 128 * 40)))["p_high"].dropna() for own in ("low", "high")
    )
    assert roc_auc_score([0] * len(low) + [1] * len(high), [*low, *high]) == pytest.approx(verdict.score.auc, abs=0.1)
    assert "simulated" in cards.cautions(decoder.card)[0]
    assert (
        f"On 8 held-out blocks of that sitting, its AUC was {verdict.score.auc:.2f}"
        in cli("card", "own.decoder").stdout
    )
    listed = Dataset.named({"use": "bids", "path": tmp_path / "study"}).selected()
    assert [(own.spans[0].condition, own.columns["rating"]) for own in listed] == [("low", 3)] * 4 + [("high", 7)] * 4


def winking(layout, samples):
    """Blinks that reach one electrode alone, which the cleaning does not know as blinks."""

    def own(level, start, count):
        data = samples(level, start, count)
        data[0] += (level == "high") * artefacts.blinks(layout.channels, layout.rate, count, 60)[0] / 2
        return data

    return layout, own


@pytest.mark.parametrize(
    ("person", "cause", "outcomes"),
    [
        (lambda: drifting(1, seconds=170), None, ["fails"]),
        (lambda: with_blinks(*simulated(2, effect=0), per_minute=30), "blinks", ["blinks", "fails"]),
        (lambda: winking(*simulated(2, effect=0)), "blinks", ["blinks"]),
        (lambda: with_muscle(*simulated(3, effect=0), microvolts=8, seed=3), "muscle", ["muscle"]),
    ],
    ids=["drift", "blinks", "winks", "muscle"],
)
def test_what_is_no_workload_gives_no_decoder(tmp_path, person, cause, outcomes):
    verdict = judge(calibrated(tmp_path, *person(), **SHORT))
    assert verdict.outcome in outcomes
    assert verdict.decoder is None
    assert [name for name in ("blinks", "muscle") if getattr(verdict, name).alone.auc > 0.9] == [cause] * bool(cause)
    assert "works" not in verdict_view(verdict)["headline"]


def test_blocks_without_signal_are_not_judged(tmp_path):
    layout, samples = simulated(0, effect=1)
    blocks = calibrated(tmp_path, layout, lambda *own: samples(*own) * (own[1] < 30), blocks=8, seconds=8)
    view = verdict_view(judge(blocks))
    assert view["outcome"] == "unusable"
    assert "1 of 4 pairs" in view["summary"]
    assert np.isclose(view["behaviour"]["high"]["rating"], 7)
