"""Whether eye or muscle activity alone could give a model's score."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from mindload import Arm, Array, Epochs, Summary, View
from mindload.engine import mean_interval, score
from mindload.jobs import Data, Job, Outcome, Request, Skip
from mindload.lazy import np, pd
from mindload_features.artefacts import EYES, MUSCLES
from mindload_preprocessing.montage import positions

from .intervals import CHANCE, above_chance, mean_scores
from .tables import add_table, add_warnings, table_name

CLOSE = 0.8  # of a score's lead over chance


class Sign(NamedTuple):
    """One number per epoch that rises with an artefact: log power in a band, at the sites nearest to its sources."""

    name: str
    band: tuple[float, float]  # Hz
    words: str


SIGNS = (
    Sign("eye activity", (0.5, 3), "slow power (0.5–3 Hz) at the sites nearest to the eyes"),
    Sign("muscle activity", (30, 45), "fast power (30–45 Hz) at the sites nearest to the jaw, brow and neck"),
)
CAPTION = (
    f"How well one number per epoch tells the conditions apart within each person, with no model: {SIGNS[0].words}, "
    f"or {SIGNS[1].words}. Both are measured after cleaning, and include brain activity. Means over people, with 95% "
    "intervals. Chance is 0.5."
)


class ArtefactPower(View):
    """Log power of the eyes' and the muscles' bands, at the sites nearest to them."""

    name = "artefact-power"

    def extract(self, epochs: Epochs) -> Array:
        """Shape (epochs, 2), in the order of SIGNS."""
        samples = epochs.data.shape[-1]
        frequencies = np.fft.rfftfreq(samples, 1 / epochs.rate)
        columns = []
        for sign, sites in zip(SIGNS, _nearest_sites(epochs.channels), strict=True):
            low, high = sign.band
            signal = epochs.data[:, sites]
            tapered = (signal - signal.mean(axis=-1, keepdims=True)) * np.hanning(samples)
            spectrum = np.fft.rfft(tapered)[..., (frequencies >= low) & (frequencies < high)]
            power = (np.abs(spectrum) ** 2).sum(axis=-1)
            columns.append(np.log(power + 1e-30).mean(axis=1))  # an empty band must not give -inf
        return np.column_stack(columns)


@lru_cache(maxsize=8)
def _nearest_sites(channels: tuple[str, ...]) -> list[Array]:
    """For each of SIGNS, the places of the channels nearest to its sources: all, if the cap has no known sites."""
    here = positions(channels)
    if np.isnan(here).all():
        return [np.arange(len(channels))] * len(SIGNS)
    muscles = positions(tuple(site for pair in MUSCLES for site in pair))
    distances = [np.linalg.norm(here[:, None] - sources, axis=2) for sources in (np.array(EYES), muscles)]
    return [np.unique(np.nanargmin(own, axis=0)) for own in distances]


def comes_close(part: Mapping[str, float], real: Mapping[str, float]) -> bool:
    """Whether a part of the signal is above chance by itself, and reaches most of the real score's lead over chance."""
    return above_chance(part) and real["auc"] > CHANCE and part["auc"] - CHANCE >= CLOSE * (real["auc"] - CHANCE)


def artefact_requests(jobs: Iterable[Job | Skip]) -> list[Request]:
    """A request for the signs in each of the data that these jobs score."""
    scored = dict.fromkeys(job.data for job in jobs if isinstance(job, Arm))
    return [Request(_name(data), data, ArtefactPower(), optional=True) for data in scored]


def _name(data: Data) -> str:
    return f"eyes and muscle in {data.dataset.label}/{data.labels}@{data.preprocess.label}"


def add_artefacts(summary: Summary, evaluator: str, outcomes: Sequence[Outcome]) -> None:
    """Add how well each sign separates the classes, and a warning where that comes close to a model's score."""
    rows, warnings = [], []
    for measured in outcomes:
        if not (isinstance(measured.job, Request) and isinstance(measured.job.view, ArtefactPower)):
            continue
        data = measured.job.data
        arms = [outcome for outcome in outcomes if outcome.job.data == data and len(outcome.scores)]
        scores = [arm.scores for arm in arms if arm.scores["auc"].count()]
        if not scores:
            continue
        # The first is the one that a report opens with, and the best is the one that a reader will quote.
        best = max(scores, key=lambda own: own["auc"].mean())
        models = {own.get("short_name", own["arm"]).iloc[0]: mean_scores(own) for own in (scores[0], best)}
        subjects = scores[0].dropna(subset="auc")["subject"]
        about = {"dataset": data.dataset.label, "labels": data.labels, "preprocess": data.preprocess.label}
        for column, sign in enumerate(SIGNS):
            alone = _separation(measured, column, subjects)
            rows.append({**about, "sign_of": sign.name, **alone})
            matched = {name: means["auc"] for name, means in models.items() if comes_close(alone, means)}
            if matched:
                warnings.append(_warning(data, sign, alone["auc"], matched))
    if rows:
        table = pd.DataFrame(rows)
        varying = [name for name in ("dataset", "labels", "preprocess") if table[name].nunique() > 1]
        look = {"section": evaluator, "caption": CAPTION, "columns": [*varying, "sign_of", "subjects", "auc"]}
        add_table(summary, table_name(evaluator, "artefacts"), table, "What eyes or muscle alone can score", **look)
    add_warnings(summary, evaluator, warnings)


def _separation(measured: Outcome, column: int, subjects: pd.Series) -> dict[str, float]:
    """The mean over subjects of one sign's AUC, with its interval. Its direction is the same for all, as in a model."""
    assert measured.features is not None
    index, values = measured.index, measured.features[:, column]
    scored = index[(index["source"] == 0) & index["subject"].isin(subjects)]
    by_class = []
    for _, own in scored.groupby("subject"):
        by_class.append([_auc(own["label"] == label, values[own.index]) for label in range(len(measured.classes))])
    aucs = pd.DataFrame(by_class)
    falling = aucs.columns[aucs.mean() < CHANCE]
    aucs[falling] = 1 - aucs[falling]
    means = aucs.mean(axis=1).dropna().to_numpy()
    ends = mean_interval(means, shared_training=False, limits=(0, 1))
    return {"subjects": len(means), **dict(zip(("auc", "auc_low", "auc_high"), ends, strict=True))}


def _auc(inside: pd.Series, values: Array) -> float:
    """Of one class against the rest; NaN if either is missing."""
    return score(inside.to_numpy(int), np.column_stack([-values, values]))["auc"]


def _warning(data: Data, sign: Sign, auc: float, models: Mapping[str, float]) -> str:
    scores = " and ".join(f"{own:.2f} for {name}" for name, own in models.items())
    return (
        f"{sign.name.capitalize()} could explain the score on {data.dataset.label}. With no model, {sign.words} tells "
        f"the conditions apart with an AUC of {auc:.2f}, against {scores}."
    )
