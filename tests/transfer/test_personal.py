import io

import numpy as np
import pytest

import block_design
from mindload import Aligner, MindloadError, NotPossibleError
from mindload.engine import load_state, save_state

EFFECT = np.array([2.0, -1, 0, 0, 0, 0])
LABELS = np.repeat([0, 1], [300, 100])


def person(seed, labels=LABELS, effect=EFFECT):
    """Features with a large offset of the person's own."""
    rng = np.random.default_rng(seed)
    return rng.normal(0, 20, 6) + (labels[:, None] - 0.5) * effect + rng.normal(size=(len(labels), 6))


def fitted(spec):
    x = np.concatenate([person(seed) for seed in range(8)])
    cohort = block_design.cohort(x, np.tile(LABELS, 8), np.repeat(range(8), len(LABELS)))
    return Aligner.named(spec).fit(x, cohort, None)


def midpoint(x, labels=LABELS):
    return (x[labels == 0].mean(axis=0) + x[labels == 1].mean(axis=0)) / 2


@pytest.mark.parametrize("name", ["subject", "rest-baseline", "calibration"])
def test_the_midpoint_between_the_classes_moves_to_zero_although_their_sizes_differ(name):
    alignment, aligned = fitted({"use": name, **({"directions": 0} if name == "subject" else {})})
    np.testing.assert_allclose(midpoint(aligned[:400]), 0, atol=1e-9)
    new = person(99)
    known = {"subject": (new, None), "rest-baseline": (new[:300], None), "calibration": (new, LABELS)}[name]
    adapted = alignment.adapt(*known)
    np.testing.assert_allclose(midpoint(adapted(new)), 0, atol=0.15)
    np.testing.assert_allclose(adapted(new[:1]), adapted(new)[:1])
    save_state(alignment, file := io.BytesIO())
    np.testing.assert_array_equal(load_state(io.BytesIO(file.getvalue())).adapt(*known)(new), adapted(new))


@pytest.mark.parametrize("epochs", [1, 4, 400])
def test_subject_stresses_the_persons_principal_axes(epochs):
    new = person(99)[:epochs]
    plain, stressed = (fitted({"use": "subject", "directions": n})[0].adapt(new, None)(new) for n in (0, 2))
    axes = np.linalg.svd(plain - plain.mean(axis=0))[2][: min(2, epochs - 1)]
    np.testing.assert_allclose(stressed, plain + 2 * plain @ axes.T @ axes, atol=1e-9)


def test_calibration_turns_a_contrast_of_the_persons_own_into_the_common_one():
    new = person(99, effect=np.array([0, 0, 0, 0, 4.0, 0]))
    along = fitted("calibration")[0].adapt(new[::10], LABELS[::10])(new) @ EFFECT
    assert along[LABELS == 1].mean() - along[LABELS == 0].mean() > 0.8 * along.std()


def test_calibration_needs_every_class():
    with pytest.raises(NotPossibleError, match="every class"):
        fitted("calibration")[0].adapt(person(99)[:20], LABELS[:20])


def test_on_rest_then_task_calibration_takes_the_start_of_one_block_of_each_class():
    index = block_design.index([(0, 30), (0, 30), (1, 30), (1, 30)], subjects=1)
    reserved = Aligner.named({"use": "calibration", "seconds": 10}).reserve(index, 0)
    assert reserved.groupby(["block", "label"])["end"].max().to_dict() == {(0, 0): 10, (2, 1): 10}


def test_short_blocks_add_up_but_half_of_them_stay():
    index = block_design.index([(0, 3), (1, 3)] * 8, subjects=1)  # 4 s each
    for seconds, epochs in ((10, [3, 3, 3, 3, 1, 1]), (60, [3] * 8)):
        reserved = Aligner.named({"use": "calibration", "seconds": seconds}).reserve(index, 0)
        assert reserved.groupby("block").size().to_dict() == dict(enumerate(epochs))


def test_a_subject_without_a_spare_block_gives_none():
    index = block_design.index([(0, 9), (1, 9), (0, 9), (1, 9)], subjects=2).query("block != 7")
    assert set(Aligner.named("calibration").reserve(index, 0)["group"]) == {0}
    assert set(Aligner.named("rest-baseline").reserve(index, 0)["block"]) == {0, 4}


@pytest.mark.parametrize("name", ["rest-baseline", "calibration"])
def test_one_recording_per_class_is_refused(run, name):
    with pytest.raises(MindloadError, match="two recordings or blocks"):
        run(preprocess="stream", models="multiband", aligners=name)


def test_adaptation_recordings_are_never_scored(run):
    dataset = {"use": "simulated", "subjects": 4, "seconds": 12, "sessions": 2, "channels": 6, "effect": 2}
    results = run(dataset=dataset, preprocess="stream", models="multiband", aligners=["rest-baseline", "calibration"])
    scored = results.predictions.groupby("arm").apply(lambda own: set(own["session"] + own["label"]))
    assert scored["multiband+rest-baseline"] == {"1high", "2low", "2high"}
    assert scored["multiband+calibration"] == {"2low", "2high"}
    assert results.scores.query("aligner != 'none'")["macro_f1"].mean() > 0.85


def test_subjects_of_one_class_each_cannot_train_it():
    labels = np.repeat([0, 1], 10)
    with pytest.raises(NotPossibleError, match="more than one class"):
        Aligner.named("subject").fit(x := person(0, labels), block_design.cohort(x, labels, labels), None)
