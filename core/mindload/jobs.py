"""What an evaluator and the engine exchange: jobs, their outcomes, and a summary of those.

Evaluators work on an *index*: a DataFrame with a row per kept epoch. Folds are selections of its rows, which keep
their row labels. Its columns are:

====================================  ===========================================================================
`dataset`, `source`                   The dataset's name, and its number: 0 for the target, then 1, 2, ...
`subject`, `group`                    The subject's name, and one number per dataset and subject
`person`                              One number per human, who may be in several datasets
`session`, `recording`, `condition`   Their names
`block`                               One number per labelled span of a recording
`onset`, `end`                        In seconds from the start of the recording
`label`                               The class, counted from 0 for the lowest load
`baseline`                            False where the lowest class holds something other than a baseline
====================================  ===========================================================================
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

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
    """The epochs that a job draws on. `Experiment.data()` gives one per preprocessing.

    Parameters
    ----------
    dataset : Dataset
        The target.
    labels : str
        The name of its label scheme.
    preprocess : Preprocessor
        From a raw signal to clean epochs.
    sources : tuple of Dataset
        Other datasets to learn from. They and the target are brought onto the channels that they share.
    """

    dataset: Dataset
    labels: str
    preprocess: Preprocessor
    sources: tuple[Dataset, ...] = ()

    @property
    def datasets(self) -> tuple[Dataset, ...]:
        """The target, then the sources."""
        return self.dataset, *self.sources

    def schemes(self, remedy: str = "Choose a scheme that both have with --labels.") -> list[Scheme]:
        """The target's scheme, then each source's. A source with a single scheme uses it, whatever its name.

        If a source has none that matches, the NotPossibleError ends with `remedy`.
        """
        schemes = [self.dataset.scheme(self.labels)]
        for source in self.sources:
            offered = source.schemes()
            scheme = next(iter(offered.values())) if len(offered) == 1 else offered.get(self.labels)
            if scheme is None or len(scheme) != len(schemes[0]):
                choices = ", ".join(f"{name} ({len(classes)} classes)" for name, classes in offered.items())
                raise NotPossibleError(
                    f"The source '{source.label}' has no labels that match '{self.labels}' ({len(schemes[0])} classes) "
                    f"of '{self.dataset.label}'. It has {choices}. {remedy}".rstrip()
                )
            schemes.append(scheme)
        return schemes


@dataclass(frozen=True, eq=False)
class Holdout:
    """One held-out person of a fold.

    Parameters
    ----------
    scored : DataFrame
        The rows of the index to predict and score. All have one `group`.
    known : DataFrame, optional
        Rows of the same person for the model to adapt on. The engine shows only what the arm's access allows.
    repeat : int, default 0
        A subject's repeats are scored apart and then averaged.
    """

    scored: pd.DataFrame
    known: pd.DataFrame | None = None
    repeat: int = 0


@dataclass(frozen=True, eq=False)
class Fold:
    """One fit, and the people whom it scores. The engine takes the labels from these rows, so a control may alter them.

    Parameters
    ----------
    train : DataFrame
        The rows of the index to fit on.
    holdouts : tuple of Holdout
        One per held-out person.
    reserved : DataFrame, optional
        The training people's baseline or calibration rows, which become `Cohort.reserved`.
    """

    train: pd.DataFrame
    holdouts: tuple[Holdout, ...]
    reserved: pd.DataFrame | None = None


Folds: TypeAlias = Callable[["pd.DataFrame", int], Iterable[Fold]]


@dataclass(frozen=True, eq=False)
class Arm:
    """A model scored over folds, for each seed. Arms that have a fold in common share its work.

    Parameters
    ----------
    name : str
        Unique within its evaluator.
    data : Data
    model : Specialist
    folds : callable
        ``folds(index, seed)`` gives each Fold, or raises NotPossibleError. A control calls it with an altered index.
    aligner : Aligner, optional
    uses_sources : bool, default True
        False for a target-only arm that keeps the channels shared with the sources.
    trains_on_subject : bool, default False
        The engine refuses a fold that trains on a person whom it scores, unless this declares it.
    optional : bool, default False
        If the data do not allow it, skip it instead of ending the run.
    controls : tuple of str, optional
        The names of the Controls to run beside it. By default, those that its access calls for.
    part : str, optional
        Set by an evaluator that is made of others, to the label of the one that planned it. The name is then unique
        within that part, and the results give the part as its evaluator.
    """

    name: str
    data: Data
    model: Specialist
    folds: Folds
    aligner: Aligner | None = None
    uses_sources: bool = True
    trains_on_subject: bool = False
    optional: bool = False
    controls: tuple[str, ...] | None = None
    part: str = ""

    @property
    def access(self) -> Access:
        """The most that the model, the aligner or the folds show of a scored person."""
        return widest([self.model.access(self.aligner), "labelled" if self.trains_on_subject else "none"])


@dataclass(frozen=True, eq=False)
class Request:
    """A job that fits nothing. It asks for the index and, with a `view`, for the stateless features of all epochs.

    Its other parameters are those of `Arm`.
    """

    name: str
    data: Data
    view: View | None = None
    optional: bool = False
    part: str = ""


@dataclass(frozen=True)
class Skip:
    """Something that will not run, and a sentence that says why. `name` and `part` are those of `Arm`."""

    name: str
    reason: str
    part: str = ""


Job: TypeAlias = Arm | Request


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of a job.

    Attributes
    ----------
    job : Arm or Request
    index : DataFrame
        A row per kept epoch of the job's data.
    classes, channels : tuple of str
        Their names. Classes go from the lowest load to the highest.
    qc : DataFrame
        A row per recording, as in qc.csv.
    scores : DataFrame
        An arm's rows of scores.csv, one per seed and subject: `evaluator`, `arm`, `dataset`, `labels`, `preprocess`,
        `source`, `model`, `aligner`, `access`, `seed`, `subject`, `n_epochs`, `auc`, `macro_f1`, `balanced_accuracy`
        and `shared_training`. A subject with one class has NaN scores. Empty for a request.
    predictions : DataFrame
        A row per seed and scored epoch: `evaluator`, `arm`, `seed`, `repeat`, `dataset`, `subject`, `session`,
        `recording`, `onset`, `label` (the class's name) and a `p_CLASS` for each class. Empty for a request.
    features : ndarray, shape (n_epochs, ...), or None
        What a request's view gives, in the order of the index.
    facts : sequence of mapping
        One per seed and fold: `seed`, `subjects` (the names of those held out), `seconds_per_epoch` (to predict), and
        what `Predictor.facts` gives.
    controls : mapping of str to Outcome or Skip
        What came of each of an arm's Controls, by its name.
    """

    job: Job
    index: pd.DataFrame
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    qc: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    features: Array | None = None
    facts: Sequence[Mapping[str, Any]] = ()
    controls: Mapping[str, Outcome | Skip] = field(default_factory=dict)


