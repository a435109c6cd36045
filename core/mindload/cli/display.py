"""What the command line prints: listings, descriptions and the summary of a run. Users' text is never markup."""

from __future__ import annotations

import inspect
import json
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ..component import Component
from ..constants import METRICS
from ..engine.controls import declared_controls
from ..engine.results import Results
from ..engine.scoring import mean_interval, shares_training
from ..jobs import Control
from ..lazy import pd
from ..registry import Registry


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
    settings = settings_of(component)
    if settings:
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
    controls = declared_controls(Registry.installed())
    parts = [_means(name, scores, controls) for name, scores in results.scores.groupby("evaluator", sort=False)]
    tests = results.comparisons[results.comparisons["metric"] == "auc"]
    if len(tests):
        parts.append(_tests(tests, controls))
    skipped = defaultdict(list)
    for skip in results.provenance["skipped"]:
        skipped[skip["reason"]].append(skip["name"])
    notes = [*results.provenance["notes"], *(f"Skipped {', '.join(names)}: {why}" for why, names in skipped.items())]
    if "status" in results.qc:
        excluded = results.qc[results.qc["status"] == "excluded"].drop_duplicates(["dataset", "recording"])
        if len(excluded):
            notes.append(f"Recordings excluded: {len(excluded)}; qc.csv says why.")
    if results.folder:
        report = results.folder / "report.html"
        notes.append(f"Results are in {results.folder}" + (f"; open {report}" if report.exists() else ""))
    return "\n\n".join([*results.confounds().values(), *parts, "\n".join(notes)])


def _means(evaluator: str, scores: pd.DataFrame, controls: Sequence[Control]) -> str:
    judged = [control.name for control in controls if control.name in scores and scores[control.name].fillna("").any()]
    metrics = [*METRICS, *(f"{name}_auc" for name in judged)]
    rows = [["arm", "access", "subjects scored", *metrics, "95% interval of auc", *judged]]
    for (arm, access), own in scores.groupby(["arm", "access"], sort=False):
        means = own.groupby("subject")[metrics].mean()
        scored = f"{means['auc'].count()} of {len(means)}"
        spreads = [_spread(means[metric]) for metric in metrics]
        _, low, high = mean_interval(means["auc"].dropna().to_numpy(), shares_training(own), (0, 1))
        verdicts = [own[name].fillna("").iloc[0] for name in judged]
        rows.append([arm, access, scored, *spreads, f"{_cell(low)} to {_cell(high)}", *verdicts])
    datasets, seeds = ", ".join(scores["dataset"].unique()), scores["seed"].nunique()
    return f"{evaluator} on {datasets}: mean ± SD over subjects; seeds: {seeds}\n{columns(rows)}"


def _spread(values: pd.Series) -> str:
    return f"{values.mean():.3f} ± {_cell(values.std())}" if values.count() else "-"


def _tests(tests: pd.DataFrame, controls: Sequence[Control]) -> str:
    rows = [["evaluator", "arm", "against", "n", "difference", "95% interval", "dz", "p", "p (BH)", "p (Holm)", ""]]
    for test in tests.to_dict("records"):
        interval = f"{_cell(test['ci_low'])} to {_cell(test['ci_high'])}"
        p_values = ["<0.001" if test[name] < 0.001 else test[name] for name in ("p", "p_bh", "p_holm")]
        numbers = [test["n"], test["difference"], interval, test["dz"], *p_values]
        rows.append([test["evaluator"], test["arm"], test["reference"], *numbers, _warning(test, controls)])
    first = 0 if tests["evaluator"].nunique() > 1 else 1
    return f"Two-sided tests on AUC\n{columns(row[first:] for row in rows)}"


def _warning(test: dict[str, Any], controls: Sequence[Control]) -> str:
    if test.get("confounded"):
        return "confounded"
    warnings = [control.warnings.get(test.get(control.name, "")) for control in controls]
    return "; ".join(filter(None, warnings))
