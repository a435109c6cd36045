"""Whether eye or muscle activity alone could give a model's score."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from mindload import Arm, Array, Epochs, Summary, View
from mindload.engine import mean_interval, score
from mindload.jobs import Data, Job, Outcome, Request, Skip
from mindload.lazy import np, pd
from mindload_features.artefacts import EYES, MUSCLES
from mindload_preprocessing.montage import positions

from .intervals import CHANCE, above_chance, mean_scores
from .tables import add_findings, add_table, add_warnings, table_name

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
# A model that keeps the eyes' scalp patterns can read what a removal leaves, where the sign of the eyes shows little.
REMOVED = Sign("blinks", (0, 0), "whether the cleaning removed a blink, which can leave a trace,")
CAPTION = (
    f"How well one number per epoch tells the conditions apart within each person, with no model: {SIGNS[0].words}, "
    f"or {SIGNS[1].words}. Both are measured after cleaning, and include brain activity. Means over people, with 95% "
    "intervals. Chance is 0.5."
)


class ArtefactPower(View):
    """Log power of the eyes' and the muscles' bands, at the sites nearest to them."""

    name = "artefact-power"

    def extract(self, epochs: Epochs) -> Array:
        """Shape (n_epochs, 3): the SIGNS in their order, then whether the cleaning removed a blink."""
        samples = epochs.data.shape[-1]
        columns = []
        for sign, sites in zip(SIGNS, _nearest_sites(epochs.channels), strict=True):
            waves = _waves(samples, epochs.rate, sign.band)
            amplitudes = epochs.data[:, sites].reshape(-1, samples) @ waves
            power = (amplitudes**2).sum(axis=1).reshape(-1, len(sites))
            columns.append(np.log(power + 1e-30).mean(axis=1))  # an empty band must not give -inf
        blinked = np.zeros(len(epochs.data)) if epochs.blinked is None else epochs.blinked.any(axis=1)
        return np.column_stack([*columns, blinked])


@lru_cache(maxsize=8)
def _waves(samples: int, rate: float, band: tuple[float, float]) -> Array:
    """Hann-tapered cosines and sines of a band's frequencies, as columns. So few cost less than a whole FFT."""
    frequencies = np.fft.rfftfreq(samples, 1 / rate)
    inside = frequencies[(frequencies >= band[0]) & (frequencies < band[1])]
    phases = 2 * np.pi * np.outer(np.arange(samples) / rate, inside)
    waves = np.hanning(samples)[:, None] * np.hstack([np.cos(phases), np.sin(phases)])
    return waves - waves.mean(axis=0)  # so that an offset has no power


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
    return [Request(_name(data), data, ArtefactPower.model_construct(), optional=True) for data in scored]


def _name(data: Data) -> str:
    return f"eyes and muscle in {data.dataset.label}/{data.labels}@{data.preprocess.label}"


def add_artefacts(summary: Summary, evaluator: str, outcomes: Sequence[Outcome]) -> None:
    """Add how well each sign separates the classes, and a warning where that comes close to a model's score."""
    requests = [own for own in outcomes if isinstance(own.job, Request) and isinstance(own.job.view, ArtefactPower)]
    rows, findings = [], []
    warnings: list[str] = []
    for measured in requests:
        data = measured.job.data
        scores = [own.scores for own in outcomes if own.job.data == data and isinstance(own.job, Arm)]
        scores = [own for own in scores if own["auc"].count()]
        if not scores:
            continue
        subjects = scores[0].dropna(subset="auc")["subject"]
        alone = {sign: _separation(measured, column, subjects) for column, sign in enumerate(SIGNS)}
        about = {"dataset": data.dataset.label, "labels": data.labels, "preprocess": data.preprocess.label}
        rows += [{**about, "sign_of": sign.name, **means} for sign, means in alone.items()]
        where = _where(data, [request.job.data for request in requests])
        eyes, muscle = (means["auc"] for means in alone.values())
        findings.append(
            f"For comparison, on {where} a simple sign of eye activity scores an AUC of {eyes:.2f} with no model, and "
            f"one of muscle activity {muscle:.2f}."
        )
        warnings += _warnings(where, alone | {REMOVED: _separation(measured, len(SIGNS), subjects)}, scores)
    if not rows:
        return
    table = pd.DataFrame(rows)
    varying = [name for name in ("dataset", "labels", "preprocess") if table[name].nunique() > 1]
    shown = [*varying, "sign_of", "subjects", "auc"]
    look = {"section": evaluator, "caption": CAPTION, "columns": shown, "detail": True}
    add_table(summary, table_name(evaluator, "artefacts"), table, "What eyes or muscle alone can score", **look)
    add_findings(summary, evaluator, "artefacts", findings)
    add_warnings(summary, evaluator, warnings)


def _where(data: Data, all_data: Sequence[Data]) -> str:
    """The dataset, with what tells these data from its others."""
    others = [other for other in all_data if other.dataset == data.dataset]
    details = []
    if any(other.labels != data.labels for other in others):
        details.append(data.labels)
    if any(other.preprocess != data.preprocess for other in others):
        details.append(data.preprocess.label)
    return f"{data.dataset.label} ({', '.join(details)})" if details else data.dataset.label


def _separation(measured: Outcome, column: int, subjects: pd.Series) -> dict[str, float]:
    """The mean over subjects of one sign's AUC, with its interval. Its direction is the same for all, as in a model."""
    assert measured.features is not None
    index, values = measured.index, measured.features[:, column]
    labels, classes = index["label"].to_numpy(), range(len(measured.classes))
    scored = index[(index["source"] == 0) & index["subject"].isin(subjects)]
    people = [scored.index[rows] for rows in scored.groupby("subject").indices.values()]
    by_class = [[_auc(labels[own] == label, values[own]) for label in classes] for own in people]
    aucs = pd.DataFrame(by_class)
    falling = aucs.columns[aucs.mean() < CHANCE]
    aucs[falling] = 1 - aucs[falling]
    means = aucs.mean(axis=1).dropna().to_numpy()
    ends = mean_interval(means, shared_training=False, limits=(0, 1))
    return {"subjects": len(means), **dict(zip(("auc", "auc_low", "auc_high"), ends, strict=True))}


def _auc(inside: Array, values: Array) -> float:
    """Of one class against the rest; NaN if either is missing."""
    return score(inside.astype(int), np.column_stack([-values, values]))["auc"]


def _warnings(where: str, alone: Mapping[Sign, Mapping[str, float]], scores: Sequence[pd.DataFrame]) -> Iterator[str]:
    """On the first model, which a report opens with, and on the best, which a reader will quote."""
    best = max(scores, key=lambda own: own["auc"].mean())
    models = {own.get("short_name", own["arm"]).iloc[0]: mean_scores(own) for own in (scores[0], best)}
    for sign, means in alone.items():
        matched = [f"{real['auc']:.2f} for {name}" for name, real in models.items() if comes_close(means, real)]
        if matched:
            yield (
                f"{sign.name.capitalize()} could explain the score on {where}. With no model, {sign.words} tells the "
                f"conditions apart with an AUC of {means['auc']:.2f}, against {' and '.join(matched)}."
            )
