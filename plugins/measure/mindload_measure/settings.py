"""What to measure, from keywords or from the file that a measurement writes."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import Field

from mindload import Dataset, MindloadError, Preprocessor, View
from mindload.overrides import flat, overridden
from mindload.settings import LocalPath, Settings, plain_keys
from mindload_tools.decoders import portable

USUAL = ("theta-alpha", "frontal-theta", "parietal-alpha", "engagement", "portable", "heart-rate")
ARTEFACTS = ("blink-rate", "muscle")  # always measured, since the report checks every finding against them
DECODER = "decoder"


class Measurement(Settings):
    """The keys of a measurement's experiment.toml, resolved."""

    format: Literal[2] = 2
    dataset: Dataset
    preprocess: Preprocessor
    measures: tuple[View, ...]
    primary: str  # the name of one of them, or DECODER
    baseline: str = Field("", coerce_numbers_to_str=True)
    decoder: LocalPath | None = None
    effect: float | None = Field(None, ge=0.01, le=10)

    @staticmethod
    def of(given: Mapping[str, Any], folder: Path = Path()) -> Measurement:
        """From keys that may give components by name, leave some out, and change others with `set`."""
        settings, context = plain_keys(given), {"folder": folder}
        named = settings.get("measures") or USUAL
        named = list(named) if isinstance(named, list | tuple) else [named]
        if portable.is_named(settings.get("decoder") or ""):  # that decoder reads the measure of its name
            settings["decoder"] = None
            named = [portable.NAME if spec == DECODER else spec for spec in named]
            named += [] if portable.NAME in named else [portable.NAME]
        views = [View.model_validate(spec, context=context) for spec in named if spec != DECODER]
        views += [View.named(name) for name in ARTEFACTS if all(view.name != name for view in views)]
        parts: dict[str, list[Any]] = {
            "dataset": [Dataset.model_validate(settings.get("dataset"), context=context)],
            "sources": [],
            "preprocess": [Preprocessor.model_validate(settings.get("preprocess") or "clean", context=context)],
            "measures": views,
        }
        parts = overridden(parts, flat(settings.pop("set", None) or {}), None, context)
        settings |= {
            "dataset": parts["dataset"][0],
            "preprocess": parts["preprocess"][0],
            "measures": parts["measures"],
        }
        settings.setdefault("primary", DECODER if named[0] == DECODER else parts["measures"][0].label)
        return Measurement.model_validate(settings, context=context)

    @staticmethod
    def from_file(path: Path, changes: Mapping[str, Any]) -> Measurement:
        """Read what `to_toml` wrote. `changes` replace its keys."""
        try:
            settings = tomllib.loads(path.read_text("utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise MindloadError(f"Cannot read the experiment file {path}: {error}.") from None
        if "measures" in changes:
            settings.pop("primary", None)
        return Measurement.of({**settings, **changes}, path.parent)

    def to_toml(self) -> str:
        """Every setting. `mindload measure` on it repeats the measurement."""
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))

    def check(self, has_decoder: bool) -> None:
        """Refuse what cannot work, before any signal is read."""
        names = [view.label for view in self.measures] + [DECODER] * has_decoder
        if len(set(names)) < len(names):
            raise MindloadError(f"A measure appears twice among {', '.join(names)}. Give one an alias.")
        if self.primary not in names:
            raise MindloadError(f"The primary measure '{self.primary}' is not measured. For a decoder, add --decoder.")
        for view in self.measures:
            view.check_installed()
            if view.stages != ("vector",):
                raise MindloadError(f"The view '{view.label}' gives no single number per window, so it is no measure.")
