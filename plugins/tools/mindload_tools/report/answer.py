"""What a reader meets first: the answer, the reasons to doubt it, and what the names and words mean."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .exhibits import Table
from .findings import answer, overview
from .glossary import SHAM, terms_in
from .sections import Section
from .stored import StoredRun
from .wording import heading

_SHAM = f"The sham is a control: {SHAM}. It holds no workload, so it should score at chance."


def opening(stored: StoredRun, sections: Iterable[Section]) -> dict[str, Any]:
    """What the page and a notebook both show around the findings."""
    has_sham = any(arm.about["sham"] for arm in stored.all_arms)
    tests = overview(stored)
    return {
        "answer": answer(stored),
        "warnings": stored.sentences("warnings"),
        "sham": _SHAM if has_sham else "",
        "overview": tests,
        "glossary": _models(stored) | _schemes(stored) | terms_in([tests, *_texts(sections)]),
    }


def _models(stored: StoredRun) -> dict[str, str]:
    """What each model and aligner is, by the name that the tables use. Models of one kind share an entry."""
    alike: dict[str, dict[str, None]] = {}
    for part in stored.models:
        alike.setdefault(part["summary"], {})[part["label"]] = None
    names = {", ".join(labels): summary for summary, labels in alike.items()}
    for aligner in stored.of_kind("aligner"):
        names[f"+{aligner['label']}"] = f"The model before the +, with this step added. {aligner['summary']}"
    return names


def _schemes(stored: StoredRun) -> dict[str, str]:
    """What a dataset's name means with its labels in brackets, where a run has several kinds of labels."""
    arms = [arm for arm in stored.all_arms if arm.where != arm.about["dataset"]]
    return {arm.where: f"This dataset, labelled so as to compare {arm.classes}." for arm in arms}


def _texts(sections: Iterable[Section]) -> Iterator[str]:
    for section in sections:
        yield from (f"{finding.text} {finding.evidence}" for finding in section.findings)
        for exhibit in section.exhibits:
            yield f"{exhibit.title} {exhibit.caption}"
            if isinstance(exhibit, Table):
                names = exhibit.shown or exhibit.values.columns
                yield " ".join(heading(str(name)) for name in names)
                yield " ".join(exhibit.values["arm"].astype(str).unique()) if "arm" in names else ""
