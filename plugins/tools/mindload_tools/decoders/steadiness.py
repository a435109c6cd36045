"""Measuring how far blinks and muscle move a decoder, by planting them in raw recordings of its training subjects."""

from __future__ import annotations

from dataclasses import replace

from mindload import Array, Dataset, MindloadError, Signal
from mindload.engine import load_signal
from mindload.lazy import np, pd
from mindload_features import artefacts

from .decoder import Decoder
from .streaming import windows_of

PEOPLE = 6
SECONDS = 40
BLINKS_PER_MINUTE = 15
BURST_SECONDS = 4  # of one muscle at one strength


def artefact_shifts(decoder: Decoder, dataset: Dataset, index: pd.DataFrame) -> dict[str, float]:
    """For blinks and for muscle: the net share of windows that it moves into the highest class.

    `index` holds the target's epochs. Windows on which the decoder abstains count as not moved.
    """
    recordings = {recording.name: recording for recording in dataset.selected()}
    firsts = index[index["label"] == 0].drop_duplicates("group")
    moves: dict[str, list[Array]] = {"blinks": [], "muscle": []}
    for place, first in enumerate(firsts.iloc[:: max(1, len(firsts) // PEOPLE)][:PEOPLE].itertuples()):
        signal = _stretch(decoder.signal_of(load_signal(recordings[first.recording], dataset.mains)), first.onset)
        try:
            before = _is_highest(decoder, signal)
            for name, noise in _planted(signal, place).items():
                change = _is_highest(decoder, replace(signal, data=signal.data + noise)) - before
                moves[name].append(np.nan_to_num(change[~np.isnan(before)]))
        except MindloadError:  # a recipe for whole recordings may refuse so short a part of one
            continue
    return {name: float(np.concatenate(own).mean()) for name, own in moves.items() if sum(map(len, own))}


def _stretch(signal: Signal, onset: float) -> Signal:
    data = signal.data[:, signal.sample_at(onset) : signal.sample_at(onset + SECONDS)]
    bad_spans = tuple((start - onset, end - onset, why) for start, end, why in signal.bad_spans)
    return replace(signal, data=data, spans=((0.0, np.inf),), bad_spans=bad_spans)


def _planted(signal: Signal, seed: int) -> dict[str, Array]:
    count, generator = signal.data.shape[1], np.random.default_rng(seed)
    burst = round(BURST_SECONDS * signal.rate)
    bursts = [artefacts.muscle(signal.channels, signal.rate, burst, generator) for _ in range(0, count, burst)]
    return {
        "blinks": artefacts.blinks(signal.channels, signal.rate, count, BLINKS_PER_MINUTE),
        "muscle": np.hstack(bursts)[:, :count],
    }


def _is_highest(decoder: Decoder, signal: Signal) -> Array:
    """Per window: 1 if the highest class is the likeliest, 0 if not, and NaN for an abstention."""
    watch = decoder.watch()
    batches = [decoder.probabilities(epochs, watch)[0] for epochs in windows_of(decoder, signal, {})]
    probabilities = np.concatenate([np.empty((0, len(decoder.classes))), *batches])
    return np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1) == len(decoder.classes) - 1)
