"""The app without its server and its thread: the tests hand over each piece, and keep the clock."""

import asyncio
import json
from dataclasses import replace
from types import SimpleNamespace

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest

from decoding import assert_same, person, saved, trained
from mindload import Dataset, MindloadError, Signal
from mindload_app import blocks, clock, recording, station
from mindload_app.fitting import Monitor, head_map
from mindload_app.judging import Verdict
from mindload_app.requests import REQUESTS
from mindload_app.sources import Choice, Setup, Source
from mindload_app.study import Study, participant_code
from mindload_datasets.reading import read_raw
from mindload_tools.decoders import Decoder
from mindload_tools.live.pieces import Piece

SIGNAL = Signal.from_raw(person(seconds=100))


class Bench:
    def __init__(self, folder, **setup):
        async def make():
            return station.Station(Setup(folder, **setup), self.sent.append)

        self.sent, self.time, self.place, self.layout = [], 1000.0, 0, SIGNAL
        self.station = asyncio.run(make())
        self.station.feed = SimpleNamespace(source=Source("test", "headset", self, list))
        self.speed = 1.0
        self.play(0.25)

    def __call__(self):
        return self.time

    def play(self, seconds, lost=0.0, size=32):
        self.time, self.place = self.time + lost, self.place + round(128 * lost)
        for _ in range(round(128 * seconds / size)):
            self.time, self.place = self.time + size / 128, self.place + size
            piece = Piece(self.layout, SIGNAL.data[:, self.place - size : self.place], lost)
            with self.station._reporting():
                self.station._receive(clock.Arrival(piece, self.time))
            lost = 0.0

    def ask(self, do, **details):
        self.station.handle(REQUESTS.validate_python({"do": do, **details}))
        return json.loads(json.dumps(self.station.view(), allow_nan=False))

    def begin(self, path="calibrate"):
        self.ask("enrol", code="p-7", path=path)
        return self.ask("begin")["sitting"]["block"]


@pytest.fixture(scope="module")
def decoder(cache):
    return trained(cache)


def test_a_block_is_on_disk_as_it_runs_with_its_letters_at_their_samples(tmp_path):
    bench = Bench(tmp_path)
    start = bench.begin()["start"]
    bench.play(4.5)
    for _ in range(2):  # as from two tabs
        bench.ask("trial", block=start, trial=1, time=start + 1.5)
        bench.ask("trial", block=start, trial=1, time=start + 1.9, match=False)
    bench.ask("trial", block=start - 1, trial=2, time=start)
    bench.play(2, lost=0.5)
    path = mne_bids.BIDSPath("p7", "1", "low", run="01", root=tmp_path, datatype="eeg")
    raw = mne_bids.read_raw_bids(path, verbose="error")
    assert list(raw.annotations.description) == ["letter", "BAD_gap", "answer"]
    assert read_raw(path.fpath).info["meas_date"] == raw.info["meas_date"]
    expected = SIGNAL.data[:, : bench.place].copy()
    expected[:, 608:672] = np.nan
    np.testing.assert_allclose(raw.get_data(), expected[:, -raw.n_times :], rtol=1e-6)
    letter = raw.time_as_index(raw.annotations.onset[0], use_rounding=True)[0]
    assert bench.place - raw.n_times + letter == (start + 1.5 - 1000) * 128 - 1


@pytest.mark.parametrize("cause", ["gap", "new connection", "no page", "pause"])
def test_a_broken_block_is_done_again_and_a_new_app_goes_on_after_the_whole_ones(tmp_path, monkeypatch, cause):
    bench = Bench(tmp_path)
    bench.begin()
    bench.play(26)
    bench.play(3, size=3 * 128)  # past the block's end
    assert bench.ask("rate", rating=4)["sitting"]["block"]["level"] == "high"
    bench.play(4.25)
    if cause == "new connection":
        bench.layout = replace(SIGNAL)
    elif cause == "no page":
        monkeypatch.setattr(blocks, "UNSEEN_SECONDS", -60)
    elif cause == "pause":
        bench.ask("pause")
    bench.play(0.25, lost=3 * (cause == "gap"))
    assert bench.station.screen == "instructions"
    assert ("done again" in bench.station.notice) == (cause != "pause")

    again = Bench(tmp_path)
    assert [(own["code"], own["done"]) for own in again.ask("stop")["resumable"]] == [("p7", 1)]
    assert again.begin("resume")["level"] == "high"
    assert [block.rating for block in again.station.sitting.blocks] == [4]
    whole, broken = (own.load() for own in Dataset.named({"use": "bids", "path": tmp_path}).selected())
    assert Signal.from_raw(whole).good_samples().sum() == pytest.approx(24 * 128, abs=2)
    assert Signal.from_raw(broken).good_samples().sum() <= 2  # no page has shown a letter of it


def test_participants_take_turns_to_begin_and_a_known_code_gets_a_new_session(tmp_path):
    (tmp_path / "sub-Ann/ses-1").mkdir(parents=True)
    study = Study(tmp_path, "headset")
    assert (study.new_visit("ann").code, study.new_visit("ann").session) == ("Ann", 2)
    assert study.new_visit("02").first_level() == "high"


@pytest.mark.parametrize("text", ["", "../x", "<b>", "Zoë", "a" * 33])
def test_a_code_that_is_no_bids_label_is_refused(text):
    with pytest.raises(MindloadError, match="letters"):
        participant_code(text)


