"""A reader who has not read the manual meets none of our words without its meaning."""

import html
import re

import pandas as pd
import pytest

from made_up_results import arm, stored
from mindload import Evaluator, Results
from mindload.cli import summary
from mindload.jobs import Skip
from mindload_datasets.simulated import Simulated
from mindload_tools.report import write_report
from two_datasets import simulated_source

BANNED = re.compile(r"\b(arms?|access(es)?|famil(y|ies))\b", re.IGNORECASE)
QUICK = {"stack.inner_folds": 2}


class Named(Simulated):
    """Its conditions are not called after their classes."""

    name = "named"

    def schemes(self):
        return {"binary": {"easy": ("low",), "difficult": ("high",)}}


RUNS = {
    "default": {},
    "aligned stack": {"models": "stack", "aligners": "subject", "set": QUICK},
    "calibrated": {"dataset": Simulated(subjects=4, seconds=12, sessions=2), "aligners": "calibration"},
    "controls": {"evaluators": {"controls": {"folds": 2}}},
    "transfer": {"sources": simulated_source(), "models": "psd-linear", "aligners": "coral"},
    "study": {
        "sources": simulated_source(),
        "preprocess": {"use": "paper", "skip": ["ica"]},
        "evaluators": {"use": "study", "skip": "deep"},
        "set": QUICK,
    },
}


def visible(page):
    """The text of a page and its figures, without the experiment file that it quotes."""
    page = re.sub(r"<(style|pre)\b.*?</\1>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def texts_of(results):
    page = (results.folder / "report.html").read_text("utf-8")
    return [visible(page), visible(results._repr_html_()), " ".join(summary(results).split())]


def unexplained(text):
    """Our words that a text leaves unexplained. The first sentence with the sham must say what it is."""
    first_sham = re.search(r"\bsham\b[^.]*", text, re.IGNORECASE)
    is_bare = first_sham and "conditions swapped at random" not in first_sham[0]
    return [found[0] for found in BANNED.finditer(text)] + (["sham"] if is_bare else [])


def test_the_check_itself_notices_our_words():
    assert unexplained("Two arms passed the sham. It has conditions swapped at random.") == ["arms", "sham"]


@pytest.mark.parametrize("settings", RUNS.values(), ids=RUNS)
def test_no_word_of_ours_goes_unexplained(run, tmp_path, settings):
    for text in texts_of(run(tmp_path / "out", **settings)):
        assert unexplained(text) == []
        assert text.index("AUC is how often") < text.index("acro-F1")


@pytest.mark.parametrize("verdict", ["failed", "not testable", "passed"])
def test_the_sham_is_explained_whatever_its_verdict(tmp_path, verdict):
    arms = [arm("peeking", 3, access="unlabelled", sham=verdict, sham_auc=0.9), arm("plain", 0.3)]
    write_report(folder := stored(tmp_path / "results", arms))
    for text in texts_of(Results.load(folder)):
        assert "sham" in text
        assert unexplained(text) == []


def test_the_answer_comes_first_with_the_conditions_the_people_and_chance(tmp_path):
    write_report(folder := stored(tmp_path / "results", [arm("a", 1), arm("b", 3)]))
    results = Results.load(folder)
    page, notebook, terminal = texts_of(results)
    auc = results.scores.query("arm == 'a'")["auc"].mean()
    answer = (
        "On mine, the model a told the conditions rest and sums apart better than chance, in 16 people whom it had "
        f"never seen. Its mean AUC was {auc:.2f}"
    )
    assert f"Findings {answer}" in page
    assert notebook.startswith(f"Workload decoding: mine {answer}")
    assert "where chance is 0.5" in page
    assert terminal.startswith(answer)
    assert "sums" in (folder / "figures/loso-confusion.svg").read_text("utf-8")


def test_a_warning_of_two_evaluators_is_said_once(tmp_path):
    tables = {f"{name}-warnings": pd.DataFrame({"text": ["Blinks score as well."]}) for name in ("loso", "kfold")}
    write_report(folder := stored(tmp_path / "results", [arm("a")], tables=tables))
    assert [text.count("Blinks score as well.") for text in texts_of(Results.load(folder))] == [1, 1, 1]


def test_a_run_in_which_no_job_ran_has_a_report_and_a_summary(run, tmp_path):
    class Idle(Evaluator):
        """Skips all."""

        name = "idle"

        def plan(self, experiment):
            return [Skip("all", "There is nothing to do.")]

    for text in texts_of(run(tmp_path / "out", evaluators=Idle())):
        assert "There is nothing to do." in text


def test_the_signature_names_the_conditions_and_gives_both_kinds_of_power(run, tmp_path):
    results = run(tmp_path / "out", dataset=Named(subjects=5, seconds=20), evaluators="signature")
    assert results.provenance["classes"][0]["conditions"] == {"easy": ["low"], "difficult": ["high"]}
    findings = texts_of(results)[0].partition("Table 1")[0]
    assert "the conditions low and high in 5 people" in findings
    effects = results.tables["signature"].query("region == 'occipital'").set_index("power")["d"]
    relative, absolute = (re.escape(f"d = {effects[kind]:+.2f}") for kind in ("relative", "absolute"))
    assert re.search(f"from low to high, occipital alpha .*{relative} .* relative .*{absolute} .* absolute", findings)
