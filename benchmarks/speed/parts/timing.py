"""Timing a command as a user would run it, with the memory of all its processes."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

MINDLOAD = [sys.executable, "-m", "mindload"]
RUNS_A_SIDE = 2


class Measured(NamedTuple):
    seconds: float
    largest_gb: float  # of one process
    total_gb: float  # of all processes at once
    output: str

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.total_gb:.1f} GB"


def timed(call):
    """Seconds, and what the call returns."""
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def around(peer, *commands):
    """What the peer returns, and the median seconds of each command from scratch.

    A machine's speed varies from minute to minute, which a long peer averages out and one short run does not. So each
    command runs several times, before the peer and after it.
    """
    runs = [[from_scratch(*words).seconds for words in commands] for _ in range(RUNS_A_SIDE)]
    result = peer()
    runs += [[from_scratch(*words).seconds for words in commands] for _ in range(RUNS_A_SIDE)]
    for seconds in zip(*runs, strict=True):
        print("Our runs:", *(f"{own:.1f}" for own in seconds), flush=True)
    return result, *map(statistics.median, zip(*runs, strict=True))


def from_scratch(*words):
    """A command that starts from an empty cache, and whose output folder is thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        return measure(*words, f"--cache={folder}/cache", f"--out={folder}/out")


def measure(*words, program=MINDLOAD):
    largest = total = 0
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen([*program, *map(str, words)], stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                sizes = [member.memory_info().rss for member in (parent, *parent.children(recursive=True))]
                largest, total = max(largest, *sizes), max(total, sum(sizes))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)  # looking more often would take time from the command
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, words))} failed:\n{text}")
    return Measured(seconds, largest / 1e9, total / 1e9, text)