def test_the_gauge_and_its_table_equal_predict_on_each_saved_recording(tmp_path, decoder):
    bench = Bench(tmp_path, decoder=decoder)
    bench.play(6)
    bench.ask("mark", text='=cmd("a")\t<b>', time=bench.time - 1)
    bench.play(6, lost=0.5)
    bench.play(8, lost=5)
    view = bench.ask("stop")
    headers = sorted(tmp_path.glob("watch/sub-01/ses-1/eeg/*.vhdr"))
    expected = [decoder.predict(read_raw(header)) for header in headers]
    for file, own in zip(sorted(tmp_path.glob("watch/derivatives/*.csv")), expected, strict=True):
        assert_same(pd.read_csv(file), own, 1e-4)
    loads = [point["load"] for message in bench.sent if message["type"] == "points" for point in message["points"]]
    np.testing.assert_allclose(np.array(loads, float), pd.concat(expected)["p_high"], atol=1e-4)
    assert view["sitting"]["watch"]["marks"] == [{"time": 5.25, "text": '=cmd("a") <b>'}]
    events = pd.read_csv(recording.sidecar_of(headers[0], "events.tsv"), sep="\t")
    assert events["mark"][0] == '\'=cmd("a") <b>'


def test_portable_runs_from_a_rest_and_marks_are_conditions(tmp_path):
    bench = Bench(tmp_path)
    assert bench.begin("watch")["kind"] == "rest"
    bench.play(75)
    rest, watched = (read_raw(next(tmp_path.glob(f"watch/*/*/eeg/*task-{own}*.vhdr"))) for own in ("rest", "watch"))
    expected = Decoder.load("portable").adapt({"low": rest}).predict(watched)["p_high"]
    assert expected.count() > 5
    loads = [point["load"] for point in bench.station.sitting.watch.points]
    np.testing.assert_allclose(np.array(loads, float), expected, atol=1e-4)
    bench.ask("mark", text="Landing", time=bench.time - 5)
    listed = Dataset.named({"use": "bids", "path": tmp_path / "watch", "event_column": "mark"}).selected()
    assert [own.spans[0].condition for own in listed] == ["rest", "landing"]


def test_a_failed_decoder_opens_no_gauge_and_more_blocks_are_offered(tmp_path):
    bench = Bench(tmp_path)
    bench.ask("enrol", code="1", path="calibrate")
    bench.station.sitting.stage, bench.station.sitting.verdict = "verdict", Verdict("unusable", [])
    view = bench.ask("watch")
    assert (view["screen"], view["sitting"]["decoderFile"]) == ("verdict", None)
    assert bench.ask("more")["sitting"]["planned"] == 16


def test_a_disk_that_refuses_stops_the_recording_and_says_so(tmp_path, decoder):
    bench = Bench(tmp_path, decoder=decoder)
    bench.play(2)
    samples = next(tmp_path.glob("watch/*/*/eeg/*.eeg"))
    samples.unlink()
    samples.mkdir()
    bench.play(1)
    assert "Recording has stopped" in bench.station.notice
    assert not bench.station.sitting.watch.is_running


@pytest.mark.parametrize(
    ("name", "cause"), [("none.edf", "is missing"), ("slow_raw.fif", "too slow"), ("odd_raw.fif", "no sites")]
)
def test_a_source_that_cannot_serve_leads_back_to_the_choice(tmp_path, name, cause):
    saved(person(seconds=3).resample(64, verbose="error"), tmp_path / "slow_raw.fif")
    saved(person(seconds=3).rename_channels(lambda own: f"in {own}"), tmp_path / "odd_raw.fif")

    async def connect():
        own = station.Station(Setup(tmp_path), list)
        own.connect(Choice(kind="replay", name=f'"{tmp_path / name}"'))
        await asyncio.to_thread(own.feed.join)
        return own.view()

    view = asyncio.run(connect())
    assert (view["screen"], view["source"]) == ("connect", None)
    assert cause in view["notice"]


def test_late_stamps_do_not_move_the_samples_times(monkeypatch):
    monkeypatch.setattr(clock, "lsl_clock", lambda: 50.0)
    timer, ends = clock.Timer(lambda: 70.0), np.arange(1, 400) / 16 * 1.002
    delays = np.random.default_rng(0).exponential(0.04, len(ends))
    times = [timer(Piece(SIGNAL, SIGNAL.data[:, :8], stamp=stamp)).time for stamp in ends + delays]
    np.testing.assert_allclose(times[32:], ends[32:] + 20, atol=0.01)


def test_each_fault_of_an_electrode_is_named_and_a_blink_is_none():
    data, times = SIGNAL.data[:, :640].copy(), np.arange(640) / 128
    data[0, 300:340] += 4e-4 * np.hanning(40)
    data[1], data[2], data[3] = 0.004, np.nan, data[3] / 50
    data[4] += 1e-4 * np.random.default_rng(0).standard_normal(640)
    data[5] += 2e-4 * np.sin(2 * np.pi * 60 * times)
    monitor = Monitor(SIGNAL)
    monitor.receive(Piece(SIGNAL, data))
    assert [own.condition for own in monitor.contacts()] == "good flat lost faint noisy hum good good".split()
    assert np.shape(monitor.traces()) == (8, 640)


def test_the_head_map_puts_sites_where_mne_does():
    names = ("Fp1", "F8", "Cz", "T3", "EEG P4", "Oz")
    sites = head_map(names)
    layout = mne.channels.read_layout("EEG1005")
    theirs = np.array([layout.pos[layout.names.index(site["name"]), :2] for site in sites])
    for axis, own in zip("xy", theirs.T, strict=True):
        assert np.corrcoef([site[axis] for site in sites], own)[0, 1] > 0.99
