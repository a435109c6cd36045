import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindload_app import task


@given(st.integers(0, 10**6), st.booleans())
def test_the_letters_follow_each_rule_and_match_equally_often(seed, is_practice):
    easy, hard = (task.n_back(level, random.Random(seed), is_practice) for level in task.LEVELS)
    assert easy.matches == tuple(letter == "X" for letter in easy.letters)
    assert hard.matches == (False, False, *map(str.__eq__, hard.letters[2:], hard.letters))
    assert sum(easy.matches) == sum(hard.matches) > 0
    assert easy.seconds == hard.seconds


@pytest.mark.parametrize("first", task.LEVELS)
@pytest.mark.parametrize("count", range(task.FIRST_BLOCKS, task.MOST_BLOCKS + 1, task.MORE_BLOCKS))
def test_every_pair_has_both_levels_and_time_favours_neither(first, count):
    is_high = np.array([task.level_of(block, first) == "high" for block in range(count)])
    assert is_high[0] == (first == "high")
    assert (is_high.reshape(-1, 2).sum(axis=1) == 1).all()
    assert np.flatnonzero(is_high).mean() == np.flatnonzero(~is_high).mean()
