"""The part of a decoder that works on windows which are already cut."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from mindload import Array, Epochs, Features, MindloadError, Predictor, Preprocessor, Signal, View
from mindload.cohort import Access
from mindload.lazy import mne, np
from mindload_models.portable import FEWEST_SITES
from mindload_models.smoothing import Smoother

from . import headsets
from .signs import Signs
from .world import Watch, World

Row: TypeAlias = dict[str, Any]
OK = "ok"
_SIGNS = Signs.model_construct()
MOST_WINDOW_VALUES = 10_000_000  # channels × samples


@dataclass(frozen=True, eq=False, repr=False)
class WindowDecoder:
    """All that a decoder holds. The names of these fields are part of the file format."""

    card: dict[str, Any]  # what it was trained on, and how it scored
    extras: dict[str, list[str]]  # modules that it needs, by optional extra
    classes: tuple[str, ...]  # lowest load first
    conditions: tuple[tuple[str, ...], ...]  # of each class, in training
    shares: tuple[float, ...]  # of each class among the training epochs
    channels: tuple[str, ...]  # that a recording must have; none while `portable` has not seen a cap
    sites: tuple[str, ...]  # that go into preprocessing, if the recording has them
    mains: float
    preprocess: Preprocessor
    seconds: float  # the length of a window
    rate: float  # of the epochs
    montage: tuple[str, ...]  # the channels of the epochs
    rereference: bool  # whether training moved its recordings onto `montage` and referenced them again
    views: tuple[View, ...]
    inputs: tuple[tuple[str, ...], ...]  # hashes of the files that the preprocessing, then each view, reads
    predictor: Predictor
    access: Access
    adapt_seconds: float | None  # how much of an adaptation recording is used, if not all
    adapted_on: tuple[tuple[str, Array], ...] = ()  # fingerprints of the person's adaptation recordings
    world: World | None = None  # a decoder of format 1 has none, and answers whatever its preprocessing lets through
    probes: Mapping[str, Array] = field(default_factory=dict)  # what each function among the views makes of `noise`

    def noise(self) -> Epochs:
        """One window of seeded noise, to try the decoder's parts on."""
        size = round(self.seconds * self.rate)
        if not 0 < size * len(self.montage) <= MOST_WINDOW_VALUES:
            raise ValueError("its windows make no sense")
        data = 1e-5 * np.random.default_rng(0).standard_normal((1, len(self.montage), size))
        zero = np.zeros(1, int)
        return Epochs(data, self.rate, self.montage, zero, zero, np.full(1, ""))

    def pick(self, names: Sequence[str]) -> list[int]:
        """The places, among a recording's channels, of those that go into preprocessing."""
        sites = headsets.sites_of(names, self.preprocess)
        present = [site for site in sites if site]
        missing = [site for site in self.channels if site not in sites]
        if missing and (stand_ins := headsets.stand_ins(present, self.preprocess)):
            return [place for place, site in enumerate(sites) if site in stand_ins]
        if missing:
            remedy = "Record the rest on this cap." if self.card.get("any_cap") and len(present) > 1 else ""
            raise MindloadError(
                f"It lacks the channels {' '.join(missing)}, which the decoder needs. "
                f"It has {' '.join(present) or ', '.join(names)}. {remedy or headsets.remedy(present, self.channels)}"
            )
        if not self.channels and len(present) < FEWEST_SITES:
            raise MindloadError(
                f"The decoder needs {FEWEST_SITES} scalp sites, and it has {' '.join(present) or ', '.join(names)}. "
                f"{headsets.remedy(present, ())}"
            )
        return [place for place, site in enumerate(sites) if site in self.sites]

    def signal_of(self, recording: mne.io.BaseRaw | Signal) -> Signal:
        signal = recording if isinstance(recording, Signal) else Signal.from_raw(recording)
        return signal.pick([signal.channels[place] for place in self.pick(signal.channels)])

    def features(self, epochs: Epochs) -> Features:
        """The features of kept epochs, exactly as in evaluation."""
        epochs = self._for_views(epochs)
        return {name: view.extract(epochs) for name, view in self._views_by_id.items()}

    def signs(self, epochs: Epochs) -> Array:
        """What the world is told by, for kept epochs."""
        return _SIGNS.extract(self._for_views(epochs))

    def _for_views(self, epochs: Epochs) -> Epochs:
        return epochs.pick(self.montage or epochs.channels).for_views(self.montage if self.rereference else None)

    @cached_property
    def _views_by_id(self) -> dict[str, View]:
        return {view.id: view for view in self.views}

    def watch(self) -> Watch | None:
        """For one unbroken signal."""
        return Watch(self.world) if self.world else None

    def probabilities(self, epochs: Epochs, watch: Watch | None) -> tuple[Array, Array]:
        """Of shape (windows, classes), with NaN for an abstention; and the reasons, which are empty otherwise."""
        probabilities, reasons = np.full((len(epochs), len(self.classes)), np.nan), epochs.rejected.astype(object)
        if watch and epochs.kept.any():
            reasons[epochs.kept] = watch.push(self.signs(epochs[epochs.kept]))
        answered = reasons == ""
        if answered.any():
            probabilities[answered] = self.predictor.predict(self.features(epochs[answered]))
            reasons[answered & ~np.isfinite(probabilities).all(axis=1)] = "no finite prediction"
        return probabilities, reasons

    def rows(self, epochs: Epochs, smoother: Smoother, watch: Watch | None) -> list[Row]:
        probabilities, reasons = self.probabilities(epochs, watch)
        probabilities = smoother.push(epochs.onsets, probabilities)
        return [self.row(*row) for row in zip(epochs.onsets.tolist(), reasons, probabilities.tolist(), strict=True)]

    def row(self, onset: float, reason: str, probabilities: Sequence[float] = ()) -> Row:
        values = [np.nan] * len(self.classes) if reason else probabilities
        named = {f"p_{name}": value for name, value in zip(self.classes, values, strict=True)}
        return {"onset": onset, **named, "quality": str(reason) or OK}
