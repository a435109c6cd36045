"""The figures and tables that every evaluator's scores and tests get."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mindload.cli import SAW
from mindload.constants import ALPHA, METRICS
from mindload.lazy import np, pd

from .exhibits import Chart, Exhibit, Table
from .layout import Options
from .stored import MAIN_METRICS, ArmScores, ComparedPair, by_data
from .style import SHAM, look
from .wording import heading, in_text, listed, located, p_value, titled

MOST_PAIRS = 12  # paired plots per evaluator
MOST_FEATURED = 8  # arms per dataset that are shown in detail


class _Test(NamedTuple):
    contrast: ComparedPair
    label: str
    row: dict[str, Any]  # of comparisons.csv


def featured(arms: Sequence[ArmScores], contrasts: Sequence[ComparedPair]) -> list[ArmScores]:
    """The arms to show in detail. If there are too many, those of the family's tests go first."""
    tested = {arm for contrast in contrasts if contrast.in_family for arm in (contrast.arm, contrast.reference)}
    chosen = set(sorted(arms, key=lambda arm: arm not in tested)[:MOST_FEATURED])
    return [arm for arm in arms if arm in chosen]


def selection(shown: int, total: int, noun: str, file: str) -> str:
    return f" It shows {shown} of the {total} {noun}; {file} has them all." if shown < total else ""


def _has_sham(arms: Sequence[ArmScores]) -> bool:
    return any(arm.about["sham"] or np.isfinite(arm.means.get("sham_auc", np.nan)) for arm in arms)


def score_table(evaluator: str, arms: Sequence[ArmScores]) -> Table:
    shammed = _has_sham(arms)
    about = pd.DataFrame([arm.about for arm in arms])
    metrics = [*METRICS, "sham_auc"] if shammed else METRICS
    numbers = [metric + end for metric in metrics for end in ("", "_low", "_high")]
    table = about.assign(arm=[arm.name for arm in arms], subjects=[arm.count for arm in arms])
    table = table.drop(columns="short_name").assign(saw=about["access"].map(SAW))
    table = pd.concat([table, pd.DataFrame([arm.means for arm in arms]).reindex(columns=numbers)], axis=1)
    varying = [name for name in ("dataset", "labels") if about[name].nunique() > 1]
    saw = ["saw"] if (about["access"] != "none").any() else []
    sham = ["sham_auc", "sham"] if shammed else []
    shown = [*varying, "arm", *saw, "subjects", "auc", *sham, *METRICS[1:]]
    caption = "Means over people with 95% confidence intervals, after averaging each person over seeds."
    caption += " Chance is an AUC of 0.5."
    if shammed:
        caption += " The sham AUC is the score with each person's conditions swapped at random, and should be near 0.5."
    title = titled(f"scores on {listed(dict.fromkeys(about['dataset']))}", evaluator)
    return Table(f"{evaluator}-scores", title, caption, False, table, shown)


def score_exhibits(evaluator: str, arms: Sequence[ArmScores]) -> Iterator[Exhibit]:
    table = score_table(evaluator, arms)
    yield table
    several = len(by_data(arms)) > 1
    marks = [
        {
            "panel": heading(metric),
            "label": f"{arm.where}: {arm.name}" if several else arm.name,
            "value": arm.means[metric],
            "low": arm.means[f"{metric}_low"],
            "high": arm.means[f"{metric}_high"],
            "points": arm.subjects[metric].dropna().to_numpy(),
            "sham": arm.means.get(f"sham_{metric}", np.nan),
            "hollow": bool(arm.doubt),
            "line": 0.5 if metric == "auc" else np.nan,
        }
        for metric in MAIN_METRICS
        for arm in arms
        if arm.count
    ]
    if marks:
        legend = {"mean and 95% CI": look(0), "sham (conditions swapped)": SHAM} if _has_sham(arms) else {}
        caption = "Each grey dot is a person. The marker is their mean, with its 95% confidence interval."
        caption += " The dashed line is chance."
        options = Options("Score per person", limits=(0.5, 1))
        yield Chart(table.name, table.title, caption, True, "forest", marks, options, legend)


def contrast_exhibits(evaluator: str, contrasts: Sequence[ComparedPair]) -> Iterator[Exhibit]:
    several = len({contrast.where for contrast in contrasts}) > 1
    tests = [
        _Test(contrast, located(contrast.where if several else "", contrast.question), row)
        for contrast in contrasts
        for row in contrast.tests.values()
    ]
    of_scores = [test for test in tests if test.row["metric"] in MAIN_METRICS]
    yield from _forest(f"{evaluator}-differences", titled("differences", evaluator), of_scores)
    for metric in sorted({test.row["metric"] for test in tests} - set(METRICS)):  # these have units of their own
        own = [test for test in tests if test.row["metric"] == metric]
        yield from _forest(f"{evaluator}-{metric}", titled(f"differences in {in_text(metric)}", evaluator), own)
    yield from _paired(evaluator, [c for c in contrasts if c.arm and c.reference and "auc" in c.tests], several)
    table = pd.DataFrame([{"comparison": label, **test, "metric": heading(test["metric"])} for _, label, test in tests])
    table = table.iloc[np.argsort(pd.factorize(table["metric"])[0], kind="stable")]
    shown = ["metric", "comparison", "test", "n", "difference", "dz", "p"]
    if not table["test"].any():
        shown.remove("test")
    if "p_wilcoxon" in table:
        shown.append("p_wilcoxon")
    if table["p_bh"].notna().any():
        shown += ["p_bh", "p_holm"]
    caption = (
        "The first minus the second over n people, with its 95% confidence interval and a two-sided p. The main tests "
        "are corrected together, per metric, by Benjamini–Hochberg (BH) and by Holm; the others are not corrected."
    )
    if "p_wilcoxon" in table:
        caption += " Wilcoxon's p is the paper's. It is too small where people train one another's models."
    if {"seeds", "seeds_same_direction", "seeds_significant"} <= set(table) and table["seeds"].max() > 1:
        counts = table[["seeds_same_direction", "seeds_significant", "seeds"]].to_numpy(float)
        table["seeds_agreeing"] = [f"{a:.0f} ({b:.0f}) of {n:.0f}" if n > 0 else "" for a, b, n in counts]
        shown.append("seeds_agreeing")
        caption += " Seeds agree if they have the same direction; in brackets, those that also reach p < 0.05 alone."
    yield Table(f"{evaluator}-tests", titled("tests", evaluator), caption, True, table, shown)


