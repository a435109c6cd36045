"""Time and memory of `mindload measure` on large simulated inputs.

python benchmarks/measure_size.py [long] [cohort] [dense] [--jobs N]

long is three hours of 63 channels at 1000 Hz, which takes 2.7 GB in the temporary folder. cohort is 360 people with
four minutes of 19 channels each. dense is six people with two minutes of 256 channels.
"""

import argparse
import tempfile
from pathlib import Path

import long_recording
from measure import measure
from mindload_preprocessing.montage import scalp_sites


def long(scratch):
    long_recording.write(scratch / "data", long_recording.LONGEST_SECONDS)
    return [next((scratch / "data").rglob("*.set"))]


def simulated(**settings):
    return ["--dataset=simulated", *(f"--set=simulated.{key}={value}" for key, value in settings.items())]


INPUTS = {
    "long": long,
    "cohort": lambda _: simulated(subjects=360, seconds=120, channels=19, continuous="false"),
    "dense": lambda _: simulated(subjects=6, channels=list(dict.fromkeys(scalp_sites().values()))[:256]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("inputs", nargs="*", help=f"of {', '.join(INPUTS)}")
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    for name in given.inputs or INPUTS:
        with tempfile.TemporaryDirectory() as folder:
            places = [f"--cache={folder}/cache", f"--out={folder}/out", f"--jobs={given.jobs}"]
            taken = measure("measure", *INPUTS[name](Path(folder)), *places)
        print(f"{name}: {taken.seconds:.0f} s, {taken.total_gb:.2f} GB in all processes", flush=True)
