"""Training a person's decoder, and testing it on blocks that it has not seen."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import logit

from mindload import Array, Experiment, Fold, NotPossibleError, Specialist
from mindload.engine import Corpus, Runner, fit_fold, heard, mean_interval, score
from mindload_evaluation.artefacts import SIGNS, comes_close
from mindload_evaluation.intervals import CHANCE
from mindload_tools.decoders import Decoder, train

from .study import Done, Origin

Outcome: TypeAlias = Literal["works", "fails", "blinks", "muscle", "unusable"]
USEFUL = 0.65  # the AUC under which a gauge is mostly noise, however surely it beats chance
TELLING = 0.6  # the AUC from which an artefact can be blamed
KEPT_LEAD = 0.5  # the share of its lead over chance that a decoder must keep without an artefact
FEWEST_WINDOWS = 5  # of a block
FEWEST_PAIRS = 4
WINDOW = ["recording", "onset"]  # the columns of an index that name one
EYE_BAND, MUSCLE_BAND = (sign.band for sign in SIGNS)


class Score(NamedTuple):
    """The mean AUC over held-out pairs of blocks, with its 95% interval."""

    auc: float
    low: float
    high: float

    @property
    def is_useful(self) -> bool:
        return self.low > CHANCE and self.auc >= USEFUL


class Rival(NamedTuple):
    """What an artefact scores by itself, and what the decoder scores without all that follows the artefact."""

    alone: Score
    remainder: Score

    def explains(self, own: Score) -> bool:
        """Whether it scores nearly as well as the decoder, as a report would warn, or the decoder needs it."""
        if comes_close({"auc": self.alone.auc, "auc_low": self.alone.low}, {"auc": own.auc}):
            return True
        keeps_lead = self.remainder.auc - CHANCE >= KEPT_LEAD * (own.auc - CHANCE)
        return self.alone.auc >= TELLING and not (keeps_lead and self.remainder.is_useful)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    blocks: Sequence[Done]
    reasons: Sequence[str] = ()  # why the blocks are unusable
    score: Score | None = None
    pairs: Sequence[float] = ()  # the AUC of each
    levels: Sequence[float | None] = ()  # each block's mean probability of high load, while it was held out
    blinks: Rival | None = None
    muscle: Rival | None = None
    decoder: Decoder | None = None  # only if it works


def judge(blocks: Sequence[Done], origin: Origin = "headset") -> Verdict:
    """Hold out each pair of neighbouring blocks in turn, and train on the others. If that works, train on all.

    Windows of one block are alike for many reasons, so the pairs are the units of the interval.
    """
    table = pd.DataFrame({"file": [block.header for block in blocks], "subject": "1"})
    table["label"] = [block.level for block in blocks]
    experiment = Experiment.model_validate({"dataset": table, "epochs_per_subject": "all", "seeds": 1})
    [data], [model] = experiment.data(), experiment.models
    with tempfile.TemporaryDirectory(prefix="mindload-") as cache, heard():
        runner = Runner(cache, jobs=1)
        try:
            corpus = runner.corpus(data, model)
            with_blinks = runner.corpus(replace(data, preprocess=data.preprocess.updated({"skip": ("blinks",)})))
            verdict = _tested(corpus, with_blinks, model, blocks)
        except NotPossibleError as error:
            return Verdict("unusable", blocks, [str(error)])
        if verdict.outcome != "works":
            return verdict
        decoder = train(experiment, score=False, runner=runner)
    return replace(verdict, decoder=_with_card(decoder, verdict, origin))


def _tested(corpus: Corpus, with_blinks: Corpus, model: Specialist, blocks: Sequence[Done]) -> Verdict:
    """`with_blinks` is the corpus before its blinks are removed."""
    windows = _in_whole_pairs(corpus, blocks)
    if corpus.confounds:
        return Verdict("unusable", blocks, corpus.confounds)
    probabilities = _held_out(corpus, model, windows)
    own, aucs = _scored(windows, probabilities), _aucs(windows, probabilities)
    means = pd.Series(probabilities).groupby(windows["number"].to_numpy()).mean()
    levels = [float(means[number]) if number in means else None for number in range(len(blocks))]

    eyes, muscle = (_log_odds(_held_out(corpus, _band_model(band), windows)) for band in (EYE_BAND, MUSCLE_BAND))
    # A decoder can read what the removal of a blink leaves, and the blink itself shows best where that is.
    places = pd.MultiIndex.from_frame(with_blinks.index[WINDOW]).get_indexer(pd.MultiIndex.from_frame(windows[WINDOW]))
    blinks = _log_odds(_held_out(with_blinks, _band_model(EYE_BAND), windows.set_axis(places)))
    rivals: dict[Outcome, Rival] = {
        "blinks": _rival(windows, probabilities, [eyes, blinks]),
        "muscle": _rival(windows, probabilities, [muscle]),
    }
    blamed = [name for name, rival in rivals.items() if rival.explains(own)]
    outcome: Outcome = "works" if own.is_useful else "fails"
    if own.is_useful and blamed:
        outcome = min(blamed, key=lambda name: rivals[name].remainder.auc)
    return Verdict(outcome, blocks, (), own, aucs.tolist(), levels, rivals["blinks"], rivals["muscle"])


def _in_whole_pairs(corpus: Corpus, blocks: Sequence[Done]) -> pd.DataFrame:
    """The index, with each window's block `number` and `pair`, for the pairs whose blocks both have enough windows."""
    numbers = {block.header.name: number for number, block in enumerate(blocks)}
    by_name = {item.entry.recording.name: numbers[item.entry.recording.files[0].name] for item in corpus.items}
    windows = corpus.index.assign(number=corpus.index["recording"].map(by_name).astype(int))
    windows = windows.assign(pair=windows["number"] // 2)
    windows = windows[windows.groupby("number")["label"].transform("size") >= FEWEST_WINDOWS]
    windows = windows[windows.groupby("pair")["label"].transform("nunique") == 2]
    if windows["pair"].nunique() < FEWEST_PAIRS:
        raise NotPossibleError(
            f"{windows['pair'].nunique()} of {len(blocks) // 2} pairs of blocks have enough clean signal, and a test "
            f"takes {FEWEST_PAIRS}."
        )
    return windows


def _held_out(corpus: Corpus, model: Specialist, windows: pd.DataFrame) -> Array:
    """Each window's probability of high load, from a model that was fitted without its pair."""
    features = corpus.features(model.views(), windows.index.to_numpy())
    probabilities = np.empty(len(windows))
    for pair in windows["pair"].unique():
        held = (windows["pair"] == pair).to_numpy()
        predictor = fit_fold(corpus, model, None, Fold(windows[~held], ()), seed=0)
        probabilities[held] = predictor.predict({name: values[held] for name, values in features.items()})[:, 1]
    return probabilities


def _band_model(band: tuple[float, float]) -> Specialist:
    """A decoder that sees one band alone, with its absolute power and with the eyes left in."""
    covariance = {"use": "band-covariance", "bands": [band], "relative": False, "eyes": 0, "shrinkage": 0.2}
    view = {"use": "log-covariance", "base": covariance, "mirror": False}
    return Specialist.model_validate({"view": view, "classifier": {"use": "ridge", "squash": False}})


def _rival(windows: pd.DataFrame, probabilities: Array, signs: Sequence[Array]) -> Rival:
    """`signs` each have a value per window. The best of them stands for the artefact, and all are regressed out."""
    table = pd.DataFrame(np.column_stack([_log_odds(probabilities), *signs]))
    # Each pair has models of its own, and so its own offsets.
    centred = (table - table.groupby(windows["pair"].to_numpy()).transform("mean")).to_numpy()
    output, artefact = centred[:, 0], centred[:, 1:]
    remainder = output - artefact @ np.linalg.lstsq(artefact, output)[0]
    return Rival(max(_scored(windows, values) for values in signs), _scored(windows, remainder))


def _log_odds(probabilities: Array) -> Array:
    return logit(np.clip(probabilities, 1e-9, 1 - 1e-9))


def _aucs(windows: pd.DataFrame, values: Array) -> Array:
    labels, pairs = windows["label"].to_numpy(), windows.groupby("pair").indices.values()
    return np.array([score(labels[own], np.column_stack([-values[own], values[own]]))["auc"] for own in pairs])


def _scored(windows: pd.DataFrame, values: Array) -> Score:
    return Score(*mean_interval(_aucs(windows, values), shared_training=True, limits=(0, 1)))


def _with_card(decoder: Decoder, verdict: Verdict, origin: Origin) -> Decoder:
    """A card's score is that on other people, so this one stands as the reason for having none."""
    assert verdict.score
    auc, low, high = verdict.score
    held_out = (
        f"it is one person's own. On {2 * len(verdict.pairs)} held-out blocks of that sitting, its AUC was {auc:.2f} "
        f"(95% interval {low:.2f} to {high:.2f})"
    )
    about = {"name": "one person's n-back calibration", "device_class": origin if origin == "simulated" else "unknown"}
    data = [decoder.card["data"][0] | about]
    return replace(decoder, card=decoder.card | {"data": data, "score": {"skipped": held_out}})
