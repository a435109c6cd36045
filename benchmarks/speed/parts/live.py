"""A decoder's cost on simulated signal: per live window, over hours of replay, and `predict` on an hour's file.

No LSL stream is opened.
"""

import itertools
import subprocess
import sys
import time

import mne
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from mindload import Dataset, Experiment, Signal
from mindload.engine import Runner
from mindload_tools.decoders import train
from mindload_tools.live.pieces import GapFinder
from mindload_tools.live.session import Session

CHUNKS_PER_SECOND = 32
CASES = (("multiband", 14, 128), ("multiband", 14, 256), ("multiband", 32, 512), ("stack", 14, 128))


def trained(model, channels, cache):
    cohort = {"use": "simulated", "channels": channels}
    return train(Experiment(dataset=cohort, preprocess="stream", models=model), score=False, runner=Runner(cache, 1))


def minute(channels, rate):
    cohort = {"use": "simulated", "seed": 1, "channels": channels, "rate": rate, "continuous": False}
    return Dataset.named(cohort).selected()[0].load()


def window_costs(decoder, raw):
    """Without end: the wall and CPU seconds that all chunks since the last window took, from timestamps to row."""
    signal, session, cost = Signal.from_raw(raw), Session(decoder, smooth=5), np.zeros(2)
    gaps, size = GapFinder(signal), round(signal.rate / CHUNKS_PER_SECOND)
    for first in itertools.count(0, size):
        chunk = signal.data[:, first % raw.n_times :][:, :size]
        stamps = np.arange(first, first + size) / signal.rate
        wall, cpu = time.perf_counter(), time.thread_time()
        rows = [row for piece in gaps.pieces(chunk, stamps) for row in session.push(piece)]
        cost += time.perf_counter() - wall, time.thread_time() - cpu
        if rows:
            yield cost
            cost = np.zeros(2)


def summary(costs):
    (wall, cpu), (wall_99, cpu_99) = 1e3 * np.percentile(costs, [50, 99], axis=0)
    return f"median {wall:.2f} ms, 99th percentile {wall_99:.2f} ms (CPU time {cpu:.2f} and {cpu_99:.2f} ms)"


def main(folder, hours=8):
    decoders = {(model, channels): trained(model, channels, folder) for model, channels, _ in CASES}
    with threadpool_limits(1):
        for model, channels, rate in CASES:
            costs = list(itertools.islice(window_costs(decoders[model, channels], minute(channels, rate)), 1000))
            print(f"{model}, {channels} channels at {rate} Hz, per window: {summary(costs)}")
        costs, megabytes = window_costs(decoders["multiband", 14], minute(14, 128)), []
        for windows in [60, *[3600] * hours]:
            sum(itertools.islice(costs, windows))
            megabytes.append(f"{psutil.Process().memory_info().rss / 1e6:.1f}")
        print(f"Resident MB after a minute, then after each of {hours} hours: {' '.join(megabytes)}")
    decoders["multiband", 14].save(file := folder / "multiband.decoder")
    for rate in (128, 512):
        raw = minute(14, rate)
        hour = mne.io.RawArray(np.tile(raw.get_data(), 60), raw.info, verbose="error")
        hour.export(edf := folder / f"hour-{rate}.edf", verbose="error")
        started, before = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
        done = subprocess.run([sys.executable, "-m", "mindload", "predict", file, edf], capture_output=True, check=True)
        wall, cpu = time.perf_counter() - started, sum(psutil.Process().cpu_times()[2:4]) - before
        rows = done.stdout.count(b"\n") - 1
        print(f"predict, an hour of 14 channels at {rate} Hz: {rows} rows in {wall:.1f} s (CPU time {cpu:.1f} s)")
