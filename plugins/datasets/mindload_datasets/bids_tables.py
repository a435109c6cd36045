"""What a BIDS recording's events.tsv and channels.tsv add to its signal file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mindload import MindloadError
from mindload.errors import log, some
from mindload.lazy import mne

from .markers import NAME_COLUMNS, Marker, TableMarker, bad_mark, is_bad, table_markers
from .reading import in_volts, naming, open_stored
from .sites import has_lettered_banks, sites_of
from .stored import Mark, Reading, annotated, without_comment
from .tables import Row, as_number, read_table
from .units import unit_named

_TYPES = {"EEG": "eeg", "ECG": "ecg"}  # mindload has no use for the others


def event_rows(table: Path) -> list[Row]:
    """As the specification has them: `onset` and `duration` in seconds, and further columns that may hold anything."""
    rows = read_table(table, ("onset",))
    return [replace(row, thousands="") for row in rows]


def event_markers(table: Path, rows: Sequence[Row], column: str) -> tuple[TableMarker, ...]:
    """Only `duration` says how long an event lasts, whatever a column called `end` holds."""
    if column.lower() != "end":
        rows = [replace(row, cells={**row.cells, "end": ""}) for row in rows]
    return table_markers(table, rows, column)


def bad_stretches(rows: Sequence[Row]) -> list[Mark]:
    """The rows that would be bad stretches or splices as markers inside the file."""
    marks = []
    for row in rows:
        names = tuple(without_comment(row.text(column)) for column in NAME_COLUMNS if row.text(column))
        onset = as_number(row["onset"])
        if names and onset is not None:
            marker = Marker(onset, as_number(row["duration"]) or 0.0, names)
            if is_bad(marker):
                marks.append(bad_mark(marker))
    return marks


def read_described(file: Path, reading: Reading, channels: Path | None, bad: Sequence[Mark]) -> mne.io.BaseRaw:
    """With the types and status of channels.tsv, its units where the file states none, and these bad stretches."""
    stored = open_stored(file, reading)
    raw = stored.raw
    listed = {row["name"]: row for row in read_table(channels, ("name",))} if channels else {}
    with naming(file):
        rows = _rows_by_channel(raw, listed, channels)
        types = {name: _TYPES.get(row["type"].upper(), "misc") for name, row in rows.items() if row.text("type")}
        raw.set_channel_types(types, on_unit_change="ignore")
        bads = [name for name, row in rows.items() if row["status"].lower() == "bad"]
        raw.info["bads"] = list(dict.fromkeys([*raw.info["bads"], *bads]))
        declared = [
            rows[name]["units"] if name in rows and not unit_named(unit) else unit
            for name, unit in zip(raw.ch_names, stored.declared, strict=False)
        ]
        annotated(raw, bad)
        return in_volts(stored._replace(declared=declared), reading)


def _rows_by_channel(raw: mne.io.BaseRaw, listed: Mapping[str, Row], table: Path | None) -> dict[str, Row]:
    """By name, else by site. Channels that the file only numbers take the table's names, in its order."""
    names, own_sites = raw.ch_names, sites_of(raw.ch_names)
    is_numbered = sum(map(bool, own_sites)) < 2
    is_renamed = sum(map(bool, sites_of(list(listed)))) >= 2
    if is_numbered and is_renamed:
        moved = [name for name, other in zip(names, listed, strict=False) if name != other and name in listed]
        if len(listed) != len(names) or (moved and not has_lettered_banks(names)):
            raise MindloadError(f"{table} lists other channels than it has. Give that a row for each, in their order")
        raw.rename_channels(dict(zip(names, listed, strict=True)))
        return dict(listed)
    by_site = {site: row for site, row in zip(sites_of(list(listed)), listed.values(), strict=True) if site}
    matched = {name: listed.get(name) or by_site.get(site or "") for name, site in zip(names, own_sites, strict=True)}
    rows = {name: row for name, row in matched.items() if row}
    unmatched = listed.keys() - {row["name"] for row in rows.values()}
    if any(listed[name]["status"].lower() == "bad" or sites_of([name])[0] for name in unmatched):
        log.warning("%s lists channels that its recording lacks, to no effect: %s.", table, some(sorted(unmatched)))
    return rows
