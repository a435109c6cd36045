"""What the words mean that a report cannot do without."""

from __future__ import annotations

import re
from collections.abc import Iterable

AUC = (
    "AUC is how often a model, given two short stretches of one person's EEG from different conditions, says "
    "correctly which is which."
)
SHAM = "the same analysis with each person's conditions swapped at random"
_MEANINGS = {
    "epoch": "A short stretch of EEG. A model judges each on its own.",
    "class": "A level of workload that a model must recognise: one condition, or several taken together.",
    "seed": "One repeat of the analysis, with its own random draw of epochs.",
    "macro-F1": "A score from 0 to 1 for naming each epoch's condition outright. Unlike AUC, it falls when a model "
    "puts all of a person's epochs too high or too low. Guessing gives about 0.5 with two conditions.",
    "balanced accuracy": "The share of epochs named correctly, averaged over the conditions. Chance is one in the "
    "number of conditions.",
    "corrected p": "A p-value adjusted for all the main tests of this report together, by Benjamini–Hochberg (BH). "
    "Holm's correction is stricter.",
    "dz": "An effect size: the mean of people's differences, divided by their standard deviation.",
    "Cohen's d": "An effect size, d: a difference between conditions, divided by the standard deviation of epochs.",
    "Brier": "The mean squared error of a model's probabilities. Lower is better.",
    "specialist": "One of the models that a stack or a vote combines.",
    "view": "The features of the EEG that one specialist works on.",
    "montage": "The set of electrodes that is used.",
    "target": "The dataset whose people are scored.",
    "source": "Another dataset that a model may learn from. In square brackets after a model's name, it also means "
    "that only the channels of both datasets are used.",
    "target-only": "Trained on the other people of the scored dataset alone.",
    "pooling": "Trained on those people and on the source together. Of a network's output, how it is averaged.",
    "zero-shot": "Trained on the source alone.",
    "aligner": "A step that makes people or datasets more alike before a model sees them. It follows a + in a name.",
}


def terms_in(texts: Iterable[str]) -> dict[str, str]:
    """The meaning of each term that these texts use."""
    whole = " ".join(texts)
    return {term: meaning for term, meaning in _MEANINGS.items() if re.search(rf"\b{term}(e?s)?\b", whole, re.I)}
