"""A folder of results: CSV and Parquet tables, the experiment, and where they came from."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import MindloadError
from ..lazy import pd
from .writing import drafted


class ResultsFolder(NamedTuple):
    """Its contents."""

    main: dict[str, pd.DataFrame]  # NAME.csv
    tables: dict[str, pd.DataFrame]  # tables/NAME.csv
    large: dict[str, pd.DataFrame]  # NAME.parquet
    experiment: str
    provenance: dict[str, Any]

    def write(self, folder: Path, file_format: int, finish: Callable[[Path], object]) -> None:
        """Whole or not at all. `finish` may add files to the draft before that takes its name."""
        tables = {f"{name}.csv": table for name, table in self.main.items()}
        tables |= {f"tables/{name}.csv": table for name, table in self.tables.items()}
        texts = {name: _text_columns(table) for name, table in tables.items()}
        provenance = {**self.provenance, "format": file_format, "text_columns": texts}
        try:
            with drafted(folder) as draft:
                for name, table in tables.items():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    write_csv(table, draft / name)
                for name, table in self.large.items():
                    table.to_parquet(draft / f"{name}.parquet", index=False)
                (draft / "experiment.toml").write_text(self.experiment, "utf-8")
                (draft / "provenance.json").write_text(json.dumps(provenance, indent=1), "utf-8")
                finish(draft)
        except OSError as error:
            raise MindloadError(
                f"Cannot write the results to {folder}: {error.strerror or error}. "
                "The work is cached: mend this or choose another --out, and run again."
            ) from None

    @staticmethod
    def read(folder: Path, newest_format: int, main: Iterable[str], large: Iterable[str]) -> ResultsFolder:
        """A folder that must have these main and large tables."""
        if not folder.is_dir():
            raise MindloadError(f"There is no folder {folder}. Name one that mindload wrote.")
        try:
            provenance = json.loads((folder / "provenance.json").read_text("utf-8"))
            if provenance["format"] > newest_format:
                raise MindloadError(
                    f"{folder} has results of format {provenance['format']}, which need a newer mindload."
                )
            tables = {
                name.removesuffix(".csv"): _read_csv(folder / name, texts)
                for name, texts in provenance["text_columns"].items()
            }
            return ResultsFolder(
                {name: tables.pop(name) for name in main},
                {name.removeprefix("tables/"): table for name, table in tables.items()},
                {name: pd.read_parquet(folder / f"{name}.parquet") for name in large},
                (folder / "experiment.toml").read_text("utf-8"),
                provenance,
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
