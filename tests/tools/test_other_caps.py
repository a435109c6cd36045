import numpy as np
import pytest

from decoding import assert_same, trained
from mindload import Dataset, Experiment
from mindload.engine import Runner
from mindload_tools.decoders import Decoder, cards, train
from two_datasets import simulated_source

MUSE = ["TP9", "AF7", "AF8", "TP10"]
LAB = {"use": "simulated", "subjects": 5, "seconds": 20, "channels": 14}


def stranger(channels):
    """A new person's low and high load."""
    settings = {"subjects": 1, "seed": 7, "seconds": 20, "effect": 2, "continuous": False, "channels": channels}
    recordings = Dataset.named({"use": "simulated", **settings}).selected()
    return [recording.load() for recording in sorted(recordings, key=lambda own: own.spans[0].condition == "high")]


@pytest.mark.parametrize(
    "how",
    [{"headset": "muse"}, {"headset": "muse", "models": "anchored"}, {"sources": simulated_source(channels=MUSE)}],
)
def test_a_decoder_for_a_muse_comes_from_a_cap_without_its_sites_and_reads_both(cache, tmp_path, how):
    trained(cache, dataset=LAB, **how).save(tmp_path / "muse.decoder")
    decoder = Decoder.load(tmp_path / "muse.decoder")
    assert sorted(decoder.channels) == sorted(decoder.card["interpolated"]) == sorted(MUSE)
    assert "which were interpolated" in cards.text(decoder.card)
    for channels in (MUSE, 14):
        low, high = (decoder.predict(raw) for raw in stranger(channels))
        assert high["p_high"].mean() > low["p_high"].mean() + 0.1
        assert bool(high.attrs["notes"]["sites_interpolated"]) == (channels != MUSE)
    raw = stranger(14)[0]
    stream = decoder.stream(raw.ch_names, raw.info["sfreq"])
    rows = [row for chunk in np.array_split(raw.get_data(), 37, axis=1) for row in stream.push(chunk)]
    np.testing.assert_allclose([row["p_high"] for row in rows], low["p_high"], atol=1e-5)


@pytest.mark.parametrize("preprocess", ["stream", "paper"])
def test_a_source_without_a_site_of_the_target_teaches_it_and_leaves_it_as_it_was(run, preprocess):
    settings = {"dataset": LAB | {"channels": MUSE}, "preprocess": preprocess, "models": "psd-linear"}
    joined = run(sources=simulated_source(), evaluators=["transfer", "zero-shot"], **settings)
    aucs = joined.scores.groupby("arm")["auc"].mean()
    assert aucs["psd-linear"] > 0.65
    assert aucs["psd-linear:target-only"] == pytest.approx(run(**settings).scores["auc"].mean(), abs=1e-3)
    assert any("it is interpolated" in note for note in joined.provenance["notes"])
    assert set(joined.qc.query("dataset == 'other'")["sites_interpolated"]) == {"AF7 AF8 TP9 TP10"}


@pytest.mark.parametrize(
    ("headset", "named", "model"),
    [
        ("muse", {}, "anchored"),
        ("muse", {"models": "multiband"}, "multiband"),
        ("AF7,AF8,TP9", {}, "multiband"),
        ("F3,F4,O1,O2", {}, "multiband"),
    ],
)
def test_the_default_model_for_another_device_is_anchored(cache, tmp_path, headset, named, model):
    decoder = train(Experiment(dataset=LAB, **named), headset=headset, score=False, runner=Runner(cache, jobs=1))
    decoder.save(tmp_path / "own.decoder")
    assert decoder.card["model"] == model
    low, high = (Decoder.load(tmp_path / "own.decoder").predict(raw) for raw in stranger(14))
    assert high["p_high"].mean() > low["p_high"].mean()
    assert_same(low, decoder.predict(stranger(14)[0]))
