"""Preprocessors that run other steps in order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pydantic import Field

from mindload import Notes, Preprocessor, Signal
from mindload.component import Component
from mindload.errors import ExcludedError
from mindload.preprocessors import Form
from mindload.signals import Electrodes


class Sequential(Preprocessor):
    """Other steps in order. By default these are the fields that hold a preprocessor."""

    def parts(self) -> tuple[Preprocessor, ...]:
        return tuple(value for _, value in self if isinstance(value, Preprocessor))

    def apply(self, data: Any, notes: Notes) -> Any:
        for step in self.parts():
            data = step.apply(data, notes)
        return data

    def push(self, chunk: Any, state: dict[Any, Any], notes: Notes) -> Any:
        for place, step in enumerate(self.parts()):
            chunk = step.push(chunk, state.setdefault(place, {}), notes)
        return chunk

    def apply_session(self, recordings: list[Any], notes: list[Notes]) -> list[Any]:
        # Each recording is held in one place only, so that a step's input is freed when the step ends.
        current = {place: recordings.pop(0) for place in range(len(notes))}
        for step in self.parts():
            places = [place for place in sorted(current) if not isinstance(current[place], ExcludedError)]
            if places:
                inputs = [current.pop(place) for place in places]
                current.update(zip(places, step.apply_session(inputs, [notes[place] for place in places]), strict=True))
        return [current[place] for place in sorted(current)]

    @property
    def causal(self) -> bool:
        return all(step.causal for step in self.parts())

    @property
    def needs_session(self) -> bool:
        return any(step.needs_session for step in self.parts())

    def electrodes(self, signal: Signal) -> Electrodes | None:
        return next((first.electrodes(signal) for first in self.parts()), None)  # later steps get no raw signal

    def treating_alike(self, sites: tuple[str, ...], dead: tuple[str, ...]) -> Preprocessor:
        return self._with_steps(lambda step: step.treating_alike(sites, dead))

    def joining(self, caps: list[tuple[str, ...]]) -> Preprocessor:
        return self._with_steps(lambda step: step.joining(caps))

    def _with_steps(self, change: Callable[[Preprocessor], Preprocessor]) -> Preprocessor:
        def visit(part: Component) -> Component:
            return change(part) if isinstance(part, Preprocessor) and not isinstance(part, Sequential) else part

        return self.rewritten(visit)

    def after(self, form: Form) -> Form:
        for step in self.parts():
            form = step.after(form)
        return form


class Pipeline(Sequential):
    """Steps of your choice, in order."""

    name = "pipeline"

    steps: tuple[Preprocessor, ...] = Field(min_length=1, description="The steps.")

    @classmethod
    def settings_for(cls, value: Any) -> dict[str, Any] | None:
        return {"steps": value} if isinstance(value, list | tuple) else None

    @property
    def label(self) -> str:
        return self.alias or "+".join(step.label for step in self.steps)

    def parts(self) -> tuple[Preprocessor, ...]:
        return self.steps
