"""How often the app's verdict is right, over seeded calibrations that the tests' helpers make up."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.fft

from mindload import Signal
from mindload_app.judging import judge

from .bench import Bench
from .page import Rows

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from calibrations import calibrated, drifting, simulated, with_blinks, with_muscle
from real_rest import LONG_RESTS, eegmat

CALIBRATIONS = 20
REST_BLOCKS = {"seconds": 14, "pause": 0}  # so that twelve fit into three minutes
OUTCOMES = {"Works": ("works",), "Blames an artefact": ("blinks", "muscle"), "Neither": ("fails", "unusable")}


def real_rest(folder: Path, seed: int, alpha: float = 1.0):
    """One person's rest, as its layout and a function for its samples. In hard blocks, `alpha` scales 8 to 13 Hz."""
    signal = Signal.from_raw(eegmat(folder, LONG_RESTS[seed], seconds=169))

    def samples(level, start, count):
        spectra = scipy.fft.dct(signal.data[:, signal.sample_at(start) :][:, :count])
        frequencies = np.arange(count) * signal.rate / (2 * count)
        spectra[:, (frequencies >= 8) & (frequencies < 13)] *= alpha if level == "high" else 1
        return scipy.fft.idct(spectra)

    return signal, samples


SIMULATED = {
    "simulated, with an effect": lambda folder, seed: simulated(seed, 1),
    "simulated, with none": lambda folder, seed: simulated(seed, 0),
    "simulated, with drift alone": lambda folder, seed: drifting(seed),
}
REAL = {
    "real rest": real_rest,
    "real rest, with less alpha": lambda folder, seed: real_rest(folder, seed, alpha=0.6),
    "real rest, with blinks": lambda folder, seed: with_blinks(*real_rest(folder, seed), 20),
    "real rest, with faint muscle": lambda folder, seed: with_muscle(*real_rest(folder, seed), 2, seed),
}


def counts(bench: Bench) -> Rows:
    rows = []
    for kind, signal_of in (SIMULATED | REAL).items():
        found, blocks = Counter(), REST_BLOCKS if kind in REAL else {}
        for seed in range(CALIBRATIONS):
            with tempfile.TemporaryDirectory() as folder:
                found[judge(calibrated(Path(folder), *signal_of(bench.folder, seed), **blocks)).outcome] += 1
        cells = {heading: str(sum(found[outcome] for outcome in own)) for heading, own in OUTCOMES.items()}
        rows.append({"Signal": kind, **cells})
    return rows
