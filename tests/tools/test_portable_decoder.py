import io
import itertools
import sys

import mne
import numpy as np
import pandas as pd
import pytest

from decoding import assert_same, person, raw_of, saved
from mindload import MindloadError, Preprocessor, Signal, View
from mindload_tools.decoders import Decoder
from mindload_tools.live import guide
from mindload_tools.live.pieces import Piece

CAPS = [4, 14, 64]


def adapted(**settings):
    return Decoder.load("portable").adapt({"rest": person("low", **settings)})


@pytest.mark.parametrize("channels", CAPS)
def test_it_takes_any_cap_and_rises_with_planted_load(channels):
    settings = {"channels": channels, "seconds": 60}
    decoder = adapted(**settings)
    low, high = (decoder.predict(person(level, session=2, **settings))["p_high"] for level in ("low", "high"))
    assert len(decoder.channels) == channels
    assert high.notna().mean() > 0.9
    assert high.mean() > low.mean() + 0.05


def test_blinks_on_a_real_muse_hardly_move_it(real_data):
    shifts = []
    for file in sorted(real_data.glob("letter-span/*.edf")):
        epochs = Preprocessor.named("stream").apply(Signal.from_raw(mne.io.read_raw(file, verbose="error")), {})
        epochs = epochs[epochs.kept]
        index, blinked = View.named("portable").extract(epochs)[:, 0], epochs.blinked.any(axis=1)
        shifts.append(np.median(index[blinked]) - np.median(index[~blinked]))
    assert abs(np.median(shifts)) < 1  # dB, where a task moves it by about 2


def test_a_stream_and_a_saved_copy_give_the_same_rows(tmp_path):
    decoder, raw = adapted(), person(session=2)
    expected = decoder.predict(raw)
    stream = decoder.stream(raw.ch_names, raw.info["sfreq"])
    chunks = np.array_split(raw.get_data(), 37, axis=1)
    assert_same(pd.DataFrame([row for chunk in chunks for row in stream.push(chunk)]), expected)
    decoder.save(tmp_path / "own.decoder")
    assert_same(Decoder.load(tmp_path / "own.decoder").predict(raw), expected)
    Decoder.load("portable").save(tmp_path / "blank.decoder")
    assert_same(Decoder.load(tmp_path / "blank.decoder").adapt({"low": person("low")}).predict(raw), expected)


@pytest.mark.parametrize("channels", [4, 14])
def test_noise_is_no_rest_and_gets_no_level(channels):
    raw = person(session=2, channels=channels, seconds=60)
    noise = raw_of(np.random.default_rng(0).normal(0, 2e-5, raw.get_data().shape), raw)
    assert adapted(channels=channels).predict(noise)["p_high"].isna().mean() > 0.75
    with pytest.raises(MindloadError, match="must be EEG"):
        Decoder.load("portable").adapt({"low": noise})


def test_it_refuses_no_rest_too_few_sites_and_another_cap():
    raw = person(session=2)
    with pytest.raises(MindloadError, match="needs a baseline recording"):
        Decoder.load("portable").predict(raw)
    with pytest.raises(MindloadError, match="needs 4 scalp sites"):
        Decoder.load("portable").adapt({"low": raw.copy().pick(raw.ch_names[:3])})
    with pytest.raises(MindloadError, match="Record the rest on this cap"):
        adapted().predict(raw.pick(raw.ch_names[:5]))


def test_predict_live_and_card_know_it_by_name(tmp_path, cli):
    rest, work = saved(person("low"), tmp_path / "rest_raw.fif"), saved(person(session=2), tmp_path / "work_raw.fif")
    expected = adapted().predict(mne.io.read_raw(work, verbose="error"))
    predicted = cli("predict", "portable", work, "--adapt", rest)
    assert_same(pd.read_csv(io.StringIO(predicted.stdout)), expected, 1e-4)
    live = cli("live", "portable", "--replay", work, "--speed", 0, "--adapt", rest)
    assert_same(pd.read_json(io.StringIO(live.stdout), lines=True), expected, 1e-4)
    assert "Zyma" in cli("card", "portable").stdout


def test_the_guide_records_the_rest_on_whatever_cap_is_streaming(tmp_path, monkeypatch):
    decoder, rest = Decoder.load("portable"), Signal.from_raw(person("low", channels=5))
    pieces = (Piece(rest, chunk) for chunk in itertools.cycle(np.split(rest.data, 160, axis=1)))
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n"))
    own = guide.guided(decoder, pieces, guide.files_for(decoder, tmp_path), 12)
    assert set(own.channels) == set(rest.channels)
    assert own.predict(person(session=2, channels=5))["p_high"].mean() > 0.5
