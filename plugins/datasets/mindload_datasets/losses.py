"""Channels in which a headset records its own losses: a flag for made-up samples, and a packet counter."""

from __future__ import annotations

import re
from pathlib import Path

from mindload import Array
from mindload.errors import log
from mindload.lazy import np

from .stored import Stored, annotated, blanked, splice_marks
from .timing import places_by_counter

INTERPOLATED = re.compile(r"(eeg\.)?interpolated?", re.I)  # Emotiv fills in the samples that it lost, and flags them
COUNTER = re.compile(r"(eeg\.)?counter", re.I)
# A radio packet or two. The signal steps no further there than elsewhere, and a poor link drops one every second, so
# rejecting those windows would cost whole recordings.
BRIEF_SECONDS = 0.15


def with_losses_marked(stored: Stored, file: Path) -> Stored:
    raw = stored.raw
    for name in filter(COUNTER.fullmatch, raw.ch_names):
        counter = _numbers(stored, name).round()
        present = np.flatnonzero(np.isfinite(counter))
        lost = np.where(np.diff(present) == 1, np.diff(places_by_counter(counter[present])) - 1, 0) / raw.info["sfreq"]
        annotated(raw, splice_marks(present[1:][lost > BRIEF_SECONDS], raw.info["sfreq"]))
        brief = lost[(lost > 0) & (lost <= BRIEF_SECONDS)]
        if len(brief):
            log.warning(
                "%s lost %.1f s in %d brief drops, by its counter. The windows around them are used.",
                file, brief.sum(), len(brief),
            )  # fmt: skip
    for name in filter(INTERPOLATED.fullmatch, raw.ch_names):
        blanked(raw, _numbers(stored, name) > 0.25)  # EDF's scaling leaves 0.51 of a 1
    return stored


def _numbers(stored: Stored, name: str) -> Array:
    place = stored.raw.ch_names.index(name)
    return stored.raw.get_data([place])[0] / np.broadcast_to(stored.applied, len(stored.raw.ch_names))[place]
