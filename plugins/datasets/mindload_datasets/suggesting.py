"""A pattern that might suit the paths in a folder. It is only ever shown, for the user to confirm or correct."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .patterns import SUFFIX

_STAMP = r"\d{2,4}(?:[-._]\d\d?){1,2}[-._]\d{2,4}(?:[-._ T]+\d\d?){2,6}|\d{4}-\d\d-\d\d|\d{6,}"
_WORDS = re.compile(rf"(?:{_STAMP}|[^\W_])+|[\W_]+")
_SUBJECT = re.compile(r"(?<![a-z])(s|p|pp|vp|id|sub|subj|subject|participant|person|user)[\W_]*\d", re.I)
_SESSION = re.compile(r"(?<![a-z])(ses|sess|session|day|visit|trial|run|block|rep|t|d)[\W_]*\d", re.I)


@dataclass(eq=False)
class _Part:
    """One place in the paths, with the text that each has there."""

    texts: list[str]
    before: str = ""  # the constant text that leads up to it
    role: str = ""

    @property
    def values(self) -> list[str]:
        return [text.lower() for text in self.texts]

    @property
    def count(self) -> int:
        return len(set(self.values))

    def is_called(self, words: re.Pattern[str]) -> bool:
        return all(words.search(self.before + text) for text in set(self.texts))

    def pairs_with(self, other: _Part) -> int:
        return len(set(zip(self.values, other.values, strict=True)))

    def written(self) -> str:
        if self.count == 1:
            return re.sub(r"[{}*]", "*", self.texts[0])
        if not self.role:
            return "*"
        prefix = self.texts[0].rstrip("0123456789")
        is_numbered = self.role == "session" and all(text.removeprefix(prefix).isdigit() for text in self.texts)
        return f"{prefix if is_numbered else ''}{{{self.role}}}"


def suggested_pattern(paths: Sequence[str]) -> str | None:
    """For the most numerous kind among these relative paths. None if no part of them looks like a subject."""
    kinds = {path: (path.count("/"), _suffix(path).lower()) for path in paths}
    [(kind, _)] = Counter(kinds.values()).most_common(1)
    suffix = kind[1]
    stems = [path[: len(path) - len(suffix)].split("/") for path in paths if kinds[path] == kind]
    levels = [_parts(list(names)) for names in zip(*stems, strict=True)]
    if not _give_roles([part for level in levels for part in level]):
        return None
    return "/".join([*map(_written_folder, levels[:-1]), _written(levels[-1])]) + suffix


def _suffix(path: str) -> str:
    match = SUFFIX.search(path)
    return match[0] if match else ""


def _parts(names: list[str]) -> list[_Part]:
    """Line names up word by word, from both ends. What is left between them, such as `eyes_open`, stays one part."""
    words = [_WORDS.findall(name) for name in names]
    left: list[_Part] = []
    right: list[_Part] = []
    for end, peeled in ((0, left), (-1, right)):
        while all(len(own) > 1 for own in words) and _line_up(words, end):
            peeled.append(_Part([own.pop(end) for own in words]))
    if not left and not right and all(len(own) > 2 for own in words):  # as with anna_rest and bob_eyes_open
        left = [_Part([own.pop(0) for own in words]) for _ in range(2)]
    parts = _merged([*left, _Part(["".join(own) for own in words]), *reversed(right)])
    before = ""
    for part in parts:
        part.before = before
        before = before + part.texts[0] if part.count == 1 else ""
    return parts


def _line_up(words: list[list[str]], end: int) -> bool:
    return len(set(map(len, words))) == 1 or len({re.sub(r"\d+", "0", own[end].lower()) for own in words}) == 1


def _merged(parts: list[_Part]) -> list[_Part]:
    """Words that always go together, as in eyes_open and mental_math, are one part."""
    merged: list[_Part] = []
    for part in parts:
        earlier = merged[-2] if len(merged) > 1 and merged[-1].count == 1 else None
        is_word = not part.texts[0].isdigit()
        if earlier and is_word and 1 < part.count == earlier.count == part.pairs_with(earlier) < len(part.texts):
            between = merged.pop()
            earlier.texts = ["".join(texts) for texts in zip(earlier.texts, between.texts, part.texts, strict=True)]
        else:
            merged.append(part)
    return merged


def _give_roles(parts: list[_Part]) -> bool:
    varying = [part for part in parts if part.count > 1 and not re.search(_STAMP, part.texts[0])]
    repeating = [part for part in varying if part.count < len(part.texts)]
    subject = next((part for part in varying if part.is_called(_SUBJECT)), None)
    subject = subject or max(repeating or varying, key=lambda part: part.count, default=None)
    if subject is None:
        return False
    subject.role = "subject"
    # A label or a session changes within a person, and is the same for several people.
    crossed = [part for part in repeating if part.pairs_with(subject) > max(part.count, subject.count)]
    sessions = [part for part in crossed if part.is_called(_SESSION)]
    others = sorted((part for part in crossed if part not in sessions), key=lambda part: part.texts[0].isdigit())
    for role, candidates in (("session", sessions), ("label", others)):
        if candidates:
            candidates[0].role = role
    return True


def _written_folder(parts: list[_Part]) -> str:
    """A folder that tells one thing is named by it as a whole, as 2-Back is."""
    roles = [part.role for part in parts if part.count > 1]
    return f"{{{roles[0]}}}" if roles in (["subject"], ["label"]) else _written(parts)


def _written(parts: list[_Part]) -> str:
    if any(part.count > 1 for part in parts) and not any(part.role for part in parts):
        return "*"
    return re.sub(r"\*([\s_.-]*\*)+", "*", "".join(part.written() for part in parts))
