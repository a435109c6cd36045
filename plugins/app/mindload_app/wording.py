"""A verdict in plain words."""

from __future__ import annotations

from statistics import fmean
from typing import Any

from mindload_evaluation.intervals import CHANCE

from .judging import TELLING, Rival, Verdict
from .task import LEVELS

HEADLINES = {
    "works": "This decoder works",
    "fails": "This decoder does not work",
    "blinks": "This decoder may rest on blinks",
    "muscle": "This decoder may rest on muscle",
    "unusable": "These blocks cannot be judged",
}
ADVICE = {
    "works": "That holds for this person and this fitting of the headset. Another day or task is untested.",
    "fails": "More blocks can settle a close case. Otherwise check the electrodes, and that the hard task is hard.",
    "blinks": "Keep the eyes on the middle of the screen, blink as usual in both tasks, and calibrate anew.",
    "muscle": "Loosen the jaw, brow and neck, above all in the hard task, and calibrate anew.",
    "unusable": "Fit the headset again, sit still, and calibrate anew.",
}
FEW_ANSWERS = 0.8  # share of the letters
UNEQUAL_ANSWERS = 0.15


def verdict_view(verdict: Verdict) -> dict[str, Any]:
    behaviour = {level: _behaviour(verdict, level) for level in LEVELS}
    levels = verdict.levels or [None] * len(verdict.blocks)
    rivals = {"Eyes alone": verdict.blinks, "Muscle alone": verdict.muscle}
    scores = {"The decoder": verdict.score} | {name: rival and rival.alone for name, rival in rivals.items()}
    return {
        "outcome": verdict.outcome,
        "headline": HEADLINES[verdict.outcome],
        "summary": _summary(verdict),
        "advice": ADVICE[verdict.outcome],
        "notes": _notes(verdict, behaviour),
        "scores": [{"name": name, **score._asdict()} for name, score in scores.items() if score],
        "blocks": [{"level": block.level, "load": load} for block, load in zip(verdict.blocks, levels, strict=True)],
        "behaviour": behaviour,
    }


def _summary(verdict: Verdict) -> str:
    if verdict.score is None:
        return " ".join(verdict.reasons)
    auc, low, _ = verdict.score
    found = (
        f"On blocks that it had not seen, it rated a moment of the hard task above one of the easy task {auc:.0%} of "
        "the time. Guessing gives 50%."
    )
    if verdict.outcome == "fails":
        return f"{found} {'That could be luck.' if low <= CHANCE else 'That is too little for a useful gauge.'}"
    if verdict.outcome == "works":
        return f"{found} Neither blinks nor muscle explain that."
    what, rival = ("eye", verdict.blinks) if verdict.outcome == "blinks" else ("muscle", verdict.muscle)
    assert rival
    return (
        f"{found} But {what} activity alone gives {rival.alone.auc:.0%}, and could account for much of that. "
        "So the decoder cannot be said to measure the brain."
    )


def _behaviour(verdict: Verdict, level: str) -> dict[str, float | None]:
    blocks = [block for block in verdict.blocks if block.level == level]
    letters = max(1, sum(block.letters for block in blocks))
    ratings = [block.rating for block in blocks if block.rating]
    return {
        "answered": sum(block.answered for block in blocks) / letters,
        "correct": sum(block.correct for block in blocks) / letters,
        "rating": fmean(ratings) if ratings else None,
    }


def _notes(verdict: Verdict, behaviour: dict[Any, dict[str, Any]]) -> list[str]:
    easy, hard = behaviour.values()
    notes = []
    if min(easy["answered"], hard["answered"]) < FEW_ANSWERS:
        notes.append("Many letters got no answer. The participant may not have done the task.")
    if abs(easy["answered"] - hard["answered"]) > UNEQUAL_ANSWERS:
        notes.append("One task had fewer key presses than the other, and a decoder can read the hand's movement.")
    if easy["rating"] and hard["rating"] and hard["rating"] <= easy["rating"]:
        notes.append("The hard task was not rated as more effort than the easy one.")
    left_out = len(verdict.blocks) // 2 - len(verdict.pairs)
    if verdict.score and left_out:
        notes.append(f"The test leaves out {2 * left_out} blocks, whose pairs had too little clean signal.")
    for what, rival in (("Eye", verdict.blinks), ("Muscle", verdict.muscle)):
        if verdict.outcome == "works" and rival and _differs(rival):
            notes.append(f"{what} activity differs too. Without it, the decoder keeps {rival.remainder.auc:.0%}.")
    return notes


def _differs(rival: Rival) -> bool:

    return rival.alone.auc >= TELLING and rival.alone.low > CHANCE
