"""How often the app's verdict is right, over seeded calibrations that the tests' helpers make up."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from mindload import Signal
from mindload_app.judging import judge

from .bench import Bench
from .page import Rows

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from calibrations import calibrated, drifting, simulated
from real_rest import LONG_RESTS, eegmat

CALIBRATIONS = 20
REST_BLOCKS = {"seconds": 14, "pause": 0}  # so that twelve fit into three minutes
OUTCOMES = {"Works": ("works",), "Blames an artefact": ("blinks", "muscle"), "Neither": ("fails", "unusable")}


def real_rest(folder: Path, seed: int):
    """One person's rest, as its layout and a function for its samples."""
    signal = Signal.from_raw(eegmat(folder, LONG_RESTS[seed], seconds=169))
    return signal, lambda level, start, count: signal.data[:, signal.sample_at(start) :][:, :count]


SIGNALS = {
    "simulated, with an effect": lambda folder, seed: simulated(seed, 1),
    "simulated, with none": lambda folder, seed: simulated(seed, 0),
    "simulated, with drift alone": lambda folder, seed: drifting(seed),
    "real rest": real_rest,
}


def counts(bench: Bench) -> Rows:
    rows = []
    for kind, signal_of in SIGNALS.items():
        found, blocks = Counter(), REST_BLOCKS if signal_of is real_rest else {}
        for seed in range(CALIBRATIONS):
            with tempfile.TemporaryDirectory() as folder:
                found[judge(calibrated(Path(folder), *signal_of(bench.folder, seed), **blocks)).outcome] += 1
        cells = {heading: str(sum(found[outcome] for outcome in own)) for heading, own in OUTCOMES.items()}
        rows.append({"Signal": kind, **cells})
    return rows