class Control(NamedTuple):
    """A check that the engine runs beside the arms of every evaluator, by scoring their models on altered folds.

    Attributes
    ----------
    name : str
        scores.csv gets the columns NAME_auc and NAME, the verdict. comparisons.csv gets the worse verdict of a test's
        two arms as NAME, and the tests of an arm that failed leave the corrected family.
    accesses : tuple of str
        It runs for each arm with one of these.
    folds : callable
        From an arm's folds to the control's.
    judge : callable
        From an arm's name and the control's Outcome or Skip, to the verdict and a sentence for the run's notes.
    warnings : mapping of str to str
        What the command line prints beside a test, by verdict.
    """

    name: str
    accesses: tuple[Access, ...]
    folds: Callable[[Folds], Folds]
    judge: Callable[[str, Outcome | Skip], tuple[Literal["passed", "not testable", "failed"], str]]
    warnings: Mapping[str, str]


@dataclass(frozen=True)
class Figure:
    """A figure, described by the stored table that it is drawn from, so that it can be redrawn without refitting.

    Parameters
    ----------
    kind : str
        Such as "forest", "bars", "curve", "matrix", "scalp" or "table".
    table : str
        A key of `Summary.tables`, or "scores", "comparisons" or "qc".
    title : str
    options : mapping
        The column that plays each role, as in ``{"label": "arm", "value": "auc"}``; by default, that of its own name.

    Notes
    -----
    Every drawing needs the role `value`, and may have `panel`. Beside it, "forest" and "bars" need `label`, and "curve"
    needs `x`; these may have `low`, `high` and `series`. "paired" needs `subject` and `label`, and "matrix" needs `row`
    and `column`. "scalp" needs `channel` and its position `x` (right), `y` (nose) and `z` (up), and may have `series`.

    Other options are the texts `caption`, `section`, `axis`, `x_axis`, `row_axis` and `column_axis`; `line`, a
    reference value; `limits`, which the scale must include; `log_x`; and `where`, as {column: value}, to use only some
    rows. A "table" takes the `columns` to show, and `detail` to let the scores go first. A "matrix" with `panel`,
    `low`, `high` and both axes' names is also printed, if `terminal` is true.
    """

    kind: str
    table: str
    title: str
    options: Mapping[str, Any] = field(default_factory=dict)


class HypothesisTest(TypedDict, total=False):
    """A row of comparisons.csv, before correction. Further keys become further columns.

    Attributes
    ----------
    arm, reference : str
        What is compared: usually the names of two arms.
    metric : str
        Such as "auc". A run's tests are corrected together, metric by metric.
    n : int
        Subjects.
    difference, ci_low, ci_high, dz, p : float
        The mean of arm minus reference, its 95% interval, Cohen's dz, and the two-sided p.
    family : bool, default True
        False keeps a secondary test out of the correction, and so out of the findings.
    datasets : tuple of str
        Those that a test of something other than arms rests on, so that a confounded one voids it. This is no column.
        By default the one in the column `dataset`, or else all.
    evaluator : str
        By default the label of the evaluator that returns it.
    """

    arm: str
    reference: str
    metric: str
    n: int
    difference: float
    ci_low: float
    ci_high: float
    dz: float
    p: float
    family: bool
    datasets: tuple[str, ...]
    evaluator: str


@dataclass
class Summary:
    """An evaluator's findings.

    Parameters
    ----------
    tests : list of HypothesisTest
    tables : dict of str to DataFrame
        Each is stored as tables/NAME.csv, and shown in the report.
    figures : dict of str to Figure
    notes : list of str
        Sentences for the terminal and the report.
    scores, predictions : DataFrame, optional
        In place of the arms' own, with the columns that those have in `Outcome`.
    """

    tests: list[HypothesisTest] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scores: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None


def finished(outcomes: Mapping[str, Outcome | Skip]) -> Sequence[Outcome]:
    """The outcomes that were not skipped."""
    return [outcome for outcome in outcomes.values() if isinstance(outcome, Outcome)]
