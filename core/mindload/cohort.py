"""What a specialist learns from, and how much of a new person it may see."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from .hashing import digest
from .lazy import np
from .signals import Array

Features: TypeAlias = Mapping[str, Array]  # read with `view.of(features)`; the first axis counts epochs
Access = Literal["none", "unlabelled", "baseline", "labelled"]
_PER_EPOCH = ("labels", "datasets", "groups", "sessions", "recordings", "onsets")


def widest(accesses: Iterable[Access]) -> Access:
    """The access that shows the most of a person."""
    return max(accesses, key=get_args(Access).index, default="none")


def content_order(features: Features) -> Array:
    """An order of epochs, of shape (n_epochs,), by a hash of their values. No seed can restore that in time."""
    values = features[min(features)]
    return np.argsort([digest(values[row : row + 1]) for row in range(len(values))], kind="stable")


@dataclass(frozen=True, eq=False)
class Cohort:
    """Labelled epochs of many people. `cohort[rows]` selects some.

    Attributes
    ----------
    features : mapping
        The stateless features of each view. `view.of(features)` has shape (n_epochs, ...).
    labels : ndarray of int, shape (n_epochs,)
        Classes, counted from 0 for the lowest load.
    datasets : ndarray of int, shape (n_epochs,)
        0 is the target, and sources count from 1.
    groups, sessions, recordings : ndarray of int, shape (n_epochs,)
        A number per subject of a dataset, per session and per recording, rising in their order.
    onsets : ndarray, shape (n_epochs,)
        In seconds from the start of the recording.
    classes, channels : tuple of str
        Their names.
    rate : float
        Of the epochs, in Hz.
    reserved : Cohort or None
        The same people's baseline or calibration epochs, which are not trained on.
    """

    features: Features
    labels: Array
    datasets: Array
    groups: Array
    sessions: Array
    recordings: Array
    onsets: Array
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    rate: float
    reserved: Cohort | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Array) -> Cohort:
        columns = {name: getattr(self, name)[rows] for name in _PER_EPOCH}
        reserved = self.reserved and self.reserved[np.isin(self.reserved.groups, columns["groups"])]
        features = {view: values[rows] for view, values in self.features.items()}
        return replace(self, features=features, reserved=reserved, **columns)

    def visible(self, access: Access) -> tuple[Features, Array | None]:
        """What an access shows of one person's epochs: features without names, onsets or order, and maybe labels."""
        shown = self[self.labels == 0] if access == "baseline" else self
        shown = shown[content_order(shown.features)]
        return shown.features, shown.labels if access == "labelled" else None
