"""Fitting a decoder on every subject, exactly as a fold of an evaluation is fitted on all but one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mindload import Evaluator, Experiment, MindloadError, View
from mindload.engine import Corpus, Runner, fit_fold
from mindload.lazy import np, pd
from mindload_evaluation.splits import everyone
from mindload_models.anchored import Anchored
from mindload_models.portable import FEWEST_SITES
from mindload_preprocessing.montage import FEW

from . import cards, functions, headsets, storage
from .decoder import Decoder
from .portable import any_eeg
from .signs import Signs
from .steadiness import artefact_shifts
from .world import World

WORLD_EPOCHS = 600  # per subject and class, which is enough to know their spectrum


def train(
    experiment: Experiment,
    *,
    headset: str | Sequence[str] | None = None,
    seed: int = 0,
    score: bool = True,
    runner: Runner | None = None,
) -> Decoder:
    """Fit an experiment's one model on all of its subjects, with its aligner and sources.

    Parameters
    ----------
    experiment : Experiment
        To run live, its `preprocess` must be causal.
    headset : str or list of str, optional
        A headset's name, or the channels to train on. Those that the dataset lacks are interpolated, and the default
        model is then `anchored`.
    seed : int, default 0
        Draws the epochs, as that seed of `run` does.
    score : bool, default True
        Whether to evaluate the same recipe on held-out subjects first, for the model card.
    runner : mindload.engine.Runner, optional
        For another cache or number of workers.

    Returns
    -------
    decoder : Decoder
    """
    runner, experiment = runner or Runner(), _recipe(experiment, headset)
    # Refuses what cannot work before any signal is read. A cohort too large for leave-one-out can still be fitted.
    runner.plan(experiment.model_copy(update={"evaluators": (Evaluator.named({"use": "kfold", "folds": 2}),)}))
    [data], [model], aligner = experiment.data(), experiment.models, next(iter(experiment.aligners), None)
    corpus = runner.corpus(data, model, *experiment.aligners)
    target = corpus.index[corpus.index["source"] == 0]
    if target.groupby("group")["label"].nunique().max() < 2:
        raise MindloadError(
            f"No subject of '{data.dataset.label}' has two classes, so a decoder could only tell people apart. "
            "Record each person in more than one condition; `mindload check` shows who has what."
        )
    fold = everyone(experiment, aligner, corpus.index, seed)
    predictor = fit_fold(corpus, model, aligner, fold, seed)
    scores = cards.held_out_score(experiment, runner) if score else {"skipped": "it was not asked for"}
    channels, sites = _inputs(corpus)
    interpolated = headsets.interpolated(data.dataset, corpus.preprocess)
    labels = fold.train.loc[fold.train["source"] == 0, "label"]
    views = tuple({view.source.id: view.source for view in model.views() if not view.training_only}.values())
    decoder = Decoder(
        card=cards.card(experiment, corpus, fold.train, channels, seed, scores),
        extras=storage.extras_of([data.preprocess, model, *experiment.aligners]),
        classes=corpus.classes,
        conditions=tuple(map(tuple, data.schemes()[0].values())),
        shares=tuple((np.bincount(labels, minlength=len(corpus.classes)) / len(labels)).tolist()),
        channels=channels,
        sites=sites,
        mains=data.dataset.mains,
        preprocess=corpus.preprocess,
        seconds=cards.window_seconds(corpus),
        rate=corpus.rate,
        montage=corpus.channels,
        rereference=corpus.montage is not None,
        views=views,
        inputs=tuple(map(storage.inputs_of, (data.preprocess, *views))),
        predictor=predictor,
        access=model.access(aligner),
        adapt_seconds=getattr(aligner, "seconds", None),
        world=_world(corpus, target, bool(interpolated)),
    )
    card = decoder.card | {"artefacts": artefact_shifts(decoder, data.dataset, target), "interpolated": interpolated}
    return replace(decoder, card=card, probes=functions.probes(decoder))


def _world(corpus: Corpus, target: pd.DataFrame, is_interpolated: bool) -> World:
    """That of the target alone, since the card's score is the target's."""
    rows, view = target.groupby(["group", "label"]).head(WORLD_EPOCHS), Signs.model_construct()
    world = World.of(view.of(corpus.features([view], rows.index.to_numpy())), rows, corpus.channels)
    if not is_interpolated:
        return world
    # Interpolated sites agree with their neighbours more than real ones do, so they cannot show what a head is like.
    usual = any_eeg(is_small_cap=len(corpus.channels) < FEW)
    return replace(world, least=np.minimum(world.least, usual.least), scalp=None)


def _recipe(experiment: Experiment, headset: str | Sequence[str] | None) -> Experiment:
    """The experiment as one recipe, on the headset's channels, with leave-one-subject-out as its only evaluator."""
    for key in ("models", "aligners", "preprocess"):
        parts = getattr(experiment, key)
        if len(parts) > 1:
            option = {"models": "--model", "aligners": "--align"}.get(key, "--preprocess")
            raise MindloadError(
                f"A decoder holds one {parts[0].kind}, and there are {len(parts)}: "
                f"{', '.join(part.label for part in parts)}. Choose one with {option}."
            )
    for part in experiment.models[0].walk():
        if isinstance(part, View) and part.needs_ecg:
            raise MindloadError(f"The view '{part.label}' reads an ECG, and a decoder reads EEG alone. Leave it out.")
    changes: dict[str, Any] = {"evaluators": (Evaluator.named("loso"),), "reference": ""}
    if headset is not None:
        [data] = experiment.data()
        sites = headsets.headset_sites(headset)
        preprocess = headsets.restricted(data.preprocess, sites, data.datasets)
        changes["preprocess"] = (preprocess,)
        # A dataset that lacks the headset's sites was recorded with another device.
        is_foreign = bool(headsets.interpolated(data.dataset, preprocess))
        if is_foreign and len(sites) >= FEWEST_SITES and "models" not in experiment.model_fields_set:
            changes["models"] = (Anchored.model_validate({"model": experiment.models[0]}),)
    return experiment.model_copy(update=changes)


def _inputs(corpus: Corpus) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The sites that a recording must have, and all that went into the target's preprocessing."""
    caps = corpus.caps(source=0)
    seen = tuple(dict.fromkeys(site for cap in caps for site in cap))
    # Channels that only enter the reference are needed too, unless the epochs are referenced again without them.
    return corpus.montage or tuple(site for site in seen if all(site in cap for cap in caps)), seen
