"""A methods section with its references, as plain text and as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from mindload.engine import walk
from mindload.lazy import pd

from . import latex
from .phrases import phrase
from .stored import Described
from .wording import counted, listed

_LIBRARIES = {
    "mne": ("MNE-Python", "Gramfort et al. 2014, MNE software for processing MEG and EEG data"),
    "scikit-learn": ("scikit-learn", "Pedregosa et al. 2011, Scikit-learn: machine learning in Python"),
    "scipy": ("SciPy", "Virtanen et al. 2020, SciPy 1.0: fundamental algorithms for scientific computing in Python"),
}
_CITED = re.compile("\0([0-9,]+)\0")  # no stored text holds this character


class Prose:
    """Paragraphs by heading, and the references in the order of their first citation."""

    def __init__(self, parts: Mapping[str, Callable[[], Iterator[str]]]) -> None:
        self.references: list[str] = []
        self._told: dict[str, str] = {}
        texts = {heading: " ".join(dict.fromkeys(sentences())) for heading, sentences in parts.items()}
        self._paragraphs = {heading: text.replace("\0\0", ",") for heading, text in texts.items() if text}

    def paragraphs(self) -> dict[str, str]:
        return self._written(str, lambda numbers: f" [{', '.join(numbers)}]")

    def text(self) -> str:
        paragraphs = [f"{heading}. {text}" for heading, text in self.paragraphs().items()]
        references = "\n".join(f"[{count}] {text}" for count, text in enumerate(self.references, 1))
        return "\n\n".join([*paragraphs, references]) + "\n"

    def latex(self) -> str:
        texts = self._written(latex.escaped, lambda numbers: f"~\\cite{{{','.join(f'mindload{n}' for n in numbers)}}}")
        lines = [f"\\paragraph{{{heading}.}} {text}\n" for heading, text in texts.items()]
        items = [f"\\bibitem{{mindload{count}}} {latex.escaped(text)}" for count, text in enumerate(self.references, 1)]
        return "\n".join([*lines, r"\begin{thebibliography}{99}", *items, r"\end{thebibliography}", ""])

    def _written(self, plain: Callable[[str], str], cited: Callable[[list[str]], str]) -> dict[str, str]:
        return {
            heading: "".join(
                cited(piece.split(",")) if count % 2 else plain(piece) for count, piece in enumerate(_CITED.split(text))
            )
            for heading, text in self._paragraphs.items()
        }

    def cite(self, citation: str) -> str:
        works = [work for work in citation.split("; ") if work]
        self.references += [work for work in works if work not in self.references]
        return f"\0{','.join(str(self.references.index(work) + 1) for work in works)}\0" if works else ""

    def phrase(self, component: Described) -> str:
        return phrase(component, self.cite, self._told)

    def preprocessing(self, recipes: Iterable[Described], qc: pd.DataFrame) -> Iterator[str]:
        earlier: dict[str, list[str]] = {}
        for recipe in recipes:
            own = qc[qc["preprocess"] == recipe["label"]]
            steps = [self.phrase(step) for step in walk([recipe]) if not step["parts"]]
            name = f"{recipe['label']}{self.cite(recipe['citation'])}"
            # A variant of an earlier recipe is told by what differs.
            like = next((key for key, known in earlier.items() if len(set(known) ^ set(steps)) <= 4), None)
            changes = _changes(earlier[like], steps) if like else ""
            if changes:
                original = like if like == recipe["label"] else f"{like} ({name})"
                yield f"A variant of {original} ran {changes}."
            else:
                how = "" if recipe["phrase"] else " on its own"
                yield f"Each recording was processed{how} ({name}), in this order: {'; '.join(steps)}."
                if recipe["phrase"]:
                    yield f"{recipe['phrase']}."
            if like is None and "channels_used" in own and own["channels_used"].count():
                yield f"That left {span_of(own['channels_used'])} channels."
            earlier.setdefault(recipe["label"], steps)
            for column in (column for column in own if column.endswith("_skipped")):
                for reason, count in own[column][own[column].fillna("") != ""].value_counts().items():
                    step = column.removesuffix("_skipped").replace("_", "-")
                    yield f"The step '{step}' stood aside in {counted(count, 'recording')} ({reason})."

    def software(self, versions: Mapping[str, str]) -> Iterator[str]:
        libraries = [
            f"{name} {versions[key]}{self.cite(citation)}"
            for key, (name, citation) in _LIBRARIES.items()
            if key in versions
        ]
        yield f"The analysis used {listed(['mindload ' + versions['mindload'], *libraries])}."


def span_of(counts: pd.Series) -> str:
    return "–".join(dict.fromkeys(f"{count:.0f}" for count in (counts.min(), counts.max())))


def _changes(before: list[str], after: list[str]) -> str:
    sides = (("without", before, after), ("with", after, before))
    found = {word: [step for step in own if step not in other] for word, own, other in sides}
    return ", and ".join(f"{word} {'; '.join(steps)}" for word, steps in found.items() if steps)
