"""The figures and tables of a measurement's report, section by section."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.stats

from mindload.constants import ALPHA
from mindload_preprocessing.montage import positions
from mindload_tools.report.exhibits import Chart, Exhibit, Table
from mindload_tools.report.layout import Options
from mindload_tools.report.wording import capitalised, number

from .design import by_person
from .findings import Findings
from .measures import Meaning

TIME_BINS = 20  # of a cohort's time course
SMOOTHED_POINTS = 120  # of one person's
MOST_DRAWN_PAIRS = 10


class Exhibits:
    """`tables` holds a measurement's main tables and its further ones."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], provenance: Mapping[str, Any]) -> None:
        self.tables, self.provenance = tables, provenance
        meanings = {stored["name"]: Meaning(**stored) for stored in provenance["measures"]}
        self.findings = Findings(meanings, provenance["conditions"], tables["measures"], tables["comparisons"])
        self.primary, self.conditions = self.findings.primary, provenance["conditions"]
        self.people = len(self.findings.values)

    def sections(self) -> dict[str, list[Exhibit]]:
        """By heading, without the empty ones."""
        sections = {
            "Each person": self._people(),
            "How large, and how sure": self._differences(),
            "Spectra and scalp maps": self._spectra(),
            "Over time": self._time(),
            "Your other columns": self._columns(),
            "For the next study": self._next_study(),
            "The data": self._data(),
        }
        return {heading: exhibits for heading, own in sections.items() if (exhibits := list(own))}

    def means(self) -> Table:
        rows = []
        for meaning in self.findings.meanings.values():
            values = by_person(self.tables["measures"], meaning.name, self.conditions)
            cells = {f"‘{name}’": _mean_and_sd(own.dropna()) for name, own in values.items()}
            rows.append({"measure": _named(meaning), "with_more_workload": _expected(meaning), **cells})
        rows.append(
            {
                "measure": "People",
                "with_more_workload": "",
                **{f"‘{n}’": str(own.count()) for n, own in self.findings.values.items()},
            }
        )
        caption = "Means over people, ± their SD. The first measure is the one that was fixed beforehand."
        return Table("means", "Each measure in each condition", caption, False, pd.DataFrame(rows))

    def _people(self) -> Iterator[Exhibit]:
        panels = {meaning.title: self._lines(meaning) for meaning in self.findings.meanings.values()}
        constant = [title for title, lines in panels.items() if lines["value"].nunique() < 2]
        if len(self.conditions) > 1 and len(constant) < len(panels):
            marks = pd.concat([lines for title, lines in panels.items() if title not in constant])
            caption = "Each thin line is one person, and the thick one the mean of those who did every condition."
            caption += " Blue lines rise, and orange ones fall." if len(self.conditions) == 2 else ""
            caption += f" Values are shown against each person's own ‘{self._anchor}’." if self._anchor else ""
            caption += f" Left out, as nobody's value changes: {', '.join(constant)}." if constant else ""
            yield Chart(
                "people", "Each person across the conditions", caption, False, "paired", marks, Options(own_scales=True)
            )
        yield self.means()
        if self.people == 1:
            return
        people = self.tables["people"]
        if "most_demanding" in people and people["most_demanding"].count():
            counts = people["most_demanding"].replace("", np.nan).value_counts()
            tally = "; ".join(f"‘{name}’ for {count}" for name, count in counts.items())
            caption = f"The most demanding was {tally}. One person's values are noisy, so read these as hints."
        else:
            caption = ""
        caption += " A dash is a condition that the person lacks, or a spectrum without an alpha peak."
        shown = people.rename(
            columns={"alpha_peak": "Alpha peak (Hz)", **{f"in {n}": f"‘{n}’" for n in self.conditions}}
        )
        yield Table(
            "each-person", f"{capitalised(self.primary.title)} of each person", caption.strip(), self.people > 20, shown
        )

    @property
    def _anchor(self) -> str:
        """The condition that lines start from, since people differ far more than conditions do."""
        done_by_all = [name for name, values in self.findings.values.items() if values.notna().all()]
        return self.provenance["baseline"] or next(iter(done_by_all), "")

    def _lines(self, meaning: Meaning) -> pd.DataFrame:
        values = by_person(self.tables["measures"], meaning.name, self.conditions)
        if self._anchor and values[self._anchor].count():
            values = values.sub(values[self._anchor], axis=0)
        lines = values.rename_axis(index="subject", columns="label").melt(ignore_index=False).reset_index()
        return lines.assign(panel=_named(meaning))

    def _differences(self) -> Iterator[Exhibit]:
        tests = self.tables["comparisons"]
        tests = tests[tests["p"].notna()]
        pairs, among = tests[tests["reference"] != ""], tests[tests["reference"] == ""]
        if pairs.empty:
            return
        pairs = pairs.assign(pair="‘" + pairs["condition"] + "’ − ‘" + pairs["reference"] + "’")
        primary = pairs[pairs["primary"]]
        drawn = primary.nsmallest(MOST_DRAWN_PAIRS, "p").sort_index()
        marks = drawn.rename(columns={"pair": "label", "difference": "value", "ci_low": "low", "ci_high": "high"})
        caption = "The mean difference with its 95% interval. A filled marker is one that holds after correction."
        options = Options(axis=f"Difference in {_named(self.primary, capital=False)}", line=0)
        yield Chart(
            "differences",
            "Differences between the conditions",
            caption,
            False,
            "forest",
            marks.assign(hollow=marks["p_holm"] >= ALPHA),
            options,
        )
        caption = (
            "Differences are given with their 95% interval. The effect size is the difference in SDs of that "
            "difference (Cohen's dz), or between groups in SDs of a group (d). A difference holds if its corrected p "
            "is under 0.05."
        )
        yield self._tests("primary", f"Tests on {self.primary.title}", caption, primary)
        if not pairs["primary"].all():
            caption = "These p-values are corrected for every test in this table and the last."
            yield self._tests("other-measures", "Tests on the other measures", caption, pairs[~pairs["primary"]])
        if len(among):
            table = self._titled(among)[["measure", "test", "n", "statistic", "p", "p_holm"]]
            table = table.rename(columns={"n": "people", "statistic": "F", "p_holm": "p_corrected"})
            yield Table("any-difference", "Whether the conditions differ at all", "", True, table)

    def _tests(self, name: str, title: str, caption: str, tests: pd.DataFrame) -> Table:
        table = self._titled(tests).assign(holds=tests["p_holm"] < ALPHA)
        # As text, since the measures' units need different numbers of decimals.
        table["difference"] = [_with_interval(*row) for row in tests[["difference", "ci_low", "ci_high"]].to_numpy()]
        columns = ["measure", "pair", "n", "difference", "dz", "p", "p_holm", "holds"]
        table = table[columns].rename(columns={"n": "people", "dz": "effect_size", "p_holm": "p_corrected"})
        return Table(name, title, caption, len(table) > 15, table)

    def _titled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(measure=[_named(self.findings.meanings[name]) for name in table["measure"]])

    def _spectra(self) -> Iterator[Exhibit]:
        spectra = self.tables["spectra"]
        spectra = spectra.iloc[np.argsort(spectra["condition"].map(self.conditions.index), kind="stable")]
        marks = spectra.rename(columns={"frequency": "x", "level": "value", "condition": "series"})
        options = Options(axis="Power (dB re 1 µV²/Hz)", x_axis="Frequency (Hz)", markers=False)
        caption = "Means over people. Theta lies at 4–8 Hz, alpha at 8–13 Hz, and muscle shows above 20 Hz."
        yield Chart(
            "spectra", "Spectra", caption, False, "curve", marks.assign(panel=marks["region"].str.capitalize()), options
        )
        if "scalp" in self.tables:
            scalp = self.tables["scalp"]
            marks = scalp.rename(columns={"change": "value"}).assign(
                panel=scalp["band"].str.capitalize(),
                series="‘" + scalp["condition"] + "’ − ‘" + scalp["reference"] + "’",
                marked=scalp["cluster_p"] < ALPHA,
                **dict(zip("xyz", positions(tuple(scalp["channel"])).T, strict=True)),
            )
            caption = "Seen from above, with the nose at the top. " + (
                "Rings mark clusters of sites whose change holds after correction for all bands and pairs; a "
                "cluster shows that there is a change, and only roughly where."
                if scalp["people"].max() >= 6
                else "Testing where they differ would take six people."
            )
            yield Chart(
                "scalp", "Where power changes", caption, False, "scalp", marks, Options(axis="Change in power (dB)")
            )

    def _time(self) -> Iterator[Exhibit]:
        windows = self.tables["windows"]
        shown = list(self.findings.meanings.values()) if self.people == 1 else [self.primary]
        marks = pd.concat(
            [
                self._course(windows[windows["measure"] == meaning.name]).assign(panel=_named(meaning))
                for meaning in shown
            ]
        )
        if marks["value"].count():
            caption = (
                "Means over a few neighbouring windows."
                if self.people == 1
                else "Against each person's own mean, with 95% intervals, while half of the people were recorded."
            )
            options = Options(
                x_axis="Minutes from the start of the recording", markers=self.people > 1, own_scales=self.people == 1
            )
            yield Chart("time", "Time course", caption, False, "curve", marks, options)

    def _course(self, windows: pd.DataFrame) -> pd.DataFrame:
        usual_end = windows.groupby("recording")["onset"].max().quantile(0.9)
        width = max(usual_end / (SMOOTHED_POINTS if self.people == 1 else TIME_BINS), 8.0 if self.people == 1 else 4.0)
        if self.people > 1:
            windows = windows.assign(value=windows["value"] - windows.groupby("subject")["value"].transform("mean"))
        windows = windows.assign(x=(windows["onset"] // width + 0.5) * width / 60, series=windows["condition"])
        people = windows.groupby(["series", "x", "subject"])["value"].mean().groupby(["series", "x"])
        course = people.agg(value="mean", error="sem", people="size").reset_index()
        course = course[2 * course["people"] >= course.groupby("series")["people"].transform("max")]
        margin = course["error"] * scipy.stats.t.ppf(1 - ALPHA / 2, course["people"] - 1)
        course = course.assign(low=course["value"] - margin, high=course["value"] + margin)
        return course.iloc[np.argsort(course["series"].map(self.conditions.index), kind="stable")]

    def _columns(self) -> Iterator[Exhibit]:
        if "correlations" in self.tables:
            table = self._titled(self.tables["correlations"]).drop(columns=["df", "p_bh"])
            caption = (
                "Whether a person's measure is higher when their own value in that column is: the repeated-measures "
                "correlation, with its 95% interval. The p-values are corrected for this table."
            )
            names = {
                "r": "correlation",
                "ci_low": "correlation_low",
                "ci_high": "correlation_high",
                "p_holm": "p_corrected",
            }
            yield Table("within-people", "Correlations within people", caption, False, table.rename(columns=names))
        if "groups" in self.tables:
            table = self.tables["groups"].drop(columns=["measure", "test", "statistic", "df", "p_bh"])
            caption = (
                "One group minus the other, in a condition or in the change between two, by Welch's t-test. The "
                "p-values are corrected for this table."
            )
            names = {"n": "people", "of": "in", "reference": "minus", "d": "effect_size", "p_holm": "p_corrected"}
            yield Table(
                "between-groups",
                f"Groups compared on {self.primary.title}",
                caption,
                False,
                table.rename(columns=names),
            )

    def _next_study(self) -> Iterator[Exhibit]:
        if self.people > 1:
            caption = (
                "The fewest people with whom a two-sided test at 5% finds an effect of that size four times in five. "
                "The size is Cohen's dz if each does both conditions, and d for two groups."
            )
            yield Table(
                "people-needed",
                "How many people it takes",
                caption,
                False,
                self.tables["planning"].astype(dict.fromkeys(self.tables["planning"].columns[2:], float)),
            )
        if "reliability" in self.tables:
            names = {"of": "in", "icc": "reliability", "ci_low": "reliability_low", "ci_high": "reliability_high"}
            caption = (
                "How well one repeat ranks people as another does, from 0 to 1: ICC(3,1), with its 95% interval. A "
                "level can be reliable while the change between two conditions is not."
            )
            table = self._titled(self.tables["reliability"]).rename(columns=names)
            yield Table("repeats", "Reliability between repeats", caption, len(table) > 15, table)

    def _data(self) -> Iterator[Exhibit]:
        qc, measures = self.tables["qc"], self.tables["measures"]
        rows = []
        for condition in self.conditions:
            own = measures[(measures["measure"] == self.primary.name) & (measures["condition"] == condition)]
            kept = qc[f"kept_{condition}"].sum() / qc[f"epochs_{condition}"].sum()
            counts = {"people": own["subject"].nunique(), "recordings": len(own), "windows": own["n_epochs"].sum()}
            rows.append({"condition": condition, **counts, "Windows kept (%)": 100 * kept})
        caption = "If one condition keeps far fewer windows than another, artefacts differ between them."
        yield Table("data", "What was measured", caption, False, pd.DataFrame(rows))
        excluded = qc.loc[qc["status"] == "excluded", ["subject", "recording", "reason"]]
        if len(excluded):
            yield Table("left-out", "Recordings that were left out", "", False, excluded)


def _named(meaning: Meaning, capital: bool = True) -> str:
    title = meaning.title.removeprefix("the ")
    return (capitalised(title) if capital else title) + (f" ({meaning.unit})" if meaning.unit else "")


def _expected(meaning: Meaning) -> str:
    return {1: "rises", -1: "falls", 0: "is no workload"}[meaning.under_load]


def _with_interval(value: float, low: float, high: float) -> str:
    decimals = int(np.clip(1 - np.floor(np.log10(high - low)), 1, 4))
    return f"{number(value, decimals)} [{number(low, decimals)}, {number(high, decimals)}]"


def _mean_and_sd(values: pd.Series) -> str:
    text = f"{values.mean():z.2f}" + (f" ± {values.std():.2f}" if len(values) > 1 else "")
    return text.replace("-", "−") if len(values) else "–"
