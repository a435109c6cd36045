"""Adapting a decoder to a person, from recordings that are never predicted themselves."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from mindload import Array, Cohort, Epochs, Features, MindloadError, Signal
from mindload.constants import UNLABELLED_EPOCHS
from mindload.engine import copies, fingerprint
from mindload.errors import suggestion
from mindload.lazy import np

from . import portable
from .signs import SIGNS
from .streaming import windows_of
from .windows import WindowDecoder
from .world import OUTSIDE, Watch

D = TypeVar("D", bound=WindowDecoder)
FEWEST_WINDOWS = 5  # per class; a mean of fewer is mostly noise


def wanted(decoder: WindowDecoder) -> tuple[str, ...]:
    """The classes that the person must be recorded in."""
    return {"none": (), "baseline": decoder.classes[:1]}.get(decoder.access, decoder.classes)


def request(decoder: WindowDecoder) -> str:
    options = " ".join(f"--adapt {shlex.quote(f'{name}=RECORDING')}" for name in wanted(decoder))
    what = "a baseline recording" if decoder.access == "baseline" else "a recording of every condition"
    return (
        f"This decoder adapts to each person, and needs {what} from them, other than what it is to predict: "
        f"{options}. `mindload live --guide FOLDER` can make these."
    )


def class_named(decoder: WindowDecoder, word: str) -> str:
    """The class that a user means by its name, or by one of its conditions."""
    known = {own.lower(): name for name, owns in zip(decoder.classes, decoder.conditions, strict=True) for own in owns}
    known |= {name.lower(): name for name in decoder.classes}
    word = str(word).strip()
    if word not in decoder.classes and word.lower() not in known:
        raise MindloadError(f"The decoder has no class '{word}' to adapt on. {suggestion(word, known)}")
    return word if word in decoder.classes else known[word.lower()]


def check_cover(decoder: WindowDecoder, classes: Iterable[str]) -> None:
    given = set(classes)
    missing = [name for name in wanted(decoder) if name not in given]
    if missing:
        raise MindloadError(f"No adaptation recording is of class '{missing[0]}'. {request(decoder)}")
    spare = given - set(wanted(decoder))
    if spare:
        raise MindloadError(f"A recording of class '{min(spare)}' is no baseline. {request(decoder)}")


def adapted(decoder: D, recordings: Mapping[str, Any]) -> D:
    """The person's own decoder, whose world is centred on their recordings."""
    given = [
        (class_named(decoder, word), recording)
        for word, own in recordings.items()
        for recording in (own if isinstance(own, list | tuple) else [own])
    ]
    check_cover(decoder, (name for name, _ in given))
    if not decoder.channels:
        decoder = portable.on_cap_of(decoder, decoder.signal_of(given[0][1]))
    signals = [(name, decoder.signal_of(recording)) for name, recording in given]
    prints = tuple(fingerprint(signal) for _, signal in signals)
    same = copies(prints)
    if same:
        first, second, _ = same[0]
        raise MindloadError(
            f"The adaptation recordings of '{given[first][0]}' and '{given[second][0]}' hold the same signal. "
            "Record each condition on its own."
        )
    person, signs = _person(decoder, signals)
    if decoder.access == "unlabelled":
        person = person[_mixed(person.labels, np.array(decoder.shares))]
    predictor = decoder.predictor.adapt(*person.visible(decoder.access))
    if not decoder.world:
        return replace(decoder, predictor=predictor, adapted_on=prints)
    foreign = Watch(decoder.world).push(signs).count(OUTSIDE) > len(signs) / 2
    card = decoder.card | {"adapted": {"outside": foreign}}
    return replace(decoder, card=card, predictor=predictor, adapted_on=prints, world=decoder.world.around(signs))


def usable_windows(decoder: WindowDecoder, signal: Signal) -> Iterator[Epochs]:
    """The windows of an adaptation recording, in batches. They may be from any device, but must be EEG."""
    watch = decoder.watch()
    for epochs in windows_of(decoder, signal, {}):
        if watch and epochs.kept.any():
            reasons = epochs.rejected.astype(object)
            reasons[epochs.kept] = [watch.fault(window) for window in decoder.signs(epochs[epochs.kept])]
            epochs = replace(epochs, rejected=reasons.astype(str))
        yield epochs


def _person(decoder: WindowDecoder, signals: list[tuple[str, Signal]]) -> tuple[Cohort, Array]:
    """The windows that are adapted on, and their signs."""
    parts: list[Features] = []
    signs: list[Array] = []
    classes: list[int] = []
    reasons = {name: Counter[str]() for name in wanted(decoder)}
    for name, signal in signals:
        end = math.inf
        for epochs in usable_windows(decoder, signal):
            reasons[name].update(epochs.rejected.tolist())
            kept = epochs[epochs.kept]
            if not kept:
                continue
            end = min(end, kept.onsets[0] + (decoder.adapt_seconds or math.inf))
            used = kept[kept.onsets + decoder.seconds <= end + 1e-6]
            if used:
                parts.append(decoder.features(used))
                signs.append(decoder.signs(used))
                classes += [decoder.classes.index(name)] * len(used)
    for name, counts in reasons.items():
        no_eeg = sum(counts[sign.reason] for sign in SIGNS)
        usable = counts.pop("", 0)
        if usable < max(FEWEST_WINDOWS, no_eeg):
            causes = "".join(f"; {count} {reason}" for reason, count in counts.most_common())
            raise MindloadError(
                f"The adaptation recordings of '{name}' have {usable} usable windows{causes}. "
                f"It takes {FEWEST_WINDOWS}, and most must be EEG. Check the electrodes, and record for longer."
            )
    features = {view: np.concatenate([part[view] for part in parts]) for view in parts[0]}
    labels, same = np.array(classes), np.zeros(len(classes), int)
    person = Cohort(features, labels, same, same, same, same, same, decoder.classes, decoder.montage, decoder.rate)
    return person, np.concatenate(signs)


def _mixed(labels: Array, shares: Array) -> Array:
    """As many rows as allow the training proportions: any other mix would move the person's centre."""
    counts = np.bincount(labels)
    quotas = np.maximum(np.round(shares * min((counts / shares).min(), UNLABELLED_EPOCHS)), 1).astype(int)
    spread = [np.linspace(0, count - 1, quota).round().astype(int) for count, quota in zip(counts, quotas, strict=True)]
    return np.concatenate([np.flatnonzero(labels == label)[own] for label, own in enumerate(spread)])
