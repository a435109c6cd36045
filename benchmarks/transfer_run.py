"""The time of one seed of a transfer run from the command line, with the epochs cached and nothing else.

python benchmarks/transfer_run.py EEGMAT_FOLDER SAM40_FOLDER
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mindload import Experiment
from mindload.engine import Runner


def main(eegmat, sam40):
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache")
        experiment = Experiment(
            dataset={"use": "eegmat", "path": eegmat}, sources={"sam40": {"path": sam40}}, preprocess="paper"
        )
        Runner(cache=cache).corpus(experiment.data()[0])
        data = ["--dataset", f"eegmat={eegmat}", "--source", f"sam40={sam40}"]
        arms = "--preprocess paper --model psd-linear --align class-conditional --align coral --seeds 1".split()
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "mindload", "run", *data, *arms, "--cache", cache, "--out", Path(scratch, "out")],
            check=True,
        )
        print(f"EEGMAT with SAM 40, four arms, one seed: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
