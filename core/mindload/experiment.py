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
from .errors import MindloadError, suggestion
from .evaluators import Data, Evaluator
from .learners import Aligner, Specialist
from .preprocessors import Preprocessor
from .registry import KINDS, Registry
from .settings import Settings, by_name, plain_keys

FORMAT = 2
FORMAT_1_DEFAULTS = {"preprocess": "paper", "models": "stack"}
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
    def from_file(
        cls, path: str | Path, registry: Registry | None = None, defaults: Mapping[str, Any] = {}, **changes: Any
    ) -> Experiment:
        """Read a TOML file. `changes` replace its keys and may use the names that it defines; `defaults` fill gaps."""
        try:
            if Path(path).stat().st_size > MOST_BYTES:
                raise MindloadError(f"It is larger than {MOST_BYTES:,} bytes, the limit for an experiment file.")
            settings = plain_keys(tomllib.loads(Path(path).read_text("utf-8-sig")))
            if not settings:
                raise MindloadError('It is empty. Name at least the dataset, as in dataset = "simulated".')
            context = {"folder": Path(path).parent, "registry": registry, "variants": _variants(settings)}
            changes["set"] = {**_flat(settings.get("set", {})), **changes.get("set", {})}
            implied = _implied_by_settings(_flat(settings.get("set", {})))
            return cls.model_validate({**defaults, **implied, **settings, **changes}, context=context)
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
            settings, context["format"] = FORMAT_1_DEFAULTS | settings, 1
        overrides, device = _flat(settings.pop("set", {})), settings.pop("device", None)
        settings = {key: item for key, item in settings.items() if key not in ("views", "preprocessors", "classifiers")}
        settings.setdefault("evaluators", "transfer" if settings.get("sources") else "loso")
        if isinstance(steps := settings.get("preprocess"), list) and len(steps) > 1:
            settings["preprocess"] = {"use": "pipeline", "steps": steps}
        parts: dict[str, list[Any]] = {}
        for key in ("dataset", "sources", "evaluators", "preprocess", "models", "aligners"):
            if key == "preprocess" and (
                usual := [e.usual_preprocess for e in parts["evaluators"] if e.usual_preprocess]
            ):
                settings.setdefault(key, usual[0])
            specs = _listed(settings.get(key, cls.model_fields[key].default), key)
            parts[key] = [KINDS[_TABLES.get(key, key)].model_validate(spec, context=context) for spec in specs]
        parts = _overridden(parts, overrides, device, context)
        for key, components in {**parts, "sources": parts["dataset"] + parts["sources"]}.items():
            labels = [component.label for component in components]
            if repeated := {label for label in labels if labels.count(label) > 1}:
                raise MindloadError(
                    f"'{min(repeated)}' appears twice ({key}). In an experiment file, give each its own name."
                )
        if len(parts["dataset"]) != 1:
            raise MindloadError("An experiment has one target dataset. Give the others as sources.")
        return cls._checked(settings | parts | {"dataset": parts["dataset"][0]}, handler, "experiment")


def _implied_by_settings(overrides: Mapping[str, Any]) -> dict[str, str]:
    """A file need not state its format. One that sets a part which only format 1's defaults have is of that format."""
    named = {path.partition(".")[0].rpartition(":")[2].lower() for path in overrides}
    implied = {}
    for key, former in FORMAT_1_DEFAULTS.items() if named else ():
        [present] = Experiment.model_fields[key].default
        before, now = (KINDS[_TABLES[key]].named(name) for name in (former, present))
        if named & {part.label for part in before.walk()} - {*now.nested(), *(part.label for part in now.walk())}:
            implied[key] = former
    return implied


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


def _flat(table: Any) -> dict[str, Any]:
    """`{"bandpass": {"high": 30}}` as `{"bandpass.high": 30}`."""
    if not isinstance(table, Mapping):
        raise MindloadError("`set` must be a table, such as set.bandpass.high = 30.")
    flat: dict[str, Any] = {}
    for name, value in table.items():
        nested = isinstance(value, Mapping) and "." not in name
        flat |= {f"{name}.{key}": item for key, item in value.items()} if nested else {name: value}
    return flat


def _owner_of(name: str) -> str:
    """The option that brings in a part of the paper's recipe or model, if this names one."""
    for option, key in (("--preprocess", "preprocess"), ("--model", "models")):
        papers = FORMAT_1_DEFAULTS[key]
        if any(part.label == name for part in KINDS[_TABLES[key]].named(papers).walk()):
            return f"{option} {papers}"
    return ""


def _overridden(
    parts: dict[str, list[Any]], overrides: Mapping[str, Any], device: str | None, context: Mapping[str, Any]
) -> dict[str, list[Any]]:
    """Apply each `[KIND:]NAME.KEY` to every component with that name, wherever it is nested."""

    def change(targets: set[tuple[str, str]], key: str, value: Any) -> dict[str, list[Any]]:
        def update(part: Component) -> Component:
            return part.updated({key: value}, context) if (part.kind, part.label) in targets else part

        return {name: [top.rewritten(update) for top in tops] for name, tops in parts.items()}

    def used() -> list[Component]:
        return [part for tops in parts.values() for top in tops for part in top.walk()]

    for path, value in overrides.items():
        address, _, key = path.partition(".")
        kind, _, name = address.rpartition(":")
        kind = kind and (context.get("registry") or Registry.installed()).kind_named(kind)
        named = [part for part in used() if part.label.lower() == name.lower() and kind in ("", part.kind)]
        # A recipe's steps also answer to their roles in it, such as `bandpass`.
        roles = {role: steps for recipe in parts["preprocess"] for role, steps in recipe.nested().items()}
        if not named and kind in ("", "preprocessor"):
            named = roles.get(name.lower(), [])
        if not named or not key:
            hint = suggestion(name, [*(part.label for part in used()), *roles]) if key else "Write NAME.KEY=VALUE."
            if key and (owner := _owner_of(name.lower())):
                hint = f"It is a part of `{owner}`, so add that option."
            raise MindloadError(f"The setting {path} matches no component of this experiment. {hint}")
        having = [part for part in named if key.partition(".")[0].replace("-", "_") in type(part).model_fields]
        targets = {(part.kind, part.label) for part in having or named[-1:]}
        if len({kind for kind, _ in targets}) > 1:
            choices = " or ".join(f"{kind}:{label}.{key}" for kind, label in sorted(targets))
            raise MindloadError(f"The setting {path} is ambiguous. Write {choices}.")
        parts = change(targets, key, value)
    if device:
        parts = change({(p.kind, p.label) for p in used() if "device" in type(p).model_fields}, "device", device)
    return parts
