"""Numbers and names as a reader expects them."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Container, Iterable

from mindload.lazy import np, pd

MISSING = "–"
_HEADINGS = {
    "auc": "AUC",
    "macro_f1": "Macro-F1",
    "sham_auc": "Sham AUC",
    "p_bh": "p (BH)",
    "p_holm": "p (Holm)",
    "p_wilcoxon": "p (Wilcoxon)",
    "preprocess": "Preprocessing",
    "arm": "Model",
    "saw": "What it saw of the new person",
    "subject": "Person",
    "subjects": "People",
    "scorable_subjects": "People who can be scored",
    **{symbol: symbol for symbol in ("p", "n", "d", "dz")},
}
_SECTIONS = {
    "loso": "New people",
    "kfold": "New people, held out in groups",
    "quality": "Data quality",
    **{name: name.capitalize() for name in ("zero-shot", "cross-session", "within-subject")},
}
_LEVELS = ("low", "easy", "medium", "high", "difficult")
_ACRONYMS = {"auc": "AUC", "f1": "F1", "ica": "ICA", "sd": "SD", "ci": "CI", "eeg": "EEG"}


def number(value: float, decimals: int = 3, signed: bool = False) -> str:
    if math.isnan(value):
        return MISSING
    return f"{value:{'+' if signed else ''}z,.{decimals}f}".replace("-", "−")


def p_value(p: float) -> str:
    """Three decimals, or four where three would round a p onto 0.05."""
    return "< 0.001" if p < 0.001 else number(p, 4 if round(p, 3) == 0.05 else 3)


def column_format(values: pd.Series) -> Callable[[float], str]:
    """One format for a column: counts without decimals, and the others with as many as their size needs."""
    numbers = values.to_numpy(float, na_value=np.nan)
    sizes = np.abs(numbers[np.isfinite(numbers)])
    largest, decimals = sizes.max(initial=0), 3
    if values.dtype.kind in "iu" or (largest > 1 and (sizes % 1 == 0).all()):
        decimals = 0
    elif largest >= 10:
        decimals = 1
    elif 0 < largest < 0.1:
        decimals = min(8, 1 - math.floor(math.log10(largest)))
    return lambda value: number(value, decimals)


def heading(column: str) -> str:
    """A column's name for a reader. A name that is no plain identifier is someone's own text, and stays."""
    if column in _HEADINGS or not re.fullmatch(r"[a-z0-9_]+", column):
        return _HEADINGS.get(column, column)
    text = " ".join(_ACRONYMS.get(word, word) for word in column.split("_")).replace("macro F1", "macro-F1")
    return text if text.startswith("p ") else capitalised(text)


def in_text(column: str) -> str:
    """The same within a sentence."""
    name = heading(column)
    return name if name[:2].isupper() else name[:1].lower() + name[1:]


def section_title(evaluator: str) -> str:
    return _SECTIONS.get(evaluator) or capitalised(evaluator.replace("-", " "))


def titled(what: str, evaluator: str) -> str:
    """The title of a figure or table, which must be understood away from its section."""
    return f"{section_title(evaluator)}: {what}"


def located(where: str, name: str) -> str:
    """A name after that of its data, if there is one."""
    return f"{where}: {name}" if where else name


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(items: Iterable[str], last: str = "and") -> str:
    *others, final = list(items) or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def by_load(classes: Iterable[str]) -> list[str]:
    """Stored columns stand in their order of first use, which the usual names of classes can improve on."""
    names = list(classes)
    return sorted(names, key=_LEVELS.index) if set(names) <= set(_LEVELS) else names


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def slug(text: str) -> str:
    """A name that is safe for a file, a link and a LaTeX label."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:80].strip("-") or "item"


def unused(name: str, taken: Container[str]) -> str:
    """The name, with a number if it is taken."""
    names = itertools.chain([name], (f"{name}-{count}" for count in itertools.count(2)))
    return next(candidate for candidate in names if candidate not in taken)
