"""Decoders that are trained on EEGMAT for another headset: what they score, and how well sites are interpolated."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.signal
from sklearn.metrics import roc_auc_score

from mindload import Dataset, Experiment, MindloadError, Recording, Signal
from mindload.datasets import labels_of
from mindload.engine import FEWEST_EPOCHS, mean_interval
from mindload_preprocessing.montage import parse_channel
from mindload_preprocessing.splines import interpolator
from mindload_preprocessing.to_cap import neighbour_weights
from mindload_tools.decoders import Decoder, train

from .bench import CONTRASTS, Bench
from .page import Rows, interval

TEN_TWENTY = tuple("Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split())
BELOW_THEM = ("FT9", "FT10", "PO9", "PO10")
BASELINE_SECONDS = 30
SCORED_ON = {"muse": ("letter span", "SAM 40 arithmetic"), "emotiv-epoc": ("dual n-back", "SAM 40 arithmetic")}
RECIPES = {
    "`multiband`": {"models": "multiband"},
    "`anchored`, the default": {},
    "`anchored`, adapted": {"aligners": "rest-baseline"},
}


def decoders(bench: Bench) -> Rows:
    rows = []
    for headset, contrasts in SCORED_ON.items():
        datasets = {title: Dataset.named(bench.dataset(CONTRASTS[title])) for title in contrasts}
        for recipe, settings in RECIPES.items():
            experiment = Experiment(dataset=bench.eegmat, seeds=1, **settings)
            decoder = train(experiment, headset=headset, runner=bench.runner())
            score = decoder.card["score"]  # EEGMAT has one rest a person, too few to score `rest-baseline`
            own = interval(score["auc"], *score["auc_interval"]) if "auc" in score else ""
            row = {"Headset": f"`{headset}`", "Model": recipe, "EEGMAT, held out": own}
            for column, dataset in zip(("The real headset", "SAM 40 arithmetic"), datasets.values(), strict=True):
                people = list(_people(decoder, dataset))
                answered = (pd.concat(people)["quality"] == "ok").mean()
                row[column] = f"{_auc(people, 'unchecked')}; answers {answered:.0%}, with {_auc(people, 'p_high')}"
            rows.append(row)
    return rows


def _people(decoder: Decoder, dataset: Dataset) -> Iterator[pd.DataFrame]:
    """Each person's labelled windows. One whose baseline is refused is left out."""
    labels = labels_of(dataset.scheme("binary"))
    recordings = [own for own in dataset.selected() if any(span.condition in labels for span in own.spans)]
    recordings.sort(key=lambda recording: labels.get(recording.spans[0].condition, 0))
    for subject in dict.fromkeys(recording.subject for recording in recordings):
        with suppress(MindloadError):
            yield pd.concat(_windows(decoder, [own for own in recordings if own.subject == subject], labels))


def _windows(decoder: Decoder, recordings: list[Recording], labels: dict[str, int]) -> Iterator[pd.DataFrame]:
    """A decoder that adapts gets the start of the first recording, which then goes unscored."""
    for place, recording in enumerate(recordings):
        signal, start = Signal.from_raw(recording.load()), 0
        if place == 0 and decoder.access != "none":
            start = BASELINE_SECONDS
            baseline, after = np.split(signal.data, [signal.sample_at(start)], axis=1)
            decoder = decoder.adapt({"low": replace(signal, data=baseline, bad_spans=())})
            signal = replace(signal, data=after, bad_spans=())
        if signal.data.shape[1] < 2 * decoder.seconds * signal.rate:
            continue
        table = decoder.predict(signal).assign(unchecked=replace(decoder, world=None).predict(signal)["p_high"])
        for span in recording.spans:
            if span.condition in labels:
                inside = (table["onset"] + start).between(span.start, span.end - decoder.seconds)
                yield table[inside].assign(label=labels[span.condition])


def _auc(people: list[pd.DataFrame], column: str) -> str:
    usable = [own.dropna(subset=column) for own in people]
    enough = [own for own in usable if np.bincount(own["label"], minlength=2).min() >= FEWEST_EPOCHS]
    if len(enough) < 3:
        return "too few people"
    aucs = np.array([roc_auc_score(own["label"], own[column]) for own in enough])
    return interval(*mean_interval(aucs, False, (0, 1)))


def interpolation(bench: Bench) -> Rows:
    found = []
    for recording in Dataset.named(bench.sam40()).selected():
        signal = Signal.from_raw(recording.load())
        band = scipy.signal.butter(4, (4, 30), "band", fs=signal.rate, output="sos")
        sites = [parse_channel(name)[0] for name in signal.channels]
        traces = dict(zip(sites, scipy.signal.sosfiltfilt(band, signal.data), strict=True))
        known = np.array([traces[site] for site in TEN_TWENTY])
        for site in set(sites) - set(TEN_TWENTY):
            methods = {
                "`to-cap`": neighbour_weights((site,), TEN_TWENTY)[0],
                "spherical spline": interpolator((*TEN_TWENTY, site), (site,))[0, :-1],
            }
            for method, weights in methods.items():
                correlation = np.corrcoef(np.array([weights @ known, traces[site]]) - known.mean(axis=0))[0, 1]
                found.append((method, "Below them" if site in BELOW_THEM else "Between electrodes", correlation))
    medians = pd.DataFrame(found).groupby([0, 1])[2].median().unstack()
    return medians.map("{:.2f}".format).reset_index(names="Method").to_dict("records")
