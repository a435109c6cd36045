"""Confusion and calibration, from the stored probabilities of every scored epoch.

Importing scikit-learn for its confusion matrix and Brier score would take a quarter of the time of `mindload report`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mindload import Array
from mindload.lazy import np, pd

from .exhibits import Chart
from .layout import Options
from .stored import ArmScores
from .wording import by_load, titled

BINS = 10
FEWEST = 10  # epochs in a bin; with fewer its share is noise


class Predicted(NamedTuple):
    """One arm's epochs, over all subjects and seeds."""

    classes: list[str]
    labels: Array
    probabilities: Array

    @staticmethod
    def of(predictions: pd.DataFrame, rows: Array) -> Predicted:
        columns = {name[2:]: predictions[name].to_numpy()[rows] for name in predictions if name.startswith("p_")}
        classes = by_load(name for name, column in columns.items() if not np.isnan(column[0]))
        codes, names = pd.factorize(predictions["label"].iloc[rows])
        return Predicted(classes, pd.Index(classes).get_indexer(names)[codes], np.c_[*map(columns.get, classes)])

    def confusion(self) -> Array:
        """The share of each true class (row) that is given each class (column)."""
        size = len(self.classes)
        counts = np.bincount(self.labels * size + self.probabilities.argmax(axis=1), minlength=size**2)
        totals = counts.reshape(size, size).sum(axis=1, keepdims=True)
        return counts.reshape(size, size) / np.where(totals, totals, np.nan)

    def calibration(self) -> tuple[Array, Array]:
        """Per bin, the mean probability and how often it came true: of the higher of two classes, else the chosen."""
        chosen = np.ones_like(self.labels) if len(self.classes) == 2 else self.probabilities.argmax(axis=1)
        stated = self.probabilities[np.arange(len(chosen)), chosen]
        bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], stated)
        counts = np.bincount(bins)
        filled = counts >= min(FEWEST, counts.max())
        means, hits = (np.bincount(bins, values)[filled] / counts[filled] for values in (stated, self.labels == chosen))
        return means, hits

    def brier(self) -> float:
        """As in scikit-learn, the sum over classes is halved if there are two."""
        errors = self.probabilities - np.eye(len(self.classes))[self.labels]
        return float((errors**2).sum(axis=1).mean() / (2 if len(self.classes) == 2 else 1))


def prediction_charts(name: str, arms: Mapping[ArmScores, Predicted], selection: str) -> Iterator[Chart]:
    if not arms:
        return
    first, classes = next((arm, predicted.classes) for arm, predicted in arms.items())
    confusion, calibration = (titled(f"{w} on {first.where}", first.evaluator) for w in ("confusion", "calibration"))
    cells = [
        {"panel": arm.name, "row": arm.classes.name(true), "column": arm.classes.name(given), "value": share}
        for arm, predicted in arms.items()
        for true, shares in zip(predicted.classes, predicted.confusion(), strict=True)
        for given, share in zip(predicted.classes, shares, strict=True)
    ]
    options = Options("Share of the condition's epochs", row_axis="True", column_axis="Model's choice", limits=(0, 1))
    caption = f"Which condition the model chose for the epochs of each, over all people and seeds.{selection}"
    yield Chart(f"{name}-confusion", confusion, caption, True, "matrix", cells, options)
    titles = {arm: f"{arm.name}, Brier\N{NO-BREAK SPACE}{predicted.brier():.3f}" for arm, predicted in arms.items()}
    points = [
        {"panel": titles[arm], "x": stated, "value": observed}
        for arm, predicted in arms.items()
        for stated, observed in zip(*predicted.calibration(), strict=True)
    ]
    subject = f"'{first.classes.name(classes[1])}'" if len(classes) == 2 else "the chosen condition"
    options = Options("Observed share", f"Predicted probability of {subject}", limits=(0, 1), diagonal=True)
    caption = (
        f"The epochs of all people and seeds, in {BINS} bins of probability; bins of under {FEWEST} epochs are left "
        "out. A calibrated model follows the diagonal, and a lower Brier score is better. A model that weights the "
        f"conditions equally lies off the diagonal when their sizes differ.{selection}"
    )
    yield Chart(f"{name}-calibration", calibration, caption, True, "curve", points, options)
