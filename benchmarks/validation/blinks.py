"""What blinks alone can score: both classes are real rest, and one has simulated blinks added."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np

import mindload
from mindload.engine import load_signal
from mindload_preprocessing.channels import Channels
from mindload_preprocessing.montage import positions

from .bench import Bench
from .page import Rows

PEOPLE, SECONDS, PIECE = 16, 120, 10
CAPS = {"19 channels": (), "4 channels": ("Fp1", "Fp2", "T7", "T8")}


class Blinking(NamedTuple):
    per_minute: float
    microvolts: float
    seconds: float


BLINKING = {
    "none": Blinking(1, 0, 0.3),
    "40 a minute of 90 µV": Blinking(40, 90, 0.3),
    "20 a minute of 300 µV": Blinking(20, 300, 0.5),
}


def one_persons_blinks(raw: mne.io.BaseRaw, kind: Blinking, generator: np.random.Generator) -> np.ndarray:
    """In volts. Each eye is a dipole, and blinks vary in time and size: the product's own simulation has neither."""
    pattern = np.zeros(len(raw.ch_names))
    for side in (-1, 1):
        offsets = positions(tuple(raw.ch_names)) - generator.normal((side * 0.032, 0.07, -0.035), 0.005)
        moment = generator.normal((0, 0.6, 1), 0.2)
        pattern += offsets @ moment / np.linalg.norm(offsets, axis=1) ** 3
    course = np.zeros(raw.n_times)
    for onset in np.cumsum(0.5 + generator.exponential(60 / kind.per_minute - 0.5, SECONDS * 2)):
        phase = np.clip((raw.times - onset) / kind.seconds, 0, 1)
        course += generator.lognormal(0, 0.3) * np.sin(np.pi * phase**0.7) ** 2
    return 1e-6 * kind.microvolts * np.outer(pattern / np.abs(pattern).max(), course)


def rests(bench: Bench) -> dict[str, mne.io.BaseRaw]:
    found = {}
    for recording in mindload.Dataset.named(bench.eegmat).selected():
        if recording.spans[0].condition == "rest" and len(found) < PEOPLE:
            raw = Channels().apply(load_signal(recording, 50), {}).to_raw()
            if raw.times[-1] > SECONDS:
                found[recording.subject] = raw.crop(0, SECONDS).resample(128)
    return found


def null_cohort(people: dict[str, mne.io.BaseRaw], kind: Blinking, cap: tuple[str, ...], folder: Path) -> dict:
    """Pieces of each person's rest go to the classes in turn, and those of the class high get the blinks."""
    generator = np.random.default_rng(0)
    for number, (subject, rest) in enumerate(people.items()):
        is_high = (rest.times // PIECE + number) % 2 == 1
        data = rest.get_data() + one_persons_blinks(rest, kind, generator) * is_high
        raw = mne.io.RawArray(data, rest.info).pick(list(cap) or "all")
        # The first second of a piece has no class, since the filter carries the last blink into it.
        onsets = np.arange(0, SECONDS, PIECE)
        labels = np.where((onsets // PIECE + number) % 2, "high", "low")
        raw.set_annotations(mne.Annotations(onsets + 1, PIECE - 1, labels)).save(folder / f"{subject}_raw.fif")
    return {"use": "files", "path": folder, "pattern": "{subject}_raw.fif"}


def scores(bench: Bench) -> Rows:
    people, rows = rests(bench), []
    for name, kind in BLINKING.items():
        row = {"Blinks added": name}
        for title, cap in CAPS.items():
            with tempfile.TemporaryDirectory() as folder:
                row[title] = f"{bench.run(null_cohort(people, kind, cap, Path(folder))).scores['auc'].mean():.2f}"
        rows.append(row)
    return rows
