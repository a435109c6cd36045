"""Time, and the memory of all processes, on large simulated inputs.

python benchmarks/speed/scale.py [CASE]...
"""

import argparse
import tempfile
from pathlib import Path

from mindload_preprocessing.montage import scalp_sites
from parts import interruptions, large_inputs, live
from parts.timing import from_scratch


def simulated(**settings):
    return ["--dataset=simulated", *(f"--set=simulated.{key}={value}" for key, value in settings.items())]


def people(scratch):
    """The default run, which leaves each person out, and `measure`, on 36 and 360 people with EEGMAT's cap and rate."""
    for count in (36, 360):
        cohort = simulated(subjects=count, channels=19, rate=500, seconds=120, continuous="false")
        print(f"run, {count} people: {from_scratch('run', *cohort, '--seeds=1')}", flush=True)
        print(f"measure, {count} people: {from_scratch('measure', *cohort)}", flush=True)


def long(scratch):
    """`measure` on three hours of 63 channels at 1000 Hz."""
    print(f"measure, three hours: {from_scratch('measure', large_inputs.long_recording(scratch))}")


def dense(scratch):
    """`measure` on six people with 256 channels."""
    cap = list(dict.fromkeys(scalp_sites().values()))[:256]
    print(f"measure, 256 channels: {from_scratch('measure', *simulated(subjects=6, channels=cap))}")


def files(scratch):
    """`check` and `run` on 400 and 4,000 small files."""
    for count in (400, 4000):
        dataset = large_inputs.many_files(scratch / str(count), count)
        for command in ("check", "run"):
            print(f"{command}, {count:,} files: {from_scratch(command, *dataset)}", flush=True)


CASES = {
    "people": people,
    "long": long,
    "dense": dense,
    "files": files,
    "live": live.main,
    "interruptions": interruptions.main,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; by default all")
    for case in parser.parse_args().cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[case](Path(folder))
