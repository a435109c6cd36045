"""An audit as text."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mindload.cli import columns
from mindload.datasets import natural_order
from mindload.engine import Item, confounded
from mindload.errors import some
from mindload.lazy import np
from mindload_datasets.units import BAND, PLAUSIBLE

from .audit import Audit, Audited, Failure

SHORTEST_SECONDS = 9  # for eight epochs of 2 s, one a second
IMBALANCE = 4  # the largest class's time over the smallest's
SHOWN_ROWS = 12
_FAULTS = {
    "flat": "Flat channels, which a run takes as dead in all of a subject's recordings if they follow the class",
    "saturated": "Saturated channels",
    "marked_bad": "Channels marked bad",
}


def summary(audit: Audit) -> str:
    return "\n\n".join("\n".join(_lines(part)) for part in audit.datasets)


def shown_table(rows: Sequence[Mapping[str, str]]) -> str:
    """The first rows of the table that a pattern gives, and the values in its main columns."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [names, *([row.get(name, "") for name in names] for row in rows[:SHOWN_ROWS])]
    lines = columns(cells).splitlines()
    if len(rows) > SHOWN_ROWS:
        lines.append(f"and {len(rows) - SHOWN_ROWS} more rows; --table FILE saves them all")
    for name in ("subject", "session", "label"):
        counts = Counter(row[name] for row in rows if name in row)
        if counts:
            values = [f"{value} ({counts[value]})" for value in sorted(counts, key=natural_order)]
            lines.append(f"{name.capitalize()}s, with their files: {some(values, SHOWN_ROWS)}")
    return "\n  ".join(["The pattern gives this table:", *lines])


def _lines(part: Audited) -> Iterator[str]:
    yield f"{part.dataset.label}{f' at {part.dataset.path}' if part.dataset.path else ''}"
    confounds = part.confounds()
    if confounds:
        yield from ["", confounded(part.dataset.label, confounds), ""]
    warnings = list(part.notes)
    if part.items or part.failures:
        facts = {"Found": _found(part)} | (_facts(part) if part.items else {})
        yield from (f"  {name:<12}{text}" for name, text in facts.items())
        warnings += _warnings(part)
    if confounds:
        warnings.append("The classes differ in more than workload, as said above, so a run will claim no finding.")
    errors = [*_failures(part.failures), *part.refusals]
    for title, findings in (("Warnings", warnings), ("Errors, which stop a run", errors)):
        if findings:
            yield from ["", f"{title}:", *("  - " + finding.replace("\n", "\n    ") for finding in findings)]
    if not errors and not warnings:
        yield "\nNo problem was found."


def _failures(failures: Sequence[Failure]) -> Iterator[str]:
    """One line for all files that fail alike."""
    alike: dict[str, list[Failure]] = {}
    for failure in failures:
        cause = failure.message
        for name in (*map(str, failure.recording.files), failure.recording.name) if failure.recording else ():
            cause = cause.replace(name, "")
        alike.setdefault(cause, []).append(failure)
    for first, *others in alike.values():
        names = [failure.recording.name for failure in others if failure.recording]
        yield f"{first.message} The same holds for {some(names)}." if names else first.message


def _subjects(part: Audited) -> Counter[str]:
    """How many recordings each has, readable or not."""
    return Counter([*(item.subject[1] for item in part.items), *(failure.subject for failure in part.failures)])


def _found(part: Audited) -> str:
    whole, listed = part.dataset.expected if part.dataset.subjects == "all" else None, _subjects(part)
    subjects, recordings = max(whole or (0, 0), (len(listed), listed.total()))
    return (
        f"{len({item.subject for item in part.items})} subjects and {len(part.items)} readable recordings, of "
        f"{subjects} and {recordings} {'expected' if whole else 'listed'}"
    )


def _facts(part: Audited) -> dict[str, str]:
    items = part.items
    caps = list(dict.fromkeys(item.epochs.cap for item in items))
    shared = [site for site in caps[0] if all(site in cap for cap in caps)]
    times = {name: (sum(own.values()), len(own)) for name, own in _class_seconds(part).items()}
    total = sum(time for time, _ in times.values()) or 1
    classes = [f"{name}: {time:,.0f} s ({time / total:.0%}) from {n} subjects" for name, (time, n) in times.items()]
    conditions = (name for item in items for name in dict.fromkeys(s.condition for s in item.entry.recording.spans))
    sizes = [_number(item, "rms_uv") for item in items if _number(item, "rms_uv") > 0]
    copies = sum(item.copy_of is not None for item in items)
    counts = _tally(str(len(item.epochs.cap)) for item in items)
    return {
        "Durations": _range([_number(item, "seconds") for item in items], "s"),
        "Rates": _tally(f"{_number(item, 'rate'):g} Hz" for item in items),
        "Channels": f"{counts}; all have {' '.join(shared) or 'none in common'}",
        "Units": f"{_range(sizes, 'µV')}, as RMS at {BAND[0]:g}–{BAND[1]:g} Hz",
        "Classes": "; ".join(classes) or _tally(conditions),
        "Duplicates": f"{copies} of the recordings" if copies else "none",
    }


