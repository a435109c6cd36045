"""Which subjects of different datasets are one person."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TypeAlias

from ..datasets import Dataset, natural_order
from ..errors import MindloadError, some
from .loading import heard

Person: TypeAlias = tuple[str, tuple[str | int, ...]]


def person(dataset: Dataset, subject: str) -> Person:
    """Equal for one person, also where the datasets spell them `S01` and `s1`."""
    return _people(dataset), natural_order(subject.casefold().removeprefix("sub-"))


def _people(dataset: Dataset) -> str:
    return _plain(dataset.known_people() or dataset.label)


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def check_people(datasets: Sequence[Dataset]) -> None:
    """Refuse to guess whether equal names are the same people: a wrong guess would train on whom it scores."""
    if len(datasets) < 2:
        return
    with heard():  # what the listings say is said when their recordings are read
        names = [{person(own, found.subject)[1]: found.subject for found in own.selected()} for own in datasets]
    for (first, ours), (second, theirs) in itertools.combinations(zip(datasets, names, strict=True), 2):
        shared = [name for key, name in ours.items() if key in theirs]
        if not shared and (first.people or second.people) and _people(first) == _people(second):
            raise MindloadError(
                f"'{first.label}' and '{second.label}' are said to hold the same people, but no subject has the same "
                f"name in both: {some(list(ours.values()), 3)} against {some(list(theirs.values()), 3)}. "
                "Name each person alike in both, or give the datasets different `people`."
            )
        if shared and _is_unclear(first, second):
            raise MindloadError(
                f"'{first.label}' and '{second.label}' both have subjects called {some(shared)}. If these are "
                f"the same people, add --set {first.label}.people=A --set {second.label}.people=A, and each is held "
                f"out of both. If not, add --set {first.label}.people=A --set {second.label}.people=B."
            )


def _is_unclear(first: Dataset, second: Dataset) -> bool:
    """Whether neither is published, and one leaves `people` out without the other naming it."""
    published = any(own.known_people() and not own.people for own in (first, second))
    return not (published or (first.people and second.people) or _people(first) == _people(second))
