"""What a model reads, by band and site: its activation pattern, and the AUC that it loses when a part is hidden."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from mindload import Arm, Array, Experiment, Figure, Summary, View
from mindload.jobs import Job, Outcome, Request, Skip, finished
from mindload.lazy import np, pd
from mindload_features.psd import NAMED_BANDS, Band, Psd
from mindload_preprocessing.montage import REGIONS, positions, regions

from .arms import class_names, loso_arms
from .comparison import Comparison
from .hiding import ALL, Hiding
from .intervals import above_chance, in_words, interval, interval_roles, mean_scores
from .splits import FoldCount, fold_count, held_out_words
from .statistics import by_subject
from .tables import add_findings, add_table, scores_of, table_name

PATTERN = (
    "How closely the model's output follows the power in each band and at each site, as a correlation within held-out "
    "people. Where it is positive, more power goes with a higher load in the model's answer. For a linear model this "
    "is its activation pattern, which unlike its weights shows where the signal lies. For any other it shows the "
    "linear part."
)
LOSS = (
    "The AUC that the fitted model loses in held-out people when one part of the signal is made the same in every "
    "epoch. A part that others can stand in for costs little, and one that only cancels noise can cost much."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class HiddenArm(Arm):
    """An arm with one part of the signal hidden."""

    whole: str  # the name of the arm that sees all
    band: str
    region: str


class Patterns(Comparison):
    """Map what each model reads, by band and site: its activation pattern, and the loss from hiding each part.

    Both come from held-out people, and neither needs to know the model's insides.
    """

    name = "patterns"
    phrase = (
        "{folds} was held out. A model's activation pattern was the correlation, within each held-out subject, of its "
        "log-odds of the highest against the lowest class with log {relative} power at each site in the bands "
        "{bands}. To hide a band, a region of the scalp or a band in a region, it was replaced in all scored epochs "
        "by that of one typical training epoch, and the model was scored again without refitting"
    )
    citation = (
        "Haufe et al. 2014, On the interpretation of weight vectors of linear models in multivariate neuroimaging, "
        "doi:10.1016/j.neuroimage.2013.10.067"
    )

    bands: dict[str, Band] = Field(NAMED_BANDS, min_length=1, description="In Hz, by name.")
    relative: bool = Field(False, description="Give the pattern of each band's share of the power, not of its µV².")
    folds: FoldCount = "all"

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        return {
            "folds": held_out_words(self.folds),
            "relative": "relative" if self.relative else "absolute",
            "bands": ", ".join(f"{name} ({low:g}–{high:g} Hz)" for name, (low, high) in self.bands.items()),
        }

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        power = Psd.named({"bands": tuple(self.bands.values()), "relative": self.relative})
        arms = list(loso_arms(experiment, fold_count(self.folds), members=False))
        for data in experiment.data():
            for arm in (arm for arm in arms if arm.data == data):
                yield arm
                yield from self._hidden_arms(arm)
            yield Request(f"band power@{data.preprocess.label}", data, power)

    def _hidden_arms(self, arm: Arm) -> Iterator[HiddenArm | Skip]:
        if any(isinstance(part, View) and part.needs_ecg for part in arm.model.walk()):
            yield Skip(f"hiding from {arm.name}", "Parts of the EEG are hidden only from models that read no ECG.")
            return
        for band, region in itertools.product([*self.bands, ALL], [*REGIONS, ALL]):
            if (band, region) != (ALL, ALL):
                name = f"{arm.name} without {band} bands, {region} sites"
                model = Hiding.model_construct(model=arm.model, band=self.bands.get(band), region=region)
                part: dict[str, Any] = {"whole": arm.name, "band": band, "region": region}
                yield HiddenArm(name, arm.data, model, arm.folds, arm.aligner, controls=(), **part)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        ran = finished(outcomes)
        powers = {outcome.job.data: outcome for outcome in ran if isinstance(outcome.job, Request)}
        hidden = [outcome for outcome in ran if isinstance(outcome.job, HiddenArm)]
        whole = {own.job.name: own for own in ran if not isinstance(own.job, Request | HiddenArm)}
        summary = scores_of(list(whole.values()))  # the hidden arms explain a score, and are no models of their own
        summary.tests = super().findings(whole, experiment).tests

        sites = pd.DataFrame([row for own in whole.values() for row in self._pattern(own, powers[own.job.data])])
        losses = pd.DataFrame([row for outcome in hidden for row in _loss(outcome, whole)])
        self._present(summary, sites, losses)
        sentences = [text for outcome in whole.values() for text in _sentences(outcome, sites, losses)]
        add_findings(summary, self.label, "", sentences)
        return summary

    def _pattern(self, scored: Outcome, power: Outcome) -> Iterator[dict[str, Any]]:
        """A row per band and site, with the mean over people."""
        assert power.features is not None
        keys = ["subject", "recording", "onset"]
        epochs = power.index.loc[power.index["source"] == 0, keys].drop_duplicates().reset_index(names="row")
        predictions = scored.predictions.merge(epochs, on=keys)
        low, high = (predictions[f"p_{scored.classes[end]}"].clip(lower=1e-12) for end in (0, -1))
        people = predictions.assign(log_odds=np.log(high / low)).groupby(["seed", "subject"])
        by_person = {key: activation_pattern(power.features[own["row"]], own["log_odds"].values) for key, own in people}
        table = pd.DataFrame(by_person).T.rename_axis(["seed", "subject"])
        channels = power.channels
        for (column, band), (place, channel) in itertools.product(enumerate(self.bands), enumerate(channels)):
            about = {"arm": scored.job.name, "band": band, "channel": channel, "region": regions(channels)[place]}
            position = dict(zip("xyz", positions(channels)[place], strict=True))
            yield about | position | interval("pattern", table[place * len(self.bands) + column])

    def _present(self, summary: Summary, sites: pd.DataFrame, losses: pd.DataFrame) -> None:
        name, hidden = table_name(self.label), table_name(self.label, "hidden")
        maps = {"panel": "band", "series": "arm"}
        options = maps | {"value": "pattern", "axis": "Correlation of power with the output", "caption": PATTERN}
        summary.figures[f"{name}-activation"] = Figure("scalp", name, "Activation patterns", options)
        if len(losses):
            caption = f"{LOSS} Each site shows the loss from hiding that band in its whole region."
            options = maps | {"value": "loss", "axis": "AUC lost", "caption": caption}
            electrodes = sites[["arm", "channel", "region", *"xyz"]].drop_duplicates()
            summary.tables[f"{hidden}-sites"] = losses[["arm", "band", "region", "loss"]].merge(electrodes)
            title = "The loss from hiding, over the scalp"
            summary.figures[f"{name}-loss"] = Figure("scalp", f"{hidden}-sites", title, options)
            roles = {"row": "region", "column": "band", "panel": "arm", **interval_roles("loss")}
            axes = {"axis": "AUC lost", "row_axis": "Hidden region", "column_axis": "Hidden band", "line": 0}
            caption = "The same losses, with those from hiding a band at all sites."
            title = "The loss from hiding each band and region"
            summary.figures[f"{name}-matrix"] = Figure("matrix", hidden, title, {**roles, **axes, "caption": caption})
        caption = "Means over people, with 95% intervals that are not corrected for their number."
        add_table(summary, hidden, losses, "The loss from hiding each part", caption=caption, detail=True)
        shown = ["arm", "band", "channel", "pattern"]
        add_table(summary, name, sites, "The pattern at each site", columns=shown, caption=caption, detail=True)


def activation_pattern(features: Array, output: Array) -> Array:
    """Haufe's pattern for standardised features and output, which is their correlation.

    For a linear model, the features' covariance times its weights is their covariance with its output. So the weights
    are not needed, and the features need not be the model's own.

    Parameters
    ----------
    features : ndarray, shape (n_epochs, n_features)
    output : ndarray, shape (n_epochs,)

    Returns
    -------
    pattern : ndarray, shape (n_features,)
        0 where a feature or the output is constant.
    """
    covariance = (output - output.mean()) @ (features - features.mean(axis=0)) / len(output)
    spreads = output.std() * features.std(axis=0)
    return covariance / np.where(spreads > 1e-12, spreads, np.inf)


def _loss(hidden: Outcome, whole: Mapping[str, Outcome]) -> Iterator[dict[str, Any]]:
    """A row of the table, unless the cap has no site in the hidden region."""
    arm = hidden.job
    assert isinstance(arm, HiddenArm)
    if arm.region in (ALL, *regions(hidden.channels)):
        losses = (by_subject(whole[arm.whole].scores) - by_subject(hidden.scores))["auc"]
        about = {"arm": arm.whole, "band": arm.band, "region": arm.region}
        yield about | {"auc": mean_scores(hidden.scores)["auc"]} | interval("loss", losses)


def _sentences(outcome: Outcome, sites: pd.DataFrame, losses: pd.DataFrame) -> Iterator[str]:
    arm, (*_, highest) = outcome.job.name, class_names(outcome.job.data)
    if not above_chance(mean_scores(outcome.scores)):
        yield f"The score of {arm} is not clearly above chance, so its maps may show nothing of workload."
        return
    own = sites[sites["arm"] == arm]
    ends = {
        "more": own[own["pattern_low"] > 0].nlargest(1, "pattern"),
        "less": own[own["pattern_high"] < 0].nsmallest(1, "pattern"),
    }
    signs = [
        f"{amount} {site.band} at {site.channel} (correlation {site.pattern:+.2f})"
        for amount, end in ends.items()
        for site in end.itertuples()
    ]
    if signs:
        yield f"The answer '{highest}' of {arm} goes most closely with {', and with '.join(signs)}."
    if len(losses):
        own = losses[losses["arm"] == arm]
        for kind, other in (("band", "region"), ("region", "band")):
            for part in own[own[other] == ALL].nlargest(1, "loss").to_dict("records"):
                loss = in_words(part, "loss")
                if part["loss_low"] > 0:
                    yield f"The {kind} that {arm} needs most is {part[kind]}: hiding it lowers the AUC by {loss}."
                else:
                    yield f"No one {kind} stands out for {arm}. Hiding {part[kind]} costs the most AUC, {loss}."
