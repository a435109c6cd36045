"""A trained decoder: all that lies between a raw signal and class probabilities."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from mindload import Array, Epochs, MindloadError, Notes, Registry, Signal
from mindload.engine import Fingerprint, copies, fingerprint, load_state
from mindload.lazy import mne, np, pd
from mindload_models.own_network import loaded_module

from . import adapting, functions, portable, storage
from .streaming import Stream, smoother_over, windows_of
from .windows import WindowDecoder


@dataclass(frozen=True, eq=False, repr=False)
class Decoder(WindowDecoder):
    """Turns one person's raw EEG into class probabilities. Get one from `train` or `Decoder.load`.

    Attributes
    ----------
    classes : tuple of str
        From the lowest load to the highest.
    channels : tuple of str
        The sites that a recording must have. `portable` has none, until `adapt` gives it those of the rest.
    seconds : float
        The length of a window.
    card : dict
        What it was trained on, and how it scored.
    """

    def __repr__(self) -> str:
        channels = len(self.channels) or "any"
        return f"<Decoder {self.card['model']}: {' / '.join(self.classes)} from {channels} channels>"

    @staticmethod
    def load(
        path: str | Path,
        code: Iterable[str | Path | Callable[[Epochs], Array]] = (),
        registry: Registry | None = None,
        trust: Collection[str] = (),
    ) -> Decoder:
        """Open a decoder file. No code runs but what you name here.

        Parameters
        ----------
        path : path
            Or "portable", for the decoder that needs no training. `adapt` it on a minute of a person's rest.
        code : list of paths or functions, optional
            The source files of your own networks in it, and the functions that it has as views.
        registry : Registry, optional
            In place of the installed plugins.
        trust : list of str, optional
            Full names of the types that its estimators may hold, beside scikit-learn's and pyRiemann's.
        """
        if portable.is_named(path):
            return Decoder(**portable.decoder_fields())
        code = list(code)
        modules = [loaded_module(given) for given in code if not callable(given)]
        with storage.opened(Path(path)) as (manifest, archive):
            storage.check_extras(manifest["extras"])
            state = storage.migrated(load_state(archive, registry, manifest["format"], trust), manifest["format"])
            decoder = Decoder(manifest["card"], manifest["extras"], **state)
            storage.check_inputs((decoder.preprocess, *decoder.views), decoder.inputs)
            if code:
                decoder = replace(decoder, views=functions.bound(decoder, list(filter(callable, code)), modules))
            decoder._try_out()
            return decoder

    def _try_out(self) -> None:
        """Decode one window of noise, so that arrays which do not fit together show on loading."""
        if not self.channels and self.card.get("any_cap"):
            return
        window = self.noise()
        if len(self.shares) != len(self.classes):
            raise ValueError("its classes make no sense")
        if self.world:
            self.world.check(len(self.montage))
        try:
            probabilities = self.predictor.predict(self.features(window))
        except MindloadError:  # such as code that has not been named yet; predicting will say so
            return
        if probabilities.shape != (1, len(self.classes)):
            raise ValueError("it does not give a probability for each class")

    def save(self, path: str | Path) -> None:
        """Write it to one file, whole or not at all."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        storage.write(Path(path), {key: state.pop(key) for key in ("card", "extras")}, state)

    def predict(self, recording: mne.io.BaseRaw | Signal, smooth: float = 0.0) -> pd.DataFrame:
        """Decode a whole recording.

        Parameters
        ----------
        recording : mne.io.Raw
            In volts, at any rate, with at least the decoder's `channels`.
        smooth : float, default 0
            Seconds of earlier windows that are averaged into each.

        Returns
        -------
        table : DataFrame
            A row per window: `onset` in seconds, `p_<class>`, and `quality`, which is "ok" or the reason for
            abstaining. Its `attrs["notes"]` say what the preprocessing changed, as qc.csv does.
        """
        signal = self.signal_of(recording)
        self.check_ready(signal)
        smoother, watch, notes = smoother_over(smooth), self.watch(), Notes()
        rows = [row for epochs in windows_of(self, signal, notes) for row in self.rows(epochs, smoother, watch)]
        if not rows:
            raise MindloadError(f"At {signal.data.shape[1] / signal.rate:g} s it is shorter than one window.")
        table = pd.DataFrame(rows)
        table.attrs["notes"] = notes
        return table

    def stream(self, channels: Sequence[str], rate: float, smooth: float = 0.0) -> Stream:
        """Start decoding a signal that arrives in chunks. The rows are those that `predict` would give.

        Parameters
        ----------
        channels : list of str
            The names of the chunks' rows.
        rate : float
            In Hz.
        smooth : float, default 0
            As for `predict`.
        """
        self.check_causal()
        self.check_ready()
        return Stream(self, Signal(np.empty((len(channels), 0)), float(rate), tuple(channels)), smooth)

    def adapt(self, recordings: Mapping[str, Any]) -> Decoder:
        """Give a decoder for one person.

        Parameters
        ----------
        recordings : dict of str to mne.io.Raw or list of them
            That person's, by class or condition. They are never predicted afterwards.
        """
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
