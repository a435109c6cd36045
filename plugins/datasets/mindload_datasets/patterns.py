"""Patterns such as `{subject}/{label}/*.edf`, which say where a path names the subject and the label."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

from mindload import MindloadError

from .labels import plain
from .tables import column_names

Fields: TypeAlias = dict[str, str]
MOST_WILDCARDS = 16
MOST_READINGS = 200  # of one path; with more, none of them can be meant
REMEMBERED_PATHS = 100_000
SEPARATOR = re.compile(r"[\s_.-]")
_TOKEN = re.compile(r"\{([^{}/]*)\}|((?:(?<=/)|^)\*\*/)|(\*+)|([^{}*]+)")
SUFFIX = re.compile(r"\.\w+(\.gz)?$", re.I)


class Token(NamedTuple):
    kind: str  # "field", "folders", "any" or "text"
    text: str = ""  # a field's name, or the text in lower case


@dataclass(frozen=True)
class Pattern:
    text: str
    tokens: tuple[Token, ...]

    @classmethod
    def parse(cls, text: str, synonyms: Mapping[str, str]) -> Pattern:
        """`synonyms` are other names for fields. A faulty pattern raises a `ValueError` that gives the remedy."""
        path = unicodedata.normalize("NFC", text.strip().replace("\\", "/")).removeprefix("./")
        found = list(_TOKEN.finditer(path))
        if sum(len(match[0]) for match in found) < len(path):
            raise ValueError("its braces do not pair up. Write each field as in {subject}")
        if re.match(r"[/~]|\.\./|\w:/", path):
            raise ValueError("it must start inside the folder, as in {subject}/{label}/*.edf")
        tokens = tuple(_token(match, synonyms) for match in found)
        if Token("field", "subject") not in tokens:
            raise ValueError("it needs {subject} where a path names the person, as in {subject}_{label}.edf")
        if sum(token.kind != "text" for token in tokens) > MOST_WILDCARDS:
            raise ValueError(f"it has over {MOST_WILDCARDS} fields and wildcards. One * stands for any text")
        return cls(text, tokens)

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(token.text for token in self.tokens if token.kind == "field"))

    def match(self, paths: Sequence[str], labels: Collection[str] = ()) -> dict[str, Fields]:
        """The fields of each relative path that fits. `labels` are those that are known, as `plain` gives them."""
        readings = {path: self.readings(path) for path in paths}
        certain = {(name, plain(text)) for own in readings.values() if len(own) == 1 for name, text in own[0].items()}
        return {path: self._meant(path, own, labels, certain) for path, own in readings.items() if own}

    def readings(self, path: str) -> list[Fields]:
        """Every way in which a path fits. A pattern may leave the suffix out."""
        path = unicodedata.normalize("NFC", path)
        found = _splits(self.tokens, path) if self.tokens[-1].kind != "field" else ()
        names = [token.text for token in self.tokens if token.kind == "field"]
        readings = []
        for texts in found or _splits(self.tokens, SUFFIX.sub("", path)):
            fields = dict(zip(names, map(str.strip, texts), strict=True))
            repeats_agree = all(plain(fields[name]) == plain(text) for name, text in zip(names, texts, strict=True))
            if repeats_agree and all(fields.values()) and fields not in readings:
                readings.append(fields)
        return readings

    def _meant(
        self, path: str, readings: list[Fields], labels: Collection[str], certain: Collection[tuple[str, str]]
    ) -> Fields:
        """Of several ways to split `p01_eyes_open`, the one that known labels, other paths or its form favour."""
        merits: list[Callable[[Fields], int]] = [
            lambda fields: len(fields.get("label", "")) if plain(fields.get("label", "")) in labels else 0,
            lambda fields: sum((name, plain(text)) in certain for name, text in fields.items()),
            lambda fields: not any(SEPARATOR.search(text) for name, text in fields.items() if name != "label"),
        ]
        for merit in merits:
            if len(readings) > 1:
                best = max(map(merit, readings))
                readings = [fields for fields in readings if merit(fields) == best]
        # Where the others only take in what a * could take as well, the shortest is meant.
        for fields in readings:
            if all(text in other[name] for other in readings for name, text in fields.items()):
                return fields
        first, second = (", ".join(f"{name} '{text}'" for name, text in own.items()) for own in readings[:2])
        raise MindloadError(
            f"{path} fits the pattern {self.text} in several ways: with {first}, or with {second}. Write out more of "
            "the text that all names share, or list the labels in `order`."
        )


def _token(match: re.Match[str], synonyms: Mapping[str, str]) -> Token:
    field, folders, stars, text = match.groups()
    if field is None:
        return Token("folders") if folders else Token("any") if stars else Token("text", _lower(text))
    [name] = column_names([field.strip()], synonyms)
    if not name.isidentifier() or name == "file":
        raise ValueError(f"{{{field}}} is no field. Write {{subject}}, {{label}}, {{session}}, or * for any text")
    return Token("field", name)


def _lower(text: str) -> str:
    """Of the same length, which `str.lower` does not promise."""
    return text.lower() if text.isascii() else "".join(character.lower()[0] for character in text)


@lru_cache(REMEMBERED_PATHS)
def _splits(tokens: tuple[Token, ...], path: str) -> tuple[tuple[str, ...], ...]:
    """The texts that the fields can take. A regular expression would find one way, and hide that there are others."""
    lower = _lower(path)

    @cache
    def rest(place: int, start: int) -> frozenset[tuple[str, ...]]:
        if place == len(tokens):
            return frozenset([()] if start == len(path) else [])
        found = set[tuple[str, ...]]()
        for end in _ends(tokens, place, lower, start):
            taken = (path[start:end],) if tokens[place].kind == "field" else ()
            found.update(taken + later for later in rest(place + 1, end))
            if len(found) > MOST_READINGS:
                raise MindloadError(f"{path} fits the pattern in too many ways. Write out the text between its fields.")
        return frozenset(found)

    return tuple(sorted(rest(0, 0)))


def _ends(tokens: tuple[Token, ...], place: int, path: str, start: int) -> Iterator[int]:
    """Where the token at this place can end."""
    token = tokens[place]
    following = tokens[place + 1] if place + 1 < len(tokens) else Token("text")
    if token.kind == "text":
        if path.startswith(token.text, start):
            yield start + len(token.text)
    elif token.kind == "folders":
        yield from itertools.chain([start], (end + 1 for end in range(start, len(path)) if path[end] == "/"))
    else:
        last = start + len(path[start:].partition("/")[0])
        for end in range(start + (token.kind == "field"), last + 1):
            if following.kind == "text":
                if path.startswith(following.text, end):
                    yield end
            elif _is_break(path, end, Token("field", "subject") in (token, following)):
                yield end


def _is_break(path: str, place: int, beside_subject: bool) -> bool:
    """Whether two fields that touch may meet here: not within a word or a number, nor within a name such as S01."""
    before, after = path[place - 1 : place], path[place : place + 1]
    if before.isalpha() and after.isdigit():
        return not beside_subject
    return not (before + after).isalpha() and not (before + after).isdigit() if before and after else True
