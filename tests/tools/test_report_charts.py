import io
import itertools
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex, to_rgb
from matplotlib.image import imread
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, confusion_matrix

from made_up_results import arm
from mindload_preprocessing.montage import standard_montage
from mindload_tools.report import style
from mindload_tools.report.exhibits import Chart
from mindload_tools.report.figures import draw, encoded
from mindload_tools.report.layout import Options
from mindload_tools.report.lettering import width_of, wrapped
from mindload_tools.report.predictions import Predicted
from mindload_tools.report.scales import Scale
from mindload_tools.report.wording import p_value

# Machado, Oliveira and Fernandes 2009: linear RGB as seen without the red, green or blue cones.
DICHROMACY = [
    [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
]


def drawn(kind, marks, **options):
    return draw(Chart("name", "Title", "", False, kind, marks, Options(**options)))


def scalp_marks(names):
    positions = standard_montage().get_positions()["ch_pos"]
    return pd.DataFrame([positions[name] for name in names], columns=[*"xyz"]).assign(channel=names)


def colour_at(figure, place):
    """The colour of the PNG at a place in the data of the first axes."""
    pixels = imread(io.BytesIO(encoded(figure, "png", "name")))
    x, y = figure.transFigure.inverted().transform(figure.axes[0].transData.transform(place))
    return pixels[int((1 - y) * len(pixels)), int(x * pixels.shape[1])]


def lab(colour, sight):
    linear = np.clip(sight @ np.array(to_rgb(colour)) ** 2.2, 0, 1)
    x, y, z = np.cbrt(np.array([[0.434, 0.376, 0.19], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]) @ linear)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("sight", [np.eye(3), *map(np.array, DICHROMACY)])
def test_colour_blind_readers_can_tell_the_colours_apart(sight):
    ramps = [style.SEQUENTIAL([0.25, 0.5, 0.75, 1]), style.DIVERGING([0, 0.5, 1]), style.DIVERGING([1 / 6, 5 / 6])]
    for colours in (style.COLOURS, *ramps):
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


def test_a_mark_stands_over_its_tick_and_beside_its_label():
    svg = ElementTree.fromstring(encoded(drawn("forest", {"label": [*"abc"], "value": [0, 0.4, 1]}), "svg", "name"))
    texts = {node.text: node for node in svg.iterfind(".//{*}text")}
    marker = [node for node in svg.iterfind(".//{*}use") if style.COLOURS[0] in node.get("style")][1]
    assert float(marker.get("x")) == pytest.approx(float(texts["0.4"].get("x")), abs=0.1)
    assert float(marker.get("y")) == pytest.approx(float(texts["b"].get("y")), abs=4)


def test_a_cell_has_the_colour_of_its_value():
    figure = drawn("matrix", {"row": [*"aab"], "column": [*"xyx"], "value": [0, 1, 0.5]})
    for place, value in (((0.1, 0.2), 0.0), ((1.1, 0.2), 1.0), ((0.1, 1.2), 0.5)):
        assert colour_at(figure, place) == pytest.approx(style.SEQUENTIAL(value), abs=0.01)


def test_a_subjects_line_is_blue_if_it_rises_and_the_mean_is_of_complete_ones():
    marks = {"subject": [*"11223"], "label": [*"ababa"], "value": [0.5, 0.9, 0.7, 0.6, 0.1]}
    [axes] = drawn("paired", marks).axes
    assert list(map(to_hex, axes.collections[-1].get_colors())) == [*style.COLOURS[:2], style.GREY]
    assert axes.lines[-1].get_ydata() == pytest.approx([0.6, 0.75])


def test_a_scalp_map_has_the_nose_up_and_left_on_the_left():
    marks = scalp_marks("Fp1 Fp2 F3 F4 Cz T7 T8 P3 P4 O1 O2".split())
    figure = drawn("scalp", marks.assign(value=-1.0 * (marks["channel"] == "O1")))
    places = dict(zip(marks["channel"], figure.axes[0].collections[-1].get_offsets(), strict=True))
    on_sheet = {name: figure.axes[0].transData.transform(place) for name, place in places.items()}
    assert on_sheet["T7"][0] < on_sheet["Cz"][0] < on_sheet["T8"][0]
    assert on_sheet["Fp1"][1] > on_sheet["Cz"][1] > on_sheet["O1"][1]
    assert min(places, key=lambda name: colour_at(figure, places[name] + [0.06, 0]).sum()) == "O1"


@pytest.mark.parametrize("names", [["Cz"], ["Fp1", "Fp2", "T7", "T8"], ["Cz"] * 9])
def test_a_few_electrodes_are_coloured_without_a_map(names):
    figure = drawn("scalp", scalp_marks(names).assign(value=1.0))
    assert colour_at(figure, (0, -0.6)) == pytest.approx(1)
    assert colour_at(figure, figure.axes[0].collections[-1].get_offsets()[0]) == pytest.approx(
        style.DIVERGING(1.0), abs=0.01
    )


def test_a_ring_of_electrodes_gets_no_map():
    turn = np.arange(10) * np.pi / 5
    marks = {"channel": range(10), "x": np.cos(turn), "y": np.sin(turn), "z": 0, "value": turn}
    assert colour_at(drawn("scalp", marks), (0, 0)) == pytest.approx(1)


def test_a_letter_comes_from_any_font_that_has_it_or_else_is_reported(caplog):
    figure = drawn("forest", {"label": ["\N{CIRCLED LATIN CAPITAL LETTER A}"], "value": [1]})  # not in DejaVu Sans
    assert len(figure.texts[0].get_fontfamily()) == 2
    encoded(figure, "pdf", "found")
    unknown = drawn("forest", {"label": ["\U000e1000"], "value": [1]})
    encoded(unknown, "svg", "left to the viewer")
    assert not caplog.text
    encoded(unknown, "png", "unknown")
    assert "every letter of unknown.png" in caplog.text


@given(st.floats(-1e6, 1e6), st.floats(0, 1e6), st.integers(75, 450), st.booleans())
def test_ticks_are_distinct_and_within_the_scale(low, span, length, log):
    ends = [round(low, 6), round(low + span, 6)]
    scale = Scale.around(ends, log and ends[0] > 0)
    ticks = scale.ticks(length)
    assert len(set(ticks.values())) == len(ticks) > 0
    slack = 1e-4 * (scale.high - scale.low)
    assert all(scale.low - slack <= value <= scale.high + slack for value in ticks)


def test_the_ticks_of_neighbouring_panels_do_not_touch():
    figure = drawn("forest", {"label": "a", "value": [-1820, 1820], "panel": ["left", "right"]})
    figure.draw_without_rendering()
    left, right = ([label.get_window_extent() for label in axes.get_xticklabels()] for axes in figure.axes)
    assert left[-1].x1 < right[0].x0
    assert right[-1].x1 < figure.bbox.x1


def test_a_short_axis_still_has_a_scale():
    assert list(Scale(-0.019, 0.019).ticks(85).values()) == ["−0.01", "0.01"]


@given(st.text("ab W+-:/_被", max_size=80), st.integers(20, 200))
def test_wrapping_fits_and_loses_nothing(text, width):
    lines = wrapped(text, width)
    assert width_of(lines) <= width
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_a_p_is_not_rounded_onto_the_threshold():
    assert list(map(p_value, (0.0496, 0.0004, 0.2, np.nan))) == ["0.0496", "< 0.001", "0.200", "–"]
