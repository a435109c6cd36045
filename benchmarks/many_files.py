"""How `check` and `run` grow with the number of files in a folder, in CPU seconds.

python benchmarks/many_files.py [FILES...]

Twenty people each have many sessions of 10 s and four channels, as text whose markers label it.
"""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np

from measure import measure

PEOPLE, RATE, SECONDS = 20, 128, 10


def write_study(folder, files):
    generator = np.random.default_rng(0)
    times = np.arange(RATE * SECONDS) / RATE
    markers = np.zeros(len(times))
    markers[[1, len(times) // 2]] = 1, 2
    for number in range(files):
        file = folder / f"p{number % PEOPLE}" / f"day{number // PEOPLE}.csv"
        file.parent.mkdir(parents=True, exist_ok=True)
        table = np.column_stack([times, 10 * generator.standard_normal((len(times), 4)), markers])
        np.savetxt(file, table, ["%.5f", *["%.2f"] * 4, "%d"], ",", header="time,F3,F4,O1,O2,marker", comments="")


def cpu_seconds(*words):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    measure(*words)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    for files in map(int, sys.argv[1:] or (400, 4000)):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            write_study(scratch / "study", files)
            dataset = ["--dataset", f"files={scratch / 'study'}", "--jobs", 1]
            dataset += ["--set", "files.pattern={subject}/day{session}.csv", "--set", "files.events={1=low,2=high}"]
            for command in ("check", "run"):
                words = [command, *dataset, "--cache", scratch / f"{command}-cache"]
                first, second = (cpu_seconds(*words, "--out", scratch / f"{command}-{turn}") for turn in (1, 2))
                print(f"{command} on {files:,} files: {first:.1f} s, and {second:.1f} s the second time", flush=True)
