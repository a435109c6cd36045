"""Recognising one signal that is filed twice, also after it was rescaled, reordered or saved in another format."""

from __future__ import annotations

from collections.abc import Sequence

from .cache import digest
from .lazy import np
from .signals import Array, Signal

BLOCK_SECONDS = 0.125
BLOCKS = 512
MIN_SHARED_BLOCKS = 60
MIN_AGREEMENT = 0.9  # 1 for a copy; about 0, with an SD of 0.16 or less, for different signals


def fingerprint(signal: Signal) -> tuple[str, Array]:
    """A hash of the labelled part of a raw signal, and a sketch: which way it bends, block by block."""
    first, last = signal.sample_at(min(signal.spans)[0]), signal.sample_at(max(end for _, end in signal.spans))
    labelled = signal.data[:, first:last]
    size = max(3, round(BLOCK_SECONDS * signal.rate))
    starts = np.round(np.arange(BLOCKS + 2) * BLOCK_SECONDS * signal.rate).astype(int)
    starts = starts[starts + size <= labelled.shape[1]]
    # The window removes mains, and the second difference drift: both can be alike in different recordings.
    levels = np.nan_to_num((labelled[:, starts[:, None] + np.arange(size)] * np.hanning(size)).sum(axis=2))
    bends = np.sign(np.sign(np.diff(levels, 2, axis=1)).sum(axis=0))
    sketch = np.zeros(BLOCKS, np.int8)
    if len(bends) >= MIN_SHARED_BLOCKS:
        repeats = np.abs(np.correlate(bends, bends, "full")[len(bends) + 1 :]).max()
        if repeats < 0.6 * np.count_nonzero(bends):  # a periodic sketch, as of a test tone, identifies nothing
            sketch[: len(bends)] = bends
    return digest([digest(channel) for channel in labelled]), sketch


def copies(hashes: Sequence[str], sketches: Sequence[Array]) -> list[tuple[int, int]]:
    """All pairs (earlier, later) of places that hold the same signal."""
    signs = np.array(sketches, np.float32).reshape(len(hashes), BLOCKS)
    codes = np.unique(hashes, return_inverse=True)[1]
    pairs = []
    for start in range(0, len(signs), 256):
        later = slice(start, start + 256)
        shared = np.abs(signs[later]) @ np.abs(signs).T
        same = (shared >= MIN_SHARED_BLOCKS) & (np.abs(signs[later] @ signs.T) >= MIN_AGREEMENT * shared)
        same |= codes[later, None] == codes
        pairs += [(int(first), start + int(second)) for second, first in np.argwhere(same) if first < start + second]
    return pairs
