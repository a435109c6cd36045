"""The signal in which blinks are counted, since the user's own preprocessing removes them."""

from __future__ import annotations

import itertools
from dataclasses import replace

from mindload import Array, Notes, Preprocessor, Signal
from mindload.errors import ExcludedError
from mindload.lazy import np
from mindload_preprocessing.blinks import forehead_weights
from mindload_preprocessing.channels import Channels
from mindload_preprocessing.dropouts import Dropouts
from mindload_preprocessing.epoching import Cut
from mindload_preprocessing.stream import PIECE_VALUES

NO_BLINK_EXCEEDS = 1e4  # µV
NOISY = 5  # times the median channel's usual step between samples, which blinks are too rare to change
MOST_STEPS = 10_000


class Forehead(Preprocessor):
    """The frontmost sites against the others, as Fpz against a silent Cz, so that later steps have little to do."""

    name = "forehead"

    channels: Channels

    def apply(self, data: Signal, notes: Notes) -> Signal:
        # A long recording goes in pieces, so that no step holds a copy of all of it.
        edges = np.linspace(0, data.data.shape[1], data.data.size // PIECE_VALUES + 2, dtype=int)
        traces, bad_spans = [], list(data.bad_spans)
        for first, last in itertools.pairwise(edges):
            piece = replace(data, data=data.data[:, first:last], start=data.start + first / data.rate, bad_spans=())
            try:
                trace, lost = self._trace(piece, notes)
            except ExcludedError as reason:
                trace, lost = np.zeros(last - first), ((piece.start, data.start + last / data.rate, str(reason)),)
            traces.append(trace)
            bad_spans += lost
        pair = np.outer([1, 0], np.concatenate(traces))
        return replace(data, data=pair, channels=("Fpz", "Cz"), bad_spans=tuple(bad_spans), bad_channels=())

    def _trace(self, piece: Signal, notes: Notes) -> tuple[Array, tuple[tuple[float, float, str], ...]]:
        """The forehead against the rest, of shape (samples,), and the stretches without a signal."""
        scalp = Dropouts.model_construct().apply(self.channels.apply(piece, notes), notes)
        scalp = scalp.pick(_steady_channels(scalp))
        weights = forehead_weights(scalp.channels)
        if weights is None:
            raise ExcludedError("no frontal channel, or no other")
        return weights @ scalp.data, scalp.bad_spans


def _steady_channels(scalp: Signal) -> list[str]:
    """All but the loose electrodes, whose noise would be counted as blinks."""
    stride = 1 + scalp.data.shape[1] // MOST_STEPS
    steps = np.median(np.abs(scalp.data[:, 1::stride] - scalp.data[:, :-1:stride]), axis=1)
    return [name for name, step in zip(scalp.channels, steps, strict=True) if step <= NOISY * np.median(steps)]


def keeping_blinks(preprocess: Preprocessor, cap: tuple[str, ...]) -> Preprocessor:
    """Steps that give the forehead's signal in the same windows as `preprocess` cuts on this cap."""
    own = list(preprocess.walk())
    channels = next((step for step in own if isinstance(step, Channels)), Channels.model_construct())
    cut = next((step for step in own if isinstance(step, Cut)), Cut.model_construct())
    steps = (
        Forehead.model_construct(channels=channels),
        "downsample",
        {"use": "bandpass", "high": 20},
        cut.updated({"step": cut.step_on(cap)}),
        {"use": "reject", "limit": NO_BLINK_EXCEEDS, "flat": 0},
        {"use": "harmonise", "channels": "all"},
    )
    return Preprocessor.named({"use": "pipeline", "steps": steps})
