"""The spectral signature of workload: how band power changes from the lowest load to the highest."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from pydantic import Field

from mindload import Array, Experiment, Summary
from mindload.engine import mean_interval
from mindload.jobs import Job, Outcome, Request, Skip, finished
from mindload.lazy import np, pd
from mindload_features.psd import NAMED_BANDS, Band, Psd
from mindload_preprocessing.montage import standard_montage

from ..arms import class_names
from ..intervals import interval_roles
from ..statistics import DifferenceTest, paired_test
from .analysis import Analysis
from .cases import full_name
from .summary import AnalysisSummary

# The two changes that the literature predicts, and so the main tests: (region, its channels, band).
MARKERS = (("frontal", r"A?F(z|\d+)", "theta"), ("occipital", r"P?O(z|\d+)", "alpha"))
POWERS = {"relative": "relative power (its share of all bands)", "absolute": "absolute power (µV²)"}
EFFECT = "Cohen's d of log band power between epochs of the highest and the lowest load, with people weighted equally."


class Signature(Analysis):
    """Cohen's d of log band power under load, by band and channel, with tests of frontal theta and occipital alpha."""

    name = "signature"

    labels: str = Field("binary", description="The label scheme. Its last class is compared with its first.")
    bands: dict[str, Band] = Field(
        NAMED_BANDS,
        min_length=1,
        description="In Hz, by name. The main tests are on those called theta and alpha.",
    )
    power: tuple[Literal["relative", "absolute"], ...] = Field(
        ("relative", "absolute"),
        min_length=1,
        description="Each band as a share of all, as in the paper, or in µV². The main tests are on the first.",
    )

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        for data in self.each_dataset(experiment, self.labels):
            if isinstance(data, Skip):
                yield data
                continue
            for kind in dict.fromkeys(self.power):
                yield Request(full_name(data, kind), data, self._view(kind), optional=True)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        summary, effects, maps = AnalysisSummary(self.label), [], []
        changes: dict[str, dict[str, dict[str, float]]] = {}  # by what changes, and then by the kind of power
        for outcome in finished(outcomes):
            job, (low, *_, high) = outcome.job, outcome.classes
            lowest, *_, highest = class_names(job.data)
            assert isinstance(job, Request)
            assert outcome.features is not None
            kind = "relative" if job.view == self._view("relative") else "absolute"
            about = DifferenceTest(dataset=job.data.dataset.label, labels=job.data.labels)
            differences, spread = class_differences(outcome.features, outcome)
            if not len(differences):
                summary.notes.append(f"{self.label}: nobody in '{about['dataset']}' has both ends of the load.")
                continue
            maps += self._map({**about, "power": kind}, outcome.channels, differences.mean(axis=0) / spread)
            power = outcome.features.reshape(len(outcome.index), len(outcome.channels), len(self.bands))
            for region, channels, band in self._regions(outcome.channels):
                values = power[:, channels, list(self.bands).index(band)].mean(axis=1, keepdims=True)
                differences, spread = class_differences(values, outcome)
                ends = mean_interval(differences[:, 0] / spread[0], shared_training=False)
                d = dict(zip(("d", "d_low", "d_high"), ends, strict=True))
                effects.append(
                    {**about, "power": kind, "region": region, "band": band, "subjects": len(differences), **d}
                )
                if region != "all":
                    name = f"{job.name} {region} {band}"
                    question = f"{kind} {region} {band} power in {highest} against {lowest}"
                    if len(differences) > 1:
                        what = f"In {about['dataset']}, from {lowest} to {highest}, {region} {band} power"
                        changes.setdefault(what, {})[kind] = d
                    test = DifferenceTest(arm=f"{name}, {high}", reference=f"{name}, {low}", metric="log_power")
                    test = test | paired_test(differences[:, 0], shared_training=False) | about
                    summary.tests.append(test | DifferenceTest(question=question, family=kind == self.power[0]))
        summary.state(_sentence(what, by_kind) for what, by_kind in changes.items())
        self._present(summary, effects, maps)
        return summary

    def _view(self, kind: str) -> Psd:
        return Psd.named({"bands": tuple(self.bands.values()), "relative": kind == "relative"})

    def _regions(self, channels: tuple[str, ...]) -> Iterator[tuple[str, list[int], str]]:
        """Each region's name, its channels' places, and a band."""
        for band in self.bands:
            yield "all", list(range(len(channels))), band
        for region, pattern, band in MARKERS:
            places = [place for place, name in enumerate(channels) if re.fullmatch(pattern, name)]
            if places and band in self.bands:
                yield region, places, band

    def _map(self, about: dict[str, Any], channels: tuple[str, ...], d: Array) -> list[dict[str, Any]]:
        positions = standard_montage().get_positions()["ch_pos"]
        return [
            {**about, "band": band, "channel": name, **dict(zip("xyz", positions[name], strict=True)), "d": value}
            for band, values in zip(self.bands, d.reshape(len(channels), -1).T, strict=True)
            for name, value in zip(channels, values, strict=True)
            if name in positions
        ]

    def _present(self, summary: AnalysisSummary, effects: list[dict[str, Any]], maps: list[dict[str, Any]]) -> None:
        intervals, axis = f"{EFFECT} Intervals are 95%, over people.", "Cohen's d, high − low"
        summary.tabulate("", effects, "The change in band power under load", caption=intervals)
        roles = {"label": "band", **interval_roles("d"), "series": "dataset", "panel": "power"}
        title = "Band power under load, averaged over channels"
        summary.draw("bars", "", title, **roles, axis=axis, where={"region": "all"}, caption=intervals)
        shown = ["dataset", "power", "band", "channel", "d"]
        summary.tabulate("channels", maps, "The change in band power at each channel", columns=shown)
        look = {"value": "d", "panel": "band", "series": "dataset", "axis": axis, "caption": EFFECT}
        for kind in self.power:
            title = f"{kind.capitalize()} band power under load, over the scalp"
            summary.draw("scalp", "channels", title, f"scalp-{kind}", where={"power": kind}, **look)


def _sentence(what: str, effects: Mapping[str, Mapping[str, float]]) -> str:
    """One change in each kind of power. A share also moves when only the other bands do, so both are needed."""
    sizes = [
        "d = {d:+.2f} (95% interval {d_low:+.2f} to {d_high:+.2f}) in ".format(**effect) + POWERS[kind]
        for kind, effect in effects.items()
    ]
    text = f"{what} changes by {', and by '.join(sizes)}."
    clear = {kind: np.sign(own["d"]) * (own["d_low"] * own["d_high"] > 0) for kind, own in effects.items()}
    if "absolute" in clear and clear.get("relative") and clear["relative"] != clear["absolute"]:
        text += " Absolute power does not confirm the change in the share, which may come from the other bands."
    return text


def class_differences(values: Array, outcome: Outcome) -> tuple[Array, Array]:
    """From (epochs, n): each subject's highest class minus their lowest, and the SD of epochs within a class.

    Only subjects with both classes count, and each alike, so that uneven rejection cannot pass for an effect.
    """
    labels, groups = outcome.index["label"].to_numpy(), outcome.index["group"].to_numpy()
    ends = [labels == label for label in (0, len(outcome.classes) - 1)]
    both = np.isin(groups, np.intersect1d(*(groups[rows] for rows in ends)))
    low, high = (pd.DataFrame(values[rows & both]).groupby(groups[rows & both]) for rows in ends)
    variance = sum(people.var(ddof=0).mean() + people.mean().var(ddof=0) for people in (low, high)) / 2
    return (high.mean() - low.mean()).to_numpy(), np.sqrt(np.where(variance > 0, variance, np.nan))
