"""The default run on six contrasts, each within its own dataset, and on real rest with simulated blinks in one class.

python -m benchmarks.multiband DATA contrasts [--sham]
python -m benchmarks.multiband DATA blinks [--model NAME]

DATA is the folder that docs/validation.md describes.
"""

import argparse
import logging
import tempfile
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np

import mindload
from mindload.engine import load_signal
from mindload_preprocessing.channels import Channels
from mindload_preprocessing.montage import positions

from .validation.bench import CONTRASTS, Bench

PEOPLE, SECONDS, PIECE = 16, 120, 10
CAPS = {"19 channels": (), "8": ("Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"), "4": ("Fp1", "Fp2", "T7", "T8")}


class Blinking(NamedTuple):
    per_minute: float
    microvolts: float
    seconds: float


BLINKING = {
    "none": Blinking(1, 0, 0.3),
    "40 a minute of 90 µV": Blinking(40, 90, 0.3),
    "30 a minute of 40 µV, brief": Blinking(30, 40, 0.2),
    "20 a minute of 300 µV, long": Blinking(20, 300, 0.5),
}


def contrasts(bench: Bench, sham: bool) -> None:
    settings = {"evaluators": {"controls": {"only": ["sham"]}}} if sham else {"seeds": 3}
    aucs = []
    for title, contrast in CONTRASTS.items():
        results = bench.run(bench.dataset(contrast), **settings)
        if sham:
            found = results.tables["controls"].set_index("control")["auc"]
            print(f"{title}: AUC {found['real']:.3f}, sham {found['sham']:.3f}", flush=True)
            continue
        aucs.append(results.scores["auc"].mean())
        print(f"{title}: AUC {aucs[-1]:.3f}, macro-F1 {results.scores['macro_f1'].mean():.3f}", flush=True)
    if aucs:
        print(f"Mean AUC without EEGMAT: {np.mean(aucs[1:]):.3f}")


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


def blinks(bench: Bench, model: str) -> None:
    people = rests(bench)
    for name, kind in BLINKING.items():
        cells = []
        for title, cap in CAPS.items():
            with tempfile.TemporaryDirectory() as folder:
                scores = bench.run(null_cohort(people, kind, cap, Path(folder)), models=model).scores
            cells.append(f"{scores.query('arm == @model')['auc'].mean():.2f} on {title}")
        print(f"{name}: AUC {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("question", choices=["contrasts", "blinks"])
    parser.add_argument("--sham", action="store_true", help="one seed, beside its sham control")
    parser.add_argument("--model", default="multiband")
    parser.add_argument("--jobs", type=int, help="workers; by default all cores")
    given = parser.parse_args()
    mne.set_log_level("error")
    logging.disable(logging.WARNING)
    chosen = Bench(given.data.absolute(), given.jobs)
    contrasts(chosen, given.sham) if given.question == "contrasts" else blinks(chosen, given.model)
