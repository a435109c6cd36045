"""The cells of an Excel workbook, as the text that a CSV file would hold."""

from __future__ import annotations

import datetime
import io
import warnings
from pathlib import Path
from typing import Any

from mindload import MindloadError


def sheets_of(file: Path, content: bytes) -> dict[str, list[tuple[int, list[str]]]]:
    """By the name of each visible sheet, the rows that hold anything, with their numbers."""
    values, formulas = (_cells(file, content, computed) for computed in (True, False))
    sheets: dict[str, list[tuple[int, list[str]]]] = {}
    for name, rows in values.items():
        sheets[name] = []
        for number, (row, typed) in enumerate(zip(rows, formulas[name], strict=True), 1):
            for cell, formula in zip(row, typed, strict=True):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    raise MindloadError(
                        f"{file}: the formula in {formula.coordinate} was never computed. Open the file in a "
                        "spreadsheet program, and save it."
                    )
            texts = [_text(cell.value) for cell in row]
            if any(texts):
                sheets[name].append((number, texts))
    return sheets


def _cells(file: Path, content: bytes, computed: bool) -> dict[str, list[tuple[Any, ...]]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists, which hold no values
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs state too few rows
            return {sheet.title: list(sheet.iter_rows()) for sheet in sheets}
    except MemoryError:
        raise
    except Exception as error:  # the archive and the XML in it fail in many ways
        raise MindloadError(
            f"Cannot read {file} as an Excel workbook ({error}). Save it again as .xlsx without a password, or as CSV."
        ) from None


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value).strip()
