"""The results of a run, in memory and as a folder."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ..errors import MindloadError, some
from ..lazy import pd
from ..registry import Registry
from .confounds import confounded
from .folder import ResultsFolder
from .migrations import from_format_1, scores_from_format_1
from .notebook import shown_figures
from .provenance import walk

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 2
_TABLES = ("scores", "comparisons", "qc")


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What a run found. A notebook shows a summary of it, and `plot` draws its figures.

    Attributes
    ----------
    scores : DataFrame
        A row per evaluator, arm, subject and seed, with `auc`, `macro_f1` and `balanced_accuracy` from 0 to 1.
    predictions : DataFrame
        A row per scored epoch of each arm and seed: its `onset` in seconds, its `label`, and a probability
        `p_CLASS` for each class.
    comparisons : DataFrame
        A row per test and metric: the `difference` between `arm` and `reference`, its 95% interval, `p`, and the
        corrected `p_bh` and `p_holm`.
    qc : DataFrame
        A row per recording, preprocessing and label scheme: what was kept, changed or excluded, and why.
    tables : dict of str to DataFrame
        The evaluators' own tables.
    experiment : str
        The resolved experiment, as TOML.
    provenance : dict
        The `versions`, `inputs` and `components`, the run's `notes`, what was `skipped`, and the declared `figures`.
    folder : Path or None
        Where they are stored, if they are.

    Examples
    --------
    >>> results = mindload.run(mindload.Experiment(dataset="simulated"))
    >>> results.scores.groupby("arm")["auc"].mean()
    >>> results.plot("loso-scores").savefig("scores.pdf")
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    comparisons: pd.DataFrame
    qc: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    experiment: str
    provenance: dict[str, Any]
    folder: Path | None = None

    def __repr__(self) -> str:
        # An evaluator's parts need not have run. Those that did are also listed on their own.
        components = [part for part in self.provenance["components"] if part["kind"] != "evaluator"]
        datasets = dict.fromkeys(part["label"] for part in components if part["kind"] == "dataset")
        facts = [f"on {some(list(datasets))}"]
        if len(self.scores):
            facts.append(f"arms: {some(list(self.scores['arm'].unique()), 5)}")
            facts.append(f"subjects: {len(self.scores.drop_duplicates(['dataset', 'subject']))}")
        facts.append(f"tests: {len(self.comparisons)}")
        caveats = [part["caveat"] for part in walk(components) if part["caveat"]]
        caveats += ["confounded" for _ in self.confounds()]
        if caveats:
            facts.append(f"caveats: {', '.join(dict.fromkeys(caveats))}")
        facts.append(f"in {self.folder}" if self.folder else "not written")
        return f"<Results {' | '.join(facts)}>"

    def _repr_html_(self) -> str | None:
        html: str | None = Registry.installed().plugins.hook.mindload_results_html(results=self)
        return html

    @overload
    def plot(self, name: None = None) -> dict[str, Figure]: ...
    @overload
    def plot(self, name: str) -> Figure: ...
    def plot(self, name: str | None = None) -> Figure | dict[str, Figure]:
        """Draw the report's figures. A notebook shows each once, at the end of the cell at the latest.

        Parameters
        ----------
        name : str, optional
            One figure, named as its file in a report, such as "loso-scores". By default, all.

        Returns
        -------
        matplotlib.figure.Figure, or a dict of them by name
            180 mm wide. They are not pyplot's, so they open no window and need no closing; `savefig` writes one.
        """
        return shown_figures(Registry.installed().plugins.hook.mindload_results_figures(results=self), name)

    def confounds(self) -> dict[str, str]:
        """Say which datasets have classes that differ in more than workload.

        Returns
        -------
        dict of str to str
            For each such dataset, a paragraph that says how.
        """
        found: dict[str, dict[str, None]] = {}
        for confound in self.provenance.get("confounds", ()):
            found.setdefault(confound["dataset"], {})[confound["text"]] = None
        return {dataset: confounded(dataset, list(sentences)) for dataset, sentences in found.items()}

    def write(self, folder: str | Path, finish: Callable[[Results], object] = lambda results: None) -> Results:
        """Store the tables, whole or not at all. `mindload report` can then add the report.

        Parameters
        ----------
        folder : str or Path
            A new or empty folder.
        finish : callable, optional
            Takes the results in their draft folder, and may add files before that takes its name.

        Returns
        -------
        Results
            The same, with their `folder`.
        """
        main = {name: getattr(self, name) for name in _TABLES}
        stored = ResultsFolder(main, self.tables, {"predictions": self.predictions}, self.experiment, self.provenance)
        written = replace(self, provenance=self.provenance | {"format": FORMAT}, folder=Path(folder))
        stored.write(Path(folder), FORMAT, lambda draft: finish(replace(written, folder=draft)))
        return written

    @staticmethod
    def load(folder: str | Path) -> Results:
        """Read stored results, also those of an earlier release.

        Parameters
        ----------
        folder : str or Path
            One that `mindload run`, `mindload study` or `write` made.

        Returns
        -------
        Results
        """
        main, tables, large, experiment, provenance = ResultsFolder.read(Path(folder), FORMAT, _TABLES, ["predictions"])
        if provenance["format"] == 1:
            try:
                provenance, main["qc"] = from_format_1(provenance, main["qc"])
                main["scores"] = scores_from_format_1(main["scores"])
            except (KeyError, ValueError) as error:
                raise MindloadError(f"{folder} is not a complete results folder: {error}.") from None
        return Results(
            **main, **large, tables=tables, experiment=experiment, provenance=provenance, folder=Path(folder)
        )
