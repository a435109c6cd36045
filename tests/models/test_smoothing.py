import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from mindload_models.smoothing import Smoother


@given(st.integers(0, 1000), st.integers(0, 12))
def test_chunks_with_gaps_and_abstentions_give_pandas_rolling_mean(seed, seconds):
    rng = np.random.default_rng(seed)
    onsets = np.cumsum(rng.choice([1.0, 1.0, 1.0, 7.0], 50))
    probabilities = rng.dirichlet([1, 1, 1], 50)
    probabilities[abstained := rng.random(50) < 0.2] = np.nan
    rolling = pd.DataFrame(probabilities, pd.to_timedelta(onsets, "s")).rolling(f"{seconds + 0.5}s").mean()
    smoother, chunks = Smoother(seconds), np.split(np.arange(50), np.sort(rng.integers(50, size=8)))
    smoothed = np.concatenate([smoother.push(onsets[rows], probabilities[rows]) for rows in chunks])
    np.testing.assert_allclose(smoothed, np.where(abstained[:, None], np.nan, rolling))
