"""A trained decoder: all that lies between a raw signal and class probabilities."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mindload import (
    Access,
    Array,
    Epochs,
    Features,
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
from .streaming import Row, Stream, smoother_over, windows_of

OK = "ok"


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

    def __repr__(self) -> str:
        return f"<Decoder {self.card['model']}: {' / '.join(self.classes)} from {len(self.channels)} channels>"

    @staticmethod
    def load(path: str | Path, code: Iterable[str | Path] = (), registry: Registry | None = None) -> Decoder:
        """Open a decoder file. No code runs but `code`: the source files of your own networks in it."""
        for file in code:
            load_code(file)
        with storage.opened(Path(path)) as (manifest, archive):
            storage.check_extras(manifest["extras"])
            decoder = Decoder(manifest["card"], manifest["extras"], **load_state(archive, registry))
            storage.check_inputs((decoder.preprocess, *decoder.views), decoder.inputs)
            return decoder

    def save(self, path: str | Path) -> None:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        storage.write(Path(path), {key: state.pop(key) for key in ("card", "extras")}, state)

    def predict(self, recording: mne.io.BaseRaw | Signal, smooth: float = 0.0) -> pd.DataFrame:
        """A row per window: `onset`, `p_<class>` and `quality`, which is "ok" or the reason for abstaining.

        The table's `attrs["notes"]` say what the preprocessing changed, as qc.csv does.
        """
        signal = self.signal_of(recording)
        self.check_ready(signal)
        smoother, notes = smoother_over(smooth), Notes()
        rows = [row for epochs in windows_of(self, signal, notes) for row in self.rows(epochs, smoother)]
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
        predictor, prints = adapting.adapted(self, recordings)
        return replace(self, predictor=predictor, adapted_on=prints)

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
            hashes, sketches = zip(*self.adapted_on, fingerprint(signal), strict=True)
            if any(later == len(self.adapted_on) for _, later in copies(hashes, sketches)):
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
        epochs = epochs.pick(self.montage).for_views(self.montage if self.rereference else None)
        return {name: view.extract(epochs) for name, view in self._views_by_id.items()}

    @cached_property
    def _views_by_id(self) -> dict[str, View]:
        return {view.id: view for view in self.views}

    def rows(self, epochs: Epochs, smoother: Smoother) -> list[Row]:
        probabilities = np.full((len(epochs), len(self.classes)), np.nan)
        if (kept := epochs.kept).any():
            probabilities[kept] = self.predictor.predict(self.features(epochs[kept]))
            epochs = epochs.reject(~np.isfinite(probabilities).all(axis=1), "no finite prediction")
        probabilities = smoother.push(epochs.onsets, probabilities)
        return [
            self.row(*row) for row in zip(epochs.onsets.tolist(), epochs.rejected, probabilities.tolist(), strict=True)
        ]

    def row(self, onset: float, reason: str, probabilities: Sequence[float] = ()) -> Row:
        values = [np.nan] * len(self.classes) if reason else probabilities
        named = {f"p_{name}": value for name, value in zip(self.classes, values, strict=True)}
        return {"onset": onset, **named, "quality": str(reason) or OK}
