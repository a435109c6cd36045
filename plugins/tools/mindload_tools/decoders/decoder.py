"""A trained decoder: all that lies between a raw signal and class probabilities."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from mindload import (
    Access,
    Array,
    Epochs,
    Features,
    Fingerprint,
    MindloadError,
    Notes,
    Predictor,
    Preprocessor,
    Registry,
    Signal,
    View,
    copies,
    fingerprint,
    load_state,
)
from mindload.lazy import mne, np, pd
from mindload_models.own_network import load_code
from mindload_models.smoothing import Smoother

from . import adapting, headsets, storage
from .signs import Signs
from .streaming import Row, Stream, smoother_over, windows_of
from .world import Watch, World

OK = "ok"
_SIGNS = Signs.model_construct()
MOST_WINDOW_VALUES = 10_000_000  # channels × samples


@dataclass(frozen=True, eq=False, repr=False)
class Decoder:
    """Get one from `train` or `Decoder.load`. The names of these fields are part of the file format."""

    card: dict[str, Any]  # what it was trained on, and how it scored
    extras: dict[str, list[str]]  # modules that it needs, by optional extra
    classes: tuple[str, ...]  # lowest load first
    conditions: tuple[tuple[str, ...], ...]  # of each class, in training
    shares: tuple[float, ...]  # of each class among the training epochs
    channels: tuple[str, ...]  # that a recording must have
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

    def __repr__(self) -> str:
        return f"<Decoder {self.card['model']}: {' / '.join(self.classes)} from {len(self.channels)} channels>"

    @staticmethod
    def load(path: str | Path, code: Iterable[str | Path] = (), registry: Registry | None = None) -> Decoder:
        """Open a decoder file. No code runs but `code`: the source files of your own networks in it."""
        for file in code:
            load_code(file)
        with storage.opened(Path(path)) as (manifest, archive):
            storage.check_extras(manifest["extras"])
            state = storage.migrated(load_state(archive, registry, manifest["format"]), manifest["format"])
            decoder = Decoder(manifest["card"], manifest["extras"], **state)
            storage.check_inputs((decoder.preprocess, *decoder.views), decoder.inputs)
            decoder._try_out()
            return decoder

    def _try_out(self) -> None:
        """Decode one window of noise, so that arrays which do not fit together show on loading."""
        size = round(self.seconds * self.rate)
        if not 0 < size * len(self.montage) <= MOST_WINDOW_VALUES or len(self.shares) != len(self.classes):
            raise ValueError("its windows or classes make no sense")
        noise, none = 1e-5 * np.random.default_rng(0).standard_normal((1, len(self.montage), size)), np.zeros(1, int)
        window = Epochs(noise, self.rate, self.montage, none, none, np.full(1, ""))
        if self.world:
            self.world.check(len(self.montage))
        try:
            probabilities = self.predictor.predict(self.features(window))
        except MindloadError:  # such as code that has not been named yet; predicting will say so
            return
        if probabilities.shape != (1, len(self.classes)):
            raise ValueError("it does not give a probability for each class")

    def save(self, path: str | Path) -> None:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        storage.write(Path(path), {key: state.pop(key) for key in ("card", "extras")}, state)

    def predict(self, recording: mne.io.BaseRaw | Signal, smooth: float = 0.0) -> pd.DataFrame:
        """A row per window: `onset`, `p_<class>` and `quality`, which is "ok" or the reason for abstaining.

        The table's `attrs["notes"]` say what the preprocessing changed, as qc.csv does.
        """
        signal = self.signal_of(recording)
        self.check_ready(signal)
        smoother, watch, notes = smoother_over(smooth), self.watch(), Notes()
        rows = [row for epochs in windows_of(self, signal, notes) for row in self.rows(epochs, smoother, watch)]
        if not rows:
            raise MindloadError(f"At {signal.data.shape[1] / signal.rate:g} s it is shorter than one window.")
        (table := pd.DataFrame(rows)).attrs["notes"] = notes
        return table

    def stream(self, channels: Sequence[str], rate: float, smooth: float = 0.0) -> Stream:
        """An object to push chunks of a signal with these channels to. It gives the rows that `predict` would."""
        return Stream(self, Signal(np.empty((len(channels), 0)), float(rate), tuple(channels)), smooth)

    def adapt(self, recordings: Mapping[str, Any]) -> Decoder:
        """A decoder for one person, from their recordings (a Raw or a list of them) by class or condition."""
        self.check_adaptable()
        return adapting.adapted(self, recordings)

    def check_adaptable(self) -> None:
        if self.access == "none":
            raise MindloadError("This decoder takes no adaptation recordings. Go without, or train one with --align.")
        if self.adapted_on:
            raise MindloadError("This decoder is already adapted to a person. Adapt the one that it was made from.")

    def check_causal(self) -> None:
        if not self.preprocess.causal:
            raise MindloadError(
                f"This decoder's preprocessing '{self.preprocess.label}' is not causal: it needs the whole recording. "
                "Use `mindload predict`, or train again with --preprocess stream."
            )

    def check_ready(self, signal: Signal | None = None) -> None:
        """Refuse to go without the adaptation that the decoder needs, or to score the signal that it was made on."""
        if self.access != "none" and not self.adapted_on:
            raise MindloadError(adapting.request(self))
        if signal is not None and self.adapted_on:
            prints = [*(Fingerprint(*stored) for stored in self.adapted_on), fingerprint(signal)]
            if any(found.copy == len(self.adapted_on) for found in copies(prints)):
                raise MindloadError(
                    "It holds the same signal as an adaptation recording, and a recording is never adapted on itself. "
                    "Adapt on other recordings of this person."
                )

    def pick(self, names: Sequence[str]) -> list[int]:
        """The places, among a recording's channels, of those that go into preprocessing."""
        sites = headsets.sites_of(names, self.preprocess)
        if missing := [site for site in self.channels if site not in sites]:
            present = [site for site in sites if site]
            raise MindloadError(
                f"It lacks the channels {' '.join(missing)}, which the decoder needs. "
                f"It has {' '.join(present) or ', '.join(names)}. {headsets.remedy(present, self.channels)}"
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
        return epochs.pick(self.montage).for_views(self.montage if self.rereference else None)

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
