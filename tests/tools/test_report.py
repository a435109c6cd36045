import csv
import html
import re
import shutil
import subprocess
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats

from isolation import own_network
from made_up_results import arm, component, measured_in_browser, stored
from mindload import Figure, MindloadError, Results
from mindload_tools.report import write_report

ODD = ["<b>x</b>", "=1+1", "50%_of {a} & #b $c$ ~^\\", "[first]", "*star", "Zoë--λ"]
LONG = "a-very-long-name-of-a-model+with-an-aligner@and-its-own-preprocessing"


def text_of(report):
    return html.unescape(re.sub(r"\s+", " ", re.sub(r"<[^>]+>", "", report.read_text("utf-8"))))


def files_of(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def real(run, tmp_path_factory):
    return run(tmp_path_factory.mktemp("real") / "results", models=["psd-linear", "csp"]).folder


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Every kind of figure, with odd, long and many names."""
    chance = np.random.default_rng(0)
    names = ["plain", *ODD, LONG, "W" * 45, "被试者一号"]
    arms = [arm(name, 0.3 * count, ODD, source="other" if count else "none") for count, name in enumerate(names)]
    arms += [arm(name, 1, ODD, classes=("low", LONG, "=x"), evaluator="three", labels="t") for name in names[:2]]
    marks = pd.DataFrame(
        [(name, series, panel) for name in names[:9] for series in names[6:] for panel in (LONG, "b", "c", "d")],
        columns=["label", "series", "panel"],
    )
    marks = marks.assign(value=chance.normal(0, 2000, len(marks)), x=10.0 ** pd.factorize(marks["label"])[0])
    marks = marks.assign(low=marks["value"] - 500, high=marks["value"] + 500)
    grid = pd.DataFrame([(f"row {a}", f"column {b}", a - b) for a in range(4) for b in range(70)])
    sites = pd.DataFrame(chance.normal(size=(24, 4)), columns=[*"xyz", "value"]).abs() * [1, -1, 1, 1]
    sites = sites.assign(channel=list(map(str, range(24))), panel=[LONG] * 20 + ["few"] * 4, series=ODD[0])
    tables = {"marks": marks, "grid": grid.set_axis(["row", "column", "value"], axis=1), "sites": sites}
    axes = {"axis": "a long name for an axis, in some unit (µV²) " * 2, "x_axis": LONG, "line": 0, "log_x": True}
    figures = {kind: Figure(kind, "marks", kind, axes) for kind in ("forest", "bars", "curve")}
    figures["paired"] = Figure("paired", "marks", "paired", axes | {"subject": "series"})
    figures["matrix"] = Figure("matrix", "marks", "matrix", {"row": "label", "column": "series", "row_axis": LONG})
    figures |= {"grid": Figure("matrix", "grid", "grid", axes), "scalp": Figure("scalp", "sites", ODD[0], axes)}
    folder = stored(tmp_path_factory.mktemp("awkward") / "results", arms, tables=tables, figures=figures)
    assert "is left out" not in text_of(write_report(folder))
    return folder


def test_a_run_writes_its_report_figures_and_tables(real):
    figures = {f"figures/loso-{name}.svg" for name in ("scores", "differences", "paired", "confusion", "calibration")}
    tables = {
        f"tables/{name}.{end}" for name in ("loso-scores", "loso-tests", "data-quality") for end in ("csv", "tex")
    }
    assert {"report.html", "methods.txt", "methods.tex", *figures, *tables} <= set(files_of(real))


def test_scores_and_intervals_agree_with_scipy(tmp_path):
    write_report(folder := stored(tmp_path / "results", [arm("a", seeds=3)]))
    means = Results.load(folder).scores.groupby("subject")["auc"].mean()
    low, high = stats.t.interval(0.95, 15, means.mean(), means.std() * (1 / 16 + 1 / 15) ** 0.5)
    row = pd.read_csv(folder / "tables/loso-scores.csv").iloc[0]
    assert list(row[["subjects", "auc", "auc_low", "auc_high"]]) == pytest.approx([16, means.mean(), low, high])
    assert f"{means.mean():.3f} [{low:.3f}, {high:.3f}]" in text_of(folder / "report.html")


def test_rebuilding_gives_the_same_files_and_changes_no_result(real, cli, tmp_path):
    before = files_of(real)
    moved = shutil.copytree(real, tmp_path / "moved", ignore=shutil.ignore_patterns("report.html", "*.svg", "*.tex"))
    assert cli("report", moved).exit_code == 0
    assert files_of(moved) == before
    assert cli("report", real, "--out", tmp_path / "elsewhere").exit_code == 0
    elsewhere = files_of(tmp_path / "elsewhere")
    # Among the results, an evaluator's own table stays as it was stored. Its copy gains the caveat.
    assert b"Simulated data" in elsewhere.pop("tables/loso-artefacts.csv")
    assert elsewhere.items() < before.items()


@pytest.mark.parametrize(("format", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG"), ("svg", b"<svg")])
def test_each_format_gives_the_same_bytes_whatever_the_users_settings(cli, tmp_path, monkeypatch, format, start):
    folder = stored(tmp_path / "results", [arm("a")])
    assert cli("report", folder, "--format", format, "--out", "first").exit_code == 0
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")  # another day
    with matplotlib.rc_context({"font.size": 20, "text.usetex": True, "savefig.bbox": "tight", "axes.grid": True}):
        settings = dict(matplotlib.rcParams)
        write_report(folder, tmp_path / "second", format=format)
        assert dict(matplotlib.rcParams) == settings
    assert files_of(tmp_path / "first") == files_of(tmp_path / "second")
    assert {file.suffix for file in (tmp_path / "first/figures").iterdir()} == {f".{format}"}
    assert (tmp_path / f"first/figures/loso-scores.{format}").read_bytes().startswith(start)


def test_another_format_only_adds_files(tmp_path):
    write_report(folder := stored(tmp_path / "results", [arm("a")]))
    before = files_of(folder)
    write_report(folder, format="png")
    assert before.items() < files_of(folder).items()
    assert imread(folder / "figures/loso-scores.png").shape[1] == pytest.approx(180 / 25.4 * 300, abs=1)
    with pytest.raises(MindloadError, match="svg, pdf, png"):
        write_report(folder, format="jpeg")


def test_it_needs_neither_the_plugins_nor_the_data(real, tmp_path):
    gone = shutil.copytree(real, tmp_path / "gone")
    for name in ("provenance.json", "experiment.toml"):
        (gone / name).write_text((gone / name).read_text().replace('"logistic"', '"uninstalled"'))
    assert "classified by logistic regression (standardised" in text_of(write_report(gone))
    assert (gone / "methods.txt").read_bytes() == (real / "methods.txt").read_bytes()


def test_simulated_data_is_labelled_in_every_file(real):
    own = {real / f"tables/{name}.csv" for name in Results.load(real).tables}  # the engine's, like scores.csv
    made = [file for folder in ("figures", "tables") for file in (real / folder).iterdir() if file not in own]
    assert len(made) > 10
    for file in [real / "report.html", *made]:
        assert "Simulated data" in file.read_text("utf-8"), file


def test_random_weights_are_labelled_under_any_name(tmp_path):
    model = component("specialist", "custom", "probe", [component("view", "any-name", caveat="random weights")])
    report = write_report(stored(tmp_path / "results", [arm("a"), arm("probe", 3)], components=[model]))
    assert "probe (random weights) showed higher AUC" in text_of(report)
    assert "Random weights (probe)" in (report.parent / "figures/loso-paired.svg").read_text("utf-8")
    assert "Simulated" not in text_of(report)


def test_the_page_refers_to_nothing_outside_itself(awkward):
    page = (awkward / "report.html").read_text("utf-8")
    assert {link[0] for link in re.findall(r'(?:href|src)="([^"]+)"', page.replace('href="data:,"', ""))} == {"#"}
    assert not re.search(r"url\((?!#)|@import|<script|<image|<img", page)


def test_figures_on_one_page_share_no_id_and_no_style(awkward):
    page = (awkward / "report.html").read_text("utf-8")
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:url\(|href=")#([\w-]+)', page)) <= set(ids)
    assert page.count("<style") == 1


def test_odd_names_stay_text(awkward):
    page = (awkward / "report.html").read_text("utf-8")
    assert "<b>x" not in page
    assert "<td>&lt;b&gt;x&lt;/b&gt;</td>" in page
    assert r"\textless{}b\textgreater{}x\textless{}/b\textgreater{} &" in (
        awkward / "tables/loso-subjects.tex"
    ).read_text("utf-8")
    for file in (awkward / "figures").iterdir():
        assert not [node for node in ElementTree.parse(file).iter() if node.tag.endswith("}b")]
    labels = {node.text for node in ElementTree.parse(awkward / "figures/loso-scores.svg").iterfind(".//{*}text")}
    assert {*ODD, "被试者一号"} <= {label.removeprefix("mine (binary): ") for label in labels}
    cells = {
        cell
        for file in awkward.glob("tables/*.csv")
        for row in csv.reader(file.read_text("utf-8").splitlines())
        for cell in row
    }
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles(real, tmp_path):
    write_report(odd := stored(tmp_path / "odd", [arm(name, subjects=[*ODD, *map(str, range(40))]) for name in ODD]))
    parts = [file.read_text("utf-8") for folder in (real, odd) for file in folder.rglob("*.tex")]
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text("\n".join([start, *parts, r"\end{document}"]), "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "all"], cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-800:]


@pytest.mark.skipif(not (shutil.which("chromium") and own_network()), reason="needs Chromium and unshare")
def test_no_label_overlaps_another_or_is_cut_off(awkward, tmp_path):
    found = measured_in_browser(awkward / "report.html", tmp_path)
    assert found["labels"] > 500
    assert found["faults"] == []


def test_no_label_overlaps_or_is_cut_off_in_matplotlibs_own_font(awkward):
    for name, figure in Results.load(awkward).plot().items():
        with warnings.catch_warnings(action="ignore"):  # of letters that no installed font has
            figure.set_dpi(300)
            figure.draw_without_rendering()
            texts = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
            axes = [axis for own in figure.axes for axis in (own.xaxis, own.yaxis) if axis.get_visible()]
            texts += [text for axis in axes for text in axis.get_ticklabels()]
            boxes = [text.get_window_extent() for text in texts]
        for text, box in zip(texts, boxes, strict=True):
            assert figure.bbox.count_contains(box.corners()) == 4, (name, text)
            assert box.count_overlaps(boxes) == 1, (name, text)


def test_a_faulty_figure_costs_only_itself(tmp_path):
    figures = {
        "typo": Figure("forrest", "t", "A"),
        "no-table": Figure("bars", "gone", "B"),
        "no-column": Figure("bars", "t", "C", {"value": "valu"}),
        "words": Figure("bars", "t", "D", {"value": "label"}),
        "undefined": Figure("bars", "t", "E", {"where": {"label": "b"}}),
        "fine": Figure("bars", "t", "F"),
    }
    tables = {"t": pd.DataFrame({"label": ["a", "b"], "value": [1, np.nan]})}
    text = text_of(write_report(stored(tmp_path / "results", [arm("a")], tables=tables, figures=figures)))
    assert re.findall(r"The figure '([\w-]+)' is left out", text) == list(figures)[:-1]
    assert "Did you mean 'forest'?" in text
    assert (tmp_path / "results/figures/fine.svg").exists()


def test_a_figure_may_be_drawn_from_the_main_tables(tmp_path):
    figures = {
        "gains": Figure("bars", "comparisons", "A", {"label": "metric", "value": "difference"}),
        "kept": Figure("table", "qc", "B", {"columns": ["subject", "epochs_kept"]}),
    }
    write_report(folder := stored(tmp_path / "results", [arm("a"), arm("b", 2)], figures=figures))
    assert "balanced_accuracy" in (folder / "figures/gains.svg").read_text("utf-8")
    assert len(pd.read_csv(folder / "tables/kept.csv")) == 16


def test_an_evaluators_table_is_never_written_over(tmp_path):
    tables = {"loso-scores": pd.DataFrame({"own": [1]}), "Other_Name": pd.DataFrame({"own": [2]})}
    before = files_of(folder := stored(tmp_path / "results", [arm("a")], tables=tables))
    write_report(folder)
    assert before.items() < files_of(folder).items()
    assert "auc" in pd.read_csv(folder / "tables/loso-scores-2.csv")


def test_a_table_stands_with_the_evaluator_that_it_is_named_after(tmp_path):
    arms = [arm("a", evaluator=name) for name in ("first", "second")]
    tables = {"first-drift": pd.DataFrame({"x": [1]}), "first-findings": pd.DataFrame({"text": ["It drifts."]})}
    components = [component("evaluator", name) for name in ("first", "second")]
    text = text_of(write_report(stored(tmp_path / "results", arms, tables=tables, components=components)))
    assert text.index("tables/first-drift") < text.index("tables/second-scores")
    assert text.index("It drifts.") < text.index("Table 1")


def test_a_run_without_scores_has_a_report(run, tmp_path):
    folder = run(tmp_path / "results", evaluators=["signature"]).folder
    assert "occipital alpha" in text_of(folder / "report.html")
    assert [file for file in (folder / "figures").iterdir() if "scalp" in file.name]


def test_results_are_saved_even_if_the_report_fails(run, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("mindload_tools.report.page.write", lambda *folders: 1 / 0)
    assert len(Results.load(run(tmp_path / "results", models=["psd-linear"]).folder).scores) == 5
    assert "no report" in caplog.text


@pytest.mark.parametrize("subjects", [1, 2])
def test_too_few_subjects_and_undefined_scores(tmp_path, subjects):
    arms = [arm("a", subjects=subjects), arm("b", subjects=subjects), arm("none", subjects=subjects, epochs=1)]
    text = text_of(write_report(stored(tmp_path / "results", arms)))
    assert "no testable difference" in text
    assert not re.search(r"\bnan\b", (tmp_path / "results/report.html").read_text("utf-8"))


def test_excluded_recordings_are_counted_once_and_named(tmp_path):
    qc = pd.DataFrame({"recording": ["r1", "r2"], "status": ["kept", "excluded"], "reason": ["", "too noisy"]})
    qc = qc.assign(dataset="mine", preprocess="paper", subject="s", conditions="rest", epochs=10, epochs_kept=[9, 2])
    qc = qc.assign(**{"rejected_flat": [1, 3], "rejected_over 200 µV": [np.nan, 5]})
    qc = pd.concat([qc.assign(labels=name) for name in ("a", "b")])
    report = write_report(stored(tmp_path / "results", [arm("a")], qc=qc))
    totals = pd.read_csv(report.parent / "tables/data-quality.csv").iloc[0]
    assert list(totals[["recordings", "excluded", "epochs", "epochs_used"]]) == [2, 1, 20, 9]
    assert list(pd.read_csv(report.parent / "tables/data-rejected.csv")["epochs"]) == [4, 5]
    assert "too noisy" in text_of(report)


def test_mistakes_get_a_message(cli, real, tmp_path):
    assert "There is no folder" in cli("report", tmp_path / "nothing").output
    assert "not a complete results folder" in cli("report", tmp_path).output
    scores = shutil.copytree(real, tmp_path / "resaved") / "scores.csv"
    scores.write_text(scores.read_text().replace(",", ";"))
    assert cli("report", scores.parent).exit_code == 1
    (tmp_path / "file").touch()
    assert "Cannot write the report" in cli("report", real, "--out", tmp_path / "file").output


def test_no_file_of_the_users_is_replaced_unasked(cli, tmp_path):
    stored(tmp_path / "results", [arm("a")])
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/methods.tex").write_text("mine")
    assert "has its own methods.tex" in cli("report", "results", "--out", "paper").stderr
    assert files_of(tmp_path / "paper") == {"methods.tex": b"mine"}
    assert cli("report", "results", "--out", "paper", "--overwrite").exit_code == 0
    assert cli("report", "results", "--out", "paper").exit_code == 0
    assert "paragraph" in (tmp_path / "paper/methods.tex").read_text("utf-8")


def test_rebuilding_in_place_keeps_an_edited_file(tmp_path):
    write_report(folder := stored(tmp_path / "results", [arm("a")]))
    before = files_of(folder)
    (folder / "methods.tex").write_text("edited")
    write_report(folder)
    assert files_of(folder) == before | {"replaced-1/methods.tex": b"edited"}
