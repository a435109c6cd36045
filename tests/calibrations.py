"""Calibrations without a server or a page: the app's own blocks, fed from a signal that a test makes up."""

import random
from dataclasses import replace

import numpy as np

from mindload_app import task
from mindload_app.blocks import Block, description_of, save_rating
from mindload_app.clock import Arrival
from mindload_app.recording import Recorder
from mindload_app.simulated import SimulatedHeadset
from mindload_app.study import Study
from mindload_features import artefacts
from mindload_tools.live.pieces import Piece

PAUSE_SECONDS = 6  # for the rating and the next cue


def calibrated(folder, layout, samples, blocks=task.FIRST_BLOCKS, seconds=24, pause=PAUSE_SECONDS, code="01"):
    """The finished blocks. `samples(level, start, count)` gives volts, with `start` in seconds."""
    visit = Study(folder, "simulated").new_visit(code)
    first, generator = visit.first_level(), random.Random(0)
    for number in range(blocks):
        plan = replace(task.n_back(task.level_of(number, first), generator), seconds=seconds)
        path = visit.new_recording(plan.level)
        block = Block(plan, 0, lambda own, path=path, plan=plan: Recorder(path, description_of(plan), own, "test", 50))
        data = samples(plan.level, number * (seconds + pause), round(seconds * layout.rate))
        for trial, is_match in enumerate(plan.matches[: int(seconds / task.LETTER_SECONDS)]):
            block.show(trial, block.start + trial * task.LETTER_SECONDS)
            block.answer(trial, is_match, block.start + trial * task.LETTER_SECONDS + 0.5)
        block.receive(Arrival(Piece(layout, data), block.start + seconds))
        block.close()
    for done in visit.blocks():
        save_rating(done, 3 if done.level == "low" else 7)
    return visit.blocks()


def simulated(seed, effect):
    """The simulated headset's layout, and its `samples`."""
    headset = SimulatedHeadset(seed, effect)
    return headset.layout, lambda level, start, count: headset.samples(level, count)


def drifting(seed, seconds=360):
    """A person who changes with time alone, by twice the planted effect, while each electrode's gain wanders."""
    headset, generator = SimulatedHeadset(seed, 2.0), np.random.default_rng(seed)
    steps = generator.normal(0, 0.3 / np.sqrt(seconds), (len(headset.layout.channels), 3 * seconds))
    gains, bend = np.exp(steps.cumsum(axis=1)), generator.choice([0.5, 1, 2])

    def samples(level, start, count):
        times = start + np.arange(count) / headset.layout.rate
        shares = np.minimum(times / seconds, 1) ** bend
        early, late = (
            headset.signals[name].take((times * headset.layout.rate).round().astype(int), axis=1, mode="wrap")
            for name in task.LEVELS
        )
        wander = [np.interp(times, np.arange(len(own)), own) for own in gains]
        return wander * (np.sqrt(1 - shares) * early + np.sqrt(shares) * late)

    return headset.layout, samples


def with_blinks(layout, samples, per_minute, where="high"):
    def blinking(level, start, count):
        data = samples(level, start, count)
        return data + artefacts.blinks(layout.channels, layout.rate, count, per_minute) if level == where else data

    return layout, blinking


def with_muscle(layout, samples, microvolts, seed):
    """The same muscles in each hard block, with an RMS of this size at the strongest site."""
    noise = artefacts.muscle(layout.channels, layout.rate, round(400 * layout.rate), np.random.default_rng(seed))
    noise *= 1e-6 * microvolts / noise.std(axis=1).max()

    def tense(level, start, count):
        own = noise.take(round(start * layout.rate) + np.arange(count), axis=1, mode="wrap")
        return samples(level, start, count) + own * (level == "high")

    return layout, tense
