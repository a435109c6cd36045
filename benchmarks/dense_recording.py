"""`paper` beside stock MNE on a simulated recording of COG-BCI's size: 64 channels, 500 Hz, five minutes.

Both read the same EEGLAB file, on one thread, after their imports. An argument gives each electrode's own noise in
µV: the more there is, the more components hold 99% of the variance, and the longer ICA takes.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import mne
import numpy as np
from threadpoolctl import threadpool_limits

import stock
from mindload import Dataset, Preprocessor
from mindload.engine import load_signal
from planted_blinks import with_blinks
from public_data import COG_BCI_CHANNELS, EMOTIV, unfiltered, write_set

RATE, SECONDS = 500, 300


def theirs(recording):
    return stock.preprocess(recording.files[0]).pick(EMOTIV).get_data()


def ours(recording):
    epochs = Preprocessor.named("paper").apply(load_signal(recording, 50), {})
    return epochs.data[epochs.kept]


def written(folder, seconds, sensor_noise):
    channels = [*COG_BCI_CHANNELS, "Cz"]
    signal, blinks, alpha = with_blinks(channels, RATE, seconds, sources=80, sensor_noise=sensor_noise)
    write_set(folder / "sub-10/ses-S1/eeg/MATBdiff.set", unfiltered(1e6 * signal.data, RATE, 0), channels, RATE)
    [recording] = Dataset.named({"use": "cog-bci", "path": folder}).selected()
    return recording, blinks, alpha


def size_of(course, epochs, channel):
    """The µV of a planted time course in a channel of the epochs, if none was rejected."""
    signal = epochs[:, EMOTIV.index(channel)].ravel()
    if len(signal) != SECONDS * 128:
        return np.nan
    planted = np.interp(np.arange(len(signal)) / 128, np.arange(len(course)) / RATE, course - course.mean())
    return 1e6 * signal @ planted / (planted @ planted)


def main(sensor_noise):
    mne.set_log_level("error")
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for clean in (ours, theirs):
            clean(written(Path(scratch, clean.__name__), 10, sensor_noise)[0])
        recording, blinks, alpha = written(Path(scratch, "timed"), SECONDS, sensor_noise)
        plain = Preprocessor.named({"use": "paper", "skip": ["ica", "gate"]}).apply(load_signal(recording, 50), {}).data
        print(f"without ICA: blink {size_of(blinks, plain, 'AF3'):.1f} µV, alpha {size_of(alpha, plain, 'O1'):.2f} µV")
        for name, clean in {"mindload": ours, "stock": theirs}.items():
            start = time.process_time()
            epochs = clean(recording)
            seconds[name] = time.process_time() - start
            print(
                f"{name}: {seconds[name]:.1f} CPU s, {len(epochs)} epochs"
                f", blink {size_of(blinks, epochs, 'AF3'):.1f} µV, alpha {size_of(alpha, epochs, 'O1'):.2f} µV"
            )
    print(f"{seconds['stock'] / seconds['mindload']:.1f} times faster")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 2.0)
