"""Peak memory of `paper` on a simulated recording as long as ds003838's longest: 63 channels, 1000 Hz, three hours.

It writes 2.7 GB to the temporary folder. An argument names another preprocessing, such as `stream`.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from mindload import Dataset, Preprocessor
from mindload.engine import Runner
from mindload.jobs import Data

LONGEST_SECONDS, BLOCK_SECONDS = 10_724, 100


def write(folder, seconds):
    from planted_blinks import with_blinks
    from public_data import DS003838_CHANNELS, digit_events, unfiltered, write_events, write_set_v73

    block = unfiltered(1e6 * with_blinks(DS003838_CHANNELS, 1000, BLOCK_SECONDS, sources=80)[0].data, 1000, 0)
    interrupted = block.copy()
    interrupted[:, 5000:6000] = interrupted[:, 5000:5001]  # a dropout, whose repair needs a copy of the signal
    starts = range(0, seconds, BLOCK_SECONDS)
    blocks = ((block if start else interrupted)[:, : 1000 * (seconds - start)] for start in starts)
    write_set_v73(folder / "sub-032/eeg/sub-032_task-memory_eeg.set", blocks, DS003838_CHANNELS, 1000)
    digits = [digit[:2] for digit in digit_events(27, start=300, pause=20) if digit[0] < seconds - 2]
    write_events(folder / "sub-032/eeg/sub-032_task-memory_events.tsv", [(0, "boundary"), *digits])


def main(preprocess="paper", seconds=LONGEST_SECONDS):
    with tempfile.TemporaryDirectory() as scratch:
        writer = multiprocessing.Process(target=write, args=(Path(scratch, "data"), seconds))  # its memory is its own
        writer.start()
        writer.join()
        dataset = Dataset.named({"use": "ds003838", "path": Path(scratch, "data"), "subjects": 1})
        start = time.process_time()
        corpus = Runner(Path(scratch, "cache"), jobs=1).corpus(Data(dataset, "binary", Preprocessor.named(preprocess)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{seconds} s recorded: peak {peak / 1e9:.2f} GB, {time.process_time() - start:.0f} CPU s")
    print(corpus.qc.filter(["epochs", "epochs_kept", "ica_components", "ica_artefacts"]).to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:2])
