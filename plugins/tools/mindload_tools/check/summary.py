"""An audit as text."""

from __future__ import annotations

import itertools
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mindload.engine import confounded
from mindload.errors import some
from mindload_datasets.units import BAND, PLAUSIBLE

from .audit import Audit, Audited, Measured

SHORTEST_SECONDS = 9  # for eight epochs of 2 s, one a second
IMBALANCE = 4  # the largest class's time over the smallest's


def summary(audit: Audit) -> str:
    return "\n\n".join("\n".join(_lines(part)) for part in audit.datasets)


def _lines(part: Audited) -> Iterator[str]:
    read = [found for found in part.recordings if not found.error]
    yield f"{part.dataset.label}{f' at {part.dataset.path}' if part.dataset.path else ''}"
    confounds = part.confounds()
    if confounds:
        yield from ["", confounded(part.dataset.label, confounds), ""]
    facts = {"Found": _found(part, read)} | (_facts(part, read) if read else {})
    yield from (f"  {name:<12}{text}" for name, text in facts.items())
    warnings = list(_warnings(part, read))
    if confounds:
        warnings.append("The classes differ in more than workload, as said above, so a run will claim no finding.")
    for title, findings in (("Warnings", warnings), ("Errors, which stop a run", part.errors)):
        yield from ["", f"{title}:", *(f"  - {finding}" for finding in findings)] if findings else []
    if not part.errors and not warnings:
        yield "\nNo problem was found."


def _found(part: Audited, read: list[Measured]) -> str:
    def counted(recordings: list[Measured]) -> tuple[int, int]:
        return len({found.subject for found in recordings}), len(recordings)

    whole = part.dataset.expected if part.dataset.subjects == "all" else None
    expected = max(whole or (0, 0), counted(part.recordings))
    return "{} subjects and {} readable recordings, of {} and {} {}".format(
        *counted(read), *expected, "expected" if whole else "listed"
    )


def _facts(part: Audited, read: list[Measured]) -> dict[str, str]:
    shared = [site for site in read[0].sites if all(site in found.sites for found in read)]
    times = {name: (sum(own.values()), len(own)) for name, own in _class_seconds(part, read).items()}
    total = sum(time for time, _ in times.values()) or 1
    classes = [f"{name}: {time:,.0f} s ({time / total:.0%}) from {n} subjects" for name, (time, n) in times.items()]
    caps, sizes = _tally(str(len(found.sites)) for found in read), [f.microvolts for f in read if f.microvolts > 0]
    originals = sum(found.copy_of is None for found in read)
    return {
        "Durations": _range([found.seconds for found in read], "s"),
        "Rates": _tally(f"{found.rate:g} Hz" for found in read),
        "Channels": f"{caps}; all have {' '.join(shared) or 'none in common'}",
        "Units": f"{_range(sizes, 'µV')}, as RMS at {BAND[0]:g}–{BAND[1]:g} Hz",
        "Classes": "; ".join(classes) or _tally(condition for found in read for condition in found.conditions),
        "Duplicates": "none" if originals == len(read) else f"{len(read) - originals} of the recordings",
    }


