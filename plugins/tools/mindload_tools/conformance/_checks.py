"""The rules of each kind."""

from __future__ import annotations

import io
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mindload import (
    Aligner,
    Array,
    Classifier,
    Context,
    Dataset,
    Epochs,
    Evaluator,
    Experiment,
    MindloadError,
    Preprocessor,
    Results,
    Signal,
    Specialist,
    View,
)
from mindload.component import Component
from mindload.engine import Runner, load_signal, load_state, save_state
from mindload.jobs import Skip
from mindload_models.chains import as_transform
from mindload_models.paired import Paired

from . import ConformanceError
from ._samples import frozen, sample_cohort, sample_epochs, sample_signal

_VIEWS = {"vector": "psd", "covariance": "covariance", "signal": "waveform"}  # one that gives each stage


def _expect(holds: object, component: Component, rule: str) -> None:
    if not holds:
        raise ConformanceError(f"The {component.kind} '{component.name}' must {rule}.")


def _close(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 0, 1e-4 * np.abs(first).max(initial=0))


def _calling(component: Component, call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except ValueError as error:
        _expect("read-only" not in str(error), component, "leave its input as it was")
        raise


def _reloaded(component: Component, fitted: Any) -> Any:
    file = io.BytesIO()
    try:
        save_state(fitted, file)
    except MindloadError as error:
        raise ConformanceError(f"The {component.kind} '{component.name}' cannot be saved. {error}") from None
    file.seek(0)
    return load_state(file)


def check_definition(component: Component) -> None:
    cls = type(component)
    _expect(re.fullmatch(r"[a-z][a-z0-9-]*", component.name), component, "be named in lower case, digits and hyphens")
    _expect(cls.__doc__, component, "have a docstring, whose first line is its summary")
    for name, field in cls.model_fields.items():
        _expect(field.description, component, f"describe its setting '{name}'")
    settings = {key: value for key, value in component.model_dump().items() if key != "use"}
    _expect(cls.model_validate(settings).id == component.id, component, "come out the same from its saved settings")


def check_dataset(dataset: Dataset) -> None:
    recordings, schemes = dataset.selected(), dataset.schemes()
    listing = [(recording.name, recording.subject, recording.spans) for recording in recordings]
    _expect(listing == [(r.name, r.subject, r.spans) for r in dataset.selected()], dataset, "list the same each time")
    _expect(schemes, dataset, "have a label scheme")
    for name, scheme in schemes.items():
        conditions = [condition for own in scheme.values() for condition in own]
        _expect(len(scheme) > 1, dataset, f"have two or more classes in '{name}'")
        _expect(all(isinstance(own, tuple) for own in scheme.values()), dataset, "give conditions as tuples")
        _expect(len(set(conditions)) == len(conditions), dataset, f"put a condition in one class of '{name}' only")
    labelled = {condition for scheme in schemes.values() for own in scheme.values() for condition in own}
    _expect(labelled & {span.condition for r in recordings for span in r.spans}, dataset, "label its recordings")
    for recording in recordings:
        _expect(recording.files or not dataset.path, dataset, f"name the files that {recording.name} is read from")
        _expect(all(span.start < span.end for span in recording.spans), dataset, "give spans that end after they start")
    signal = load_signal(recordings[0], dataset.mains)
    typical = np.nanmedian(np.abs(np.diff(signal.data[:, :100_000])))
    _expect(1e-9 < typical < 1e-3, dataset, f"give volts, but a typical step between samples is {typical:.1e}")
    again = load_signal(recordings[0], dataset.mains)
    _expect(np.array_equal(signal.data, again.data, equal_nan=True), dataset, "load the same signal each time")


def check_preprocessor(step: Preprocessor) -> None:
    data = sample_signal() if step.takes == "signal" else sample_epochs(np.zeros(10))
    whole = _calling(step, step.apply, data, {})
    form = step.after(step.takes)
    _expect(isinstance(whole, Signal if form == "signal" else Epochs), step, f"give {form}, as it declares")
    _expect(whole.data.shape[-2] == len(whole.channels), step, "give a name for each channel")
    _expect(np.isfinite(whole.data).all(), step, "give finite samples")
    _expect(np.array_equal(whole.data, step.apply(data, {}).data), step, "give the same result each time")
    if step.needs_session:
        session = _calling(step, step.apply_session, [data, data], [{}, {}])
        _expect(len(session) == 2, step, "give a result for each recording of a session")
    if not step.causal:
        return
    state: dict[Any, Any] = {}
    if isinstance(data, Signal):
        edges = [0, 1, 100, 1500, data.data.shape[1]]
        pieces = pairwise(edges)
        chunks: list[Any] = [replace(data, data=data.data[:, a:b], start=a / data.rate) for a, b in pieces]
    else:
        chunks = [data[:3], data[3:]]
    parts = [step.push(chunk, state, {}).data for chunk in chunks]
    joined = np.concatenate(parts, axis=-1 if form == "signal" else 0)
    _expect(_close(whole.data, joined), step, "give the same result for a recording in chunks as for the whole")


def check_view(view: View) -> None:
    labels = np.arange(24) % 2
    epochs = sample_epochs(labels)
    x = frozen(np.array(_calling(view, view.source.extract, epochs)))
    alone = view.source.extract(epochs[3:4])
    _expect(x.dtype.names or _close(x[3:4], alone), view, "give an epoch the same features alone as in a batch")
    transform, mapped = _calling(view, view.fit, x, labels)
    for stage, values in ((view.stages[0], x), (view.stages[-1], mapped)):
        square = values.ndim >= 3 and values.shape[-1] == values.shape[-2]
        if stage == "record":  # its fields are other views' own
            continue
        shaped = {"vector": values.ndim == 2, "signal": values.ndim == 3, "covariance": square}[stage]
        _expect(shaped and len(values) == len(epochs), view, f"give one {stage} per epoch, not shape {values.shape}")
        _expect(np.isfinite(values).all(), view, "give finite features")
        _expect(stage != "covariance" or np.linalg.eigvalsh(values).min() > 0, view, "give positive definite matrices")
    _expect(_close(mapped, transform(x)), view, "return from `fit` what its fitted part gives")
    _expect(_close(mapped[3:4], _reloaded(view, transform)(x[3:4])), view, "map an epoch alone as in a batch")
    unlabelled = view.supervised or _close(mapped, view.fit(x, np.sort(labels))[1])
    _expect(unlabelled, view, "declare `supervised`, because it reads the labels")


def check_specialist(model: Specialist, blamed: Component | None = None) -> None:
    owner = blamed or model
    _expect(model.views(), owner, "name the views that it reads")
    model.check_installed()
    cohort, person = sample_cohort(model.views()), sample_cohort(model.views(), people=1, seed=5)

    def answer(predictor: Any, rows: slice = slice(None)) -> Array:
        if model.access() != "none":
            predictor = predictor.adapt(*person.visible(model.access()))
        return _calling(owner, predictor.predict, {view: values[rows] for view, values in person.features.items()})

    predictor = _calling(owner, model.fit, cohort, Context())
    probabilities = answer(predictor)
    _expect(probabilities.shape == (len(person), 2), owner, "give a probability per epoch and class")
    sum_to_one = (probabilities >= 0).all() and np.allclose(probabilities.sum(axis=1), 1)
    _expect(sum_to_one, owner, "give probabilities that sum to 1")
    _expect(_close(probabilities[3:4], answer(predictor, slice(3, 4))), owner, "predict an epoch alone as in a batch")
    _expect(_close(probabilities, answer(_reloaded(owner, predictor))), owner, "predict the same after saving")
    _expect(_close(probabilities, answer(model.fit(cohort, Context()))), owner, "fit the same with the same seed")


def check_aligner(aligner: Aligner) -> None:
    for stage in aligner.takes:
        view = View.named(_VIEWS[stage])
        cohort, person = sample_cohort([view]), sample_cohort([view], people=1, seed=5)
        x, new = view.of(cohort.features), view.of(person.features)
        reserved = view.of(cohort.reserved.features) if cohort.reserved else None
        alignment, aligned = _calling(aligner, aligner.fit, x, cohort, reserved)
        _expect(
            aligned.shape == x.shape and np.isfinite(aligned).all(), aligner, f"keep each {stage} finite and in shape"
        )
        if not aligner.supervised:
            relabelled = replace(cohort, labels=np.arange(len(cohort)) % 2)
            _expect(_close(aligned, aligner.fit(x, relabelled, reserved)[1]), aligner, "declare `supervised`")
        maps = [alignment, _reloaded(aligner, alignment)]
        if aligner.access != "none":
            known, labels = person.visible(aligner.access)
            maps = [own.adapt(view.of(known), labels) for own in maps]
        mapped = _calling(aligner, maps[0], new)
        _expect(_close(mapped[3:4], maps[0](new[3:4])), aligner, "map an epoch alone as in a batch")
        _expect(_close(mapped, maps[1](new)), aligner, "map the same after saving")


def check_classifier(classifier: Classifier) -> None:
    view = _VIEWS[classifier.takes[-1]]
    check_specialist(Paired.named({"view": view, "classifier": classifier}), blamed=classifier)
    # Classes that nothing could confuse, in an order that no classifier could guess.
    labels, groups = np.tile([2, 0, 1], 24), np.repeat(np.arange(6), 12)
    extract = View.named({"use": "psd", "relative": False} if view == "psd" else view).extract
    x = frozen(extract(sample_epochs(4 * labels)).astype(float))
    for classes in (2, 3):
        rows = labels < classes
        fitted = as_transform(_calling(classifier, classifier.fit, frozen(x[rows]), labels[rows], groups[rows]))
        if classifier.gives_probabilities:
            probabilities = fitted(x[rows])
            _expect(probabilities.shape[1] == classes, classifier, "give a probability per class, also for three")
            right = np.mean(probabilities.argmax(axis=1) == labels[rows])
            _expect(right > 0.75, classifier, "learn plain classes, and give them lowest load first")


def check_evaluator(evaluator: Evaluator, **changes: Any) -> None:
    small = {"use": "simulated", "subjects": 4, "seconds": 12, "sessions": 2, "channels": 6}
    usual = {"dataset": small, "sources": {"other": small | {"seed": 1}}, "models": ["psd-linear", "csp"]}
    experiment = Experiment(**usual | changes, evaluators=[evaluator], seeds=1, epochs_per_subject=24)
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(cache=Path(scratch, "cache"), jobs=1)
        plan, _ = runner.plan(experiment)
        _expect(plan, evaluator, "plan a job, or give a reason to skip one")
        _expect(all(job.reason for job in plan.values() if isinstance(job, Skip)), evaluator, "say why it skips")
        results = runner.run(experiment, Path(scratch, "results"))
        stored = Results.load(Path(scratch, "results"))
    _expect(stored.tables.keys() == results.tables.keys(), evaluator, "name its tables as files can be named")
    _expect(
        not ((results.comparisons["p"] < 0) | (results.comparisons["p"] > 1)).any(), evaluator, "give p from 0 to 1"
    )
    drawn_from = {figure["table"] for figure in results.provenance["figures"].values()}
    _expect(drawn_from <= {"scores", "comparisons", "qc", *results.tables}, evaluator, "store each figure's table")


CHECKS: dict[str, Callable[..., None]] = {
    "dataset": check_dataset,
    "preprocessor": check_preprocessor,
    "view": check_view,
    "specialist": check_specialist,
    "classifier": check_classifier,
    "aligner": check_aligner,
    "evaluator": check_evaluator,
}
