"""What the command line prints: listings, descriptions and the summary of a run. Users' text is never markup."""

from __future__ import annotations

import inspect
import json
import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..component import Component
from ..engine.controls import declared_controls
from ..engine.provenance import walk
from ..engine.results import Results
from ..engine.scoring import mean_interval, shares_training
from ..jobs import Control
from ..lazy import pd
from ..registry import Registry

_SCORES = {"auc": "AUC", "macro_f1": "macro-F1", "balanced_accuracy": "balanced accuracy"}
SAW = {  # of a scored person, by access
    "none": "nothing",
    "unlabelled": "EEG without its conditions",
    "baseline": "a baseline recording",
    "labelled": "EEG with its conditions",
}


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
    """The answer and what warns against it, the findings, all mean scores, the tests on AUC, and what was left out."""
    registry = Registry.installed()
    controls = declared_controls(registry)
    opening = registry.plugins.hook.mindload_results_opening(results=results) or ()
    paragraphs = [*opening, *_meanings(_judged(results.scores, controls))]
    parts = [textwrap.fill(text, 120, break_on_hyphens=False) for text in paragraphs]
    parts += _matrices(results)
    evaluators = [part for part in walk(results.provenance["components"]) if part["kind"] == "evaluator"]
    aims = {evaluator["label"]: evaluator["summary"] for evaluator in evaluators}
    for name, scores in results.scores.groupby("evaluator", sort=False):
        title = f"{name} on {', '.join(scores['dataset'].unique())}. {aims.get(name, '')}".rstrip()
        parts.append(f"{title}\n{_means(scores, controls)}")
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


def _meanings(controls: Sequence[Control]) -> Iterator[str]:
    """A control is explained by the first line of its folds' docstring."""
    for control in controls:
        meaning = (inspect.getdoc(control.folds) or "").partition("\n")[0]
        if meaning:
            yield f"The {control.name} is {meaning[0].lower()}{meaning[1:]}"


def _matrices(results: Results) -> Iterator[str]:
    """The matrices that evaluators ask to have printed, with each value's interval."""
    for figure in results.provenance["figures"].values():
        roles = figure["options"]
        if roles.get("terminal"):
            for panel, own in results.tables[figure["table"]].groupby(roles["panel"], sort=False):
                ends = own[[roles["value"], roles["low"], roles["high"]]].map(_cell).to_numpy()
                cells = own.assign(cell=[f"{value} ({low} to {high})" for value, low, high in ends])
                grid = cells.pivot_table("cell", roles["row"], roles["column"], "first", "-", sort=False)
                rows = [[f"{roles['row_axis']} \\ {roles['column_axis']}", *grid], *grid.itertuples()]
                yield f"{figure['title']}, with 95% intervals: {panel}\n{columns(rows)}"


def _judged(scores: pd.DataFrame, controls: Sequence[Control]) -> list[Control]:
    return [control for control in controls if control.name in scores and scores[control.name].fillna("").any()]


def _means(scores: pd.DataFrame, controls: Sequence[Control]) -> str:
    judged = [control.name for control in _judged(scores, controls)]
    headings = _SCORES | {f"{name}_auc": f"{name} AUC" for name in judged}
    metrics = list(headings)
    rows = [["model", "saw of the new person", "people scored", *headings.values(), "95% interval of AUC", *judged]]
    for (arm, access), own in scores.groupby(["arm", "access"], sort=False):
        means = own.groupby("subject")[metrics].mean()
        scored = f"{means['auc'].count()} of {len(means)}"
        spreads = [_spread(means[metric]) for metric in metrics]
        _, low, high = mean_interval(means["auc"].dropna().to_numpy(), shares_training(own), (0, 1))
        verdicts = [own[name].fillna("").iloc[0] for name in judged]
        rows.append([arm, SAW[access], scored, *spreads, f"{_cell(low)} to {_cell(high)}", *verdicts])
    return f"Scores are mean ± SD over people; repeats (seeds): {scores['seed'].nunique()}\n{columns(rows)}"


def _spread(values: pd.Series) -> str:
    return f"{values.mean():.3f} ± {_cell(values.std())}" if values.count() else "-"


def _tests(tests: pd.DataFrame, controls: Sequence[Control]) -> str:
    rows = [
        ["analysis", "model", "against", "people", "difference", "95% interval", "dz", "p", "p (BH)", "p (Holm)", ""]
    ]
    for test in tests.to_dict("records"):
        interval = f"{_cell(test['ci_low'])} to {_cell(test['ci_high'])}"
        p_values = ["<0.001" if test[name] < 0.001 else test[name] for name in ("p", "p_bh", "p_holm")]
        numbers = [test["n"], test["difference"], interval, test["dz"], *p_values]
        rows.append([test["evaluator"], test["arm"], test["reference"], *numbers, _warning(test, controls)])
    title = "Two-sided tests on AUC. dz is the effect size; BH and Holm correct p for the number of tests."
    first = 0 if tests["evaluator"].nunique() > 1 else 1
    return f"{title}\n{columns(row[first:] for row in rows)}"


def _warning(test: dict[str, Any], controls: Sequence[Control]) -> str:
    if test.get("confounded"):
        return "confounded"
    warnings = [control.warnings.get(test.get(control.name, "")) for control in controls]
    return "; ".join(filter(None, warnings))
