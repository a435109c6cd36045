"""Adapting a decoder to a person, from recordings that are never predicted themselves."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from mindload import Array, Cohort, Features, MindloadError, Predictor, Signal, copies, fingerprint, suggestion
from mindload.lazy import np
from mindload_evaluation.splits import UNLABELLED_EPOCHS

from .streaming import windows_of

if TYPE_CHECKING:
    from .decoder import Decoder

FEWEST_WINDOWS = 5  # per class; a mean of fewer is mostly noise


def wanted(decoder: Decoder) -> tuple[str, ...]:
    """The classes that the person must be recorded in."""
    return {"none": (), "baseline": decoder.classes[:1]}.get(decoder.access, decoder.classes)


def request(decoder: Decoder) -> str:
    options = " ".join(f"--adapt {shlex.quote(f'{name}=RECORDING')}" for name in wanted(decoder))
    what = "a baseline recording" if decoder.access == "baseline" else "a recording of every condition"
    return (
        f"This decoder adapts to each person, and needs {what} from them, other than what it is to predict: "
        f"{options}. `mindload live --guide FOLDER` can make these."
    )


def class_named(decoder: Decoder, word: str) -> str:
    """The class that a user means by its name, or by one of its conditions."""
    known = {own.lower(): name for name, owns in zip(decoder.classes, decoder.conditions, strict=True) for own in owns}
    known |= {name.lower(): name for name in decoder.classes}
    if (word := str(word).strip()) not in decoder.classes and word.lower() not in known:
        raise MindloadError(f"The decoder has no class '{word}' to adapt on. {suggestion(word, known)}")
    return word if word in decoder.classes else known[word.lower()]


def check_cover(decoder: Decoder, classes: Iterable[str]) -> None:
    given = set(classes)
    if missing := [name for name in wanted(decoder) if name not in given]:
        raise MindloadError(f"No adaptation recording is of class '{missing[0]}'. {request(decoder)}")
    if spare := given - set(wanted(decoder)):
        raise MindloadError(f"A recording of class '{min(spare)}' is no baseline. {request(decoder)}")


def adapted(decoder: Decoder, recordings: Mapping[str, Any]) -> tuple[Predictor, tuple[tuple[str, Array], ...]]:
    """The person's predictor, and the fingerprints of their recordings."""
    given = [
        (class_named(decoder, word), recording)
        for word, own in recordings.items()
        for recording in (own if isinstance(own, list | tuple) else [own])
    ]
    check_cover(decoder, (name for name, _ in given))
    signals = [(name, decoder.signal_of(recording)) for name, recording in given]
    prints = tuple(fingerprint(signal) for _, signal in signals)
    for first, second in copies(*zip(*prints, strict=True)):
        raise MindloadError(
            f"The adaptation recordings of '{given[first][0]}' and '{given[second][0]}' hold the same signal. "
            "Record each condition on its own."
        )
    person = _person(decoder, signals)
    if decoder.access == "unlabelled":
        person = person[_mixed(person.labels, np.array(decoder.shares))]
    return decoder.predictor.adapt(*person.disclosed(decoder.access)), prints


def _person(decoder: Decoder, signals: list[tuple[str, Signal]]) -> Cohort:
    parts: list[Features] = []
    classes: list[int] = []
    usable = Counter[str]()
    for name, signal in signals:
        end = math.inf
        for kept in filter(None, (epochs[epochs.kept] for epochs in windows_of(decoder, signal, {}))):
            usable[name] += len(kept)
            end = min(end, kept.onsets[0] + (decoder.adapt_seconds or math.inf))
            if used := kept[kept.onsets + decoder.seconds <= end + 1e-6]:
                parts.append(decoder.features(used))
                classes += [decoder.classes.index(name)] * len(used)
    for name in wanted(decoder):
        if usable[name] < FEWEST_WINDOWS:
            raise MindloadError(
                f"The adaptation recordings of '{name}' have {usable[name]} usable windows, and {FEWEST_WINDOWS} are "
                "the least. Check the electrodes, and record for longer."
            )
    features = {view: np.concatenate([part[view] for part in parts]) for view in parts[0]}
    labels, same = np.array(classes), np.zeros(len(classes), int)
    return Cohort(features, labels, same, same, same, same, same, decoder.classes, decoder.montage, decoder.rate)


def _mixed(labels: Array, shares: Array) -> Array:
    """As many rows as allow the training proportions: any other mix would move the person's centre."""
    counts = np.bincount(labels)
    quotas = np.maximum(np.round(shares * min((counts / shares).min(), UNLABELLED_EPOCHS)), 1).astype(int)
    spread = [np.linspace(0, count - 1, quota).round().astype(int) for count, quota in zip(counts, quotas, strict=True)]
    return np.concatenate([np.flatnonzero(labels == label)[own] for label, own in enumerate(spread)])
