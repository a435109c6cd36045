"""The contract of a measure: a view that gives one number per window."""

from __future__ import annotations

from typing import ClassVar, Literal, NamedTuple

from mindload import View


class Measure(View):
    """A view whose `extract` gives an array of shape (n_epochs, 1), and that says what the number means.

    Any other view that gives one number per window can be measured too, and is taken to rise with workload.

    Attributes
    ----------
    title : str
        What a reader would call it, as in "frontal theta power".
    unit : str
        Of its values, as in "dB".
    under_load : {1, -1, 0}
        Whether it rises or falls with workload; 0 for what is no workload.
    falls_with_muscle : bool
        Whether muscle noise can only lower it.
    needs_every_site : bool
        Whether it sets sites against each other, so that a small cap with a dead one cannot show it.
    unknown : float, optional
        The value that stands for "cannot tell", since a view gives finite numbers alone.
    """

    title: ClassVar[str] = ""
    unit: ClassVar[str] = ""
    under_load: ClassVar[Literal[1, -1, 0]] = 1
    falls_with_muscle: ClassVar[bool] = False
    needs_every_site: ClassVar[bool] = False
    unknown: ClassVar[float | None] = None


class Meaning(NamedTuple):
    """What the results keep of a measure."""

    name: str
    title: str
    unit: str = ""
    under_load: int = 1

    @staticmethod
    def of(view: View) -> Meaning:
        if not isinstance(view, Measure):
            return Meaning(view.label, view.label)
        return Meaning(view.label, view.alias or view.title or view.label, view.unit, view.under_load)

    def amount(self, value: float) -> str:
        """A value with its unit, to the precision that it deserves."""
        decimals = 1 if abs(value) >= 1 else 2 if abs(value) >= 0.1 else 3
        return f"{value:z.{decimals}f} {self.unit}".strip().replace("-", "−")
