"""An evaluator's own tables and figures."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from mindload import Figure, Summary
from mindload.jobs import Outcome
from mindload.lazy import pd


def table_name(evaluator: str, part: str = "") -> str:
    """EVALUATOR or EVALUATOR-PART, in the characters that a file's name can hold."""
    return re.sub(r"[^\w-]", "-", f"{evaluator}-{part}" if part else evaluator)


def scores_of(outcomes: Sequence[Outcome]) -> Summary:
    """A summary that stores these scores and predictions, in place of those of every arm that ran."""
    scores = pd.concat([outcome.scores for outcome in outcomes])
    return Summary(scores=scores, predictions=pd.concat([outcome.predictions for outcome in outcomes]))


def add_table(summary: Summary, name: str, rows: Any, title: str, **options: Any) -> None:
    """Store the rows, if there are any, and declare how the report shows them."""
    if len(rows):
        summary.tables[name] = pd.DataFrame(rows)
        summary.figures[name] = Figure("table", name, title, options)


def add_findings(summary: Summary, evaluator: str, topic: str, sentences: Sequence[str]) -> None:
    """Store sentences for the report's findings, as the table EVALUATOR-TOPIC-findings. The topic may be empty."""
    if sentences:
        table = pd.DataFrame({"analysis": evaluator, "text": sentences})
        summary.tables[table_name(evaluator, f"{topic}-findings" if topic else "findings")] = table


def add_warnings(summary: Summary, evaluator: str, sentences: Iterable[str]) -> None:
    """Store reasons to doubt a score. The report and the terminal show them right after the answer."""
    distinct = list(dict.fromkeys(sentences))
    if distinct:
        summary.tables[table_name(evaluator, "warnings")] = pd.DataFrame({"text": distinct})


def add_tuning(summary: Summary, evaluator: str, outcomes: Iterable[Outcome]) -> None:
    """Add what `tune` chose for each held-out subject, and in how many folds it chose each value."""
    rows = [
        (outcome.job.name, facts["seed"], facts["subjects"], setting, _as_cell(value))
        for outcome in outcomes
        for facts in outcome.facts
        for setting, value in facts.get("tuned", {}).items()
    ]
    if rows:
        by_fold = pd.DataFrame(rows, columns=["arm", "seed", "subject", "setting", "value"])
        summary.tables[table_name(evaluator, "tuning")] = by_fold.explode("subject", ignore_index=True)
        counts = by_fold.groupby(["arm", "setting", "value"], sort=False).size().reset_index(name="folds")
        counts = counts.sort_values(["arm", "setting", "folds"], ascending=[True, True, False], ignore_index=True)
        title = "How often tuning chose each value"
        add_table(summary, table_name(evaluator, "tuning-counts"), counts, title, section=evaluator)


def _as_cell(value: Any) -> str | float:
    return value if type(value) in (str, int, float) else json.dumps(value)
