"""Small decoders and recordings of simulated people, for the tests of train, predict and live."""

from functools import cache
from pathlib import Path

import mne
import numpy as np

from mindload import Dataset, Experiment
from mindload.engine import Runner
from mindload_tools.decoders import train

DATA = Path(__file__).parent / "tools" / "data"
COHORT = {"use": "simulated", "subjects": 4, "seconds": 20, "channels": 8, "continuous": False}


def trained(folder, headset=None, score=False, **settings):
    small = {"dataset": COHORT, "preprocess": "stream", "models": "multiband", "seeds": 1}
    return train(Experiment(**small | settings), headset=headset, score=score, runner=Runner(folder, jobs=1))


def person(level="high", number=5, session=1, **settings):
    """A recording of someone outside the cohort, as an MNE Raw."""
    return _simulated(level, number, session, **settings).copy()


@cache
def _simulated(level, number, session, **settings):
    dataset = Dataset.named(COHORT | {"subjects": [number], "sessions": session} | settings)
    return next(found for found in dataset.selected() if found.name.endswith(f"_{session}_{level}")).load()


def raw_of(data, like):
    return mne.io.RawArray(data, like.info, verbose="error")


def saved(raw, path):
    raw.save(path, fmt="double", verbose="error")
    return path


def probabilities(table):
    return table.filter(like="p_").to_numpy(float)


def assert_same(table, expected, tolerance=1e-6):
    np.testing.assert_allclose(table["onset"], expected["onset"], atol=1e-9)
    np.testing.assert_allclose(probabilities(table), probabilities(expected), atol=tolerance)
