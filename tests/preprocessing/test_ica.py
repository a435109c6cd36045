import subprocess
import sys
from dataclasses import replace

import mne
import numpy as np
import pytest

from mindload import Preprocessor, Signal
from mindload_preprocessing.ica import Ica
from mindload_preprocessing.iclabel import class_probabilities
from mindload_preprocessing.infomax import extended_infomax
from mindload_preprocessing.montage import positioned_info
from planted_blinks import size_of, with_blinks
from public_data import DS003838_CHANNELS, EMOTIV

CAP_64 = [*DS003838_CHANNELS, "FCz"]


def up_to_ica(signal, **settings):
    """The signal before and after the ICA of `paper`, and the notes."""
    notes = {}
    for step in Preprocessor.named({"use": "paper", **settings}).parts():
        before, signal = signal, step.apply(signal, notes)
        if isinstance(step, Ica):
            return before, signal, notes
    raise AssertionError("no ICA")


def test_iclabel_removes_planted_blinks_from_64_channels_and_keeps_alpha():
    signal, blinks, alpha = with_blinks(CAP_64)
    before, after, notes = up_to_ica(signal)
    assert notes["ica_artefacts"] == "1 eye"
    assert size_of(blinks, before, "AF3") > 40
    assert abs(size_of(blinks, after, "AF3")) < 0.1 * size_of(blinks, before, "AF3")
    assert size_of(alpha, after, "Oz") == pytest.approx(size_of(alpha, before, "Oz"), rel=0.03)


def test_the_frontal_rule_removes_planted_blinks_from_14_channels_and_keeps_alpha():
    signal, blinks, alpha = with_blinks(EMOTIV, rate=128, sources=8)
    before, after, notes = up_to_ica(signal, skip=["bad-channels"])
    assert (notes["ica_components"], notes["ica_removed"]) == (13, 1)  # the reference costs a rank
    assert abs(size_of(blinks, after, "AF3")) < 0.1 * size_of(blinks, before, "AF3")
    assert size_of(alpha, after, "O1") == pytest.approx(size_of(alpha, before, "O1"), rel=0.03)


@pytest.mark.parametrize("case", ["bad", "bad and not repaired", "unknown"])
def test_32_channels_of_which_one_is_bad_or_unknown(case):
    signal, blinks, _ = with_blinks(CAP_64[:32], rate=128, seconds=40, sources=10)
    signal.data[12] = 1e-3 * np.random.default_rng(0).standard_normal(signal.data.shape[1])
    if case == "unknown":
        signal = replace(signal, channels=tuple("X1" if name == "Pz" else name for name in signal.channels))
    else:
        signal = replace(signal, bad_channels=("Pz",))
    settings = {"unknown": {"ica": {"rule": "iclabel"}}, "bad and not repaired": {"skip": ["interpolate"]}}
    before, after, notes = up_to_ica(signal, bad_channels={"z": 100}, **settings.get(case, {}))
    assert "eye" in notes["ica_artefacts"]
    assert abs(size_of(blinks, after, "Fp1")) < 0.15 * size_of(blinks, before, "Fp1")


@pytest.mark.parametrize("rate", [128, 250])
def test_probabilities_and_component_count_are_those_of_mne_icalabel(rate):
    from mne_icalabel.iclabel import iclabel_label_components

    signal = with_blinks(CAP_64[:32], rate, seconds=20, sources=3)[0].average_referenced()
    raw = mne.io.RawArray(signal.data.copy(), positioned_info(signal.channels, rate), verbose="error")
    with mne.use_log_level("error"):
        raw.notch_filter(50, notch_widths=2).filter(1, None)
        ica = mne.preprocessing.ICA(0.99, method="picard", fit_params={"ortho": False, "extended": True}, rng=0)
        expected = iclabel_label_components(raw, ica.fit(raw), backend="onnx")
    unmixing = ica.unmixing_matrix_ @ ica.pca_components_[: ica.n_components_] / ica.pre_whitener_.T
    np.testing.assert_allclose(
        class_probabilities(unmixing, raw.get_data(), rate, signal.channels), expected, atol=1e-3
    )
    Ica().apply(replace(signal, data=raw.get_data()), notes := {})
    assert notes["ica_components"] == ica.n_components_


def test_iclabel_imports_no_torch():
    script = (
        "import sys, numpy as np; from mindload_preprocessing.iclabel import class_probabilities as label;"
        "label(np.eye(3), np.random.default_rng(0).normal(size=(3, 999)), 128, ('Fz', 'C3', 'C4'));"
        "assert 'onnxruntime' in sys.modules and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("rough_start", [False, True])
def test_infomax_finds_the_components_that_picard_finds(rough_start, monkeypatch):
    if rough_start:
        monkeypatch.setattr("mindload_preprocessing.infomax.LARGE_VALUES", 0)
    picard = pytest.importorskip("picard").picard
    chance = np.random.default_rng(0)
    sources = np.vstack([chance.laplace(size=(4, 5003)), chance.uniform(-1, 1, (2, 5003))])
    data = chance.normal(size=(7, 6)) @ sources
    whitening, unmixing, _ = picard(data, n_components=6, ortho=False, extended=True, random_state=0)
    overlap = np.abs(extended_infomax(data, 6, 1e-4)[0] @ np.linalg.pinv(unmixing @ whitening))
    np.testing.assert_allclose(overlap[overlap.argmax(axis=0)], np.eye(6), atol=5e-3)  # also in scale


@pytest.mark.parametrize(
    ("channels", "samples", "size", "reason"),
    [(EMOTIV[:4], 999, 1, "under 8 channels"), (EMOTIV, 99, 1, "too short"), (EMOTIV, 999, 0, "no signal")],
)
def test_ica_stands_aside_and_says_so(channels, samples, size, reason):
    data = size * np.random.default_rng(0).normal(size=(len(channels), samples))
    assert Ica().apply(signal := Signal(data, 128, tuple(channels)), notes := {}) is signal
    assert notes == {"ica_skipped": reason}
