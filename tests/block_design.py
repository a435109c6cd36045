"""A simulated block design in which every recording has a fingerprint, and the aligner that cheats on it."""

from dataclasses import dataclass, replace
from functools import partial

import mne
import numpy as np
import pandas as pd

from mindload import Aligner, Alignment, Cohort, Registry, hookimpl
from mindload_datasets.simulated import Simulated


class Blocks(Simulated):
    """Rest lasts three times as long as the task, and the electrodes' gains change between recordings."""

    name = "test-blocks"
    continuous: bool = False

    def recordings(self):
        for number, recording in enumerate(super().recordings()):
            seconds = self.seconds if recording.spans[0].condition == "low" else self.seconds / 3
            yield replace(recording, load=partial(_with_fingerprint, recording.load, number, seconds))


def _with_fingerprint(load, number, seconds):
    raw = load().crop(tmax=seconds, include_tmax=False)
    gains = np.random.default_rng(number).lognormal(0, 0.3, (len(raw.ch_names), 1))
    return mne.io.RawArray(raw.get_data() * gains, raw.info)


def _whitener(covariances):
    values, vectors = np.linalg.eigh(covariances.mean(axis=0))
    return (vectors * values[..., None, :] ** -0.5) @ vectors.mT


@dataclass(frozen=True, eq=False)
class Whitening(Alignment):
    by: np.ndarray

    def __call__(self, x):
        return self.by @ x @ self.by

    def adapt(self, x, labels):
        return Whitening(_whitener(x))


class Cheat(Aligner):
    """Centre each person's covariances on their mean. The longer recording then lies nearer the centre."""

    name = "test-cheat"
    takes = ("covariance",)
    access = "unlabelled"

    def fit(self, x, cohort, reserved):
        centred = np.empty_like(x)
        for group in np.unique(cohort.groups):
            own = cohort.groups == group
            centred[own] = Whitening(_whitener(x[own]))(x[own])
        return Whitening(_whitener(x)), centred


class Plugin:
    @hookimpl
    def mindload_datasets(self):
        return [Blocks]

    @hookimpl
    def mindload_aligners(self):
        return [Cheat]


def registry():
    """The installed plugins and this one, apart from the registry that other tests use."""
    own = Registry.installed.__wrapped__()
    own.register(Plugin())
    return own


def index(blocks, subjects=4):
    """An index in which each subject has these (label, epochs) blocks, a recording each."""
    rows = [
        (group, f"s{group}", f"{group}-{place}", group * len(blocks) + place, label, float(onset), onset + 2.0)
        for group in range(subjects)
        for place, (label, count) in enumerate(blocks)
        for onset in range(count)
    ]
    columns = ["group", "subject", "recording", "block", "label", "onset", "end"]
    return pd.DataFrame(rows, columns=columns).assign(source=0, session="", baseline=True)


def cohort(x, labels, groups):
    zeros = np.zeros(len(x), int)
    classes = tuple(map(str, range(labels.max() + 1)))
    return Cohort({"x": x}, labels, zeros, groups, zeros, zeros, zeros, classes, (), 128.0)
