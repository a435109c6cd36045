"""What a specialist learns from, and how much of a new person it may see."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from .cache import digest
from .lazy import np
from .signals import Array

Features: TypeAlias = Mapping[str, Array]  # read with `view.of(features)`; the first axis counts epochs
Disclosed: TypeAlias = "tuple[Features, Array | None]"  # a new person's features, and labels if allowed
Access = Literal["none", "unlabelled", "baseline", "labelled"]


def widest(accesses: Iterable[Access]) -> Access:
    return max(accesses, key=get_args(Access).index, default="none")


@dataclass(frozen=True, eq=False)
class Cohort:
    """Labelled epochs of many people. Every array has one entry per epoch."""

    features: Features
    labels: Array  # class indices, lowest load first
    datasets: Array  # 0 is the target, and sources count from 1
    groups: Array  # one number per (dataset, subject), rising in subject order
    sessions: Array  # numbered likewise
    recordings: Array
    onsets: Array
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    rate: float
    reserved: Cohort | None = None  # the same people's baseline or calibration epochs, which are not trained on

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Array) -> Cohort:
        columns = {name: getattr(self, name)[rows] for name in _PER_EPOCH}
        reserved = self.reserved and self.reserved[np.isin(self.reserved.groups, columns["groups"])]
        features = {view: values[rows] for view, values in self.features.items()}
        return replace(self, features=features, reserved=reserved, **columns)

    def with_features(self, features: Features, reserved: Features | None = None) -> Cohort:
        """The same epochs with other features, and the reserved ones likewise if theirs are given."""
        kept = replace(self.reserved, features=reserved) if self.reserved and reserved else None
        return replace(self, features=features, reserved=kept)

    def per_person(self, access: Access, predict: Callable[[Features, Disclosed | None], Array]) -> Array:
        """Predict these epochs as if each person were new: `predict` gets their features, and what the access shows."""
        if access == "none":
            return predict(self.features, None)
        people = [np.flatnonzero(self.groups == group) for group in np.unique(self.groups)]
        answers = []
        for person in (self[rows] for rows in people):
            known = person if access == "unlabelled" else person.reserved
            answers.append(predict(person.features, known.disclosed(access) if known else None))
        return np.concatenate(answers)[np.argsort(np.concatenate(people))]

    def key(self, views: Iterable[str]) -> str:
        """A hash of all that a model with these views can read here."""
        views = sorted(set(views))
        return digest(
            *(self.features[view] for view in views),
            *(getattr(self, name) for name in _PER_EPOCH),
            [self.classes, self.channels, self.rate, self.reserved and self.reserved.key(views)],
        )

    def disclosed(self, access: Access) -> Disclosed:
        """What this access shows of one person's epochs: features without names, onsets or order, and maybe labels."""
        rows = np.flatnonzero(self.labels == 0) if access == "baseline" else np.arange(len(self))
        # Ordered by content: no seed could then restore the order in time.
        first_view = self.features[min(self.features)]
        rows = rows[np.argsort([digest(first_view[row]) for row in rows], kind="stable")]
        features = {view: values[rows] for view, values in self.features.items()}
        return features, self.labels[rows] if access == "labelled" else None


_PER_EPOCH = ("labels", "datasets", "groups", "sessions", "recordings", "onsets")
