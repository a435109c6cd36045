"""Finding what follows the class beside workload: filters, rates, gains, caps and lost epochs.

A model scores as well on any of these as on workload, and no held-out subject or sham can tell.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..lazy import np, pd
from ..signals import Electrodes
from .acquisition import EDGES, MIDDLE, Acquisition

HIGHEST_USED = 50.0  # Hz; a stated low-pass above this, or a high-pass under LOWEST_USED, does not reach the models
LOWEST_USED = 0.5
CLEAR_SHARE = 0.1  # of the subjects, and two at least, in whom a clear difference must go one way


class Trait(NamedTuple):
    """Something in which a person's classes should be alike."""

    words: str
    unit: str
    clear: float  # a difference of this size counts even in a few people
    common: float = math.inf  # one of this size counts if most people have it
    most: float = 0.6  # the share of the subjects that is meant by that
    fewest: int = 4


RATE = Trait("the sampling rate", "Hz", 5)
HIGH_PASS = Trait("the high-pass that the files state", "Hz", 0.1)
LOW_PASS = Trait("the low-pass that the files state", "Hz", 7, 2)  # one at 45 Hz only touches the highest band
LEVELS = (
    Trait("the signal's size at {}–{} Hz, as from another gain or unit,".format(*MIDDLE), "dB", 15, 4, 0.8),
    Trait("the share of power at {}–{} Hz, as from another high-pass,".format(*EDGES[0]), "dB", 25, 7),
    Trait("the share of power at {}–{} Hz, as from another high-pass,".format(*EDGES[1]), "dB", 20, 10),
    *(
        Trait(f"the share of power at {low}–{high} Hz, as from a low-pass or muscle,", "dB", 20, 8)
        for low, high in EDGES[2:]
    ),
)
# Files that were cleaned one by one differ in this by chance, so nearly everyone must agree.
REMOVED = Trait("the number of components removed or channels rebuilt before saving", "", math.inf, 0.5, 0.9, 6)
ROUGHNESS = Trait("the disagreement of neighbouring sites, as from misnamed channels,", "dB", 8, 4)
KEPT = Trait("the share of the signal that is usable", "%", 60, 25)
CAP = Trait("the number of channels", "", 0.5)
DEAD = Trait("the number of dead channels", "", 0.5)
REPAIRED = Trait("the share of recordings with a channel rebuilt", "%", math.inf, 50)
SKIPPED = Trait("the number of cleaning steps that stood aside", "", 0.5)


class Block(NamedTuple):
    """A labelled span of a recording."""

    subject: str
    label: int
    weight: float  # its length, in any unit
    traits: Mapping[Trait, float]


def acquisition_traits(acquisition: Acquisition, electrodes: Electrodes | None, span: int) -> dict[Trait, float]:
    high_pass, low_pass = acquisition.passband
    stated = {RATE: acquisition.rate, HIGH_PASS: max(high_pass, LOWEST_USED), LOW_PASS: min(low_pass, HIGHEST_USED)}
    if electrodes and span in electrodes.spans:
        stated[ROUGHNESS] = electrodes.roughness[electrodes.spans == span].item()
    return stated | {REMOVED: acquisition.removed} | dict(zip(LEVELS, acquisition.levels[span].tolist(), strict=True))


def find_confounds(blocks: Iterable[Block], classes: Sequence[str]) -> list[str]:
    """A sentence for each trait that differs between the classes in the same direction from person to person."""
    rows = [
        (trait, block.subject, block.label, block.weight, block.weight * value)
        for block in blocks
        for trait, value in block.traits.items()
        if block.weight and np.isfinite(value)
    ]
    table = pd.DataFrame(rows, columns=["trait", "subject", "label", "weight", "total"])
    found: list[str] = []
    for trait, own in table.groupby("trait", sort=False):
        sums = own.groupby(["subject", "label"])[["weight", "total"]].sum()
        means = (sums["total"] / sums["weight"]).unstack("label")
        found += itertools.islice(_differences(trait, means, classes), 1)
    return found


def _differences(trait: Trait, means: pd.DataFrame, classes: Sequence[str]) -> Iterator[str]:
    """`means` has a row per subject and a column per class."""
    for lower, higher in itertools.combinations(means.columns, 2):
        differences = (means[higher] - means[lower]).dropna()
        people = len(differences)
        rules = {
            trait.clear: max(min(2, people), CLEAR_SHARE * people, 1),
            trait.common: max(trait.fewest, trait.most * people),
        }
        for size, needed in rules.items():
            # A difference that goes either way adds noise, and favours no class.
            signs = np.sign(differences[differences.abs() >= size])
            net = signs.sum()
            if abs(net) >= max(needed, len(signs) / 2):
                affected = differences[np.sign(net) * differences >= size]
                amount = f"{abs(affected.median()):.3g} {trait.unit}".strip()
                yield (
                    f"In {len(affected)} of {people} subjects, {trait.words} is {'higher' if net > 0 else 'lower'} in "
                    f"'{classes[higher]}' than in '{classes[lower]}', by about {amount}."
                )
                break


def confounded(dataset: str, sentences: Sequence[str]) -> str:
    """What a user must read before any score."""
    return (
        f"The classes of '{dataset}' differ in more than workload. {' '.join(sentences)} A model can score on that "
        "alone, so no score or difference on these data is a finding. Record or export every class alike."
    )
