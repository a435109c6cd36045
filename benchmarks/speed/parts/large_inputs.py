"""Simulated files that are very long, or very many."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[3] / "tests"))

from planted_blinks import with_blinks
from public_data import DS003838_CHANNELS, digit_events, unfiltered, write_events, write_set_v73

LONGEST_SECONDS, BLOCK_SECONDS = 10_724, 100
PEOPLE, RATE, SECONDS = 20, 128, 10


def long_recording(folder):
    """As ds003838's longest: 63 channels, 1000 Hz and three hours, which take 2.7 GB. It gives the file."""
    block = unfiltered(1e6 * with_blinks(DS003838_CHANNELS, 1000, BLOCK_SECONDS, sources=80)[0].data, 1000, 0)
    interrupted = block.copy()
    interrupted[:, 5000:6000] = interrupted[:, 5000:5001]  # a dropout, whose repair needs a copy of the signal
    starts = range(0, LONGEST_SECONDS, BLOCK_SECONDS)
    blocks = ((block if start else interrupted)[:, : 1000 * (LONGEST_SECONDS - start)] for start in starts)
    file = folder / "sub-032/eeg/sub-032_task-memory_eeg.set"
    write_set_v73(file, blocks, DS003838_CHANNELS, 1000)
    digits = [digit[:2] for digit in digit_events(27, start=300, pause=20) if digit[0] < LONGEST_SECONDS - 2]
    write_events(file.with_name("sub-032_task-memory_events.tsv"), [(0, "boundary"), *digits])
    return file


def many_files(folder, files):
    """Twenty people with many sessions of 10 s, as text whose markers label it. It gives the options that read them."""
    generator = np.random.default_rng(0)
    times = np.arange(RATE * SECONDS) / RATE
    markers = np.zeros(len(times))
    markers[[1, len(times) // 2]] = 1, 2
    for number in range(files):
        file = folder / f"p{number % PEOPLE}" / f"day{number // PEOPLE}.csv"
        file.parent.mkdir(parents=True, exist_ok=True)
        table = np.column_stack([times, 10 * generator.standard_normal((len(times), 4)), markers])
        np.savetxt(file, table, ["%.5f", *["%.2f"] * 4, "%d"], ",", header="time,F3,F4,O1,O2,marker", comments="")
    settings = ["pattern={subject}/day{session}.csv", "events={1=low,2=high}"]
    return [f"--dataset=files={folder}", *(f"--set=files.{setting}" for setting in settings)]
