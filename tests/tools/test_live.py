import gc
import io
import itertools
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path
from unittest.mock import Mock

import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from decoding import DATA, assert_same, person, saved, trained
from isolation import heed_ctrl_c, own_network
from mindload import MindloadError, Signal
from mindload_tools.live import guide, lsl
from mindload_tools.live._gauge import Gauge
from mindload_tools.live.pieces import GapFinder, Piece, replayed
from mindload_tools.live.session import Session


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("LSLAPICFG", str(DATA / "loopback.cfg"))


@pytest.fixture(scope="module")
def decoder(cache):
    return trained(cache)


def test_a_replay_prints_the_rows_of_predict(cli, decoder):
    decoder.save("my.decoder")
    raw = person().set_annotations(mne.Annotations([5.5], [1], ["BAD_cough"]))
    words = ["live", "my.decoder", "--replay", saved(raw, "one_raw.fif"), "--speed", 0, "--no-publish", "--smooth", 2]
    rows = [json.loads(line, parse_constant=pytest.fail) for line in cli(*words).stdout.splitlines()]
    assert_same(pd.DataFrame(rows), decoder.predict(raw, smooth=2))
    assert rows[5] == {"onset": 5, "p_low": None, "p_high": None, "quality": "marked bad"}
    assert len(cli(*words, "--seconds", 4).stdout.splitlines()) == 3


def test_live_refuses_before_it_looks_for_a_stream(cli, cache):
    trained(cache, models="riemann", preprocess="paper").save("paper.decoder")
    trained(cache, aligners="subject").save("own.decoder")
    assert "'paper' is not causal" in cli("live", "paper.decoder").stderr
    assert "--guide FOLDER" in cli("live", "own.decoder").stderr


