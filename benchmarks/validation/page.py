"""Writing figures into docs/validation.md. A section's table is the one that follows its command."""

import re
from pathlib import Path

import pandas as pd

from mindload.engine import mean_interval, shares_training

PAGE = Path(__file__).parents[2] / "docs/validation.md"
IMAGES = PAGE.parent / "images"
COMMAND = "python -m benchmarks.validation DATA"

Rows = list[dict[str, str]]  # each maps a column's heading to its cell


def markdown(rows: Rows) -> str:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
    lines += [f"| {' | '.join(row.get(heading, '') for heading in headings)} |" for row in rows]
    return "\n".join(lines) + "\n"


def with_table(page: str, section: str, table: str) -> str:
    place = re.search(rf"`{COMMAND} {section}`\n\n((\|.*\n)+)", page)
    if not place:
        raise SystemExit(f"{PAGE} has no table under `{COMMAND} {section}`.")
    return page[: place.start(1)] + table + page[place.end(1) :]


def interval(mean: float, low: float, high: float, digits: int = 2) -> str:
    return f"{mean:z.{digits}f} ({low:z.{digits}f}–{high:z.{digits}f})".replace("-", "−")


def mean_score(scores: pd.DataFrame, metric: str = "auc") -> str:
    """One arm's mean over people, with the 95% interval that its report gives."""
    per_person = scores.groupby("subject")[metric].mean().dropna().to_numpy()
    return interval(*mean_interval(per_person, shares_training(scores), (0, 1)))


def save_picture(figure, name: str) -> None:
    figure.savefig(IMAGES / f"{name}.png", dpi=130, facecolor="white", metadata={"Software": None})
