import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindload import Signal
from mindload.errors import ExcludedError
from mindload_preprocessing.dropouts import Dropouts


def noise():
    return Signal(np.random.default_rng(0).normal(size=(3, 1000)), 100, ("Fz", "Cz", "Pz"))


@given(st.integers(0, 999), st.integers(1, 150), st.sampled_from([0.0, np.nan, np.inf]), st.sampled_from([1, 3]))
def test_exactly_the_missing_and_the_long_constant_stretches_are_marked(first, length, value, channels):
    signal, expected = noise(), np.ones(1000, bool)
    signal.data[:channels, first : first + length] = value
    expected[first : first + length] = value == 0 and min(length, 1000 - first) < 25
    marked = Dropouts().apply(signal, {})
    np.testing.assert_array_equal(marked.good_samples(), expected)
    np.testing.assert_array_equal(marked.data[:, expected], signal.data[:, expected])
    assert np.isfinite(marked.data).all()


def test_a_gap_is_bridged_by_a_straight_line():
    signal = noise()
    signal.data[0, 100:130] = 5000
    np.testing.assert_allclose(
        Dropouts().apply(signal, {}).data[0, 99:131], np.linspace(*signal.data[0, [99, 130]], 32)
    )


def test_a_dead_channel_costs_the_others_nothing():
    signal = noise()
    signal.data[1] = np.nan
    signal.data[:, 600:] = 0
    marked = Dropouts().apply(signal, {})
    assert (marked.bad_channels, [span[:2] for span in marked.bad_spans]) == (("Cz",), [(6, 10)])


def test_a_recording_without_signal_is_excluded():
    with pytest.raises(ExcludedError, match="throughout"):
        Dropouts().apply(Signal(np.zeros((2, 500)), 100, ("Fz", "Cz")), {})
