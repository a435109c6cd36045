"""What an evaluator and the engine exchange: jobs, their outcomes, and a summary of those.

Evaluators work on an *index*: a DataFrame with a row per kept epoch and the columns `dataset`, `source` (0 for the
target, then 1, 2, ...), `subject`, `group` (one number per dataset and subject), `person` (one number per human, who
may be in several datasets), `session`, `recording`, `block` (one number per labelled span), `onset`, `end`,
`condition`, `label` and `baseline` (false where the lowest class holds something else). Folds are selections of
its rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .cohort import Access, widest
from .datasets import Dataset, Scheme
from .errors import NotPossibleError
from .lazy import pd
from .preprocessors import Preprocessor
from .signals import Array
from .specialists import Specialist
from .views import Aligner, View


@dataclass(frozen=True)
class Data:
    """The epochs that a job draws on. The target and the sources are brought onto the channels that they share."""

    dataset: Dataset
    labels: str
    preprocess: Preprocessor
    sources: tuple[Dataset, ...] = ()

    @property
    def datasets(self) -> tuple[Dataset, ...]:
        """The target, then the sources."""
        return self.dataset, *self.sources

    def schemes(self) -> list[Scheme]:
        """The target's scheme, then each source's. A source with a single scheme uses it, whatever its name."""
        schemes = [self.dataset.scheme(self.labels)]
        for source in self.sources:
            offered = source.schemes()
            scheme = next(iter(offered.values())) if len(offered) == 1 else offered.get(self.labels)
            if scheme is None or len(scheme) != len(schemes[0]):
                choices = ", ".join(f"{name} ({len(classes)} classes)" for name, classes in offered.items())
                raise NotPossibleError(
                    f"The source '{source.label}' has no labels that match '{self.labels}' ({len(schemes[0])} classes) "
                    f"of '{self.dataset.label}'. It has {choices}. Choose a scheme that both have with --labels."
                )
            schemes.append(scheme)
        return schemes


@dataclass(frozen=True, eq=False)
class Holdout:
    """One person's epochs to score, and those of their epochs that the runner may disclose under the arm's access."""

    scored: pd.DataFrame
    known: pd.DataFrame | None = None
    repeat: int = 0  # a subject's repeats are scored apart and then averaged


@dataclass(frozen=True, eq=False)
class Fold:
    """One fit. A control may change the `label` column of any of these rows."""

    train: pd.DataFrame
    holdouts: tuple[Holdout, ...]
    reserved: pd.DataFrame | None = None  # becomes `Cohort.reserved`


@dataclass(frozen=True, eq=False)
class Arm:
    """A model scored over folds, for each seed. Arms that have a fold in common share its work."""

    name: str  # unique within its evaluator
    data: Data
    model: Specialist
    folds: Callable[[pd.DataFrame, int], Iterable[Fold]]  # from the index and a seed; may raise NotPossibleError
    aligner: Aligner | None = None
    uses_sources: bool = True  # False for a target-only arm that keeps the shared channels
    trains_on_subject: bool = False  # must be declared for folds that train on the people whom they score
    optional: bool = False  # if it is not possible, skip it instead of failing the run

    @property
    def access(self) -> Access:
        return widest([self.model.access(self.aligner), "labelled" if self.trains_on_subject else "none"])


@dataclass(frozen=True, eq=False)
class Request:
    """A plain request for the index, and for a view's stateless features of all its epochs."""

    name: str
    data: Data
    view: View | None = None
    optional: bool = False


@dataclass(frozen=True)
class Skip:
    """Something that will not run, and why."""

    name: str
    reason: str


Job: TypeAlias = Arm | Request


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of a job. An arm has `scores` and `predictions`; a request has `features`, in the index's order."""

    job: Job
    index: pd.DataFrame
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    qc: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    features: Array | None = None
    facts: Sequence[Mapping[str, float]] = ()  # per fold: `seed`, `seconds_per_epoch` and the predictor's `facts`


@dataclass(frozen=True)
class Figure:
    """A figure, described by the stored table that it is drawn from, so that it can be redrawn without refitting."""

    kind: str
    table: str
    title: str
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Summary:
    """An evaluator's findings."""

    tests: list[dict[str, Any]] = field(default_factory=list)  # rows of comparisons.csv, before correction
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scores: pd.DataFrame | None = None  # rows of scores.csv, if they are other than the arms' own
    predictions: pd.DataFrame | None = None  # likewise


def finished(outcomes: Mapping[str, Outcome | Skip]) -> Sequence[Outcome]:
    """The outcomes that were not skipped."""
    return [outcome for outcome in outcomes.values() if isinstance(outcome, Outcome)]
