"""The model card: what a decoder was trained on, and how the same recipe scored on people it had not seen."""

from __future__ import annotations

from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from mindload import METRICS, Corpus, Dataset, Experiment, NotPossibleError, Runner
from mindload.lazy import pd
from mindload_evaluation.statistics import mean_interval

SCORED_ON = {"auc": "AUC", "macro_f1": "macro-F1", "balanced_accuracy": "balanced accuracy", "sham_auc": "sham AUC"}


def window_seconds(corpus: Corpus) -> float:
    return round(float(corpus.index["end"].iloc[0] - corpus.index["onset"].iloc[0]), 9)


def held_out_score(experiment: Experiment, runner: Runner) -> dict[str, Any]:
    """Means over subjects, as `run` gives them."""
    try:
        scores = runner.run(experiment).scores
    except NotPossibleError as error:
        return {"skipped": str(error).rstrip(".")}
    aligner = experiment.aligners[0].label if experiment.aligners else "none"
    own = scores[(scores["model"] == experiment.models[0].label) & (scores["aligner"] == aligner)]
    own = own[own["arm"] == own["arm"].iloc[0]]
    means = own.groupby("subject")[[name for name in (*METRICS, "sham_auc") if name in own]].mean()
    if not (subjects := int(means["auc"].count())):
        return {"skipped": "no subject has more than one class"}
    score: dict[str, Any] = {"evaluator": "loso", "subjects": subjects, "seeds": experiment.seeds}
    score |= {name: float(mean) for name, mean in means.mean().dropna().items()}
    if subjects > 1:
        _, low, high = mean_interval(means["auc"].dropna().to_numpy())
        score["auc_interval"] = [max(0.0, low), min(1.0, high)]
    if "sham" in own and isinstance(verdict := own["sham"].iloc[0], str) and verdict:
        score["sham"] = verdict
    return score


def card(
    experiment: Experiment,
    corpus: Corpus,
    trained: pd.DataFrame,
    channels: tuple[str, ...],
    seed: int,
    score: dict[str, Any],
) -> dict[str, Any]:
    """Decoders are passed on, so this names no subject and no recording, nor where the data lay."""
    [model], [preprocess], aligner = experiment.models, experiment.preprocess, next(iter(experiment.aligners), None)
    datasets = (experiment.dataset, *experiment.sources)
    return {
        "model": model.label,
        "aligner": aligner.label if aligner else "none",
        "access": model.access(aligner),
        "preprocess": preprocess.label,
        "causal": preprocess.causal,
        "labels": experiment.scheme,
        "classes": {name: list(own) for name, own in experiment.dataset.scheme(experiment.scheme).items()},
        "channels": list(channels),
        "window_seconds": window_seconds(corpus),
        "data": [_about(dataset, place, trained[trained["source"] == place]) for place, dataset in enumerate(datasets)],
        "seed": seed,
        "epochs_per_subject": experiment.epochs_per_subject,
        "score": score,
        "settings": {part.kind: part.model_dump(mode="json") for part in (preprocess, model, *experiment.aligners)},
        "created": datetime.now(UTC).date().isoformat(),
        "mindload": metadata.version("mindload"),
    }


def _about(dataset: Dataset, place: int, rows: pd.DataFrame) -> dict[str, Any]:
    return {
        "name": dataset.label,
        "role": "source" if place else "target",
        "device_class": dataset.device_class,
        "subjects": int(rows["subject"].nunique()),
        "epochs": len(rows),
        "licence": dataset.licence,
        "citation": dataset.citation,
    }


def cautions(card: dict[str, Any]) -> list[str]:
    """What a user must know before believing this decoder's output."""
    found = []
    if card["data"][0]["device_class"] == "simulated":
        found.append("This decoder was trained on simulated data. Its output says nothing of real workload.")
    if card["score"].get("sham", "passed") != "passed":
        found.append(f"The sham control of this decoder's recipe: {card['score']['sham']}. Distrust its score.")
    return found


def text(card: dict[str, Any]) -> str:
    aligned = "" if card["aligner"] == "none" else f" with the aligner {card['aligner']}"
    runs = "causal, so it can run live" if card["causal"] else "not causal, so it cannot run live"
    rows = [
        ("Model", f"{card['model']}{aligned}; access to a new person: {card['access']}"),
        ("Preprocessing", f"{card['preprocess']} ({runs}); windows of {card['window_seconds']:g} s"),
        ("Classes", "; ".join(f"{name} ({', '.join(own)})" for name, own in card["classes"].items())),
        ("Channels", " ".join(card["channels"])),
    ]
    for data in card["data"]:
        amount = f"{data['name']}: {data['subjects']} subjects, {data['epochs']} epochs; licence: {data['licence']}"
        rows += [("Data" if data["role"] == "target" else "Source", amount), ("", data["citation"])]
    rows += [("Score", _score_text(card["score"]))]
    rows += [("Made", f"{card['created']} by mindload {card['mindload']}, with seed {card['seed']}")]
    return "\n".join([*(f"{name:<14} {value}" for name, value in rows if value), *cautions(card)])


def _score_text(score: dict[str, Any]) -> str:
    if "skipped" in score:
        return f"none: {score['skipped']}"
    figures = {name: f"{title} {score[name]:.3f}" for name, title in SCORED_ON.items() if name in score}
    if "auc_interval" in score:
        figures["auc"] += " (95% interval {:.3f} to {:.3f})".format(*score["auc_interval"])
    if "sham_auc" in figures and "sham" in score:
        figures["sham_auc"] += f" ({score['sham']})"
    how = f"leave one subject out, {score['subjects']} subjects, seeds: {score['seeds']}"
    return f"{', '.join(figures.values())}; {how}"
