"""What a measurement found, in memory and as a folder."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mindload.cli import columns
from mindload.engine import ResultsFolder, shown_figures
from mindload.lazy import pd

from .design import by_person
from .measures import Meaning

FORMAT = 2
_MAIN = ("measures", "comparisons", "qc")


@dataclass(frozen=True, eq=False, repr=False)
class Measured:
    """The answer of `measure`, with its tables. It prints as text, and a notebook shows a summary.

    Attributes
    ----------
    windows : DataFrame
        A row per window and measure: `subject, session, recording, condition, onset, measure, value`, with the onset
        in seconds.
    measures : DataFrame
        A row per recording, condition and measure: the mean `value` of its `n_epochs` windows, its `change` from the
        baseline if there is one, and the other columns of your table.
    comparisons : DataFrame
        A row per measure and pair of conditions: `condition` minus `reference`, its 95% interval, `dz`, `p`, and the
        corrected `p_holm` on which findings rest.
    qc : DataFrame
        A row per recording: what was kept, changed or excluded, and why.
    tables : dict of str to DataFrame
        `people`, `groups`, `correlations`, `reliability`, `planning`, `spectra` and `scalp`, where the data allow.
    experiment : str
        Every setting, as TOML.
    provenance : dict
        The `answer`, the `doubts` and `notes` beside it, the versions, and a hash of each input file.
    folder : Path or None
        Where all this is stored, if it is.
    """

    windows: pd.DataFrame
    measures: pd.DataFrame
    comparisons: pd.DataFrame
    qc: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    experiment: str
    provenance: dict[str, Any]
    folder: Path | None = None

    @property
    def answer(self) -> str:
        """Two or three plain sentences."""
        return " ".join(self.provenance["answer"])

    @property
    def doubts(self) -> list[str]:
        """What must be read beside the answer, such as that blinks could explain it."""
        return list(self.provenance["doubts"])

    def __repr__(self) -> str:
        paragraphs = [self.answer, *(f"Caution: {doubt}" for doubt in self.doubts)]
        stored = [f"Results are in {self.folder}; open {self.folder / 'report.html'}"] if self.folder else []
        notes = "\n".join([*(textwrap.fill(note, 110) for note in self.provenance["notes"]), *stored])
        return "\n\n".join([*(textwrap.fill(text, 110) for text in paragraphs), self._means(), notes]).strip()

    def _means(self) -> str:
        conditions = self.provenance["conditions"]
        rows = [["mean over people", *conditions, ""]]
        for meaning in (Meaning(**stored) for stored in self.provenance["measures"]):
            means = by_person(self.measures, meaning.name, conditions).mean()
            rows.append([meaning.name, *(f"{value:z.2f}" for value in means), meaning.unit])
        return columns(rows)

    def _repr_html_(self) -> str:
        from ._page import summary_html

        return summary_html(self._contents(), self.provenance)

    def plot(self, name: str | None = None) -> Any:
        """Draw the report's figures.

        Parameters
        ----------
        name : str, optional
            One of "people", "differences", "spectra", "scalp" and "time". By default, all.

        Returns
        -------
        matplotlib.figure.Figure, or a dict of them by name
        """
        from ._page import figures

        return shown_figures([figures(self._contents(), self.provenance)], name)

    def write(self, folder: str | Path) -> Measured:
        """Store the tables and the report in a new or empty folder, whole or not at all. Returns them with `folder`."""
        from ._page import report_files

        main = {name: getattr(self, name) for name in _MAIN}
        stored = ResultsFolder(main, self.tables, {"windows": self.windows}, self.experiment, self.provenance)

        def add_report(draft: Path) -> None:
            for name, content in report_files(self._contents(), self.provenance, self.experiment).items():
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(content)

        stored.write(Path(folder), FORMAT, add_report)
        return replace(self, folder=Path(folder))

    @staticmethod
    def load(folder: str | Path) -> Measured:
        """Read a folder that `mindload measure` or `write` made."""
        stored = ResultsFolder.read(Path(folder), FORMAT, _MAIN, ["windows"])
        rest = stored.tables, stored.experiment, stored.provenance, Path(folder)
        return Measured(
            stored.large["windows"], stored.main["measures"], stored.main["comparisons"], stored.main["qc"], *rest
        )

    def _contents(self) -> dict[str, pd.DataFrame]:
        return self.tables | {name: getattr(self, name) for name in ("windows", *_MAIN)}
