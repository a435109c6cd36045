"""What preprocessing kept, changed and excluded, from qc.csv."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from mindload.lazy import np, pd

from .exhibits import Chart, Exhibit, Table
from .layout import Options
from .stored import StoredRun
from .wording import by_load

_DATA = ["dataset", "preprocess"]


def recordings(qc: pd.DataFrame) -> pd.DataFrame:
    """A row per recording and preprocessing, however many label schemes used it. Excluded once counts as excluded."""
    if qc.empty:
        return pd.DataFrame(columns=[*_DATA, "subject", "recording", "status"])
    return qc.sort_values("status", kind="stable").drop_duplicates([*_DATA, "recording"]).sort_index()


def classes_of(qc: pd.DataFrame) -> list[str]:
    return by_load(name.removeprefix("kept_") for name in qc if name.startswith("kept_") and qc[name].notna().any())


def quality_exhibits(stored: StoredRun) -> Iterator[Exhibit]:
    once = recordings(stored.results.qc)
    if once.empty:
        return
    rows = [{"dataset": key[0], "preprocess": key[1], **_totals(own)} for key, own in once.groupby(_DATA, sort=False)]
    caption = (
        "The share of epochs kept is the median over recordings, excluded ones included. Bad channels and removed "
        "independent components are means per recording."
    )
    table = pd.DataFrame(rows).dropna(axis=1, how="all")
    yield Table("data-quality", "Recordings and epochs", caption, False, table)
    if marks := list(_retention(stored)):
        caption = (
            "Each grey dot is a recording, and the marker their median with the quartiles. An excluded recording "
            "counts as 0. If one condition keeps far less than another, artefacts may tell them apart."
        )
        options = Options("Epochs kept (%)", limits=(0, 100))
        yield Chart("data-retention", "Epochs kept, by condition", caption, False, "forest", marks, options)
    rejected: Counter[tuple[str, ...]] = Counter()
    for row in once.to_dict("records"):
        for column, count in row.items():
            if column.startswith("rejected_") and count > 0:
                rejected[row["dataset"], row["preprocess"], column.removeprefix("rejected_")] += int(count)
    if rejected:
        table = pd.DataFrame([(*key, count) for key, count in rejected.items()], columns=[*_DATA, "reason", "epochs"])
        yield Table("data-rejected", "Rejected epochs", "Each is counted under its first reason.", True, table)
    excluded = once[once["status"] == "excluded"]
    if len(excluded):
        table = excluded[[*_DATA, "subject", "recording", "reason"]]
        yield Table("data-excluded", "Excluded recordings", "", False, table)


def _totals(own: pd.DataFrame) -> dict[str, Any]:
    numbers = own.reindex(columns=["epochs", "epochs_kept", "ica_removed", "bad_channels_count"]).astype(float)
    return {
        "subjects": own["subject"].nunique(),
        "recordings": len(own),
        "excluded": int((own["status"] == "excluded").sum()),
        "epochs": int(numbers["epochs"].sum()),
        "epochs_used": int(numbers["epochs_kept"][own["status"] == "kept"].sum()),
        "Kept (%)": 100 * (numbers["epochs_kept"] / numbers["epochs"]).median(),
        "bad_channels": numbers["bad_channels_count"].mean(),
        "components_removed": numbers["ica_removed"].mean(),
    }


def _retention(stored: StoredRun) -> Iterator[dict[str, Any]]:
    qc, keys = stored.results.qc, [*_DATA, "labels"]
    named = [key for key in keys if key == "dataset" or qc[key].nunique() > 1]
    for key, own in qc.drop_duplicates([*keys, "recording"]).groupby(named, sort=False):
        classes = stored.classes(*own[["dataset", "labels"]].iloc[0])
        for name in classes_of(own):
            shares = (100 * own[f"kept_{name}"] / own[f"epochs_{name}"]).dropna().to_numpy()
            if len(shares):
                low, value, high = np.percentile(shares, [25, 50, 75])
                label = f"{', '.join(key)}: {classes.name(name)}"
                yield {"label": label, "value": value, "low": low, "high": high, "points": shares}
