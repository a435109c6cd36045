"""The paper's recipe, fitted on all of a person's session at once."""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import replace
from typing import Any

from mindload import Notes, Preprocessor, Signal, by_name
from mindload.errors import ExcludedError
from mindload.lazy import np

from .paper import Paper


class Together(Preprocessor):
    """Run a step on a session's recordings as one signal, so that it treats them alike.

    The step must keep the samples in their places. Recordings with another cap or rate are joined among themselves.
    """

    name = "together"

    step: Preprocessor = by_name("ica", description="A step from a signal to a signal.")

    def parts(self) -> tuple[Preprocessor, ...]:
        return (self.step,)

    def apply(self, data: Signal, notes: Notes) -> Signal:
        return self.step.apply(data, notes)

    def apply_session(self, recordings: list[Any], notes: list[Notes]) -> list[Any]:
        waiting = dict(enumerate(recordings))
        recordings.clear()
        done: dict[int, Signal | ExcludedError] = {}
        for places in _joinable(waiting):
            shared: Notes = {}
            done.update(zip(places, self._as_one([waiting.pop(place) for place in places], shared), strict=True))
            for place in places:
                notes[place] |= shared
        return [done[place] for place in sorted(done)]

    def _as_one(self, signals: list[Signal], notes: Notes) -> list[Signal | ExcludedError]:
        if len(signals) == 1:
            return self.step.apply_session(signals, [notes])
        edges = np.cumulative_sum([signal.data.shape[1] for signal in signals], include_initial=True)
        own_marks = [
            {"start": signal.start, "spans": signal.spans, "bad_spans": signal.bad_spans} for signal in signals
        ]
        joined = [_joined(signals)]
        signals.clear()
        [outcome] = self.step.apply_session(joined, [notes])
        if isinstance(outcome, ExcludedError):
            return [outcome] * len(own_marks)
        pieces = (outcome.data[:, first:last] for first, last in itertools.pairwise(edges))
        return [replace(outcome, data=piece, **marks) for piece, marks in zip(pieces, own_marks, strict=True)]


def _joinable(signals: dict[int, Signal]) -> list[list[int]]:
    """The places of the recordings that can stand end to end."""
    groups = defaultdict(list)
    for place, signal in signals.items():
        is_ruined = 2 * len(signal.bad_channels) > len(signal.channels)  # it must not take the others with it
        groups[place if is_ruined else (signal.channels, signal.rate)].append(place)
    return list(groups.values())


def _joined(signals: list[Signal]) -> Signal:
    """End to end. A channel that is bad in one is bad in all."""
    bad_spans, offset = [], 0.0
    for signal in signals:
        seconds = signal.data.shape[1] / signal.rate
        for start, end, reason in signal.bad_spans:
            first, last = np.clip([start - signal.start, end - signal.start], 0, seconds)
            bad_spans.append((offset + first, offset + last, reason))
        offset += seconds
    return replace(
        signals[0],
        data=np.hstack([signal.data for signal in signals]),
        start=0.0,
        bad_spans=tuple(bad_spans),
        bad_channels=tuple(dict.fromkeys(name for signal in signals for name in signal.bad_channels)),
        dead_channels=tuple(dict.fromkeys(name for signal in signals for name in signal.dead_channels)),
    )


class Clean(Paper):
    """The paper's cleaning, with one set of bad channels and one ICA for all of a person's recordings in a session.

    Recordings that are cleaned apart differ by that alone. Every channel is kept, and a cap that is too small for ICA
    has its blinks bridged.
    """

    name = "clean"
    phrase = "The bad channels and the ICA were found once for all of a person's recordings in a session"

    blinks: Preprocessor = by_name("bridge-blinks", description="For caps that are too small for ICA.")
    harmonise: Preprocessor = by_name({"use": "harmonise", "channels": "all"}, description="The final rate.")

    def parts(self) -> tuple[Preprocessor, ...]:
        steps = list(super().parts())
        if self.blinks in steps and self.blinks.takes == "signal":  # as a new field, it comes after all of the paper's
            steps.remove(self.blinks)
            steps.insert(steps.index(self.epochs) if self.epochs in steps else len(steps), self.blinks)
        fitted = (self.bad_channels, self.ica)
        return tuple(Together.model_construct(step=step) if step in fitted else step for step in steps)
