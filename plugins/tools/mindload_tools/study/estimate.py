"""A rough forecast of CPU time, from the sizes of the files and the folds. No signal is read."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache

from mindload import Arm, Dataset, Experiment, Specialist
from mindload.jobs import Data
from mindload_evaluation.splits import SourceFold
from mindload_preprocessing.montage import DENSE

PER_FOLD = 0.01
PREPROCESSING = (0.3, 0.1)  # per recording and per megabyte, on a cap that may be dense
PREPROCESSING_FEW_SITES = (0.04, 0.025)  # without ICLabel, and with a far smaller ICA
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
            per_recording, per_megabyte = PREPROCESSING_FEW_SITES if 0 < len(dataset.sites) < DENSE else PREPROCESSING
            for recording in self._recordings(dataset):
                if any(span.condition in conditions for span in recording.spans):
                    cost = per_recording + per_megabyte * recording.size() / 1e6
                    seconds += self._once(cost, data.preprocess, dataset, recording.name)
        return seconds

    def fitting(self, arm: Arm) -> float:
        targets, zero_shot = self.subjects(arm.data.dataset), isinstance(arm.folds, SourceFold)
        people = (0 if zero_shot else targets - 1) + arm.uses_sources * sum(map(self.subjects, arm.data.sources))
        data = (arm.data.dataset, arm.data.sources, arm.data.preprocess, repr(arm.data.schemes()))
        where = (data, arm.folds, arm.aligner)

        def cost(model: Specialist, stacked: bool) -> float:
            own = model.cost(people * self.epochs)
            seconds = self._once(own.fit, where, model.id)
            if stacked:
                seconds += self._once(own.out_of_fold, where, model.id, "inner")
            return seconds + sum(cost(member, stacked or model.validates_members) for member in model.parts())

        embeddings = sum(
            self._once(view.seconds_per_epoch * self.subjects(dataset) * EPOCHS_WITHOUT_BUDGET, data, dataset, view.id)
            for view in arm.model.views()
            for dataset in arm.data.datasets
        )
        per_fold = cost(arm.model, False) + self._once(PER_FOLD, where, arm.model.id, "fold")
        return embeddings + self.seeds * (1 if zero_shot else targets) * per_fold

    def _once(self, seconds: float, *work: Hashable) -> float:
        new = work not in self._charged
        self._charged.add(work)
        return seconds if new else 0.0