def _forest(name: str, title: str, tests: list[_Test]) -> Iterator[Chart]:
    repeats = Counter((label, test["metric"]) for _, label, test in tests)
    marks = [
        {
            "panel": heading(test["metric"]),
            "label": label if repeats[label, test["metric"]] < 2 else f"{label} ({test['test'] or 'paired'})",
            "value": test["difference"],
            "low": test["ci_low"],
            "high": test["ci_high"],
            "hollow": not test["p_bh"] < ALPHA or contrast.doubted(test) is not None,
            "note": p_value(test["p_bh"]),
        }
        for contrast, label, test in tests
        if np.isfinite(test["difference"])
    ]
    if marks:
        legend = {"survives correction": look(0), "no claim": look(0, hollow=True)}
        caption = (
            "Mean differences with 95% confidence intervals, which are not corrected. Beside each stands its p after "
            "Benjamini–Hochberg correction, or a dash for a secondary test."
        )
        table, axis = pd.DataFrame(marks), "Difference, first minus second, and corrected p"
        if not any(test["family"] for _, _, test in tests):
            table, axis, legend = table.drop(columns="note"), "Difference, first minus second", {}
            caption = "Mean differences with 95% confidence intervals. These tests are secondary, and uncorrected."
        yield Chart(name, title, caption, False, "forest", table, Options(axis, line=0), legend)


def _paired(evaluator: str, contrasts: list[ComparedPair], several: bool) -> Iterator[Chart]:
    panels: dict[str, pd.DataFrame] = {}
    for contrast in ([contrast for contrast in contrasts if contrast.in_family] or contrasts)[:MOST_PAIRS]:
        assert contrast.arm is not None
        assert contrast.reference is not None
        both = pd.concat([contrast.reference.subjects["auc"], contrast.arm.subjects["auc"]], axis=1).dropna()
        if len(both):
            before, after = both.to_numpy().round(12).T
            counts = f"{(after > before).sum()} up, {(after < before).sum()} down".replace(" ", "\N{NO-BREAK SPACE}")
            title = located(contrast.where, counts) if several else counts
            marks = {"subject": np.tile(both.index, 2), "label": np.repeat(contrast.names[::-1], len(both))}
            panels[f"{chr(ord('a') + len(panels))}) {title}"] = pd.DataFrame({**marks, "value": np.r_[before, after]})
    if panels:
        caption = "A line per person, blue where it rises and orange where it falls. The black line joins the means."
        caption += selection(len(panels), len(contrasts), "comparisons", "scores.csv")
        table = pd.concat(panels, names=["panel"]).reset_index(0)
        title = titled("each person's AUC", evaluator)
        yield Chart(f"{evaluator}-paired", title, caption, False, "paired", table, Options("AUC", line=0.5))


def subject_table(name: str, shown: Sequence[ArmScores], total: int) -> Table:
    table = pd.concat([arm.subjects["auc"].rename(f"AUC, {arm.name}") for arm in shown], axis=1).reset_index()
    caption = "Averaged over seeds. A person with one condition has no score. Chance is 0.5."
    caption += selection(len(shown), total, "models", "scores.csv")
    title = titled(f"AUC per person of {shown[0].where}", shown[0].evaluator)
    return Table(f"{name}-subjects", title, caption, True, table)


def transfer_matrix(evaluator: str, arms: Sequence[ArmScores]) -> Iterator[Chart]:
    """Mean AUC by what a model learnt from and whom it scored, with a panel per model."""
    arms = [arm for arm in arms if arm.count]
    if all(arm.about["source"] == "none" for arm in arms):
        return
    rows = [_training(arm) for arm in arms]
    keys = ["model", "preprocess"] if len({arm.about["preprocess"] for arm in arms}) > 1 else ["model"]
    panels = [", ".join(arm.about[key] for key in keys) for arm in arms]
    repeats = Counter(zip(rows, panels, (arm.where for arm in arms), strict=True))
    if min(repeats.values()) > 1:  # the arms differ in something else, such as their training subjects
        return
    marks = [
        {
            "panel": panel,
            "row": row if repeats[row, panel, arm.where] < 2 else arm.name,
            "column": arm.where,
            "value": arm.means["auc"],
        }
        for arm, row, panel in zip(arms, rows, panels, strict=True)
    ]
    options = Options("Mean AUC", row_axis="Source", column_axis="Target", limits=(0.5, 1))
    caption = "Mean AUC over the target's people, by the source and the aligner. Chance is 0.5."
    yield Chart(f"{evaluator}-matrix", titled("transfer matrix", evaluator), caption, False, "matrix", marks, options)


def _training(arm: ArmScores) -> str:
    source = "target only" if arm.about["source"] == "none" else arm.about["source"]
    return ", ".join(part for part in (source, arm.about["aligner"], *arm.warnings) if part != "none")
