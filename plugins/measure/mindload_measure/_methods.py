"""A measurement's methods, in prose."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from mindload.engine import walk
from mindload_tools.report.prose import Prose
from mindload_tools.report.wording import capitalised, counted, listed

from .scalp import PERMUTATIONS

_HOLM = "Holm 1979, A simple sequentially rejective multiple test procedure"
_CLUSTERS = "Maris and Oostenveld 2007, Nonparametric statistical testing of EEG- and MEG-data"
_CORRELATION = "Bakdash and Marusich 2017, Repeated measures correlation"
_ICC = "Shrout and Fleiss 1979, Intraclass correlations: uses in assessing rater reliability"


class Methods(Prose):
    def __init__(self, tables: Mapping[str, pd.DataFrame], provenance: Mapping[str, Any]) -> None:
        self._tables, self._provenance = tables, provenance
        self._dataset, self._recipe, *self._views = provenance["components"]
        parts: dict[str, Callable[[], Iterator[str]]] = {
            "Data": self._data,
            "Preprocessing": lambda: self.preprocessing([self._recipe], tables["qc"]),
            "Measures": self._measures,
            "Statistics": self._statistics,
            "Software": lambda: self.software(provenance["versions"]),
        }
        super().__init__(parts)

    def _data(self) -> Iterator[str]:
        qc, conditions = self._tables["qc"], self._provenance["conditions"]
        people = qc["subject"].nunique()
        yield (
            f"The data{self.cite(self._dataset['citation'])} were {counted(len(qc), 'recording')} of {people} "
            f"{'person' if people == 1 else 'people'}, with {len(self._provenance['channels'])} channels in common, "
            f"under {listed(f'‘{name}’' for name in conditions)}."
        )
        excluded = (qc["status"] == "excluded").sum()
        if excluded:
            yield f"{capitalised(counted(excluded, 'recording'))} {'was' if excluded == 1 else 'were'} left out."
        if any(part["caveat"] == "simulated" for part in walk([self._dataset])):
            yield "The signals were generated, and are not real EEG."

    def _measures(self) -> Iterator[str]:
        views = {view["label"]: view for view in self._views}
        for place, meaning in enumerate(self._provenance["measures"]):
            view = views.get(meaning["name"])
            words = self.phrase(view) if view else "its expected class, from 0 for the lowest to 1 for the highest"
            name = f"The primary measure, {meaning['title']}," if place == 0 else capitalised(meaning["title"])
            yield f"{name} was {words}."
        regions = [f"{name} {', '.join(sites)}" for name, sites in self._provenance["regions"].items()]
        if regions:
            yield (
                "Power came from each window's spectrum by Welch's method, with Hamming segments of up to 2 s, and was "
                f"averaged over a region's sites ({'; '.join(regions)})."
            )
        yield "A person's value in a condition was the mean over their windows."

    def _statistics(self) -> Iterator[str]:
        tests = self._tables["comparisons"]
        tests = tests[tests["p"].notna()]
        pairs = tests.loc[tests["reference"] != "", "test"].unique()
        if len(pairs):
            yield (
                f"Each pair of conditions was compared by a two-sided {listed(pairs, 'or')}, with one value per person "
                f"and 95% intervals. Holm's correction{self.cite(_HOLM)} covered the primary measure's pairs among "
                "themselves, and any other measure's among the pairs of all measures."
            )
        for name in tests.loc[tests["reference"] == "", "test"].unique():
            yield f"All conditions were also compared at once, by {name}."
        if "scalp" in self._tables and self._tables["scalp"]["cluster_p"].notna().any():
            yield (
                f"Changes over the scalp were tested by clusters of neighbouring sites{self.cite(_CLUSTERS)}, with up "
                f"to {PERMUTATIONS:,} permutations of signs and Bonferroni's correction over bands and pairs."
            )
        if "correlations" in self._tables:
            yield f"Other columns were tested by repeated-measures correlation{self.cite(_CORRELATION)}."
        if "reliability" in self._tables:
            yield f"Reliability was the consistency of a single repeat, ICC(3,1){self.cite(_ICC)}."
