"""The paper's figures for its own datasets, where ours stand in the analyses' tables, and why they may differ.

published.csv has a row per figure. Ours is in the `column` of the analysis's main table, or of its part `table`, in the
row that the columns of SELECTORS pick. `dataset` and `source` are names of datasets, not aliases. With `minus_model`,
that model's row is subtracted. `see` holds keys of DIFFERENCES, parted by semicolons.
"""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from mindload import Dataset, Summary
from mindload.lazy import pd

from ..tables import add_table, table_name

PAPERS_DATASETS = ["cog-bci", "ds003838", "stew"]
SELECTORS = ("dataset", "labels", "source", "model", "view", "band", "power", "region", "source_has")
DIFFERENCES = {
    "duplicated subjects": (
        "The paper's copy of COG-BCI holds one person's EEG under nine subject numbers and another's under two, which "
        "leaks across its folds. We drop the copies. On the 20 distinct subjects the authors later found a stack AUC "
        "of 0.544 for binary, 0.718 for matb and 0.478 for nback, and those are the figures to expect."
    ),
    "one-class subjects": (
        "Eight of the 47 STEW subjects keep one class only. The paper leaves them out of the AUC but counts them in "
        "macro-F1, at 0.5 or less. We leave both undefined."
    ),
    "one-sided tests": (
        "The paper's stacking p-values are one-sided (STEW's 0.025 is 0.051 two-sided). Ours are two-sided."
    ),
    "baseline": (
        "The gain of 0.047 over pooling about undoes pooling's loss of 0.043. We also test against target-only."
    ),
    "repeated subjects": (
        "The paper's device test has the same people in both groups. Our main test is paired, with each once."
    ),
    "retention": "The paper speaks of retaining 13 digits, but ds003838 marks only their presentation, which we use.",
    "our reading": "The paper does not name this analysis's model and labels. We take psd-linear and extreme.",
    "hardware": "The paper's time is on a GPU. Ours is on the device of this run.",
}


def published_figures(analysis: str) -> list[dict[str, str]]:
    lines = files(__package__).joinpath("published.csv").read_text("utf-8").splitlines()
    return [entry for entry in csv.DictReader(lines) if entry["analysis"] == analysis]


def beside_published(
    analysis: str, label: str, tables: Mapping[str, pd.DataFrame], datasets: Sequence[Dataset]
) -> list[dict[str, Any]]:
    """A row for each published figure of an analysis that has a counterpart in the tables which it gave as `label`."""
    aliases = {dataset.name: dataset.label for dataset in reversed(datasets)}
    as_in_the_paper = sorted(dataset.name for dataset in datasets) == PAPERS_DATASETS
    rows = []
    for entry in published_figures(analysis):
        table = tables.get(table_name(label.lower(), entry["table"]))
        if table is None or not (entry["dataset"] or as_in_the_paper):
            continue
        where: dict[str, str | None] = {key: entry[key] for key in SELECTORS if entry[key]}
        where |= {key: aliases.get(entry[key]) for key in ("dataset", "source") if entry[key]}
        value = _cell(table, where, entry["column"])
        baseline = _cell(table, where | {"model": entry["minus_model"]}, entry["column"]) if entry["minus_model"] else 0
        if value is not None and baseline is not None:
            about = {key: where.get(key, "") for key in ("dataset", "labels", "source")}
            published, ours = float(entry["published"]), value - baseline
            figures = {"published": published, "ours": ours, "ours_minus_published": ours - published}
            topics = entry["see"].split(";")
            rows.append({"analysis": analysis, **about, "quantity": entry["quantity"], **figures, "see": topics})
    return rows


def _cell(table: pd.DataFrame, where: Mapping[str, Any], column: str) -> float | None:
    for key, value in where.items():
        table = table[table[key] == value]
    return float(table[column].iloc[0]) if len(table) else None


def add_published(summary: Summary, name: str, rows: Sequence[dict[str, Any]], **options: str) -> None:
    """Put rows of `beside_published` in a summary, with the differences in method that they refer to."""
    table = [row | {"see": ", ".join(row["see"])} for row in rows]
    caption = "Ours rest on the subjects and settings of this run. The last column names differences in method."
    add_table(summary, name, table, "The published figures beside ours", caption=caption, **options)
    topics = {topic for row in rows for topic in row["see"]}
    explained = [{"topic": topic, "explanation": text} for topic, text in DIFFERENCES.items() if topic in topics]
    add_table(summary, f"{name}-differences", explained, "Where our method differs from the paper's", **options)
