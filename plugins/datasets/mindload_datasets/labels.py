"""From users' labels to ordered classes."""

from __future__ import annotations

import bisect
import json
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mindload import MindloadError, Scheme
from mindload.constants import LEVELS
from mindload.errors import some, suggestion

from .stored import marker_text
from .tables import as_number, folded

LARGEST_CLASS_NUMBER = 9


def plain(label: str) -> str:
    """A label as it is compared: letter case, spacing and a spreadsheet's `.0` do not count."""
    return " ".join(folded(marker_text(label)).split())


def _as_typed(labels: Iterable[str]) -> str:
    """A list as `--set` takes it."""
    words = [label if re.fullmatch(r"[\w -]+", label) else json.dumps(label, ensure_ascii=False) for label in labels]
    return f"[{','.join(words)}]"


@dataclass(frozen=True)
class Labelling:
    owner: str  # the dataset's name, for messages
    order: Sequence[Sequence[str]]  # classes, lowest first, each with the labels that it pools
    bins: Sequence[float]
    ignore: Sequence[str]

    def condition(self, label: str) -> str | None:
        """The condition that a label stands for, or None if it is ignored."""
        label = plain(label)
        if label in map(plain, self.ignore):
            return None
        score = as_number(label) if self.bins else None
        if score is not None:
            return self._bin_names()[bisect.bisect_right(self.bins, score)]
        return label

    def knows(self, label: str) -> bool:
        """Whether a word is a label in its own right. A bare trigger code is not."""
        return plain(label) in {*LEVELS, *(plain(known) for labels in self.order for known in labels)}

    def schemes(self, found: Iterable[str], where: object) -> dict[str, Scheme]:
        classes = self._classes(list(dict.fromkeys(found)), where)
        if len(classes) < 2:
            raise MindloadError(
                f"{where} has {f'only the class {min(classes)}' if classes else 'no class'}, and two are needed. "
                f"Check its labels{f' and {self.owner}.bins' if self.bins else ''}."
            )
        lowest, *_, highest = classes.items()
        extreme = dict([lowest, highest])
        return ({"graded": classes} if len(classes) > 2 else {}) | {"binary": extreme, "extreme": extreme}

    def _classes(self, found: list[str], where: object) -> dict[str, tuple[str, ...]]:
        if self.order:
            pools = [tuple(map(plain, labels)) for labels in self.order]
            listed = [label for pool in pools for label in pool]
            for label in listed:
                if label not in found:
                    hint = suggestion(label, found)
                    raise MindloadError(f"{self.owner}.order lists '{label}', which {where} does not have. {hint}")
                if listed.count(label) > 1:
                    raise MindloadError(f"{self.owner}.order lists '{label}' twice.")
            unlisted = [label for label in found if label not in listed]
            if unlisted:
                ignore = shlex.quote(f"{self.owner}.ignore={_as_typed([*self.ignore, *unlisted])}")
                labels = f"label{'s' if len(unlisted) > 1 else ''} {some(list(map(repr, unlisted)))}"
                raise MindloadError(
                    f"{where} has the {labels}, which {self.owner}.order lacks. Correct or add what belongs in it, or "
                    f"leave the rest out with --set {ignore}."
                )
            return {"+".join(pool): pool for pool in pools}
        for ladder in (self._bin_names(), LEVELS, tuple(map(str, range(LARGEST_CLASS_NUMBER + 1)))):
            if set(found) <= set(ladder):
                return {label: (label,) for label in ladder if label in found}
        scores = [score for score in map(as_number, found) if score is not None]
        if len(scores) == len(found):
            middle = (min(scores) + max(scores)) / 2
            raise MindloadError(
                f"The labels of {where} are scores from {min(scores):g} to {max(scores):g}, not classes. Cut them into "
                f"classes with {self.owner}.bins, as in --set '{self.owner}.bins=[{middle:g}]'. If they are classes "
                f"after all, list them in {self.owner}.order."
            )
        raise MindloadError(
            f"The labels of {where} ({', '.join(found[:20])}) have no order of their own. List them from the lowest "
            f"load to the highest, in the form --set '{self.owner}.order=[LOWEST,...,HIGHEST]'."
        )

    def _bin_names(self) -> tuple[str, ...]:
        count = len(self.bins) + 1
        return {1: (), 2: LEVELS[::2], 3: LEVELS}.get(count, tuple(f"level-{n + 1}" for n in range(count)))
