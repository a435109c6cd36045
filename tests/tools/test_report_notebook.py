import html
import pickle
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from matplotlib.figure import Figure

from isolation import own_network
from made_up_results import arm, component, stored
from mindload import MindloadError, Results
from mindload_tools.report import write_report
from mindload_tools.report.figures import encoded
from notebooks import executed


@pytest.fixture(scope="module")
def unwritten(run):
    return run(models=["psd-linear", "csp"], evaluators=["loso", "signature"])


def test_the_summary_has_the_caveat_the_scores_and_the_findings(unwritten):
    summary = unwritten._repr_html_()
    mean = unwritten.scores.query("arm == 'csp'")["auc"].mean()
    assert summary.index("Simulated data") < summary.index("Its mean AUC") < summary.index(f"{mean:.3f} [")
    assert not re.search("<style|<script|<link|<svg", summary)


def test_the_summary_keeps_names_as_text_names_a_confound_and_stays_short(tmp_path):
    results = Results.load(stored(tmp_path / "results", [arm("<i>$a$"), *(arm(f"m{count}") for count in range(30))]))
    confound = {"dataset": "mine", "labels": "binary", "preprocess": "paper", "text": "Cz is dead at rest."}
    results = replace(results, provenance=results.provenance | {"confounds": [confound]})
    summary = results._repr_html_()
    assert "<i>" not in summary
    assert html.escape("<i>$a$") in summary
    assert summary.index("Cz is dead at rest.") < summary.index("<table")
    assert "12 of 31 models" in summary
    assert "caveats: confounded" in repr(results)
    assert len(repr(results)) < 300


def test_the_text_form_is_one_line(unwritten):
    facts = f"arms: psd-linear, csp | subjects: 5 | tests: {len(unwritten.comparisons)} | caveats: simulated"
    assert repr(unwritten) == f"<Results on simulated | {facts} | not written>"


def test_the_text_form_names_random_weights_only_if_they_ran(tmp_path):
    control = component("specialist", "probe", parts=[component("view", "any", caveat="random weights")])
    planned = stored(tmp_path / "planned", [arm("a")], components=[component("evaluator", "study", parts=[control])])
    ran = stored(tmp_path / "ran", [arm("probe")], components=[control])
    assert "random weights" not in repr(Results.load(planned))
    assert "random weights" in repr(Results.load(ran))


def test_plot_gives_the_reports_figures_whether_or_not_the_results_were_written(unwritten, tmp_path):
    folder = unwritten.write(tmp_path / "results").folder
    write_report(folder)
    figures = unwritten.plot()
    assert set(figures) == {file.stem for file in (folder / "figures").iterdir()}
    for name in ("loso-differences", "loso-confusion", "data-retention"):
        file = (folder / f"figures/{name}.svg").read_bytes()
        assert encoded(figures[name], "svg", f"figures/{name}") == file
        assert encoded(Results.load(folder).plot(name), "svg", f"figures/{name}") == file


def test_a_name_picks_a_figure_that_a_script_can_change_and_save(unwritten, tmp_path):
    figure = unwritten.plot("loso-scores")
    assert isinstance(figure, Figure)
    figure.axes[0].set_xlim(0, 1)
    pickle.loads(pickle.dumps(figure)).savefig(tmp_path / "scores.pdf")
    assert (tmp_path / "scores.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(MindloadError, match="Did you mean 'loso-scores'"):
        unwritten.plot("loso-score")


def test_only_scalp_maps_import_pyplot_or_mnes_plotting(tmp_path):
    folder = stored(tmp_path / "results", [arm("a"), arm("b")])
    script = "import sys, mindload; mindload.Results.load(sys.argv[1]).plot(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, folder], text=True).split()
    assert not {"matplotlib.pyplot", "mne.viz", "IPython"} & set(modules)


@pytest.mark.skipif(not own_network(), reason="needs a network of its own for the kernel")
def test_a_notebook_shows_each_figure_once(unwritten, tmp_path):
    folder = unwritten.write(tmp_path / "results").folder
    count = len(unwritten.plot())
    pictures = {
        f"import mindload; results = mindload.Results.load({str(folder)!r}); results": 0,
        "results.plot()": count,
        "results.plot('loso-scores')": 1,
        "results.plot('loso-scores')\nprint('and more')": 1,
        "figure = results.plot('loso-paired')": 1,
        "figure": 1,
        "for name in ('loso-scores', 'loso-paired'):\n    display(results.plot(name))": 2,
        "import matplotlib.pyplot as plt; plt.plot([1, 2]);": 1,  # pyplot still works after our scalp maps
        "results.plot('signature-scalp-relative')": 1,
        "results.plot('loso-paired');": 1,
        "1 + 1": 0,
    }
    cells = executed(pictures, tmp_path)
    shown = {cell.source: sum("image/png" in output.get("data", ()) for output in cell.outputs) for cell in cells}
    assert shown == pictures
    assert "Simulated data" in cells[0].outputs[-1].data["text/html"]
