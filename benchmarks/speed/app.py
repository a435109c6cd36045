"""The app in a real browser, on a real recording: its values, its delays, what a kill loses, and its memory.

python benchmarks/speed/app.py FOLDER [values] [delays] [reload] [memory]

FOLDER holds eegmat/. It needs Chromium, and moves itself into a network that has loopback alone.
"""

import os
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import psutil

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from app_driver import browser, do_blocks, move_into_own_network, opened, points_of, running_app, screen_of
from mindload import Experiment
from mindload.engine import Runner
from mindload_datasets.reading import read_raw
from mindload_tools.decoders import Decoder, train
from real_rest import eegmat

PERSON = 35  # who is not among the decoder's training subjects
CHUNK = 10  # samples that the sender pushes at once, 50 times a second
HOURS = 8
# When the frame that first shows each window is drawn.
WINDOW_TIMES = """
import("./socket.js").then(({ on }) => {
  window.arrived = [];
  on("points", ({ points }) => requestAnimationFrame(() => {
    for (const { time } of points) window.arrived.push([time, performance.timeOrigin + performance.now()]);
  }));
})
"""


def in_ms(seconds):
    median, most, worst = 1e3 * np.percentile(np.abs(seconds), [50, 95, 100])
    return f"median {median:.0f} ms, 95th percentile {most:.0f} ms, worst {worst:.0f} ms, of {len(seconds)}"


def values(data, folder, context):
    file = data / f"eegmat/Subject{PERSON}_1.edf"
    with running_app("--decoder", folder / "decoder", "--replay", file, "--speed", 20, "--out", folder) as (_, address):
        page = opened(context, address)
        page.get_by_text("The signal has ended").wait_for()
        shown = pd.DataFrame(points_of(page))
    expected = Decoder.load(folder / "decoder").predict(read_raw(file))
    assert shown["quality"].tolist() == expected["quality"].tolist()
    difference = (shown["load"] - expected["p_high"]).abs().max()
    print(f"{len(shown)} windows, {shown['load'].count()} answered; they differ from predict's by {difference:.0e}")


@contextmanager
def sending(raw):
    """Over LSL, at its own pace. Gives a function for the Unix time at which a sample was taken."""
    from mne_lsl import lsl

    rate, samples = raw.info["sfreq"], np.ascontiguousarray(1e6 * raw.get_data().T, np.float32)
    info = lsl.StreamInfo("recording", "EEG", len(raw.ch_names), rate, "float32", "recording")
    info.set_channel_names(raw.ch_names)
    outlet, began, done = lsl.StreamOutlet(info), [], threading.Event()

    def send():
        outlet.wait_for_consumers(600)
        began.extend([time.time(), lsl.local_clock()])
        for first in range(0, len(samples) - CHUNK, CHUNK):
            stamp = began[1] + (first + CHUNK - 1) / rate
            if done.wait(max(0, stamp - lsl.local_clock())):
                return
            outlet.push_chunk(samples[first : first + CHUNK], stamp)

    threading.Thread(target=send, daemon=True).start()
    try:
        yield lambda sample: began[0] + sample / rate
    finally:
        done.set()


def delays(data, folder, context):
    raw = eegmat(data, PERSON, seconds=175)
    rate, sent = raw.info["sfreq"], raw.get_data()
    words = ("--stream", "recording", "--out", folder)
    with running_app(*words, "--decoder", folder / "decoder") as (_, address):
        page = opened(context, address)
        page.evaluate(WINDOW_TIMES)
        with sending(raw) as taken:
            screen_of(page, "watch")
            page.wait_for_timeout(65_000)
            late = [drawn / 1e3 - taken(end * rate - 1) for end, drawn in page.evaluate("arrived")]
        page.close()
    print(f"From a window's last sample to its frame: {in_ms(late)}")

    with running_app(*words) as (server, address), sending(raw) as taken:
        page = opened(context, address)
        screen_of(page, "fit")
        page.press("#code", "Enter")
        screen_of(page, "instructions")
        do_blocks(page, 3)
        page.wait_for_timeout(12_300)
        killed = time.time()
        server.kill()
        drawn = np.array(page.evaluate("drawn")) / 1e3
    marked = []
    for header in sorted(folder.glob("sub-*/*/eeg/*.vhdr"), key=lambda file: file.name.partition("run-")[2]):
        saved = read_raw(header).get_data()
        first = np.abs(sent - saved[:, :1]).max(axis=0).argmin()
        events = pd.read_csv(str(header).replace("eeg.vhdr", "events.tsv"), sep="\t")
        marked += [taken(first + onset * rate) for onset in events.query("trial_type == 'letter'")["onset"]]
    print(f"From a letter's frame to its marker's sample: {in_ms(np.array(marked) - drawn[: len(marked)])}")
    print(f"A kill lost {killed - taken(first + saved.shape[1]):.2f} s and {len(drawn) - len(marked)} letters")


def reload(data, folder, context):
    with running_app("--board", "simulated", "--out", folder) as (_, address):
        page = opened(context, address)
        screen_of(page, "fit")
        page.press("#code", "Enter")
        screen_of(page, "instructions")
        page.press("#begin", "Enter")
        page.wait_for_timeout(10_000)
        page.reload()
        page.wait_for_timeout(5000)
        opened(context, address)
        do_blocks(page, 1)
    [header] = folder.glob("simulated/*/*/eeg/*.vhdr")
    counts = pd.read_csv(str(header).replace("eeg.vhdr", "events.tsv"), sep="\t")["trial_type"].value_counts()
    print(f"A block with a reload and a second tab: {read_raw(header).duration:.1f} s, and {counts.to_dict()}")


def memory(data, folder, context):
    minute = eegmat(data, PERSON, seconds=60).resample(128, verbose="error")
    long = mne.io.RawArray(np.tile(minute.get_data(), 60 * HOURS), minute.info, verbose="error")
    long.save(file := folder / "long_raw.fif", verbose="error")
    del long
    words = ("--decoder", folder / "decoder", "--replay", file, "--speed", 1000, "--out", folder)
    with running_app(*words) as (server, address):
        page, sizes = opened(context, address), []
        tools = context.new_cdp_session(page)
        for seconds in (600, *range(3600, 3600 * HOURS + 1, 3600)):
            while page.evaluate("import('./history.js').then(({ points }) => points.at(-1)?.time ?? 0)") < seconds - 30:
                page.wait_for_timeout(250)
            resident = psutil.Process(server.pid).memory_info().rss
            tools.send("HeapProfiler.collectGarbage")
            sizes.append((resident, tools.send("Runtime.getHeapUsage")["usedSize"]))
    for name, own in zip(("server's resident", "page's heap"), np.transpose(sizes) / 1e6, strict=True):
        print(f"The {name} MB after ten minutes, then after each hour: {' '.join(f'{size:.1f}' for size in own)}")


def main(data, parts):
    cohort = {"use": "eegmat", "path": data / "eegmat", "subjects": 10}
    decoder = train(Experiment(dataset=cohort), score=False, runner=Runner(jobs=1))
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch, browser() as context:
            decoder.save(Path(scratch) / "decoder")
            {"values": values, "delays": delays, "reload": reload, "memory": memory}[part](data, Path(scratch), context)
        print(f"({part}: with a load average of {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)", flush=True)


if __name__ == "__main__":
    move_into_own_network()
    main(Path(sys.argv[1]), sys.argv[2:] or ["values", "delays", "reload", "memory"])
