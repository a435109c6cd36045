from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindload import NotPossibleError, Signal
from mindload_preprocessing.montage import positions
from mindload_preprocessing.to_cap import ToCap, common_cap
from mindload_tools.decoders.headsets import HEADSETS

TEN_TWENTY = tuple("Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split())
MUSE = HEADSETS["muse"]


def field(sites):
    """Three smooth fields, along the head's axes, each with its own time course."""
    return Signal(positions(sites) @ np.random.default_rng(0).normal(size=(3, 256)), 128.0, sites)


@pytest.mark.parametrize("cap", HEADSETS.values(), ids=HEADSETS)
def test_the_ten_twenty_sites_give_every_headset_a_planted_field(cap):
    notes = {}
    moved = ToCap(sites=cap).apply(field(TEN_TWENTY), notes)
    assert sorted(moved.channels) == sorted(cap)
    for site, made, true in zip(moved.channels, moved.data, field(moved.channels).data, strict=True):
        assert np.corrcoef(made, true)[0, 1] > (0.999999 if site in TEN_TWENTY else 0.85)
    assert set(notes["sites_interpolated"].split()) == set(cap) - set(TEN_TWENTY)


@given(st.integers(1, 255))
def test_a_lost_electrode_takes_only_its_own_site_with_it_however_the_signal_is_cut(cut):
    signal, step, state = field(TEN_TWENTY), ToCap(sites=MUSE), {}
    signal.data[TEN_TWENTY.index("F7"), 100:] = 0
    whole = step.apply(signal, {})
    assert [site for site, row in zip(whole.channels, whole.data, strict=True) if np.isnan(row[-1])] == ["AF7"]
    pieces = [step.push(replace(signal, data=part), state, {}).data for part in np.hsplit(signal.data, [cut])]
    np.testing.assert_allclose(np.hstack(pieces), whole.data)


def test_no_site_is_made_up_from_afar_or_from_too_few():
    with pytest.raises(NotPossibleError, match=r"within 6\.5 cm of O1 O2"):
        ToCap(sites=("AF7", "O1", "O2")).apply(field(MUSE), {})
    with pytest.raises(NotPossibleError, match="4 electrodes near them cannot make 5"):
        ToCap(sites=(*MUSE, "Fp1")).apply(field(MUSE), {})


def test_caps_meet_on_the_smallest_only_where_they_share_little():
    assert common_cap([TEN_TWENTY, MUSE]) == common_cap([MUSE, HEADSETS["emotiv-epoc"], TEN_TWENTY]) == MUSE
    assert common_cap([TEN_TWENTY, HEADSETS["crown"]]) == HEADSETS["crown"]
    assert common_cap([TEN_TWENTY, HEADSETS["emotiv-epoc"]]) == common_cap([MUSE, HEADSETS["unicorn"]]) == ()
