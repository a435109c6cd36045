"""What the page shows while a headset is put on: the electrodes' places, their contact, and their traces."""

from __future__ import annotations

from collections import Counter, deque
from dataclasses import replace
from typing import Any

import numpy as np

from mindload import Array, Preprocessor, Signal
from mindload_datasets.sites import sites_of
from mindload_preprocessing.montage import positions
from mindload_tools.live.contact import Contact, contacts
from mindload_tools.live.pieces import Piece

JUDGED_SECONDS = 5  # whose commonest condition counts, so that a blink turns no electrode red
TRACE_RATE = 128.0  # Hz
TRACE_STEPS = {"use": "pipeline", "steps": [{"use": "causal-resample", "rate": TRACE_RATE}, "causal-filter"]}


def head_map(channels: tuple[str, ...]) -> list[dict[str, Any]]:
    """Each site seen from above, with the nose at y = 1 and Fpz, T7 and Oz near the unit circle."""
    fpz, oz, left, right, cz = positions(("Fpz", "Oz", "T7", "T8", "Cz"))
    centre = (fpz + oz + left + right) / 4
    axes = np.array([(right - left) / 2, (fpz - oz) / 2, cz - centre])
    x, y, z = np.linalg.solve(axes.T, (positions(channels) - centre).T)
    radii, angles = np.arctan2(np.hypot(x, y), z) / (np.pi / 2), np.arctan2(y, x)
    places = zip(sites_of(channels), radii * np.cos(angles), radii * np.sin(angles), strict=True)
    return [{"name": site, "x": round(float(x), 3), "y": round(float(y), 3)} for site, x, y in places]


class Monitor:
    """Follows one connection. It keeps a few seconds, and works on them only when a page asks."""

    def __init__(self, layout: Signal) -> None:
        self.layout, self.sites = layout, head_map(layout.channels)
        self._recent = deque[Array]()
        self._samples = self._untraced = 0
        self._steps, self._state = Preprocessor.named(TRACE_STEPS), dict[Any, Any]()
        self._steps.push(replace(layout, data=np.zeros((len(layout.channels), 1))), {}, {})  # refuses too low a rate

    def receive(self, piece: Piece) -> None:
        data = piece.bridged()
        self._recent.append(data)
        self._samples += data.shape[1]
        self._untraced += data.shape[1]
        while self._samples - self._recent[0].shape[1] >= JUDGED_SECONDS * self.layout.rate:
            self._samples -= self._recent.popleft().shape[1]

    def contacts(self) -> list[Contact]:
        """One for each channel, or none in the first second."""
        data, size = np.hstack(self._recent), round(self.layout.rate)
        ends = range(data.shape[1], size - 1, -size)[:JUDGED_SECONDS]
        seconds = [contacts(replace(self.layout, data=data[:, end - size : end])) for end in ends]
        usual = []
        for own in zip(*seconds, strict=True):
            [(condition, _)] = Counter(contact.condition for contact in own).most_common(1)
            microvolts = np.median([contact.microvolts for contact in own if contact.condition == condition])
            usual.append(Contact(own[0].channel, condition, round(float(microvolts))))
        return usual

    def traces(self) -> list[list[int]]:
        """The samples since the last call, from 1 to 45 Hz at TRACE_RATE, in whole µV."""
        count, self._untraced = self._untraced, 0
        if not count:
            return []
        if count > self._samples:
            self._state = {}
        fresh = replace(self.layout, data=np.hstack(self._recent)[:, -count:], bad_spans=())
        filtered = self._steps.push(fresh, self._state, {})
        return np.clip(np.nan_to_num(filtered.data * 1e6), -1e4, 1e4).round().astype(int).tolist()
