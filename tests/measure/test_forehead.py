import numpy as np

from measured import RATE, simulated, study
from mindload import Preprocessor, Signal
from mindload_measure import forehead, measure


def test_a_long_recording_gives_the_same_trace_in_pieces_and_loses_only_what_is_constant(monkeypatch):
    signal = Signal.from_raw(simulated(np.random.default_rng(0), seconds=40))
    signal.data[:, 10 * RATE : 20 * RATE] = 0
    step = forehead.Forehead.model_construct(channels=Preprocessor.named("channels"))
    whole = step.apply(signal, {})
    monkeypatch.setattr(forehead, "PIECE_VALUES", signal.data.size // 3)  # four pieces, of which one is constant
    pieced = step.apply(signal, {})
    good = whole.good_samples()
    assert good.mean() == 0.75
    np.testing.assert_array_equal(pieced.good_samples(), good)
    np.testing.assert_allclose(pieced.data[:, good], whole.data[:, good], atol=1e-15)


def test_a_loose_frontal_electrode_that_is_the_only_one_costs_the_blink_rate_alone(cache):
    table = study({"a": 0, "b": 3}, people=1, sites=["Fz", "C3", "Cz", "C4", "Pz"])
    for raw in table["file"]:
        raw.apply_function(
            lambda samples: samples + np.random.default_rng(0).normal(0, 25e-6, len(samples)), picks="Fz"
        )
    found = measure(table, cache=cache, jobs=1)
    assert {"blink-rate", "parietal-alpha"} & set(found.measures["measure"]) == {"parietal-alpha"}
    assert any("Blinks could not be counted" in note for note in found.provenance["notes"])
