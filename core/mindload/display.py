"""What the command line prints: listings, descriptions and the summary of a run. Users' text is never markup."""

from __future__ import annotations

import inspect
import json
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from .component import Component
from .results import Results
from .scoring import METRICS


def about(component: type[Component]) -> dict[str, Any]:
    package = component.__module__.partition(".")[0]
    return {
        "kind": component.kind,
        "name": component.name,
        "package": package,
        "summary": component.summary(),
        "extra": component.extra,
    }


def settings_of(component: type[Component]) -> list[tuple[str, str, str]]:
    """Each setting's name, default and description."""
    rows = []
    for name, field in component.model_fields.items():
        bounds = [
            f"{sign} {getattr(rule, key):g}"
            for rule in field.metadata
            for key, sign in (("gt", ">"), ("ge", ">="), ("lt", "<"), ("le", "<="))
            if getattr(rule, key, None) is not None
        ]
        default = (
            "required" if field.is_required() else json.dumps(field.get_default(call_default_factory=True), default=str)
        )
        limits = f" ({', '.join(bounds)})" if bounds else ""
        rows.append((name, default.replace("null", "unset"), f"{field.description or ''}{limits}"))
    return [row for row in rows if row[0] != "alias"]


def description(component: type[Component]) -> str:
    lines = [
        f"{component.kind} {component.name} (from {about(component)['package']})",
        "",
        inspect.getdoc(component) or "",
    ]
    if settings := settings_of(component):
        lines += ["", "Settings:"]
    for name, default, text in settings:
        lines += [f"  {name} = {default}", *textwrap.wrap(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)]
    facts = {
        "Needs the extra": component.extra,
        "Licence": getattr(component, "licence", ""),
        "Cite": component.citation,
    }
    return "\n".join([*lines, "", *(f"{name}: {value}" for name, value in facts.items() if value)]).rstrip()


def columns(rows: Iterable[Sequence[Any]]) -> str:
    """Rows as aligned text."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.3f}"
    return str(value)


def summary(results: Results) -> str:
    """Mean scores per arm, the tests on AUC, and what was left out."""
    parts = []
    metrics = [name for name in (*METRICS, "sham_auc") if name in results.scores]
    for evaluator, scores in results.scores.groupby("evaluator", sort=False):
        rows: list[Sequence[Any]] = [("arm", "access", "subjects scored", *metrics)]
        for (arm, access), own in scores.groupby(["arm", "access"], sort=False):
            means = own.groupby("subject")[metrics].mean()
            spread = [
                f"{mean:.3f} ± {_cell(sd)}" if mean >= 0 else "-"
                for mean, sd in zip(means.mean(), means.std(), strict=True)
            ]
            rows.append((arm, access, f"{means['auc'].count()} of {len(means)}", *spread))
        datasets = ", ".join(scores["dataset"].unique())
        parts.append(
            f"{evaluator} on {datasets}: mean ± SD over subjects; seeds: {scores['seed'].nunique()}\n{columns(rows)}"
        )
    if len(tests := results.comparisons[results.comparisons["metric"] == "auc"]):
        rows = [("arm", "against", "n", "difference", "95% interval", "dz", "p", "p (BH)", "p (Holm)")]
        for test in tests.itertuples():
            interval = f"{_cell(test.ci_low)} to {_cell(test.ci_high)}"
            p_values = ["<0.001" if p < 0.001 else p for p in (test.p, test.p_bh, test.p_holm)]
            rows.append((test.arm, test.reference, test.n, test.difference, interval, test.dz, *p_values))
        parts.append(f"Two-sided tests on AUC\n{columns(rows)}")
    notes = [
        *results.provenance["notes"],
        *(f"Skipped {skip['name']}: {skip['reason']}" for skip in results.provenance["skipped"]),
    ]
    if "status" in results.qc:
        recordings = results.qc.drop_duplicates(["dataset", "recording", "status"])
        if excluded := int((recordings["status"] == "excluded").sum()):
            notes.append(f"{excluded} recordings were excluded; qc.csv says why.")
    if results.folder:
        notes.append(f"Results are in {results.folder}")
    return "\n\n".join([*parts, "\n".join(notes)])
