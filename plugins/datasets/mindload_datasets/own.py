"""What the datasets of users' own recordings share: how files are read, and how markers and labels become classes."""

from __future__ import annotations

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from mindload import Dataset, MindloadError, Recording, Scheme, Span
from mindload.errors import log, some
from mindload.lazy import mne

from .channel_lists import LIST_SUFFIXES, channels_in
from .labels import Labelling
from .markers import LabelOf, Marker, Marking, joined, listed, matches
from .stored import Reading
from .units import checked_units

Word = Annotated[str, Field(coerce_numbers_to_str=True)]
Words = Annotated[tuple[Word, ...], BeforeValidator(lambda one: one if isinstance(one, list | tuple) else (one,))]
SHOWN_PROBLEMS = 10


class Problem(NamedTuple):
    """A recording that should be there and cannot be used."""

    subject: str
    message: str


class OwnRecordings(Dataset):
    licence = "your own"

    order: tuple[Words, ...] = Field(
        (),
        description="The labels from the lowest load to the highest; a list within it pools labels into one class. "
        "low, medium, high and 0 to 9 need none.",
    )
    bins: tuple[float, ...] = Field(
        (), description="Edges that cut numeric labels into classes, such as [50]. An edge belongs to the class above."
    )
    ignore: Words = Field((), description="Labels to leave out.")
    events: dict[Word, Word] = Field(
        {}, description="The label that each marker starts, as in {'S 1' = 'low', 'nback*' = 'high'}."
    )
    event_column: str = Field("", description="The column of an events file to go by. Unset, the usual ones are tried.")
    event_seconds: float | None = Field(None, gt=0, description="How long each marker's label holds, if that is fixed.")
    ends: Words | None = Field(
        None,
        description="The markers that end a label before the next one starts. Unset, a marker's own duration counts, "
        "or else one called end, stop, break or pause.",
    )
    units: str = Field(
        "auto", description="What the stored numbers are in: V, mV, uV or nV. auto trusts the file, or else takes uV."
    )
    rate: float | None = Field(
        None, ge=30, description="Sampling rate in Hz of arrays, text and XDF files, if theirs is wrong or absent."
    )
    channels: tuple[str, ...] = Field(
        (),
        description="For files that name no sites: the sites in file order, with '-' for an unused input; or a file "
        "that lists them; or the name of a cap, such as biosemi128.",
    )
    stream: str = Field("", description="The name of the EEG stream, for XDF files with several.")
    variable: Word = Field("", description="The array in a .mat or .npz file that holds several.")
    hardware: Literal["research", "consumer", "simulated", "unknown"] = Field(
        "unknown",
        description="The class of device, for the analysis that compares classes. simulated marks all results as such.",
    )

    @field_validator("units")
    @classmethod
    def _standard_spelling(cls, word: str) -> str:
        return checked_units(word)

    @field_validator("channels", mode="before")
    @classmethod
    def _listed_out(cls, channels: Any, info: ValidationInfo) -> Any:
        """The names themselves are kept, so that results say which were used."""
        one = channels[0] if isinstance(channels, list | tuple) and len(channels) == 1 else channels
        if isinstance(one, str | Path) and str(one).lower().endswith(LIST_SUFFIXES):
            return channels_in(path_beside(Path(one), info))
        return tuple(one.replace(",", " ").split()) if isinstance(one, str) and one.count(",") else channels

    @field_validator("order")
    @classmethod
    def _without_brackets(cls, order: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
        """`rest,task` can only be a list, since one class makes no order."""
        is_one_text = len(order) == 1 and len(order[0]) == 1
        return tuple((label.strip(),) for label in order[0][0].split(",")) if is_one_text else order

    @field_validator("bins")
    @classmethod
    def _rising(cls, edges: tuple[float, ...]) -> tuple[float, ...]:
        if list(edges) != sorted(set(edges)):
            raise ValueError("the edges must rise")
        return edges

    @property
    def device_class(self) -> str:  # type: ignore[override]
        return self.hardware

    @property
    def caveat(self) -> str:  # type: ignore[override]
        return "simulated" if self.hardware == "simulated" else ""

    @property
    def address(self) -> str:
        """What `--set` calls it, for messages. Beside another dataset of its kind, it always has an alias."""
        return self.alias or self.name

    @property
    def where(self) -> object:
        """What lists the recordings, for messages."""
        return self.location

    @property
    def reading(self) -> Reading:
        return Reading(self.units, self.rate, self.channels, self.stream, self.variable)

    @property
    def labelling(self) -> Labelling:
        return Labelling(self.address, self.order, self.bins, self.ignore)

    @property
    def marking(self) -> Marking:
        return Marking(self.address, self.event_seconds, self.ends)

    @abstractmethod
    def listing(self) -> Iterable[Recording | Problem]:
        """Every recording, or what keeps it from being used."""

    @abstractmethod
    def labels(self) -> Iterable[str]:
        """Every label that is in use, before binning."""

    def schemes(self) -> Mapping[str, Scheme]:
        conditions = map(self.labelling.condition, dict.fromkeys(self.labels()))
        return self.labelling.schemes(filter(None, conditions), self.where)

    def recordings(self) -> list[Recording]:
        return [found for found in self.listing() if isinstance(found, Recording)]

    def selected(self) -> list[Recording]:
        """As for any dataset, but a chosen subject's missing or unreadable file stops the run before it starts."""
        listing = list(self.listing())
        problems = [found for found in listing if isinstance(found, Problem)]
        usable = [found for found in listing if isinstance(found, Recording)]
        try:
            chosen = self.selected_among(usable)
        except MindloadError:
            if not problems:
                raise
            chosen = []
        subjects = {recording.subject for recording in chosen}
        if chosen and self.subjects != "all":
            problems = [problem for problem in problems if problem.subject in subjects]
        if problems:
            lines = [f"Found {len(usable)} usable recordings of the {len(listing)} in {self.where}."]
            lines += [problem.message for problem in problems[:SHOWN_PROBLEMS]]
            if len(problems) > SHOWN_PROBLEMS:
                lines.append("...")
            raise MindloadError("\n".join(lines))
        conditions = {span.condition for recording in usable for span in recording.spans}
        for pattern, label in self.events.items():
            if self.subjects == "all" and self.labelling.condition(label) not in {*conditions, None, ""}:
                raise MindloadError(f"No marker in {self.where} matches '{pattern}' of {self.address}.events.")
        return self._lowest_load_first(chosen)

    def _lowest_load_first(self, recordings: list[Recording]) -> list[Recording]:
        """Within each session. Solvers are a little sensitive to the order of epochs, which names should not decide."""
        try:
            classes = next(iter(self.schemes().values())).values()
        except MindloadError:  # recordings can be listed and audited before their labels have an order
            return recordings
        ranks = {condition: rank for rank, conditions in enumerate(classes) for condition in conditions}
        sessions = itertools.groupby(recordings, lambda recording: (recording.subject, recording.session))
        return [found for _, own in sessions for found in sorted(own, key=lambda r: ranks.get(r.spans[0].condition, 0))]

    def label_of(self, marker: Marker) -> str | None:
        """By `events`, where an exact name goes before a wildcard; without it, by the marker's own words."""
        if not self.events:
            return marker.label or next(filter(self.labelling.knows, marker.names), None)
        patterns = sorted(self.events, key=lambda pattern: "*" in pattern or "?" in pattern)
        return next((self.events[pattern] for pattern in patterns if matches(marker, pattern)), None)

    def quick_label_of(self) -> LabelOf:
        """`label_of` with a memory: a session has thousands of markers, and few names."""
        by_names = cache(lambda names, label: self.label_of(Marker(0, 0, names, label)))
        return lambda marker: by_names(marker.names, marker.label)

    def under_conditions(self, spans: Iterable[Span], where: object) -> tuple[Span, ...]:
        conditions = ((self.labelling.condition(span.condition), span) for span in spans)
        return joined((span._replace(condition=name) for name, span in conditions if name), where)

    def warn_of_markers(self, unused: Mapping[str, Sequence[Marker]]) -> None:
        """Warn once of the unused markers of all recordings, which are given by name."""
        markers = [marker for own in unused.values() for marker in own]
        if markers:
            log.warning(
                "Markers that neither start nor end a label, %d in all: %s. They are in %s. Correct any that is "
                "misspelt, or map it with %s.events.",
                len(markers),
                listed(markers),
                some([name for name, own in unused.items() if own], 3),
                self.address,
            )


def path_beside(file: Path, info: ValidationInfo) -> Path:
    """A path in a setting. It starts where the experiment's paths do, or else in the dataset's own folder."""
    folders = [(info.context or {}).get("folder", Path())]
    dataset = info.data.get("path")
    if dataset:
        folders.append(dataset if dataset.is_dir() else dataset.parent)
    paths: list[Path] = [(folder / file.expanduser()).resolve() for folder in folders]
    return next((path for path in paths if path.exists()), paths[-1])


def long_enough(load: Callable[[], Any], file: object, starts: float, ends: float) -> mne.io.BaseRaw:
    """The recording, if it reaches the last span's start and, within a little, the stated end."""
    raw = load()
    seconds = raw.n_times / raw.info["sfreq"]
    if starts > seconds or (math.isfinite(ends) and ends > seconds + max(2, 0.02 * seconds)):
        raise MindloadError(
            f"{file} lasts {seconds:g} s, but should reach {starts if starts > seconds else ends:g} s. If it was cut "
            "short, replace it. Otherwise correct the onsets and durations, which are in seconds."
        )
    return raw
