"""The n-back task: the order of its blocks, and the letters of each."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["low", "high"]  # the names of classes that every command knows

LEVELS: tuple[Level, Level] = ("low", "high")
BACK = {"low": 0, "high": 2}
LETTERS = "BFHKMQRS"  # unlike in shape and sound
TARGET = "X"  # of the 0-back task
LETTER_SECONDS = 1.5  # from one to the next
BLOCK_LETTERS = 16
PRACTICE_LETTERS = 10
MATCH_SHARE = 0.3
FIRST_BLOCKS = 12
MORE_BLOCKS = 4
MOST_BLOCKS = 24  # each further look at the score is one more chance of a false verdict
REST_SECONDS = 60.0


@dataclass(frozen=True)
class Plan:
    """What one block shows. Every letter takes a key press, so that both levels move the hand alike."""

    kind: Literal["task", "practice", "rest"]
    level: Level
    seconds: float
    letters: str = ""
    matches: tuple[bool, ...] = ()


def level_of(block: int, first: Level) -> Level:
    """For a block counted from 0, in the order ABBA BAAB BAAB ABBA and so on.

    That is Thue and Morse's sequence. Each pair has both levels, any four blocks from a multiple of four cancel a
    linear drift, and eight a quadratic one.
    """
    return LEVELS[(block.bit_count() + LEVELS.index(first)) % 2]


def blocks_planned(done: int) -> int:
    """The length of a calibration of which so many blocks are done."""
    return max(FIRST_BLOCKS, MORE_BLOCKS * math.ceil(done / MORE_BLOCKS))


def n_back(level: Level, generator: random.Random, is_practice: bool = False) -> Plan:
    """A block whose matches are as many, and may lie at the same places, at both levels."""
    count = PRACTICE_LETTERS if is_practice else BLOCK_LETTERS
    places = generator.sample(range(BACK["high"], count), round(MATCH_SHARE * count))
    letters = ""
    for place in range(count):
        wanted = TARGET if level == "low" else letters[-BACK["high"] :][:1]
        others = [letter for letter in LETTERS if letter not in letters[-BACK["high"] :]]
        letters += wanted if place in places else generator.choice(others)
    matches = tuple(place in places for place in range(count))
    return Plan("practice" if is_practice else "task", level, count * LETTER_SECONDS, letters, matches)


def rest(seconds: float | None) -> Plan:
    """A little longer than a decoder needs, since its first windows may be lost to a movement."""
    return Plan("rest", "low", (seconds or REST_SECONDS) + 2)
