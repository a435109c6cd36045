"""The contract of a preprocessor: one step on the way from a raw signal to clean epochs, without labels."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from .component import Component
from .errors import ExcludedError, MindloadError
from .signals import Electrodes, Notes, Signal

Form = Literal["signal", "epochs"]


class Preprocessor(Component):
    """A step from a `Signal` or `Epochs` to either. It returns new data and leaves its input as it was.

    Implement `apply` for a step that needs the whole recording, or `push` for a causal one. A step that must treat a
    person's recordings alike implements `apply_session` too.

    Attributes
    ----------
    takes, gives : {"signal", "epochs"}
        The form of its input and of its output.
    """

    kind = "preprocessor"
    takes: ClassVar[Form] = "signal"
    gives: ClassVar[Form] = "signal"

    def apply(self, data: Any, notes: Notes) -> Any:
        """Process a whole recording. Raise `mindload.errors.ExcludedError` to leave it out of the run.

        Parameters
        ----------
        data : Signal or Epochs
            With `data` of shape (n_channels, n_samples) or (n_epochs, n_channels, n_samples), in volts.
        notes : dict
            Where to write what was dropped or changed. Each key becomes a column of qc.csv.

        Returns
        -------
        data : Signal or Epochs
            New data, in volts.
        """
        return self.push(data, {}, notes)

    def push(self, chunk: Any, state: dict[Any, Any], notes: Notes) -> Any:
        """Process the next chunk, like `apply`. `state` starts empty, and is where the step remembers earlier ones."""
        raise MindloadError(f"The preprocessor '{self.label}' needs the whole recording, so it cannot run on a stream.")

    def apply_session(self, recordings: list[Any], notes: list[Notes]) -> list[Any]:
        """Process all recordings of one person's session together, for instance to fit one ICA on them.

        Parameters
        ----------
        recordings : list of Signal or Epochs
            Without those that earlier steps have excluded. The step may empty the list, to free memory.
        notes : list of dict
            One per recording.

        Returns
        -------
        recordings : list of Signal, Epochs or ExcludedError
            In the same order.
        """
        done = []
        for own_notes in notes:
            try:
                done.append(self.apply(recordings.pop(0), own_notes))
            except ExcludedError as exclusion:
                done.append(exclusion.with_traceback(None))  # a traceback would keep the signal alive
        return done

    @property
    def causal(self) -> bool:
        """Whether it can run on a stream."""
        return type(self).push is not Preprocessor.push

    @property
    def needs_session(self) -> bool:
        """Whether what it makes of a recording depends on the session's other recordings."""
        return type(self).apply_session is not Preprocessor.apply_session

    def parts(self) -> tuple[Preprocessor, ...]:
        """The steps that it runs, if it is made of others."""
        return ()

    def electrodes(self, signal: Signal) -> Electrodes | None:
        """How the electrodes of a raw signal compare, if this step knows their sites."""
        return None

    def treating_alike(self, sites: tuple[str, ...], dead: tuple[str, ...]) -> Preprocessor:
        """This step on `sites` alone, if any are given, and with the `dead` ones blank. Most have nothing to change."""
        return self

    def joining(self, caps: list[tuple[str, ...]]) -> Preprocessor:
        """This step for datasets with these caps, so that they share enough sites. Most have nothing to change."""
        return self

    def after(self, form: Form) -> Form:
        """What this step gives when it is handed `form`."""
        if form != self.takes:
            place = "before" if self.takes == "signal" else "after"
            raise MindloadError(f"The preprocessor '{self.label}' must come {place} the step that cuts epochs.")
        return self.gives
