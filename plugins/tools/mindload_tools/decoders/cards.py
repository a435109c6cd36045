"""The model card: what a decoder was trained on, and how the same recipe scored on people it had not seen."""

from __future__ import annotations

from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from mindload import Dataset, Experiment, NotPossibleError
from mindload.constants import FEWEST_SUBJECTS, METRICS
from mindload.engine import Corpus, Runner, confounded, mean_interval
from mindload.lazy import pd

SCORED_ON = {"auc": "AUC", "macro_f1": "macro-F1", "balanced_accuracy": "balanced accuracy", "sham_auc": "sham AUC"}
UNSTEADY = 0.1  # share of windows that an artefact may move into or out of the highest class
OTHER_DEVICE = (
    "For another device, train on its own recordings. Or train with --align rest-baseline or --align calibration, "
    "and give each person's baseline or calibration with --adapt."
)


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
    subjects = int(means["auc"].count())
    if not subjects:
        return {"skipped": "no subject has more than one class"}
    score: dict[str, Any] = {"evaluator": "loso", "subjects": subjects, "seeds": experiment.seeds}
    score |= {name: float(mean) for name, mean in means.mean().dropna().items()}
    if subjects > 1:
        _, low, high = mean_interval(means["auc"].dropna().to_numpy(), shared_training=True, limits=(0, 1))
        score["auc_interval"] = [low, high]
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
        "baseline": list(corpus.index.query("source == 0 and label == 0 and baseline")["condition"].unique()),
        "confounds": corpus.confounds,
        "checks_signal": True,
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
    if card.get("confounds"):
        found.append(confounded(card["data"][0]["name"], card["confounds"]))
    score = card["score"]
    if "auc" in score and (score["subjects"] < FEWEST_SUBJECTS or score["auc_interval"][0] <= 0.5):
        found.append("On held-out people, this decoder's recipe was not shown to be above chance.")
    if card.get("interpolated"):
        found.append(
            f"Its training data lack {' '.join(card['interpolated'])}, which were interpolated. Its score is from "
            "that amplifier and task, so expect less on a real headset."
        )
    unsteady = [name for name, shift in card.get("artefacts", {}).items() if abs(shift) > UNSTEADY]
    if unsteady:
        found.append(
            f"Simulated {' and '.join(unsteady)} can move this decoder's output; `mindload card` says how far."
        )
    if card.get("adapted", {}).get("outside"):
        found.append("This person's signal is unlike the training data, so the card's score does not hold for them.")
    if not card.get("checks_signal"):
        found.append("This decoder gives a level for any signal, also one that is no EEG. Train it again to mend that.")
    return found


def scope(card: dict[str, Any]) -> str:
    """What its output can be trusted for."""
    if card.get("any_cap"):
        return "It tells a mental task from this person's own rest, with open eyes. It is an index, not a gauge."
    classes = [", ".join(conditions) for conditions in card["classes"].values()]
    reading = "Its level is this person's own" if card["access"] != "none" else "Compare within a person, not between"
    return f"It tells {classes[-1]} from {classes[0]}, as recorded in {card['data'][0]['name']}. {reading}."


def text(card: dict[str, Any]) -> str:
    aligned = "" if card["aligner"] == "none" else f" with the aligner {card['aligner']}"
    runs = "causal, so it can run live" if card["causal"] else "not causal, so it cannot run live"
    rows = [
        ("Model", f"{card['model']}{aligned}; access to a new person: {card['access']}"),
        ("Preprocessing", f"{card['preprocess']} ({runs}); windows of {card['window_seconds']:g} s"),
        ("Classes", "; ".join(f"{name} ({', '.join(own)})" for name, own in card["classes"].items())),
        ("Channels", " ".join(card["channels"]) or "those of the person's rest recording; four or more"),
    ]
    for data in card["data"]:
        amount = f"{data['name']}: {data['subjects']} subjects, {data['epochs']} epochs; licence: {data['licence']}"
        rows += [("Data" if data["role"] == "target" else "Source", amount), ("", data["citation"])]
    rows += [("Score", _score_text(card["score"])), ("Trust", scope(card))]
    if card["access"] == "unlabelled" and "auc" in card["score"]:
        rows += [("", "Its score comes from adapting on the scored recordings. Expect less from other ones.")]
    if card.get("any_cap"):
        rows += [("", "It gives no level for what is no EEG.")]
    elif card.get("checks_signal"):
        rows += [
            ("", "It gives no level for what is no EEG, or for a signal unlike its training data."),
            ("", OTHER_DEVICE),
        ]
    shifts = ", ".join(f"{name} {shift:+z.0%}" for name, shift in card.get("artefacts", {}).items())
    rows += [
        ("Artefacts", shifts and f"net share of windows that a simulated one turns to the highest class: {shifts}")
    ]
    if "created" in card:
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