def gaps_in(stamps, size):
    finder = GapFinder(Signal(np.empty((1, 0)), 256, ("Cz",)))
    blocks = np.array_split(stamps, len(stamps) // size)
    pieces = [piece for block in blocks for piece in finder.pieces(block[None], block)]
    assert np.array_equal(np.hstack([piece.data[0] for piece in pieces]), stamps)
    return [round(piece.lost * 256) for piece in pieces if piece.lost]


@given(st.integers(1, 600), st.integers(12, 5000))
def test_lost_samples_are_counted_exactly_from_clean_timestamps(size, lost):
    stamps = 1e4 + np.delete(np.arange(2500 + lost), np.arange(1500, 1500 + lost)) / 256
    assert gaps_in(np.delete(stamps, np.arange(2000, 2020)), size) == [lost, 20]


@given(st.integers(0, 1000), st.sampled_from([0.995, 1, 1.005]))
def test_bursts_and_drift_are_no_gaps_but_a_second_is(seed, drift):
    bursts = np.arange(1, 161) * 32 / 256 * drift + np.random.default_rng(seed).uniform(0, 0.08, 160)
    stamps = np.repeat(bursts, 32)  # each sample is stamped when its packet arrives
    assert gaps_in(stamps, 32) == []
    assert gaps_in(np.delete(stamps, np.arange(2560, 2816)), 32) == [pytest.approx(256, abs=30)]


def test_a_session_survives_a_gap_silence_and_a_new_connection(decoder):
    signal, again = Signal.from_raw(person()), Signal.from_raw(person(rate=250))
    clock = [0.0]
    session = Session(decoder, clock=lambda: clock[0])
    rows = session.push(Piece(signal, signal.data[:, :640]))
    rows += session.push(Piece(signal, signal.data[:, 704:1280], lost=0.5))
    for clock[0] in np.arange(0, 5, 0.25):
        rows += session.push(None)
    clock[0] = 25
    rows += session.push(Piece(again, again.data, stamp=1000.0))
    table = pd.DataFrame(rows).set_index("onset", drop=False)
    assert table.index.tolist() == [*range(9), 10, 11, 12, *range(15, 34)]
    assert table.loc[[4, 5], "quality"].str.contains("missing").all()
    assert set(table.loc[[10, 11, 12], "quality"]) == {"no signal"}
    assert_same(table.loc[:3], decoder.predict(signal)[:4])
    assert_same(table.loc[15:].assign(onset=range(19)), decoder.predict(again))
    assert table.loc[33, "lsl_time"] == 1000


def test_memory_stays_flat(decoder):
    signal, session = Signal.from_raw(person()), Session(decoder, smooth=5)

    def held_after(repeats):
        for _ in range(repeats):
            for piece in replayed(signal, speed=0):
                session.push(piece)
        gc.collect()  # also empties the interpreter's free lists
        return tracemalloc.get_traced_memory()[0]

    held_after(1)
    tracemalloc.start()
    try:
        first, later = held_after(2), held_after(6)
    finally:
        tracemalloc.stop()
    assert later - first < 30_000  # under 250 bytes a window


def test_the_gauge_shows_the_probability_and_the_electrode_that_failed(decoder):
    (raw := person())._data[2] = 0.004
    stream = decoder.stream(raw.ch_names, 128)
    row = stream.push(raw.get_data())[-1]
    Console(file=(screen := io.StringIO()), width=100).print(Gauge(decoder).show(row, stream.windower.latest))
    assert f"{row['p_high']:.0%}" in screen.getvalue()
    assert "O1 flat" in screen.getvalue()
    assert screen.getvalue().count("µV") == 7


def test_the_guide_records_each_class_repeats_a_bad_try_and_saves(cache, tmp_path, monkeypatch):
    decoder, layout = trained(cache, aligners="subject"), Signal.from_raw(person())
    doing = iter([np.zeros((8, 2560)), *(person(level).get_data() for level in ("low", "high"))])
    chunks = [itertools.repeat(np.zeros((8, 16)))]

    def obey(text):
        if text == "Begin now.":
            chunks[0] = itertools.cycle(np.split(next(doing), 160, axis=1))

    monkeypatch.setattr(guide, "_say", obey)
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n" * 3))
    files = guide.files_for(decoder, tmp_path / "me")
    adapted = guide.guided(decoder, (Piece(layout, next(chunks[0])) for _ in itertools.count()), files, 12)
    recorded = {name: mne.io.read_raw(file, verbose="error") for name, file in files.items()}
    np.testing.assert_array_equal(recorded["high"].get_data(), person("high").get_data(start=3 * 128, stop=15 * 128))
    assert_same(adapted.predict(person(session=2)), decoder.adapt(recorded).predict(person(session=2)))
    with pytest.raises(MindloadError, match="holds adaptation recordings already"):
        guide.files_for(decoder, tmp_path / "me")
    with pytest.raises(MindloadError, match="its input has ended"):
        guide.guided(decoder, (Piece(layout, next(chunks[0])) for _ in itertools.count()), files, 12)


def test_a_real_stream_reaches_a_second_client_and_survives_a_restart(decoder, tmp_path):
    from importlib.util import find_spec  # importing mne-lsl would start liblsl in this process

    if not find_spec("mne_lsl"):
        pytest.skip("needs the extra live")
    decoder.save(tmp_path / "my.decoder")
    recordings = [person(level, seconds=10) for level in ("low", "high")]
    np.savez(tmp_path / "signals.npz", channels=recordings[0].ch_names, data=[raw.get_data() for raw in recordings])
    # liblsl listens on every interface whatever its settings say, so where it can be had, it gets only loopback.
    command = [*own_network(needs_loopback=True), sys.executable, Path(__file__).with_name("lsl_round_trip.py")]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=heed_ctrl_c, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    published = pd.DataFrame(json.loads(done.stdout), columns=["p_low", "p_high", "lsl_time"])
    printed = pd.DataFrame(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines()))
    np.testing.assert_allclose(published, printed[published.columns], atol=1e-6, rtol=0)
    expected = pd.concat(map(decoder.predict, recordings))
    np.testing.assert_allclose(printed.loc[printed["quality"] == "ok", "p_high"], expected["p_high"], atol=1e-6)
    assert printed["onset"].is_monotonic_increasing
    assert "Lost the stream 'headset'" in done.stderr


@pytest.mark.parametrize("words", [[], ["--no-publish"], ["--publish"]])
def test_nothing_is_published_unasked(cli, decoder, monkeypatch, words):
    monkeypatch.setattr("mindload_tools.live.command.Publisher", publisher := Mock())
    decoder.save("my.decoder")
    assert cli("live", "my.decoder", "--replay", saved(person(seconds=5), "one_raw.fif"), "--speed", 0, *words).stdout
    assert publisher.called == (words == ["--publish"])


@pytest.mark.parametrize("clock", ["lsl", "unix", "other"])
def test_stamps_are_put_on_the_lsl_clock(monkeypatch, clock):
    monkeypatch.setattr(lsl.time, "time", lambda: 1.8e9)
    sent = {"lsl": 4999.9, "unix": 1.8e9 - 0.1, "other": 77.0}[clock]
    blocks = [None, *((np.zeros((2, 1)), np.array([sent + step])) for step in (0, 1))]
    _, *received = lsl.on_lsl_clock(iter(blocks), lambda: 5000.0)
    first = 5000 if clock == "other" else 4999.9
    np.testing.assert_allclose([stamps[0] for _, stamps in received], [first, first + 1], atol=1e-4, rtol=0)


@pytest.mark.parametrize("declared", [[], [f"A{number}" for number in range(1, 17)]])
def test_a_streams_sockets_are_named_by_its_cap(declared):
    assert lsl.channel_names(declared, 16, ["biosemi16"])[:4] == ["Fp1", "Fp2", "F4", "Fz"]
