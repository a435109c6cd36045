"""The contract of a preprocessor: one step on one recording, without labels."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from pydantic import Field

from .acquisition import Electrodes
from .component import Component
from .errors import MindloadError
from .signals import Notes, Signal

Form = Literal["signal", "epochs"]


class Preprocessor(Component):
    """A step from a `Signal` or `Epochs` to either. It returns new data and leaves its input as it was.

    Implement `apply` for a step that needs the whole recording, or `push` for a causal one.
    """

    kind = "preprocessor"
    takes: ClassVar[Form] = "signal"
    gives: ClassVar[Form] = "signal"

    def apply(self, data: Any, notes: Notes) -> Any:
        """Process a whole recording, and write to `notes` what was dropped or changed."""
        return self.push(data, {}, notes)

    def push(self, chunk: Any, state: dict[Any, Any], notes: Notes) -> Any:
        """Process the next chunk. `state` starts empty, and is where the step remembers earlier chunks."""
        raise MindloadError(f"The preprocessor '{self.label}' needs the whole recording, so it cannot run on a stream.")

    def electrodes(self, signal: Signal) -> Electrodes | None:
        """How the electrodes of a raw signal compare, if this step knows their sites."""
        return None

    def treating_alike(self, sites: tuple[str, ...], dead: tuple[str, ...]) -> Preprocessor:
        """This step on `sites` alone, if any are given, and with the `dead` ones blank. Most have nothing to change."""
        return self

    @property
    def causal(self) -> bool:
        return type(self).push is not Preprocessor.push

    def after(self, form: Form) -> Form:
        """What this step gives when it is handed `form`."""
        if form != self.takes:
            place = "before" if self.takes == "signal" else "after"
            raise MindloadError(f"The preprocessor '{self.label}' must come {place} the step that cuts epochs.")
        return self.gives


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

    @property
    def causal(self) -> bool:
        return all(step.causal for step in self.parts())

    def electrodes(self, signal: Signal) -> Electrodes | None:
        return next((first.electrodes(signal) for first in self.parts()), None)  # later steps get no raw signal

    def treating_alike(self, sites: tuple[str, ...], dead: tuple[str, ...]) -> Preprocessor:
        def change(step: Component) -> Component:
            if isinstance(step, Preprocessor) and not isinstance(step, Sequential):
                return step.treating_alike(sites, dead)
            return step

        return self.rewritten(change)

    def after(self, form: Form) -> Form:
        for step in self.parts():
            form = step.after(form)
        return form


class Pipeline(Sequential):
    """Steps of your choice, in order."""

    name = "pipeline"

    steps: tuple[Preprocessor, ...] = Field(min_length=1, description="The steps.")

    @property
    def label(self) -> str:
        return self.alias or "+".join(step.label for step in self.steps)

    def parts(self) -> tuple[Preprocessor, ...]:
        return self.steps
