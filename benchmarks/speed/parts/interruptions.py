"""Kill a run at 20 random moments and let it resume; then time Ctrl-C. The data are simulated."""

import os
import random
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from .timing import MINDLOAD, measure

WORDS = "run --preprocess paper --model stack --set simulated.subjects=16 --seeds 2 --jobs 2".split()


def stopped(cache, delay, sign):
    """Seconds until the last process is gone, or None if the run had finished."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*MINDLOAD, *WORDS, "--cache", cache, "--out", Path(scratch, "out")]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        time.sleep(delay)
        if process.poll() is not None:
            return None
        family, started = process.children(recursive=True), time.perf_counter()
        # A terminal sends Ctrl-C to the whole group. A kill hits the parent alone, and the workers must notice.
        (os.killpg if sign == signal.SIGINT else os.kill)(process.pid, sign)
        process.wait()
        while any(alive(member) for member in family):
            time.sleep(0.01)
        return time.perf_counter() - started


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def entries(cache):
    return {file: file.stat().st_mtime_ns for file in cache.glob("*/*.npz")}


def main(root):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as a background job, it would pass on "ignore"
    chance = random.Random(0)
    whole = measure(*WORDS, "--cache", root / "whole", "--out", root / "expected").seconds
    kills = rounds = same = rewritten = 0
    while kills < 20:
        cache, rounds = root / f"cache-{rounds}", rounds + 1
        for _ in range(4):
            kills += kills < 20 and stopped(cache, chance.uniform(0.5, whole / 2), signal.SIGKILL) is not None
        before = entries(cache)
        measure(*WORDS, "--cache", cache, "--out", out := root / f"resumed-{rounds}")
        rewritten = max(rewritten, len(before.items() - entries(cache).items()))
        same += (out / "scores.csv").read_bytes() == (root / "expected/scores.csv").read_bytes()
    print(f"{kills} kills over {rounds} runs: {same} resumed to identical scores; at most {rewritten} entries redone")
    waits = [stopped(root / f"interrupted-{n}", whole * n / 7, signal.SIGINT) for n in range(1, 6)]
    print(f"Ctrl-C: all processes gone within {max(wait for wait in waits if wait):.2f} s")
