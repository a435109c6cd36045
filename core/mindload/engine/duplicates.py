"""Recognising one signal that is filed twice, also after it was cut, rescaled, resampled or referenced anew.

Each recording is reduced to a trace: how strongly its channels differ from one another, moment by moment. Stretches of
the traces are looked up by their pattern of signs, so that the work grows with the recordings and not with their pairs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..datasets import Span
from ..hashing import digest
from ..lazy import np, scipy
from ..signals import Array, Signal, median_channel
from .people import Person

BAND = (4, 20)  # Hz: above drift and blinks, under mains, and inside every usual filter
TRACE_BAND = (0.7, 5)  # Hz: slower changes can follow the task, and be alike in different people
TRACE_RATE = 32
BIT_STEP = 4  # trace samples between the bits of a word; closer ones would mostly agree
WORD_BITS = 56
MOST_WRONG_BITS = 12
MOST_MATCHES = 8  # earlier places that a word is compared with
SHORTEST = 9 * TRACE_RATE  # stretch that can be recognised
LONGEST = 30 * TRACE_RATE  # stretch that is compared at once
SURE = 6.5  # Fisher's z, in its SDs among different signals
ALIKE = 0.6  # the least correlation over the longest stretch
NEARLY_THE_SAME = 0.85  # and over the shortest, as between the cuts of a recording that was cleaned by hand
INDEPENDENT_PER_SECOND = 8  # values of a trace


class Fingerprint(NamedTuple):
    digest: str  # of the labelled samples
    trace: Array  # of the whole recording, at TRACE_RATE; empty if it identifies nothing


class Copy(NamedTuple):
    """Two places in a list of fingerprints that hold the same signal."""

    original: int
    copy: int  # the later place
    offset: float | None  # seconds to add to a time in the copy to get that in the original; None for exact copies


class Filed(NamedTuple):
    """Whose a recording is said to be, and which parts of it are labelled."""

    source: int  # the place of its dataset
    subject: str
    person: Person
    spans: Sequence[Span]


def fingerprint(signal: Signal) -> Fingerprint:
    first, last = signal.sample_at(min(signal.spans)[0]), signal.sample_at(max(end for _, end in signal.spans))
    return Fingerprint(digest([digest(channel) for channel in signal.data[:, first:last]]), _trace(signal))


def _trace(signal: Signal) -> Array:
    nothing = np.empty(0, np.int8)
    if signal.data.shape[1] < SHORTEST / TRACE_RATE * signal.rate or signal.rate <= 2 * BAND[1]:
        return nothing
    rhythms, rate = _rhythms(signal)
    if not len(rhythms):
        return nothing
    if len(rhythms) > 1:
        # The median drops any reference or common noise, and a few channels that are no EEG hardly move it.
        rhythms -= median_channel(rhythms)
    np.abs(rhythms, out=rhythms)
    rhythms /= rhythms.mean(axis=1, keepdims=True) + 1e-20
    strength = np.log1p(rhythms, out=rhythms).mean(axis=0)
    changes = scipy.signal.sosfilt(_band_pass(TRACE_BAND, rate), strength - strength.mean())
    trace = np.interp(np.arange(0, len(changes) - 1, rate / TRACE_RATE), np.arange(len(changes)), changes)
    # Limited, so that one artefact, which two recordings may both have, cannot make them agree.
    trace = np.tanh(trace / (2 * np.median(np.abs(trace)) + 1e-3))
    repeats = scipy.signal.correlate(trace, trace, method="fft")[len(trace) - 1 :]
    if repeats[TRACE_RATE:].max() >= 0.5 * repeats[0]:  # a periodic signal, such as a test tone, is nobody's own
        return nothing
    return np.round(127 * trace).astype(np.int8)


def _rhythms(signal: Signal) -> tuple[Array, float]:
    """The channels that are not constant, in BAND and at a lower rate, as (channels, samples); and that rate."""
    block = max(1, int(signal.rate // 120))
    count, rate = signal.data.shape[1] // block, signal.rate / block
    sections, rows = _band_pass(BAND, rate), []
    for channel in signal.data:
        sums = channel[: count * block].reshape(count, block) @ np.ones(block)
        steps = np.diff(sums, prepend=sums[0])  # so that neither an offset nor a gap makes the filter ring
        steps[~np.isfinite(steps)] = 0
        if np.count_nonzero(steps) > 0.1 * count:
            rows.append(scipy.signal.sosfilt(sections, steps).astype(np.float32))
    return np.array(rows), rate


@cache
def _band_pass(band: tuple[float, float], rate: float) -> Array:
    return scipy.signal.butter(3, band, "bandpass", fs=rate, output="sos")


def copies(fingerprints: Sequence[Fingerprint]) -> list[Copy]:
    """The pairs that share a signal, in order."""
    found, first_with = dict[tuple[int, int], float | None](), dict[str, list[int]]()
    for place, (exact, _) in enumerate(fingerprints):
        found |= {(earlier, place): None for earlier in first_with.setdefault(exact, [])[:MOST_MATCHES]}
        first_with[exact].append(place)
    traces = [trace for _, trace in fingerprints]
    for original, copy, lag in _candidates(traces):
        if (original, copy) not in found and _agree(traces[original], traces[copy], lag):
            found[original, copy] = lag / TRACE_RATE
    return [Copy(*pair, found[pair]) for pair in sorted(found, key=lambda pair: pair[::-1])]


def is_duplicate(found: Copy, original: Filed, copy: Filed, of_copy: Fingerprint) -> bool:
    """Whether a signal that two recordings share could fall on both sides of a split, or count twice."""
    if copy.source != original.source:
        # One person is held out of both datasets, which may well share their rest.
        return copy.person != original.person
    return copy.subject != original.subject or _share_labelled_signal(found, original.spans, copy.spans, of_copy)


def _share_labelled_signal(found: Copy, original: Sequence[Span], copy: Sequence[Span], of_copy: Fingerprint) -> bool:
    """Whether the labelled spans of two recordings that hold one signal cover the same part of it."""
    if found.offset is None:
        return True
    seconds, offset = len(of_copy.trace) / TRACE_RATE, found.offset
    moved = [(span.start + offset, min(span.end, seconds) + offset) for span in copy]
    shared = sum(max(0, min(end, span.end) - max(start, span.start)) for start, end in moved for span in original)
    return shared > 1


def _words(trace: Array) -> Array:
    """For each sample, the signs of the trace from there on, as the bits of a number."""
    count = max(0, len(trace) - BIT_STEP * WORD_BITS)
    signs, words = (trace > 0).astype(np.int64), np.zeros(count, np.int64)
    for bit in range(WORD_BITS):
        words = (words << 1) | signs[BIT_STEP * bit :][:count]
    return words


def _candidates(traces: Sequence[Array]) -> Iterator[tuple[int, int, int]]:
    """(earlier trace, later trace, lag), where a word of each begins alike and mostly goes on alike."""
    words = [_words(trace) for trace in traces]
    if not any(map(len, words)):
        return
    listed = np.concatenate([own[::2] for own in words])
    owners = np.repeat(np.arange(len(words)), [len(own[::2]) for own in words])
    times = np.concatenate([np.arange(0, len(own), 2) for own in words])
    # The key grows with the list, so that chance matches stay a fixed share.
    shift = WORD_BITS - max(16, len(listed).bit_length() + 2)
    order = np.argsort(listed >> shift, kind="stable")
    listed, owners, times = listed[order], owners[order], times[order]
    keys = listed >> shift
    for place, own in enumerate(words):
        matches = np.minimum(np.searchsorted(keys, own >> shift)[:, None] + np.arange(MOST_MATCHES), len(keys) - 1)
        close = np.bitwise_count(listed[matches] ^ own[:, None]) <= MOST_WRONG_BITS
        close &= (keys[matches] == own[:, None] >> shift) & (owners[matches] < place)
        close &= np.abs(np.bitwise_count(own).astype(int) - WORD_BITS / 2)[:, None] < WORD_BITS / 4  # not a gap
        hits = matches[close]
        pairs = np.column_stack([owners[hits], times[hits] - np.nonzero(close)[0]])
        pairs, votes = np.unique(pairs, axis=0, return_counts=True)
        likeliest = pairs[np.argsort(-votes, kind="stable")[: 4 * MOST_MATCHES]]
        yield from ((int(owner), place, int(lag)) for owner, lag in likeliest)


def _agree(original: Array, copy: Array, lag: int) -> bool:
    """Whether the traces correlate over some stretch far more than different signals do."""
    original, copy = original[max(lag, 0) :], copy[max(-lag, 0) :]
    overlap = min(len(original), len(copy))
    if overlap < SHORTEST:
        return False
    first, second = original[:overlap].astype(float), copy[:overlap].astype(float)
    totals = np.cumulative_sum([first * second, first**2, second**2], axis=1, include_initial=True)
    longest = min(overlap, LONGEST)
    beyond_chance = np.tanh(SURE / np.sqrt(INDEPENDENT_PER_SECOND * longest / TRACE_RATE))
    return _best(totals, longest) > max(ALIKE, beyond_chance) or _best(totals, SHORTEST) > NEARLY_THE_SAME


def _best(totals: Array, length: int) -> float:
    """The highest correlation over any stretch of this length, from running sums of the products and squares."""
    products, first_power, second_power = totals[:, length:] - totals[:, :-length]
    # Where both recordings have a gap, the little that is left must not count as a whole stretch.
    least_power = length * 50**2
    return float((products / np.sqrt(np.maximum(first_power * second_power, least_power**2))).max())
