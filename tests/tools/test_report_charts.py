import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, confusion_matrix

from made_up_results import arm
from mindload_preprocessing.montage import standard_montage
from mindload_tools.report import svg
from mindload_tools.report.exhibits import drawn
from mindload_tools.report.layout import Axes
from mindload_tools.report.predictions import Predicted
from mindload_tools.report.wording import p_value

# Machado, Oliveira and Fernandes 2009: linear RGB as seen without the red, green or blue cones.
DICHROMACY = [
    [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
]


def shapes(drawing):
    """Each path's tip, fill and first point."""
    for node in ElementTree.fromstring(drawing.svg("")).iterfind("{*}path"):
        x, y = map(float, re.match(r"M([-\d.]+) ([-\d.]+)", node.get("d")).groups())
        yield node.findtext("{*}title", ""), node.get("fill"), x, y, node.get("d")


def lab(colour, sight):
    linear = np.clip(sight @ (np.array(list(bytes.fromhex(colour[1:]))) / 255) ** 2.2, 0, 1)
    x, y, z = np.cbrt(np.array([[0.434, 0.376, 0.19], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]) @ linear)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("sight", [np.eye(3), *map(np.array, DICHROMACY)])
def test_colour_blind_readers_can_tell_the_colours_apart(sight):
    for colours in (svg.COLOURS, svg.SEQUENTIAL[1:], svg.DIVERGING[::3], svg.DIVERGING[1::4]):
        pairs = itertools.combinations(colours, 2)
        assert min(np.linalg.norm(lab(a, sight) - lab(b, sight)) for a, b in pairs) > 15


@pytest.mark.parametrize("classes", [("low", "high"), ("low", "medium", "high")])
def test_confusion_and_calibration_agree_with_scikit_learn(classes):
    predictions = arm("a", classes=classes, epochs=400)[1].assign(p_unused=np.nan)
    ours = Predicted.of(predictions, np.arange(len(predictions)))
    labels, chosen = predictions["label"].map(classes.index), ours.probabilities.argmax(axis=1)
    assert ours.confusion() == pytest.approx(confusion_matrix(labels, chosen, normalize="true"))
    assert ours.brier() == pytest.approx(brier_score_loss(labels, predictions[[f"p_{name}" for name in classes]]))
    truth = (labels, predictions["p_high"]) if len(classes) == 2 else (labels == chosen, ours.probabilities.max(axis=1))
    assert np.array(ours.calibration()[::-1]) == pytest.approx(np.array(calibration_curve(*truth, n_bins=10)))


def test_a_mark_stands_over_its_tick():
    drawing = drawn("forest", {"label": ["a", "b", "c"], "value": [0, 0.4, 1]}, Axes())
    ticks = {node.text: node.get("x") for node in ElementTree.fromstring(drawing.svg("")).iterfind("{*}text")}
    [x] = [x for tip, _, x, _, _ in shapes(drawing) if tip.startswith("b:")]
    assert x == pytest.approx(float(ticks["0.4"]), abs=0.1)


def test_a_scalp_map_has_the_nose_up_and_left_on_the_left():
    positions = standard_montage().get_positions()["ch_pos"]
    names = "Fp1 Fp2 F3 F4 Cz T7 T8 P3 P4 O1 O2".split()
    marks = pd.DataFrame([positions[name] for name in names], columns=[*"xyz"]).assign(channel=names)
    found = list(shapes(drawn("scalp", marks.assign(value=-1.0 * (marks["channel"] == "O1")), Axes())))
    places = {tip.partition(":")[0]: np.array([x, y]) for tip, _, x, y, _ in found if tip}
    assert places["T7"][0] < places["Cz"][0] < places["T8"][0]
    assert places["Fp1"][1] < places["Cz"][1] < places["O1"][1]
    darkest = np.array(re.findall(r"([\d.]+) ([\d.]+)", found[0][-1]), float).mean(axis=0)
    assert min(places, key=lambda name: np.linalg.norm(places[name] - darkest)) == "O1"


@given(st.floats(-1e6, 1e6), st.floats(0, 1e6), st.integers(100, 600))
def test_ticks_are_distinct_and_within_the_scale(low, span, width):
    scale = svg.Scale.around([round(low, 6), round(low + span, 6)]).onto(0, width)
    ticks = scale.ticks()
    assert len(set(ticks.values())) == len(ticks)
    assert all(-0.01 <= scale(value) <= width + 0.01 for value in ticks)


@given(st.text("ab W+-:/_被", max_size=80), st.integers(20, 200))
def test_wrapping_fits_and_loses_nothing(text, width):
    lines = svg.wrapped(text, width)
    assert max(map(svg.text_width, lines)) <= width
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_a_p_is_not_rounded_onto_the_threshold():
    assert list(map(p_value, (0.0496, 0.0004, 0.2, np.nan))) == ["0.0496", "< 0.001", "0.200", "–"]
