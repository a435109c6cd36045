"""The paper's figures for its own datasets, where ours stand in the analyses' tables, and why they may differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mindload import Dataset, Figure, Summary
from mindload.lazy import pd

COG, STEW, SPAN = "cog-bci", "stew", "ds003838"

DUPLICATES, ONE_CLASS, ONE_SIDED, BASELINE = "duplicated subjects", "one-class subjects", "one-sided tests", "baseline"
REPEATED, RETENTION, OUR_READING, HARDWARE = "repeated subjects", "retention", "our reading", "hardware"
DIFFERENCES = {
    DUPLICATES: (
        "The paper's copy of COG-BCI holds one person's EEG under nine subject numbers and another's under two, which "
        "leaks across its folds. We drop the copies. On the 20 distinct subjects the authors later found a stack AUC "
        "of 0.544 for binary, 0.718 for matb and 0.478 for nback, and those are the figures to expect."
    ),
    ONE_CLASS: (
        "Eight of the 47 STEW subjects keep one class only. The paper leaves them out of the AUC but counts them in "
        "macro-F1, at 0.5 or less. We leave both undefined."
    ),
    ONE_SIDED: "The paper's stacking p-values are one-sided (STEW's 0.025 is 0.051 two-sided). Ours are two-sided.",
    BASELINE: "The gain of 0.047 over pooling about undoes pooling's loss of 0.043. We also test against target-only.",
    REPEATED: "The paper's device test has the same people in both groups. Our main test is paired, with each once.",
    RETENTION: "The paper speaks of retaining 13 digits, but ds003838 marks only their presentation, which we use.",
    OUR_READING: "The paper does not name this analysis's model and labels. We take psd-linear and extreme.",
    HARDWARE: "The paper's time is on a GPU. Ours is on the device of this run.",
}


class Published(NamedTuple):
    quantity: str
    value: float
    column: str
    where: Mapping[str, Any]  # picks our row; `dataset` and `source` are names of datasets, not aliases
    note: str = ""  # keys of DIFFERENCES
    table: str = ""  # the analysis's main table, or "-PART"
    minus: Mapping[str, Any] | None = None  # changes to `where` that pick a row to subtract


_NAMES = {"auc": "AUC", "macro_f1": "macro-F1", "auc_gain": "gain in AUC", "macro_f1_gain": "gain in macro-F1"}


def _scores(
    dataset: str, labels: str, column: str, values: Mapping[str, float], note: str = "", **where: str
) -> list[Published]:
    return [
        Published(
            f"{model}, {_NAMES[column]}",
            value,
            column,
            {"dataset": dataset, "labels": labels, "model": model, **where},
            note,
        )
        for model, value in values.items()
    ]


def _from_stew(labels: str, column: str, values: Mapping[str, float], note: str = "") -> list[Published]:
    return _scores(COG, labels, column, values, note, source=STEW)


def _from_cog(labels: str, column: str, values: Mapping[str, float]) -> list[Published]:
    return _scores(STEW, labels, column, values, source=COG)


def _over_pooling(dataset: str, source: str, method: str, model: str, value: float, note: str = "") -> Published:
    where = {"dataset": dataset, "labels": "extreme", "source": source, "model": method}
    return Published(
        f"{method}, macro-F1 over pooling", value, "macro_f1", where, note, minus={"model": f"{model}:pooling"}
    )


def _bands(dataset: str, **values: float) -> list[Published]:
    where = {"dataset": dataset, "labels": "binary", "power": "relative", "region": "all"}
    return [Published(f"{band}, Cohen's d", value, "d", where | {"band": band}) for band, value in values.items()]


def _dominant(dataset: str, labels: str, view: str, value: float) -> Published:
    where = {"dataset": dataset, "labels": labels, "view": view}
    return Published(f"drop in AUC without {view}", value, "drop", where, table="-views")


def _device(match: str, metric: str, value: float) -> Published:
    note = f"{REPEATED}, {RETENTION}, {DUPLICATES}"
    return Published(
        f"{match}, {_NAMES[metric]}", value, f"{metric}_over_pairs", {"source_has": match}, note, "-classes"
    )


PUBLISHED: dict[str, list[Published]] = {
    "quality": [
        Published("median retention", 0.97, "median_retention", {"dataset": COG}),
        Published("median retention", 0.77, "median_retention", {"dataset": STEW}),
        Published("recordings excluded", 10, "excluded", {"dataset": STEW}),
    ],
    "montage": [
        *_scores(COG, "extreme", "macro_f1", {"full montage": 0.770, "shared montage": 0.768}, OUR_READING),
        Published("share of band-power variance", 0.26, "share_of_variance", {"dataset": COG}, table="-channels"),
    ],
    "stacking": [
        *_scores(STEW, "binary", "auc", {"stack": 0.861, "csp": 0.840, "spectral": 0.808, "riemann": 0.766}),
        *_scores(STEW, "binary", "auc_gain", {"stack": 0.021}, ONE_SIDED),
        *_scores(STEW, "binary", "macro_f1", {"stack": 0.716}),
        *_scores(COG, "binary", "auc", {"stack": 0.696}),
        *_scores(COG, "binary", "auc", {"riemann": 0.666, "csp": 0.593}),
        *_scores(COG, "binary", "auc_gain", {"stack": 0.030}, ONE_SIDED),
        *_scores(COG, "matb", "auc", {"riemann": 0.761}),
        *_scores(COG, "matb", "auc_gain", {"stack": 0.01}),
        *_scores(COG, "nback", "auc_gain", {"stack": 0.01}),
    ],
    "ablation": [_dominant(STEW, "binary", "csp", 0.030), _dominant(COG, "matb", "riemann", 0.025)],
    "deep-baselines": [
        *_scores(STEW, "binary", "auc", {"eegnet": 0.884, "conformer": 0.875}),
        *_scores(COG, "binary", "auc", {"eegnet": 0.602, "conformer": 0.581}),
    ],
    "signature": [
        *_bands(COG, delta=0.99, theta=0.80, alpha=-1.17),
        *_bands(STEW, delta=0.63, theta=0.54, alpha=-0.54),
    ],
    "transfer-baselines": _from_cog("binary", "macro_f1_gain", {"psd-linear:pooling": -0.033}),
    "construct": [
        *_from_cog("binary", "macro_f1_gain", {"psd-linear:pooling": -0.033}),
        *_from_cog("extreme", "macro_f1_gain", {"psd-linear:pooling": -0.029}),
        *_from_stew("binary", "macro_f1", {"psd-linear:target-only": 0.557}),
        *_from_stew("extreme", "macro_f1", {"psd-linear:target-only": 0.770}),
        *_from_stew("extreme", "macro_f1_gain", {"psd-linear:pooling": -0.043}),
    ],
    "foundation": _scores(
        STEW,
        "binary",
        "macro_f1",
        {
            "cbramod": 0.682,
            "cbramod (uv, mean)": 0.707,
            "cbramod (uv/100, mean)": 0.649,
            "cbramod-random": 0.579,
            "chance": 0.50,
        },
    ),
    "alignment": [
        _over_pooling(COG, STEW, "psd-linear+class-conditional", "psd-linear", 0.047, BASELINE),
        *_from_stew("extreme", "macro_f1", {"cbramod:target-only": 0.714}),
        *_from_stew(
            "extreme",
            "macro_f1_gain",
            {"cbramod:pooling": -0.007, "cbramod+class-conditional": 0.015, "cbramod+coral": 0.014},
        ),
        *_from_cog("extreme", "macro_f1_gain", {"cbramod:pooling": -0.030}),
    ],
    "adversarial": [
        *_from_cog("extreme", "macro_f1", {"dann:target-only": 0.727, "dann:pooling": 0.737}),
        _over_pooling(STEW, COG, "dann", "dann", 0.004),
        *_from_stew("extreme", "macro_f1", {"dann:target-only": 0.758, "dann:pooling": 0.741}),
        _over_pooling(COG, STEW, "dann", "dann", -0.002),
        Published("ms per epoch", 0.02, "ms_per_epoch", {"dataset": STEW, "source": COG}, HARDWARE, "-time"),
    ],
    "device": [
        _device("same device class", "auc", 0.816),
        _device("different device class", "auc", 0.738),
        _device("same device class", "macro_f1", 0.571),
        _device("different device class", "macro_f1", 0.446),
    ],
}


def beside_published(
    analysis: str, tables: Mapping[str, pd.DataFrame], datasets: Sequence[Dataset]
) -> list[dict[str, Any]]:
    """A row for each published figure of an analysis that these tables have a counterpart of."""
    labels = {dataset.name: dataset.label for dataset in reversed(datasets)}
    papers_three = sorted(dataset.name for dataset in datasets) == sorted((COG, STEW, SPAN))
    rows = []
    for entry in PUBLISHED.get(analysis, ()):
        where = {
            key: labels.get(value) if key in ("dataset", "source") else value for key, value in entry.where.items()
        }
        if entry.table not in tables or not ("dataset" in where or papers_three):
            continue
        picks = [where] if entry.minus is None else [where, {**where, **entry.minus}]
        found = [_cell(tables[entry.table], pick, entry.column) for pick in picks]
        if len(values := [value for value in found if value is not None]) == len(picks):
            about = {key: where.get(key, "") for key in ("dataset", "labels", "source")}
            ours = values[0] - sum(values[1:])
            figures = {"published": entry.value, "ours": ours, "ours_minus_published": ours - entry.value}
            rows.append({"analysis": analysis, **about, "quantity": entry.quantity, **figures, "see": _note(entry)})
    return rows


def _cell(table: pd.DataFrame, where: Mapping[str, Any], column: str) -> float | None:
    for key, value in where.items():
        table = table[table[key] == value]
    return float(table[column].iloc[0]) if len(table) else None


def _note(entry: Published) -> str:
    target = entry.where.get("dataset")
    standing = DUPLICATES if target == COG else ONE_CLASS if target == STEW and "macro_f1" in entry.column else ""
    return ", ".join(filter(None, (entry.note, standing)))


def add_published(summary: Summary, key: str, rows: Any, **options: str) -> None:
    """Put rows of `beside_published` in a summary, with the differences in method that they refer to."""
    table = pd.DataFrame(rows)
    caption = "Ours rest on the subjects and settings of this run. The last column names differences in method."
    summary.tables[key] = table
    summary.figures[key] = Figure("table", key, "The published figures beside ours", {"caption": caption, **options})
    topics = {topic for topics in table["see"] for topic in topics.split(", ")}
    if explained := [{"topic": topic, "explanation": text} for topic, text in DIFFERENCES.items() if topic in topics]:
        name = f"{key}-differences"
        summary.tables[name] = pd.DataFrame(explained)
        summary.figures[name] = Figure("table", name, "Where our method differs from the paper's", options)
