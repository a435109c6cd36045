"""Measure the figures of docs/validation.md again, and rewrite its tables and pictures.

DATA holds eegmat/, sam40/, dual-nback/ and letter-span/, as that page describes. Without a SECTION, all of them run.
"""

import argparse
import logging
import time
from pathlib import Path

import mne

from . import abstention, blinks, carrying, false_alarms, headsets, patterns, portable, scores, verdicts
from .bench import Bench
from .page import PAGE, markdown, with_table

SECTIONS = {
    "measure": scores.measured,
    "new-people": scores.new_people,
    "adapting": scores.adapting,
    "smoothing": scores.smoothing,
    "paper": scores.paper,
    "networks": scores.networks,
    "tasks": carrying.tasks,
    "sources": carrying.sources,
    "borrowing": carrying.borrowing,
    "other-labs": carrying.other_labs,
    "portable": portable.scores,
    "portable-unseen": portable.on_unseen_conditions,
    "portable-muscle": portable.with_muscle,
    "portable-caps": portable.on_few_sites,
    "headsets": headsets.decoders,
    "interpolation": headsets.interpolation,
    "controls": scores.controls,
    "patterns": patterns.losses,
    "abstention": abstention.answers,
    "blinks": blinks.scores,
    "verdicts": verdicts.counts,
    "false-alarms": false_alarms.counts,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--jobs", type=int, help="workers; by default all cores")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}. Choose from {', '.join(SECTIONS)}")
    mne.set_log_level("error")
    logging.disable(logging.WARNING)
    bench = Bench(given.data.absolute(), given.jobs)
    for name in given.sections or SECTIONS:
        started = time.monotonic()
        table = markdown(SECTIONS[name](bench))
        print(f"{name}, in {time.monotonic() - started:.0f} s:\n{table}", flush=True)
        PAGE.write_text(with_table(PAGE.read_text("utf-8"), name, table), "utf-8")


if __name__ == "__main__":
    main()
