"""The results of a run, in memory and as a folder."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import MindloadError
from ..lazy import pd
from .confounds import confounded
from .migrations import from_format_1
from .writing import drafted

FORMAT = 2
_TABLES = ("scores", "comparisons", "qc")


@dataclass(frozen=True, eq=False)
class Results:
    """The tables of a results folder, as DataFrames."""

    scores: pd.DataFrame
    predictions: pd.DataFrame
    comparisons: pd.DataFrame
    qc: pd.DataFrame
    tables: dict[str, pd.DataFrame]  # the evaluators' own
    experiment: str  # the resolved experiment file
    provenance: dict[str, Any]  # also holds the run's `notes`, what was `skipped`, and its `figures`
    folder: Path | None = None

    def confounds(self) -> dict[str, str]:
        """For each dataset whose classes differ in more than workload, a paragraph that says how."""
        found: dict[str, dict[str, None]] = {}
        for confound in self.provenance.get("confounds", ()):
            found.setdefault(confound["dataset"], {})[confound["text"]] = None
        return {dataset: confounded(dataset, list(sentences)) for dataset, sentences in found.items()}

    def write(self, folder: Path, finish: Callable[[Results], object] = lambda results: None) -> Results:
        """Write to a new or empty folder, whole or not at all. `finish` may add files first."""
        tables = {f"{name}.csv": getattr(self, name) for name in _TABLES}
        tables |= {f"tables/{name}.csv": table for name, table in self.tables.items()}
        texts = {name: _text_columns(table) for name, table in tables.items()}
        provenance = {**self.provenance, "format": FORMAT, "text_columns": texts}
        try:
            with drafted(folder) as draft:
                for name, table in tables.items():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    write_csv(table, draft / name)
                self.predictions.to_parquet(draft / "predictions.parquet", index=False)
                (draft / "experiment.toml").write_text(self.experiment, "utf-8")
                (draft / "provenance.json").write_text(json.dumps(provenance, indent=1), "utf-8")
                finish(replace(self, provenance=provenance, folder=draft))
        except OSError as error:
            raise MindloadError(
                f"Cannot write the results to {folder}: {error.strerror or error}. "
                "The work is cached: mend this or choose another --out, and run again."
            ) from None
        return replace(self, provenance=provenance, folder=folder)

    @staticmethod
    def load(folder: str | Path) -> Results:
        if not (folder := Path(folder)).is_dir():
            raise MindloadError(f"There is no folder {folder}. Name one that `mindload run` wrote.")
        try:
            provenance = json.loads((folder / "provenance.json").read_text("utf-8"))
            if provenance["format"] > FORMAT:
                raise MindloadError(
                    f"{folder} has results of format {provenance['format']}, which need a newer mindload."
                )
            tables = {
                name.removesuffix(".csv"): _read_csv(folder / name, texts)
                for name, texts in provenance["text_columns"].items()
            }
            if provenance["format"] == 1:
                provenance, tables["qc"] = from_format_1(provenance, tables["qc"])
            return Results(
                **{name: tables.pop(name) for name in _TABLES},
                predictions=pd.read_parquet(folder / "predictions.parquet"),
                tables={name.removeprefix("tables/"): table for name, table in tables.items()},
                experiment=(folder / "experiment.toml").read_text("utf-8"),
                provenance=provenance,
                folder=folder,
            )
        except (OSError, ValueError, KeyError, RecursionError) as error:
            raise MindloadError(f"{folder} is not a complete results folder: {error}.") from None


def write_csv(table: pd.DataFrame, file: Any, **options: Any) -> None:
    """Write a table so that a spreadsheet shows its text as text: what looks like a formula gets an apostrophe."""
    escaped = _with_texts(table, _text_columns(table), lambda text: re.sub(r"^(?='*[=+\-@\t\r])", "'", text))
    escaped.to_csv(file, index=False, lineterminator="\n", **options)


def _read_csv(path: Path, texts: list[str]) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values="")
    table = table.fillna(dict.fromkeys(texts, ""))
    return _with_texts(table, texts, lambda text: re.sub(r"^'(?='*[=+\-@\t\r])", "", text))


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name, column in table.items() if any(isinstance(value, str) for value in column.unique())]


def _with_texts(table: pd.DataFrame, columns: list[str], change: Callable[[str], str]) -> pd.DataFrame:
    changes = {name: {text: change(text) for text in table[name].unique() if isinstance(text, str)} for name in columns}
    changed = [name for name, texts in changes.items() if any(old != new for old, new in texts.items())]
    return table.assign(
        **{name: table[name].map(lambda value, name=name: changes[name].get(value, value)) for name in changed}
    )
