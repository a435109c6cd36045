"""The contract of a dataset: it lists recordings without reading a signal."""

from __future__ import annotations

import math
import os
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeAlias

from pydantic import Field, PositiveInt, field_validator

from .component import Component
from .errors import MindloadError, suggestion
from .lazy import mne
from .settings import LocalPath

Scheme: TypeAlias = Mapping[str, tuple[str, ...]]  # class name -> its conditions, lowest load first


class Span(NamedTuple):
    """A stretch of a recording under one condition, in seconds from its first sample."""

    condition: str
    start: float = 0.0
    end: float = math.inf


class Event(NamedTuple):
    """A trial or block with what a table says of it, such as its rating. Touching ones may share a recording's span."""

    span: Span
    columns: Mapping[str, float | str]


@dataclass(frozen=True)
class Recording:
    """One continuous signal. It is cleaned once, however many spans it holds.

    Attributes
    ----------
    name, subject, session : str
        The name is unique within its dataset.
    spans : tuple of Span
        Its labelled stretches, in seconds.
    load : callable
        Gives it as an MNE Raw, in volts. It runs in a worker.
    files : tuple of Path
        All that `load` reads. Their content is part of the cache key.
    ratings : mapping of str to float
        Such as the person's own rating of their workload.
    stored_bytes : int, optional
        Its own size, unpacked, if its files are archives or hold others too.
    columns : mapping of str to float or str
        Whatever else the user's tables say of the whole recording.
    events : tuple of Event
        In time order, each with all of its columns. Empty if none differs from `columns`.
    """

    name: str
    subject: str
    spans: tuple[Span, ...]
    load: Callable[[], mne.io.BaseRaw]
    files: tuple[Path, ...] = ()
    session: str = ""
    ratings: Mapping[str, float] = field(default_factory=dict)
    stored_bytes: int | None = None
    columns: Mapping[str, float | str] = field(default_factory=dict)
    events: tuple[Event, ...] = ()

    def size(self) -> int:
        """Its bytes on disk, from which the memory and time that it takes are guessed."""
        return self.stored_bytes or sum(file.stat().st_size for file in self.files if file.exists())


def labels_of(scheme: Scheme) -> dict[str, int]:
    """The class of each condition, counted from the lowest load."""
    return {condition: label for label, conditions in enumerate(scheme.values()) for condition in conditions}


def natural_order(name: str) -> tuple[str | int, ...]:
    """A sort key under which `sub-2` comes before `sub-10`."""
    return tuple(int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,100})", name)))


class Dataset(Component):
    """A collection of labelled recordings.

    Attributes
    ----------
    device_class : {"research", "consumer", "unknown"}
    licence : str
    sites : tuple of str
        The 10-05 sites that every recording has, if they are known beforehand.
    generated : bool
        Whether its settings and code alone decide its signals.
    order_in_time : tuple of str
        Its conditions, if everyone did them in one order and the files do not show it.
    expected : (int, int), optional
        The subjects and recordings in a complete copy.
    """

    kind = "dataset"
    device_class: ClassVar[str] = "unknown"
    licence: ClassVar[str] = "unknown"
    sites: ClassVar[tuple[str, ...]] = ()
    generated: ClassVar[bool] = False
    order_in_time: ClassVar[tuple[str, ...]] = ()
    expected: ClassVar[tuple[int, int] | None] = None

    path: LocalPath | None = Field(None, description="Where the data lie.")
    subjects: Literal["all"] | PositiveInt | tuple[str, ...] = Field(
        "all", description="Use these subjects only: a list of names or numbers, or a count to take the first ones."
    )
    mains: float = Field(50.0, gt=0, description="Mains frequency in Hz.")
    people: str = Field(
        "",
        coerce_numbers_to_str=True,
        description="A name for the people who were recorded. Where two datasets have the same one, a subject's name "
        "means one person in both, who is held out of both.",
    )
    baseline: tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...] = Field(
        (), description="The conditions that serve as a person's baseline, where the lowest class has several."
    )

    @field_validator("subjects", mode="before")
    @classmethod
    def _numbers_as_names(cls, value: Any) -> Any:
        if isinstance(value, str) and value != "all" and not value.strip().isdecimal():
            raise ValueError("give a count, or list the subjects in brackets, as in [1,2,3]")
        return tuple(map(str, value)) if isinstance(value, list | tuple) else value

    @abstractmethod
    def schemes(self) -> Mapping[str, Scheme]:
        """Give the label schemes by name. The first is the default.

        Returns
        -------
        schemes : mapping
            Each maps its classes, from the lowest load to the highest, to tuples of conditions.
        """

    @abstractmethod
    def recordings(self) -> Iterable[Recording]:
        """List every recording that is present, without reading a signal."""

    @property
    def location(self) -> Path:
        """`path`, known to exist."""
        if self.path is None:
            raise MindloadError(f"The dataset '{self.label}' needs a path, as in --dataset {self.name}=PATH.")
        if not self.path.exists():
            raise MindloadError(f"The dataset '{self.label}' is not at {self.path}: there is no such file or folder.")
        if not os.access(self.path, os.R_OK):
            raise MindloadError(f"You may not read {self.path}, the dataset '{self.label}'. Ask for permission.")
        return self.path

    def known_people(self) -> str:
        """`people`, or else what is known of them: a published dataset holds its own. Empty if nothing is."""
        return self.people or (self.name if self.citation else "")

    def scheme(self, name: str) -> Scheme:
        """The label scheme of this name."""
        schemes = self.schemes()
        if name not in schemes:
            raise MindloadError(f"The dataset '{self.label}' has no label scheme '{name}'. {suggestion(name, schemes)}")
        return schemes[name]

    def selected(self) -> list[Recording]:
        """The recordings of the chosen subjects, ordered by subject, session and name."""
        return self.selected_among(self.recordings())

    def selected_among(self, recordings: Iterable[Recording]) -> list[Recording]:
        """As `selected`, from recordings that are listed already."""
        found = sorted(recordings, key=lambda r: [natural_order(part) for part in (r.subject, r.session, r.name)])
        if not found:
            raise MindloadError(
                f"No recording of '{self.label}' is in {self.path}. `mindload describe {self.name}` gives the layout."
            )
        if len({recording.name for recording in found}) < len(found):
            raise MindloadError(f"Two recordings of '{self.label}' have one name. Keep one copy in {self.path}.")
        present = list(dict.fromkeys(recording.subject for recording in found))
        if isinstance(self.subjects, tuple):
            chosen = {self._subject_meant(name, present) for name in self.subjects}
        else:
            chosen = set(present if self.subjects == "all" else present[: self.subjects])
        return [recording for recording in found if recording.subject in chosen]

    def _subject_meant(self, name: str, present: list[str]) -> str:
        by_number = [
            subject for subject in present if name.isdecimal() and natural_order(subject)[1::2] == (int(name),)
        ]
        if name not in present and len(by_number) != 1:
            raise MindloadError(f"The dataset '{self.label}' has no subject '{name}'. {suggestion(name, present)}")
        return name if name in present else by_number[0]
