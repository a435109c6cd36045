"""How often the app's verdict is right, over seeded calibrations of each kind.

python benchmarks/app_verdicts.py FOLDER [COUNT] [KIND]...

FOLDER holds eegmat/. Its rests last three minutes, so their blocks last 14 s and follow without a pause.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.fft
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from calibrations import calibrated, drifting, simulated, with_blinks, with_muscle
from mindload import Signal
from mindload_app.judging import judge
from real_rest import LONG_RESTS, eegmat

REST_BLOCKS = {"seconds": 14, "pause": 0}
FOUR_SITES = ("Fp1", "Fp2", "T7", "T8")


def real_rest(data, seed, alpha=1.0, sites=None):
    """One person's rest. In the hard blocks, 8 to 13 Hz is scaled by `alpha`."""
    signal = Signal.from_raw(eegmat(data, LONG_RESTS[seed], seconds=169))
    signal = signal.pick(sites or signal.channels)

    def samples(level, start, count):
        spectra = scipy.fft.dct(signal.data[:, signal.sample_at(start) :][:, :count])
        frequencies = np.arange(count) * signal.rate / (2 * count)
        spectra[:, (frequencies >= 8) & (frequencies < 13)] *= alpha if level == "high" else 1
        return scipy.fft.idct(spectra)

    return signal, samples


KINDS = {
    "effect": lambda data, seed: simulated(seed, 1),
    "half-effect": lambda data, seed: simulated(seed, 0.5),
    "none": lambda data, seed: simulated(seed, 0),
    "drift": lambda data, seed: drifting(seed),
    "blinks": lambda data, seed: with_blinks(*simulated(seed, 0), 20),
    "muscle": lambda data, seed: with_muscle(*simulated(seed, 0), 8, seed),
    "effect-blinks": lambda data, seed: with_blinks(*simulated(seed, 1), 10, "low"),
    "rest": real_rest,
    "rest-4-sites": lambda data, seed: real_rest(data, seed, sites=FOUR_SITES),
    "rest-alpha": lambda data, seed: real_rest(data, seed, alpha=0.6),
    "rest-blinks": lambda data, seed: with_blinks(*real_rest(data, seed), 20),
    "rest-blinks-4-sites": lambda data, seed: with_blinks(*real_rest(data, seed, sites=FOUR_SITES), 20),
    "rest-faint-muscle": lambda data, seed: with_muscle(*real_rest(data, seed), 2, seed),
}


def main(data, count, kinds):
    for kind in kinds:
        verdicts, seconds = [], []
        for seed in range(count):
            with tempfile.TemporaryDirectory() as folder:
                shape = REST_BLOCKS if kind.startswith("rest") else {}
                blocks = calibrated(Path(folder), *KINDS[kind](data, seed), **shape)
                started = time.process_time()
                verdicts.append(judge(blocks))
                seconds.append(time.process_time() - started)
        outcomes = ", ".join(f"{n} {name}" for name, n in Counter(own.outcome for own in verdicts).most_common())
        auc = np.mean([own.score.auc for own in verdicts if own.score])
        print(f"{kind}: {outcomes}; mean AUC {auc:.2f}; {np.median(seconds):.1f} CPU s a verdict", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 20, sys.argv[3:] or KINDS)
