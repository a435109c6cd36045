"""Small made-up inputs for the checks. Their arrays are read-only, so that a component that writes to them fails."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mindload import Array, Cohort, Dataset, Epochs, Signal, View
from mindload.engine import load_signal

RATE = 128.0
CHANNELS = ("Fp1", "Fp2", "F7", "F8", "C3", "C4", "O1", "O2")


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def sample_signal() -> Signal:
    dataset = Dataset.named({"use": "simulated", "subjects": 1, "seconds": 20, "rate": 256})
    signal = load_signal(dataset.selected()[0], dataset.mains)
    return replace(signal, data=frozen(signal.data))


def sample_epochs(labels: Array, seed: int = 0) -> Epochs:
    """Noise in which the occipital channels weaken as the label rises."""
    data = np.random.default_rng(seed).standard_normal((len(labels), len(CHANNELS), 256)) * 1e-5
    data[:, -2:] /= 1 + labels[:, None, None]
    count = len(labels)
    beats = 1e-3 * (np.arange(256 * count) % 110 == 0)  # 70 a minute
    ecg = Signal(frozen(beats[None]), RATE, ("ECG",))
    onsets = 2.0 * np.arange(count)
    return Epochs(frozen(data), RATE, CHANNELS, onsets, np.zeros(count, int), np.full(count, ""), ecg=ecg)


def sample_cohort(views: Iterable[View], people: int = 5, seed: int = 0, reserve: bool = True) -> Cohort:
    """People with 8 epochs of each of two classes. From the fourth on, they belong to a source dataset."""
    views = list(views)
    labels, groups = np.tile(np.repeat([0, 1], 8), people), np.repeat(np.arange(people), 16)
    epochs = sample_epochs(labels, seed)
    return Cohort(
        features={view.source.id: frozen(np.array(view.source.extract(epochs))) for view in views},
        labels=frozen(labels),
        datasets=frozen((groups >= 3).astype(int)),
        groups=frozen(groups),
        sessions=groups,
        recordings=frozen(2 * groups + labels),
        onsets=frozen(epochs.onsets % 16),
        classes=("low", "high"),
        channels=CHANNELS,
        rate=RATE,
        reserved=sample_cohort(views, people, seed + 1, reserve=False) if reserve else None,
    )
