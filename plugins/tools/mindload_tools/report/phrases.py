"""A component and its settings in the words of a methods section. One without a phrase here gives its summary."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any

from .stored import Described
from .wording import listed

FEW, DENSE = 8, 32  # the cap sizes at which settings of `auto` change
AUTOMATIC_LIMITS = (800, 200, 150)  # µV, under FEW channels, under DENSE, and from there on

# A phrase gives the settings that it names. Any other that is set follows in brackets, unless it is in _UNSAID.
PHRASES = {
    ("preprocessor", "channels"): "selection of the scalp channels with a 10-05 position",
    ("preprocessor", "dropouts"): "marking of signal that was missing, or constant for {seconds} s",
    ("preprocessor", "downsample"): "downsampling to at most {rate}",
    ("preprocessor", "notch"): "a zero-phase mains notch",
    ("preprocessor", "bandpass"): "a zero-phase FIR band-pass of {low}–{high} Hz",
    ("preprocessor", "bad-channels"): "marking of channels that spanned at most {flat} µV, or whose log peak-to-peak "
    "amplitude had a robust z above {z}",
    ("preprocessor", "interpolate"): "spherical-spline interpolation of the marked channels",
    ("preprocessor", "reference"): "the average reference",
    ("preprocessor", "ica"): "extended infomax ICA, removing {rule}",
    ("preprocessor", "epochs"): "cutting into epochs of {length} s, one every {step}",
    ("preprocessor", "reject"): "rejection of epochs with a peak-to-peak amplitude above {limit}, or nowhere above "
    "{flat} µV",
    ("preprocessor", "gate"): "exclusion of recordings that kept under {retention} of their epochs",
    ("preprocessor", "harmonise"): "resampling to {rate} Hz{channels}",
    ("preprocessor", "flatline"): "blanking of a channel that was constant for {seconds} s, or of all that were for "
    "{frozen} s",
    ("preprocessor", "causal-resample"): "causal resampling to {rate} Hz",
    ("preprocessor", "causal-filter"): "a causal Butterworth band-pass of {low}–{high} Hz{notches}",
    ("preprocessor", "repair"): "within each epoch, interpolation of up to {share} of the channels (those that were "
    "dead, {noise} times as noisy as the median, or over {limit} µV from it), rejection if the median spanned over "
    "{common} µV, and the average reference",
    ("preprocessor", "blinks"): "within each epoch, regression of the forehead's slow signal out of every channel "
    "around peaks above {height} µV, and of the temples' difference around peaks above {glance} µV",
    ("preprocessor", "restrict"): "restriction of each epoch to {region} channels, from {low} Hz{high}",
    ("view", "band-covariance"): "the channel covariances in the bands {bands} Hz",
    ("view", "common-montage"): "{parts} on those of {channels} that were recorded",
    ("view", "log-covariance"): "the matrix logarithms of {parts}",
    ("view", "psd"): "log {relative} band power by Welch's method ({bands} Hz; segments of up to {segment} s)",
    ("view", "covariance"): "OAS-shrunk channel covariances",
    ("view", "tangent"): "the tangent-space vectors, at the training mean, of {parts}",
    ("view", "csp"): "the log-variance behind {filters} common spatial patterns of {parts}",
    ("view", "waveform"): "the samples of each epoch",
    ("view", "cbramod"): "embeddings from a frozen CBraMod encoder with the weights of {weights}",
    ("view", "cbramod-random"): "embeddings from a frozen CBraMod encoder with random weights",
    ("classifier", "logistic"): "logistic regression",
    ("classifier", "svm"): "a Platt-scaled RBF support vector machine",
    ("classifier", "ridge"): "a Platt-scaled ridge discriminant with equal priors",
    ("classifier", "lda"): "linear discriminant analysis",
    ("specialist", "stack"): "logistic regression on the out-of-fold probabilities of {members}, from {inner_folds} "
    "inner folds grouped by subject, with weights that could not invert a member and that were shrunk towards equal "
    "ones under {full_from} training subjects",
    ("specialist", "vote"): "the mean of the probabilities of {members}",
    ("specialist", "chance"): "random guesses at the training classes' frequencies",
    ("evaluator", "loso"): "each subject in turn was held out, and scored by models fitted on all the others",
    ("evaluator", "kfold"): "subjects were held out in {folds} groups, and scored by models fitted on the other groups",
    ("evaluator", "zero-shot"): "models were fitted on the sources alone, and scored on every subject of the target",
}
_UNSAID = {
    "device",
    "tolerance",
    "dense_rate",
    "correlation",
    "variance",
    "probability",
    "artefacts",
    "repository",
    "twins",
}
_SETTINGS = {
    "c": "C",
    "standardise": "standardised features",
    "balanced": "balanced classes",
    "muscle": "penalty on the response to simulated muscle noise",
}


def phrase(component: Described, cite: Callable[[str], str], caps: Collection[int], told: dict[str, str]) -> str:
    """`caps` are the recordings' channel counts, which decide what `auto` meant.

    `told` remembers the latest words for each view and classifier, so that their settings are not repeated.
    """
    settings, template = component["settings"], PHRASES.get((component["kind"], component["name"]), "")
    members = [part["label"] for part in component["parts"] if part["kind"] == component["kind"] == "specialist"]
    others = [part for part in component["parts"] if part["label"] not in members or part["kind"] != "specialist"]
    parts = [phrase(part, cite, caps, told) for part in others] if component["kind"] != "evaluator" else []
    try:
        values = {key: _value(value) for key, value in settings.items()} | _resolved(component, caps)
        text = template.format_map(values | {"parts": listed(parts), "members": listed(members)})
    except KeyError:  # the results are from a release in which it had other settings
        text = template = ""
    if template:
        settings = {key: item for key, item in settings.items() if f"{{{key}}}" not in template and key not in _UNSAID}
    elif [part["kind"] for part in component["parts"]] == ["view", "classifier"]:
        text = f"{parts[0]}, classified by {parts[1]}"  # its summary describes the default pair only
    else:
        summary = component["summary"].rstrip(".") or component["name"]
        text = summary if re.match(r"\w+([A-Z]|'s)", summary) else summary[0].lower() + summary[1:]
        text += f", using {listed([*members, *parts])}" if members or parts else ""
    said = [_setting(key, value) for key, value in settings.items() if _is_said(key, value, bool(template))]
    text += f" ({', '.join(said)})" if said else ""
    if component["kind"] in ("view", "classifier"):
        if told.get(component["name"]) == text and "(" in text:
            return re.sub(r" \([^()]*\)", "", text) + " (as above)"
        told[component["name"]] = text
    works = [work for work in component["citation"].split("; ") if "ICLabel" in text or "ICLabel" not in work]
    return text + cite("; ".join(works))


def _is_said(key: str, value: Any, phrased: bool) -> bool:
    return key != "device" and (bool(value) if phrased else value not in ("", [], {}))


def _setting(key: str, value: Any) -> str:
    name = _SETTINGS.get(key, key.replace("_", " "))
    return name if value is True and key in _SETTINGS else f"{name} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_value(item)}" for key, item in value.items())
    if isinstance(value, list):
        bands = all(isinstance(item, list) for item in value)
        return listed("–".join(map(_value, item)) if bands else _value(item) for item in value)
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value).removesuffix(".0")


def _resolved(component: Described, caps: Collection[int]) -> dict[str, str]:
    """The settings whose stored value is not what a reader needs."""
    settings = component["settings"]
    match component["kind"], component["name"]:
        case "preprocessor", "downsample":
            rates = [f"{_value(settings[key])} Hz" for key in ("rate", "rate", "dense_rate")]
            return {"rate": _by_cap(caps, *rates)}
        case "preprocessor", "epochs":
            shares = (0.5, 0.5, 1) if settings["step"] == "auto" else ()
            steps = [share * settings["length"] for share in shares] or [settings["step"]] * 3
            return {"step": _by_cap(caps, *(f"{step:g} s" for step in steps))}
        case "preprocessor", "reject":
            limits = AUTOMATIC_LIMITS if settings["limit"] == "auto" else [settings["limit"]] * 3
            return {"limit": _by_cap(caps, *(f"{limit:g} µV" for limit in limits))}
        case "preprocessor", "ica":
            rules = {
                "frontal": f"components that correlated at least {settings['correlation']:g} with the frontal mean",
                "iclabel": f"components, of those for {settings['variance']:.0%} of the variance, that ICLabel took "
                f"for {listed(settings['artefacts'], 'or')} artefacts with probability {settings['probability']:g} "
                "or more",
            }
            chosen = ("frontal", "frontal", "iclabel") if settings["rule"] == "auto" else [settings["rule"]] * 3
            return {"rule": _by_cap(caps, *(rules[rule] for rule in chosen))}
        case "preprocessor", "gate":
            return {"retention": f"{100 * settings['retention']:g}%"}
        case "preprocessor", "harmonise":
            montage = settings["channels"]
            clause = f", on the channels {' '.join(montage)} where a recording had them all"
            return {"channels": "" if montage == "all" else clause}
        case "preprocessor", "causal-filter":
            return {"notches": f", with notches at {_value(settings['notches'])} Hz" if settings["notches"] else ""}
        case "preprocessor", "repair":
            return {"share": f"{100 * settings['share']:g}%"}
        case "preprocessor", "restrict":
            return {"high": f" to {settings['high']:g} Hz" if "high" in settings else " up"}
        case "view", "cbramod":
            return {"weights": "a local folder" if settings.get("weights") else settings["repository"]}
        case "view", "psd":
            return {"relative": "relative" if settings["relative"] else "absolute"}
    return {}


def _by_cap(caps: Collection[int], *texts: str) -> str:
    """What applied to the caps that were used, given what applies under FEW channels, under DENSE and beyond."""
    sizes = (f"under {FEW}", f"{FEW} to {DENSE - 1}", f"{DENSE} or more")
    used = sorted({(cap >= FEW) + (cap >= DENSE) for cap in caps}) or [0, 1, 2]
    if len({texts[size] for size in used}) == 1:
        return texts[used[0]]
    return listed((f"{texts[size]} ({sizes[size]} channels)" for size in used), "or")
