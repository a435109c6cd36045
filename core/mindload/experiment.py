"""An experiment: what to evaluate, from a TOML file, from options or from Python."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationInfo, ValidatorFunctionWrapHandler, model_validator

from .component import Component
from .datasets import Dataset
from .errors import MindloadError
from .evaluators import Data, Evaluator
from .learners import Aligner, Specialist
from .overrides import PAPERS, flat, implied_by, overridden
from .preprocessors import Preprocessor
from .registry import KINDS, Registry
from .settings import Settings, by_name, plain_keys

FORMAT = 2
MOST_BYTES = 1_000_000  # of a file; that of a whole study has about 30,000
# Tables whose keys are names of the user's. Entries of the first four and of `preprocess` also run.
_TABLES = {
    "sources": "dataset",
    "models": "specialist",
    "aligners": "aligner",
    "evaluators": "evaluator",
    "preprocess": "preprocessor",
    "preprocessors": "preprocessor",
    "views": "view",
    "classifiers": "classifier",
}


class Experiment(Settings):
    """The keys of an experiment file, resolved to components.

    `Experiment(dataset={"use": "eegmat", "path": "data"}, models=["stack", "vote"], set={"csp.filters": 4})`
    """

    format: Literal[1, 2] = 2
    dataset: Dataset = by_name("simulated")
    sources: tuple[Dataset, ...] = ()
    labels: str = ""  # the dataset's first scheme
    preprocess: tuple[Preprocessor, ...] = by_name(("stream",), min_length=1)  # alternatives, run side by side
    models: tuple[Specialist, ...] = by_name(("multiband",), min_length=1)
    aligners: tuple[Aligner, ...] = ()
    evaluators: tuple[Evaluator, ...] = Field(min_length=1)
    reference: str = ""  # the evaluator's choice
    seeds: int = Field(3, ge=1, le=1000)
    epochs_per_subject: Annotated[int, Field(ge=4)] | Literal["all"] = 100

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]  # only here to admit names and tables

    @classmethod
    def from_file(cls, path: str | Path, registry: Registry | None = None, **changes: Any) -> Experiment:
        """Read a TOML file. `changes` replace its keys and may use the names that it defines."""
        try:
            if Path(path).stat().st_size > MOST_BYTES:
                raise MindloadError(f"It is larger than {MOST_BYTES:,} bytes, the limit for an experiment file.")
            settings = plain_keys(tomllib.loads(Path(path).read_text("utf-8-sig")))
            if not settings:
                raise MindloadError('It is empty. Name at least the dataset, as in dataset = "simulated".')
            context = {"folder": Path(path).parent, "registry": registry, "variants": _variants(settings)}
            overrides = flat(settings.get("set", {}))
            changes["set"] = {**overrides, **changes.get("set", {})}
            implied = implied_by(overrides, {key: cls.model_fields[key].default[0] for key in PAPERS})
            return cls.model_validate({**implied, **settings, **changes}, context=context)
        except RecursionError:
            raise MindloadError(
                f"{path} is nested too deeply. Define the inner parts under names of their own."
            ) from None
        except OSError as error:
            raise MindloadError(f"Cannot read the experiment file {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise MindloadError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise MindloadError(
                f"{path} is not valid TOML: {error}. Text needs straight quotes, and decimals a point."
            ) from None
        except MindloadError as error:
            raise MindloadError(f"{path}: {error}") from None

    def to_toml(self) -> str:
        """Every setting, resolved. Running it repeats the experiment."""
        settings = self.model_dump() | {"labels": self.scheme}
        for key in _TABLES.keys() & settings.keys():
            settings[key] = {part.label: _without_alias(part.model_dump()) for part in getattr(self, key)}
        return tomli_w.dumps(settings)

    def data(self) -> list[Data]:
        """The target with its sources, once per preprocessing."""
        return [Data(self.dataset, self.scheme, preprocess, self.sources) for preprocess in self.preprocess]

    @property
    def scheme(self) -> str:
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
        context = dict(info.context or {})
        context["variants"] = context.get("variants", {}) | _variants(settings)
        if settings.get("format") == 1:
            settings, context["format"] = PAPERS | settings, 1
        overrides, device = flat(settings.pop("set", {})), settings.pop("device", None)
        settings = {key: item for key, item in settings.items() if key not in ("views", "preprocessors", "classifiers")}
        settings.setdefault("evaluators", "transfer" if settings.get("sources") else "loso")
        if isinstance(steps := settings.get("preprocess"), list) and len(steps) > 1:
            settings["preprocess"] = {"use": "pipeline", "steps": steps}

        def built(key: str) -> list[Any]:
            specs = _listed(settings.get(key, cls.model_fields[key].default), key)
            return [KINDS[_TABLES.get(key, key)].model_validate(spec, context=context) for spec in specs]

        parts = {key: built(key) for key in ("dataset", "sources", "evaluators")}
        if usual := [evaluator.usual_preprocess for evaluator in parts["evaluators"] if evaluator.usual_preprocess]:
            settings.setdefault("preprocess", usual[0])
        parts |= {key: built(key) for key in ("preprocess", "models", "aligners")}
        parts = overridden(parts, overrides, device, context)
        for key, components in {**parts, "sources": parts["dataset"] + parts["sources"]}.items():
            labels = [component.label for component in components]
            if repeated := {label for label in labels if labels.count(label) > 1}:
                raise MindloadError(
                    f"'{min(repeated)}' appears twice ({key}). In an experiment file, give each its own name."
                )
        if len(parts["dataset"]) != 1:
            raise MindloadError("An experiment has one target dataset. Give the others as sources.")
        return cls._checked(settings | parts | {"dataset": parts["dataset"][0]}, handler, "experiment")


def _without_alias(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "alias"}


def _is_named_table(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(entry, Mapping) for entry in value.values())


def _variants(settings: Mapping[str, Any]) -> dict[tuple[str, str], Any]:
    tables = {key: settings[key] for key in _TABLES if _is_named_table(settings.get(key))}
    return {
        (_TABLES[key], name.lower()): (name, entry) for key, table in tables.items() for name, entry in table.items()
    }


def _listed(value: Any, key: str) -> list[Any]:
    if key in _TABLES and _is_named_table(value):
        return list(value)
    return list(value) if isinstance(value, list | tuple) else [value]
