from dataclasses import replace

import numpy as np
import pytest

from decoding import COHORT, assert_same, person, probabilities, raw_of, trained
from mindload import MindloadError
from mindload_tools.decoders import Decoder

SESSIONS = {**COHORT, "sessions": 2}
BOTH = ("low", "high")


@pytest.fixture(scope="module")
def decoder(cache):
    return trained(cache, aligners="subject")


@pytest.mark.parametrize(
    ("aligner", "levels", "session"),
    [("subject", BOTH, None), ("rest-baseline", ["low"], 1), ({"use": "calibration", "seconds": 8}, BOTH, 1)],
)
def test_an_adapted_decoder_gives_the_probabilities_of_its_fold(run, cache, tmp_path, aligner, levels, session):
    settings = {"preprocess": "stream", "models": "multiband", "aligners": [aligner]}
    scored = run(dataset={**SESSIONS, "subjects": 5}, **settings).predictions
    fold = scored[scored["arm"].str.contains("+", regex=False) & (scored["recording"] == "sim-05_2_high")]
    given = {level: [person(level, session=own) for own in ([session] if session else [1, 2])] for level in levels}
    # Evaluation scores every window, also those that a decoder would not take for EEG.
    replace(trained(cache, dataset=SESSIONS, **settings), world=None).adapt(given).save(tmp_path / "own.decoder")
    raw = person(session=2)
    # A stream cannot know that `subject` has seen this recording, as it does in evaluation.
    rows = Decoder.load(tmp_path / "own.decoder").stream(raw.ch_names, 128).push(raw.get_data())
    assert len(fold) >= 10
    np.testing.assert_allclose([rows[int(onset)]["p_high"] for onset in fold["onset"]], fold["p_high"], atol=1e-9)


def test_the_mix_of_the_predicted_recording_changes_nothing(decoder):
    adapted = decoder.adapt({level: person(level) for level in BOTH})
    low, high = (person(level, session=2) for level in BOTH)
    alone, mixed = adapted.predict(high), adapted.predict(raw_of(np.hstack([high.get_data(), low.get_data()]), high))
    assert_same(mixed[: len(alone)], alone)
    assert alone["p_high"].mean() > 0.6 > 0.4 > adapted.predict(low)["p_high"].mean()


def test_a_long_recording_of_one_condition_does_not_move_the_centre(decoder):
    low, high, later = person("low", seconds=180), person("high"), person("low", session=2)
    even, uneven = (decoder.adapt({"low": own, "high": high}).predict(later) for own in (low.copy().crop(0, 20), low))
    assert abs(probabilities(even).mean(axis=0) - probabilities(uneven).mean(axis=0)).max() < 0.1


def test_it_never_goes_without_adaptation_or_adapts_a_recording_on_itself(decoder):
    low, high = person("low"), person("high")
    for attempt in (lambda: decoder.predict(high), lambda: decoder.stream(high.ch_names, 128)):
        with pytest.raises(MindloadError, match=r"every condition.*--adapt low=RECORDING --adapt high=RECORDING"):
            attempt()
    with pytest.raises(MindloadError, match="No adaptation recording is of class 'high'"):
        decoder.adapt({"low": low})
    with pytest.raises(MindloadError, match="hold the same signal"):
        decoder.adapt({"low": low, "high": low})
    with pytest.raises(MindloadError, match="have 2 usable windows"):
        decoder.adapt({"low": low, "high": high.copy().crop(0, 3)})
    with pytest.raises(MindloadError, match="never adapted on itself"):
        decoder.adapt({"low": low, "High": high.copy().crop(0, 12)}).predict(high)


def test_a_decoder_without_an_aligner_says_that_it_cannot_adapt(cache):
    with pytest.raises(MindloadError, match="takes no adaptation"):
        trained(cache).adapt({"low": person("low")})