def _warnings(part: Audited) -> Iterator[str]:
    items, expected, counts = part.items, part.dataset.expected, _subjects(part)
    if expected and part.dataset.subjects == "all" and expected != (len(counts), counts.total()):
        yield f"A complete copy has {expected[0]} subjects and {expected[1]} recordings."
    usual = max(statistics.multimode(counts.values()), default=0)
    seconds = _class_seconds(part)
    times = [sum(own.values()) for own in seconds.values()]
    if times and 0 < IMBALANCE * min(times) < max(times):
        yield f"The largest class lasts {max(times) / min(times):.1f} times as long as the smallest."
    failed = {failure.subject for failure in part.failures}
    whole = [subject for subject in counts if subject not in failed]
    sizes = {_name(item): _number(item, "rms_uv") for item in items}
    lost = Counter({_name(item): _number(item, "lost_seconds") for item in items})
    unplaced = Counter(item.prepared.notes["no_position"] for item in items)
    findings: dict[str, Iterable[str]] = {
        f"Fewer recordings than the usual {usual}": (f"{name} ({n})" for name, n in counts.items() if n < usual),
        f"More recordings than the usual {usual}": (f"{name} ({n})" for name, n in counts.items() if n > usual),
        "Subjects who lack a class": (
            f"{subject} (no {name})" for subject in whole for name, own in seconds.items() if subject not in own
        ),
        f"Under {SHORTEST_SECONDS} s of a class, which may be too little to score": (
            f"{subject} ({time:.3g} s of {name})"
            for name, own in seconds.items()
            for subject, time in own.items()
            if time < SHORTEST_SECONDS
        ),
        "Recordings that give no epoch": (_name(item) for item in items if item.prepared.excluded),
        "No EEG has this amplitude, so check the units": (
            f"{name} ({size:.3g} µV)"
            for name, size in sizes.items()
            if size > 0 and not PLAUSIBLE[0] <= size * 1e-6 <= PLAUSIBLE[1]
        ),
        **{title: _noted(items, note) for note, title in _FAULTS.items()},
        "Gaps or constant signal, whose epochs are rejected": (
            f"{name} ({time:.3g} s)" for name, time in lost.most_common() if time
        ),
        "Channels without a scalp position, which are left out": (
            f"{names} (in {n})" for names, n in unplaced.items() if names
        ),
    }
    for title, found in findings.items():
        cases = list(found)
        if cases:
            yield f"{title}: {some(cases)}."
    yield from _duplicates(items)


def _duplicates(items: Sequence[Item]) -> Iterator[str]:
    """A line per pair of subjects."""
    pairs: dict[object, list[tuple[Item, Item]]] = {}
    for item in items:
        if item.copy_of:
            pairs.setdefault((item.subject, item.copy_of.subject), []).append((item, item.copy_of))
    for (copy, original), *others in pairs.values():
        kind, verb = ("Exact", "is") if copy.is_exact_copy else ("Near", "shares its signal with")
        dataset = "" if original.source == copy.source else f"{original.dataset.label}, "
        more = f", and {len(others)} more match" if others else ""
        dropped = "the copy" if copy.subject == original.subject else copy.subject[1]
        yield (
            f"{kind} duplicate: {_name(copy)} (subject {copy.subject[1]}) {verb} {_name(original)} ({dataset}subject "
            f"{original.subject[1]}){more}. A run leaves {dropped} out."
        )


def _class_seconds(part: Audited) -> dict[str, Counter[str]]:
    """By class and subject: the time that whole epochs cover, and so none in a gap or marked bad."""
    seconds = {name: Counter[str]() for name in part.scheme}
    for item in part.items:
        kept = item.epochs[item.epochs.kept]
        added = np.minimum(np.abs(np.diff(kept.onsets, prepend=-np.inf)), item.prepared.seconds)
        labels = item.span_labels[kept.spans]
        for label, own in enumerate(seconds.values()):
            if label in labels:
                own[item.subject[1]] += added[labels == label].sum()
    return seconds


def _name(item: Item) -> str:
    return item.entry.recording.name


def _number(item: Item, note: str) -> float:
    return float(item.prepared.notes[note])


def _noted(items: Sequence[Item], note: str) -> Iterator[str]:
    return (f"{_name(item)} ({item.prepared.notes[note]})" for item in items if item.prepared.notes[note])


def _range(values: Sequence[float], unit: str) -> str:
    if not values:
        return "none"
    low, middle, high = (f"{float(f'{v:.3g}'):g}" for v in (min(values), statistics.median(values), max(values)))
    return f"{low} {unit}" if low == high else f"{low} to {high} {unit}, median {middle}"


def _tally(values: Iterable[str]) -> str:
    counts = Counter(values)
    return ", ".join(f"{value} (in {n})" if len(counts) > 1 else value for value, n in counts.most_common())