def _warnings(part: Audited, read: list[Measured]) -> Iterator[str]:
    expected, counts = part.dataset.expected, Counter(found.subject for found in part.recordings)
    if expected and part.dataset.subjects == "all" and expected != (len(counts), counts.total()):
        yield f"A complete copy has {expected[0]} subjects and {expected[1]} recordings."
    usual = max(statistics.multimode(counts.values()), default=0)
    seconds = _class_seconds(part, read)
    times = [sum(own.values()) for own in seconds.values()]
    if times and 0 < IMBALANCE * min(times) < max(times):
        yield f"The largest class lasts {max(times) / min(times):.1f} times as long as the smallest."
    findings: dict[str, Iterable[str]] = {
        f"Fewer recordings than the usual {usual}": (f"{name} ({n})" for name, n in counts.items() if n < usual),
        "Subjects who lack a class": (
            f"{subject} (no {name})" for subject in counts for name, own in seconds.items() if subject not in own
        ),
        f"Under {SHORTEST_SECONDS} s of a class, which may be too little to score": (
            f"{subject} ({time:.3g} s of {name})"
            for name, own in seconds.items()
            for subject, time in own.items()
            if time < SHORTEST_SECONDS
        ),
        "No EEG has this amplitude, so check the units": (
            f"{found.name} ({found.microvolts:.3g} µV)"
            for found in read
            if found.microvolts > 0 and not PLAUSIBLE[0] <= found.microvolts * 1e-6 <= PLAUSIBLE[1]
        ),
        "Flat channels, which a run takes as dead in all of a subject's recordings if they follow the class": (
            f"{found.name} ({' '.join(found.flat)})" for found in read if found.flat
        ),
        "Channels that are faulty in one class, which a run blanks in all": (
            f"{subject} ({' '.join(sites)})" for subject, sites in part.faulty_sites().items()
        ),
        "Saturated channels": (f"{found.name} ({' '.join(found.saturated)})" for found in read if found.saturated),
        "Channels marked bad": (f"{found.name} ({' '.join(found.marked_bad)})" for found in read if found.marked_bad),
        "Gaps or constant signal, whose epochs are rejected": (
            f"{found.name} ({found.lost_seconds:.3g} s)"
            for found in sorted(read, key=lambda found: -found.lost_seconds)
            if found.lost_seconds
        ),
        "Channels without a scalp position, which are left out": (
            f"{name} (in {n})" for name, n in Counter(name for found in read for name in found.unplaced).items()
        ),
        "Under two scalp sites, so a run needs the dataset's `channels` or channels.rename": (
            found.name for found in read if len(found.sites) < 2
        ),
    }
    for title, found_cases in findings.items():
        if cases := list(found_cases):
            yield f"{title}: {some(cases)}."
    yield from _duplicates(read)


def _duplicates(read: list[Measured]) -> Iterator[str]:
    """A line per pair of subjects."""
    pairs: dict[tuple[str, str, str], list[tuple[Measured, Measured]]] = {}
    for found in read:
        if original := found.copy_of:
            pairs.setdefault((found.subject, original.dataset, original.subject), []).append((found, original))
    for (copy, original), *others in pairs.values():
        kind, verb = ("Exact", "is") if copy.is_exact_copy else ("Near", "shares its signal with")
        dataset = f"{original.dataset}, " * (original.dataset != copy.dataset)
        dropped = "the copy" if (copy.dataset, copy.subject) == (original.dataset, original.subject) else copy.subject
        yield (
            f"{kind} duplicate: {copy.name} (subject {copy.subject}) {verb} {original.name} ({dataset}subject "
            f"{original.subject}){f', and {len(others)} more match' * bool(others)}. A run leaves {dropped} out."
        )


def _class_seconds(part: Audited, read: list[Measured]) -> dict[str, dict[str, float]]:
    """By class and subject."""
    seconds: dict[str, dict[str, float]] = {name: {} for name in part.scheme}
    for found, (name, conditions) in itertools.product(read, part.scheme.items()):
        if time := sum(found.conditions.get(condition, 0) for condition in conditions):
            seconds[name][found.subject] = seconds[name].get(found.subject, 0) + time
    return seconds


def _range(values: Sequence[float], unit: str) -> str:
    if not values:
        return "none"
    low, middle, high = (f"{float(f'{v:.3g}'):g}" for v in (min(values), statistics.median(values), max(values)))
    return f"{low} {unit}" if low == high else f"{low} to {high} {unit}, median {middle}"


def _tally(values: Iterable[str]) -> str:
    counts = Counter(values)
    return ", ".join(f"{value} (in {n})" if len(counts) > 1 else value for value, n in counts.most_common())
