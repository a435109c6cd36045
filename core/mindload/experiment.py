"""An experiment, which names what to evaluate, and the contract of the evaluators that turn it into jobs."""

from __future__ import annotations

import tomllib
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import tomli_w
from pydantic import Field, ValidationInfo, ValidatorFunctionWrapHandler, model_validator

from .classifiers import Classifier
from .component import Component, registry_in
from .datasets import Dataset
from .errors import MindloadError
from .jobs import Data, Job, Outcome, Skip, Summary
from .overrides import flat, implied_by, overridden
from .preprocessors import Preprocessor
from .settings import Settings, plain_keys
from .specialists import Specialist
from .views import Aligner, View

FORMAT = 2
MOST_BYTES = 1_000_000  # of a file; that of a whole study has about 30,000


class Evaluator(Component):
    """A question, put as jobs.

    Attributes
    ----------
    usual_preprocess : str
        For experiments that name no preprocessing, if it must be other than the default.
    """

    kind = "evaluator"
    usual_preprocess: ClassVar[str] = ""

    @abstractmethod
    def plan(self, experiment: Experiment) -> Iterable[Job | Skip]:
        """Say what to run, and what cannot run, without reading a signal.

        Returns
        -------
        jobs : iterable of Arm, Request or Skip
            Each with a name of its own.
        """

    def summarise(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        """Give tests, tables and figures.

        Parameters
        ----------
        outcomes : mapping of str to Outcome or Skip
            What came of each planned item, by its name.
        experiment : Experiment
            As for `plan`.
        """
        return Summary()


KINDS: dict[str, type[Component]] = {
    base.kind: base for base in (Dataset, Preprocessor, View, Classifier, Specialist, Aligner, Evaluator)
}
# The keys whose entries run, and the kind of each. Either these or the next may be a table of the user's own names.
_RUNNING: dict[str, type[Component]] = {
    "sources": Dataset, "evaluators": Evaluator, "preprocess": Preprocessor, "models": Specialist, "aligners": Aligner,
}  # fmt: skip
_DEFINING: dict[str, type[Component]] = {"preprocessors": Preprocessor, "views": View, "classifiers": Classifier}


class Experiment(Settings):
    """What to evaluate. The keywords are the keys of an experiment file.

    A component is given as a name, as a table of settings with the name under `use`, as an instance, or as a Python
    object that one stands for. Where several may be given, a dict gives each a name of your own.

    Parameters
    ----------
    dataset : component or DataFrame
        The target. A DataFrame has the columns `file` (paths, MNE Raw or MNE Epochs), `subject` and `label`.
    sources : components, optional
        Other datasets to learn from.
    labels : str, optional
        The label scheme; by default the dataset's first.
    preprocess : components, optional
        A list is steps in order. A dict or tuple is alternatives, which run side by side.
    models : components, optional
        Specialists. A table with `view` and `classifier` makes one: the view may be a function of the epochs or a list
        of views, and the classifier any scikit-learn estimator.
    aligners, evaluators : components, optional
        Each model runs without and with each aligner, under each evaluator.
    reference : str, optional
        The arm that the others are tested against.
    seeds : int, default 3
        Repetitions, each with its own draw of epochs.
    epochs_per_subject : int or "all", default 100
        The budget of that draw.
    set : dict, optional
        Settings of components wherever they are nested, by "NAME.KEY".
    device : str, optional
        For deep models, such as "cpu" or "cuda".
    """

    format: Literal[1, 2] = 2
    dataset: Dataset
    sources: tuple[Dataset, ...] = ()
    labels: str = ""
    preprocess: tuple[Preprocessor, ...] = Field(min_length=1)
    models: tuple[Specialist, ...] = Field(min_length=1)
    aligners: tuple[Aligner, ...] = ()
    evaluators: tuple[Evaluator, ...] = Field(min_length=1)
    reference: str = ""
    seeds: int = Field(3, ge=1, le=1000)
    epochs_per_subject: Annotated[int, Field(ge=4)] | Literal["all"] = 100

    if TYPE_CHECKING:  # the keywords also take names and tables

        def __init__(self, **settings: Any) -> None: ...

    @classmethod
    def from_file(cls, path: str | Path, registry: Any = None, **changes: Any) -> Experiment:
        """Read a TOML file.

        Parameters
        ----------
        path : path
            Paths in the file are relative to it.
        registry : Registry, optional
            In place of the installed plugins.
        **changes
            Replace the file's keys, and may use the names that it defines.
        """
        try:
            if Path(path).stat().st_size > MOST_BYTES:
                raise MindloadError(f"It is larger than {MOST_BYTES:,} bytes, the limit for an experiment file.")
            settings = plain_keys(tomllib.loads(Path(path).read_text("utf-8-sig")))
            if not settings:
                raise MindloadError('It is empty. Name at least the dataset, as in dataset = "NAME".')
            context = {"folder": Path(path).parent, "registry": registry, "variants": _variants(settings)}
            overrides = flat(settings.get("set", {}))
            changes["set"] = {**overrides, **changes.get("set", {})}
            return cls.model_validate({**implied_by(overrides, context), **settings, **changes}, context=context)
        except RecursionError:
            raise MindloadError(f"{path} is nested too deeply. Give the inner parts names of their own.") from None
        except OSError as error:
            raise MindloadError(f"Cannot read the experiment file {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise MindloadError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            remedy = "Text needs straight quotes, and decimals a point."
            raise MindloadError(f"{path} is not valid TOML: {error}. {remedy}") from None
        except MindloadError as error:
            raise MindloadError(f"{path}: {error}") from None

    def to_toml(self) -> str:
        """Every setting, resolved, as the text of a file. Running that repeats the experiment."""
        settings = self.model_dump() | {"labels": self.scheme}
        for key in _RUNNING:
            tables = {part.label: part.model_dump() for part in getattr(self, key)}
            settings[key] = {label: {k: v for k, v in table.items() if k != "alias"} for label, table in tables.items()}
        return tomli_w.dumps(settings)

    def data(self) -> list[Data]:
        """The target with its sources, once per preprocessing."""
        return [Data(self.dataset, self.scheme, preprocess, self.sources) for preprocess in self.preprocess]

    @property
    def scheme(self) -> str:
        """The name of the label scheme, as the dataset spells it."""
        schemes = list(self.dataset.schemes())
        return {name.lower(): name for name in schemes}.get(self.labels.lower(), self.labels) or schemes[0]

    def components(self) -> list[Component]:
        """The components at its top level."""
        return [self.dataset, *self.sources, *self.preprocess, *self.models, *self.aligners, *self.evaluators]

    @model_validator(mode="wrap")
    @classmethod
    def _resolve(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Self:
        if not isinstance(value, Mapping):
            return cls._checked(value, handler, "The experiment")
        settings = plain_keys(value)
        if isinstance(settings.get("format"), int) and settings["format"] > FORMAT:
            raise MindloadError(f"This experiment has format {settings['format']}, which needs a newer mindload.")
        context = {**(info.context or {}), "format": settings.get("format", FORMAT)}
        context["variants"] = context.get("variants", {}) | _variants(settings)
        parts = overridden(_built(settings, context), flat(settings.get("set", {})), settings.get("device"), context)
        for key, components in {**parts, "sources": parts["dataset"] + parts["sources"]}.items():
            labels = [component.label for component in components]
            repeated = {label for label in labels if labels.count(label) > 1}
            if repeated:
                raise MindloadError(f"'{min(repeated)}' appears twice ({key}). In a table, give each its own name.")
        if len(parts["dataset"]) != 1:
            raise MindloadError("An experiment has one target dataset. Give the others as sources.")
        others = {key: item for key, item in settings.items() if key not in ("set", "device", *_DEFINING)}
        experiment = cls._checked(others | parts | {"dataset": parts["dataset"][0]}, handler, "experiment")
        experiment.model_fields_set.intersection_update(settings)  # the plugins' defaults were not set by the user
        return experiment


def _built(settings: Mapping[str, Any], context: dict[str, Any]) -> dict[str, list[Any]]:
    """The components under each key. The earlier keys decide the defaults of the later ones."""
    parts: dict[str, list[Any]] = {}
    for key, base in ({"dataset": KINDS["dataset"]} | _RUNNING).items():
        defaults = registry_in(context).defaults(context["format"], bool(parts.get("sources")))
        usual = [evaluator.usual_preprocess for evaluator in parts.get("evaluators", ()) if evaluator.usual_preprocess]
        given = settings.get(key, usual[0] if usual and key == "preprocess" else defaults.get(key, ()))
        is_steps = key == "preprocess" and isinstance(given, list) and len(given) > 1
        is_several = isinstance(given, list | tuple) or (key != "dataset" and _is_named_table(given))
        specs = list(given) if is_several and not is_steps else [given]
        parts[key] = [base.model_validate(spec, context=context) for spec in specs]
    return parts


def _is_named_table(value: Any) -> bool:
    """Whether it gives components names of the user's, rather than the settings of a single one."""
    if not isinstance(value, Mapping):
        return False
    if all(isinstance(entry, Mapping) for entry in value.values()):
        return True
    return not value.keys() & {"use", *KINDS} and not any(isinstance(entry, str) for entry in value.values())


def _variants(settings: Mapping[str, Any]) -> dict[tuple[str, str], Any]:
    """What the user's own names stand for, by kind and lower-case name."""
    bases = {key: base for key, base in (_RUNNING | _DEFINING).items() if _is_named_table(settings.get(key))}
    return {(bases[key].kind, name.lower()): (name, spec) for key in bases for name, spec in settings[key].items()}
