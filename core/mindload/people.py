"""Which subjects of different datasets are one person."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TypeAlias

from .datasets import Dataset, natural_order
from .errors import MindloadError, some

Person: TypeAlias = tuple[str, tuple[str | int, ...]]


def person(dataset: Dataset, subject: str) -> Person:
    """Equal for one person, also where the datasets spell them `S01` and `s1`."""
    return (dataset.known_people() or dataset.label).casefold(), natural_order(subject.casefold().removeprefix("sub-"))


def check_people(datasets: Sequence[Dataset]) -> None:
    """Refuse to guess whether equal names are the same people: a wrong guess would train on whom it scores."""
    if len(datasets) < 2:
        return
    names = [{person(own, found.subject)[1]: found.subject for found in own.selected()} for own in datasets]
    for (first, ours), (second, theirs) in itertools.combinations(zip(datasets, names, strict=True), 2):
        shared = [name for key, name in ours.items() if key in theirs]
        if shared and not first.known_people() and not second.known_people():
            raise MindloadError(
                f"'{first.label}' and '{second.label}' both have subjects called {some(shared)}. If these are "
                f"the same people, add --set {second.label}.people={first.label}, and each is held out of both. "
                f"If not, add --set {second.label}.people={second.label}."
            )
