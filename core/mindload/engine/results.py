"""The results of a run, in memory and as a folder."""

from __future__ import annotations

import base64
import io
import json
import re
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ..errors import MindloadError, some, suggestion
from ..lazy import pd
from ..registry import Registry
from .confounds import confounded
from .migrations import from_format_1
from .writing import drafted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 2
_TABLES = ("scores", "comparisons", "qc")
_shown: weakref.WeakSet[Figure] = weakref.WeakSet()  # the figures that a notebook has displayed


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
        caveats = _caveats(components) + ["confounded" for _ in self.confounds()]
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
        offers = Registry.installed().plugins.hook.mindload_results_figures(results=self)
        owners = {key: offer for offer in offers for key in offer}
        if name is not None and name not in owners:
            raise MindloadError(f"These results have no figure '{name}'. {suggestion(name, owners)}")
        figures = _Figures({key: offer[key] for key, offer in owners.items() if name in (None, key)})
        _show_after_cell(list(figures.values()))
        return figures if name is None else figures[name]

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
        folder = Path(folder)
        tables = {f"{name}.csv": getattr(self, name) for name in _TABLES}
        tables |= {f"tables/{name}.csv": table for name, table in self.tables.items()}
        texts = {name: _text_columns(table) for name, table in tables.items()}
        provenance = {**self.provenance, "format": FORMAT, "text_columns": texts}
        try:
            with drafted(folder) as draft:
                for name, table in tables.items():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    write_csv(table, draft / name)
                self.predictions.to_parquet(draft / "predictions.parquet", index=False)
                (draft / "experiment.toml").write_text(self.experiment, "utf-8")
                (draft / "provenance.json").write_text(json.dumps(provenance, indent=1), "utf-8")
                finish(replace(self, provenance=provenance, folder=draft))
        except OSError as error:
            raise MindloadError(
                f"Cannot write the results to {folder}: {error.strerror or error}. "
                "The work is cached: mend this or choose another --out, and run again."
            ) from None
        return replace(self, provenance=provenance, folder=folder)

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
        folder = Path(folder)
        if not folder.is_dir():
            raise MindloadError(f"There is no folder {folder}. Name one that `mindload run` wrote.")
        try:
            provenance = json.loads((folder / "provenance.json").read_text("utf-8"))
            if provenance["format"] > FORMAT:
                raise MindloadError(
                    f"{folder} has results of format {provenance['format']}, which need a newer mindload."
                )
            tables = {
                name.removesuffix(".csv"): _read_csv(folder / name, texts)
                for name, texts in provenance["text_columns"].items()
            }
            if provenance["format"] == 1:
                provenance, tables["qc"] = from_format_1(provenance, tables["qc"])
            return Results(
                **{name: tables.pop(name) for name in _TABLES},
                predictions=pd.read_parquet(folder / "predictions.parquet"),
                tables={name.removeprefix("tables/"): table for name, table in tables.items()},
                experiment=(folder / "experiment.toml").read_text("utf-8"),
                provenance=provenance,
                folder=folder,
            )
        except (OSError, ValueError, KeyError, RecursionError) as error:
            raise MindloadError(f"{folder} is not a complete results folder: {error}.") from None


def _caveats(components: list[dict[str, Any]]) -> list[str]:
    return [caveat for part in components for caveat in (part["caveat"], *_caveats(part["parts"])) if caveat]


class _Figures(dict[str, "Figure"]):
    """Figures by name, which a notebook shows as pictures."""

    def _ipython_display_(self) -> None:
        for figure in self.values():
            _show(figure)


def _show_after_cell(figures: list[Figure]) -> None:
    """In a notebook, show those that the cell does not show itself, once it has had its chance to change them."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None or not hasattr(shell, "kernel"):
        return

    def show_the_rest() -> None:
        shell.events.unregister("post_execute", show_the_rest)
        for figure in figures:
            if figure not in _shown:
                _show(figure)

    for figure in figures:
        vars(figure)["_ipython_display_"] = partial(_show, figure)
    shell.events.register("post_execute", show_the_rest)


def _show(figure: Figure) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=216)
    bundle = {"image/png": base64.b64encode(picture.getvalue()).decode(), "text/plain": repr(figure)}
    size = {"image/png": {"width": round(108 * figure.get_figwidth())}}  # half its pixels, for sharp screens
    sys.modules["IPython"].display.display(bundle, metadata=size, raw=True)
    _shown.add(figure)


def write_csv(table: pd.DataFrame, file: Any, **options: Any) -> None:
    """Write a table so that a spreadsheet shows its text as text: what looks like a formula gets an apostrophe."""
    escaped = _with_texts(table, _text_columns(table), lambda text: re.sub(r"^(?='*[=+\-@\t\r])", "'", text))
    escaped.to_csv(file, index=False, lineterminator="\n", **options)


def _read_csv(path: Path, texts: list[str]) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values="")
    table = table.fillna(dict.fromkeys(texts, ""))
    return _with_texts(table, texts, lambda text: re.sub(r"^'(?='*[=+\-@\t\r])", "", text))


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name, column in table.items() if any(isinstance(value, str) for value in column.unique())]


def _with_texts(table: pd.DataFrame, columns: list[str], change: Callable[[str], str]) -> pd.DataFrame:
    changes = {name: {text: change(text) for text in table[name].unique() if isinstance(text, str)} for name in columns}
    changed = [name for name, texts in changes.items() if any(old != new for old, new in texts.items())]
    return table.assign(
        **{name: table[name].map(lambda value, name=name: changes[name].get(value, value)) for name in changed}
    )
