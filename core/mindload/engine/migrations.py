"""Results of earlier formats, brought to the present one as they are read."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, get_args

from ..component import Component
from ..errors import MindloadError
from ..lazy import pd
from ..registry import Registry
from .provenance import own_words


def from_format_1(provenance: dict[str, Any], qc: pd.DataFrame) -> tuple[dict[str, Any], pd.DataFrame]:
    """Format 1 kept no component's own words, and had conditions, rejected epochs and bad channels in text alone."""
    components = [_with_words(component, qc) for component in provenance["components"]]
    if "rejected" in qc:
        found = (
            qc["rejected"].astype(str).str.extractall(r"(?:^|; )(?P<count>\d+) (?P<reason>[^;]+)").droplevel("match")
        )
        counts = found.pivot(columns="reason", values="count").astype(float)
        qc = qc.join(counts[found["reason"].unique()].add_prefix("rejected_"))
    if "bad_channels" in qc:
        qc = qc.assign(bad_channels_count=qc["bad_channels"].fillna("").astype(str).str.split().map(len))
    return provenance | {"components": components, "classes": _classes(qc)}, qc


def scores_from_format_1(scores: pd.DataFrame) -> pd.DataFrame:
    """Format 1 had a study's arms only under their full names, which start with their dataset and labels."""
    rows = scores.reindex(columns=["arm", "dataset", "labels"]).astype(str).itertuples(index=False)
    return scores.assign(short_name=[row.arm.removeprefix(f"{row.dataset}/{row.labels}/") for row in rows])


def _classes(qc: pd.DataFrame) -> list[dict[str, Any]]:
    """Each class's conditions. They stay unknown where a recording has several, whose names were run together."""
    found = []
    for (dataset, labels), own in qc.groupby(["dataset", "labels"], sort=False):
        present = own.filter(regex="^kept_").dropna(axis=1, how="all").notna()
        conditions = {}
        for column in present:
            names = own.loc[present[column], "conditions"].astype(str).unique().tolist()
            is_known = not any(" " in name for name in names)
            conditions[column.removeprefix("kept_")] = names if is_known else []
        found.append({"dataset": dataset, "labels": labels, "conditions": conditions})
    return found


def _with_words(component: dict[str, Any], qc: pd.DataFrame, recipe: str = "") -> dict[str, Any]:
    recipe = recipe or component["label"]
    words: dict[str, Any] = {"phrase": "", "phrase_values": {}, "caveat": ""}
    roles: dict[str, str] = {}
    with suppress(MindloadError):  # its plugin is gone, so its summary must do
        installed = Registry.installed().get(component["kind"], component["name"])
        caps = qc.loc[qc["preprocess"] == recipe, "channels"].dropna() if "channels" in qc else ()
        words = own_words(installed.model_construct(**component["settings"]), set(map(int, caps)))
        roles = _settings_by_kind(installed)
    if component["name"].endswith("-random"):  # how format 1 marked them, whatever their plugin says now
        words["caveat"] = "random weights"
    parts = [_with_words(part, qc, recipe) | {"setting": roles.get(part["kind"], "")} for part in component["parts"]]
    return component | words | {"parts": parts}


def _settings_by_kind(component: type[Component]) -> dict[str, str]:
    """For each kind, the setting that holds components of it."""
    types: dict[str, Any] = {
        name: (field.annotation, *get_args(field.annotation)) for name, field in component.model_fields.items()
    }
    return {held.kind: name for name, own in types.items() for held in own if hasattr(held, "kind")}
