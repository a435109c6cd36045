"""A rough forecast of CPU time, from the sizes of the files and the folds. No signal is read."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

from mindload import Arm, Data, Dataset, Experiment, Specialist
from mindload_evaluation.zero_shot import SourceFold


class Cost(NamedTuple):
    """CPU seconds for 1,000 training epochs of about 20 channels, and how that grows with their number."""

    fit: float  # for a network, per pass
    inner: float  # what a stack's ten inner folds add to that
    power: float = 1.0


COSTS = {
    "spectral": Cost(0.1, 0.01, 2.0),
    "riemann": Cost(0.05, 0.1),
    "csp": Cost(0.01, 0.05),
    "psd-linear": Cost(0.01, 0.05),
    "chance": Cost(0.0, 0.0),
    "cbramod": Cost(0.03, 0.2),
    "cbramod-random": Cost(0.03, 0.2),
    "mlp": Cost(0.015, 0.15),
    "multitask": Cost(0.015, 0.15),
    "eegnet": Cost(0.15, 1.5),
    "dann": Cost(0.15, 1.5),
    "conformer": Cost(1.5, 15.0),
}
UNKNOWN = Cost(0.2, 1.0)
PER_FOLD = 0.01
PER_RECORDING = 0.3
PER_MEGABYTE = 0.1
PER_EMBEDDING = 0.01
EPOCHS_WITHOUT_BUDGET = 500  # a guess at a subject's epochs, which only preprocessing can count


class Estimate:
    """Each piece of work is charged once, to the first job that needs it."""

    def __init__(self, experiment: Experiment) -> None:
        budget = experiment.epochs_per_subject
        self.seeds, self.epochs = experiment.seeds, EPOCHS_WITHOUT_BUDGET if budget == "all" else budget
        self._recordings = cache(Dataset.selected)
        self._charged: set[Hashable] = set()

    def subjects(self, dataset: Dataset) -> int:
        return len({recording.subject for recording in self._recordings(dataset)})

    def preprocessing(self, data: Data) -> float:
        seconds = 0.0
        for dataset, scheme in zip(data.datasets, data.schemes(), strict=True):
            conditions = {condition for conditions in scheme.values() for condition in conditions}
            for recording in self._recordings(dataset):
                if any(span.condition in conditions for span in recording.spans):
                    cost = PER_RECORDING + PER_MEGABYTE * recording.size() / 1e6
                    seconds += self._once(cost, data.preprocess, dataset, recording.name)
        return seconds

    def fitting(self, arm: Arm) -> float:
        targets, zero_shot = self.subjects(arm.data.dataset), isinstance(arm.folds, SourceFold)
        people = (0 if zero_shot else targets - 1) + arm.uses_sources * sum(map(self.subjects, arm.data.sources))
        size = people * self.epochs / 1000
        data = (arm.data.dataset, arm.data.sources, arm.data.preprocess, repr(arm.data.schemes()))
        where = (data, arm.folds, arm.aligner)

        def cost(model: Specialist, stacked: bool) -> float:
            if model.parts():
                return sum(cost(member, stacked or hasattr(model, "inner_folds")) for member in model.parts())
            known = COSTS.get(model.name, UNKNOWN)
            choices = len(getattr(model, "lambdas", ()))
            fits = 1 + choices * (getattr(model, "inner_folds", 1) - 1) if choices > 1 else 1
            scale = size**known.power * getattr(model, "passes", 1) * fits
            return self._once(known.fit * scale, where, model.id) + (
                self._once(known.inner * scale, where, model.id, "inner") if stacked else 0
            )

        embeddings = sum(
            self._once(PER_EMBEDDING * self.subjects(dataset) * EPOCHS_WITHOUT_BUDGET, data, dataset, view.id)
            for view in arm.model.views()
            if view.extra == "deep"
            for dataset in arm.data.datasets
        )
        per_fold = cost(arm.model, False) + self._once(PER_FOLD, where, arm.model.id, "fold")
        return embeddings + self.seeds * (1 if zero_shot else targets) * per_fold

    def _once(self, seconds: float, *work: Hashable) -> float:
        new = work not in self._charged
        self._charged.add(work)
        return seconds if new else 0.0
