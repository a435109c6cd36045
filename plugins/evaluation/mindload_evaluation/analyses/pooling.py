"""Adding another dataset to the training set: why it fails, and what mends it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, permutations

from pydantic import Field

from mindload import Aligner, Arm, Experiment, Specialist, Summary, by_name
from mindload.component import Component
from mindload.jobs import Outcome, Skip

from ..statistics import difference_tests
from ..transfer import Tested
from .analysis import ONE_DATASET, case_of
from .scored import INTERVALS, METRIC_NAMES, TESTED, Case, Contrast, Scored, full_name, interval, transferred


class Pooled(Scored):
    """An analysis of every ordered pair of datasets, in which each method is tested against target-only and pooling."""

    labels: str = Field("extreme", description="The label scheme.")

    @abstractmethod
    def tested(self, case: Experiment) -> Iterable[Tested]:
        """The arms, with what each is tested against."""

    @abstractmethod
    def is_main(self, arm: Arm, reference: str) -> bool:
        """Whether this test joins the family."""

    def cases(self, experiment: Experiment) -> Iterable[Experiment | Skip]:
        return self.each_pair(experiment, self.labels)

    def arms(self, case: Experiment) -> Iterable[Arm]:
        return [tested.arm for tested in self.tested(case)]

    def contrasts(self, case: Case) -> Iterable[Contrast]:
        return dict.fromkeys(
            Contrast(arm.name, reference, self.is_main(arm, reference))
            for arm, references in self.tested(case.experiment)
            for reference in references
        )

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        self.draw_scores(summary, "macro_f1_gain", self.title)


def alone(model: Specialist) -> str:
    return f"{model.label}:target-only"


def pooled(model: Specialist) -> str:
    return f"{model.label}:pooling"


class TransferBaselines(Pooled):
    """Test pooling, Riemannian re-centring and a multi-task network against training on the target alone."""

    name = "transfer-baselines"
    title = "Transfer baselines against target-only training"

    labels: str = Field("binary", description="The label scheme.")
    model: Specialist = by_name("psd-linear", description="The model that is pooled.")
    recentred: Specialist = by_name("riemann", description="The model that is re-centred.")
    aligner: Aligner = by_name("tlcenter", description="The re-centring.")
    networks: tuple[Specialist, ...] = by_name(("multitask",), description="Models that learn from both datasets.")

    def essential(self) -> tuple[Component, ...]:
        return (self.model,)

    def tested(self, case: Experiment) -> Iterator[Tested]:
        yield from transferred(case, self.model)
        yield from transferred(case, self.recentred, self.aligner)
        for network in self.networks:
            yield from transferred(case, network)

    def is_main(self, arm: Arm, reference: str) -> bool:
        is_method = arm.name == pooled(self.model) or not arm.name.endswith(":pooling")
        return is_method and reference.endswith(":target-only")


class Alignment(Pooled):
    """Test class-conditional alignment against pooling and target-only, and CORAL against it."""

    name = "alignment"
    title = "Class-conditional alignment against pooling and target-only training"

    models: tuple[Specialist, ...] = by_name(("psd-linear", "cbramod"), min_length=1, description="What is aligned.")
    aligners: tuple[Aligner, ...] = by_name(
        ("class-conditional", "coral"),
        min_length=1,
        description="The first is tested against target-only and pooling, and each other one against the one before.",
    )

    def tested(self, case: Experiment) -> Iterator[Tested]:
        for model in self.models:
            before = {
                later: (earlier,) for earlier, later in pairwise(f"{model.label}+{a.label}" for a in self.aligners)
            }
            for arm, references in transferred(case, model, *self.aligners):
                yield Tested(arm, references + before.get(arm.name, ()))

    def is_main(self, arm: Arm, reference: str) -> bool:
        return arm.aligner == self.aligners[0] or (arm.aligner is not None and "+" in reference)


class Construct(Pooled):
    """Split the loss from pooling into a part due to mismatched labels and the domain shift that remains."""

    name = "construct"
    title = "Pooling under each dataset's own labels and under matched ones"

    model: Specialist = by_name("psd-linear", description="The model that is pooled.")
    labels: str = Field("extreme", description="The scheme that means the same in every dataset.")
    native: str = Field("binary", description="The scheme with each dataset's own idea of workload.")

    def essential(self) -> tuple[Component, ...]:
        return (self.model,)

    def cases(self, experiment: Experiment) -> Iterator[Experiment | Skip]:
        if len(datasets := self.chosen(experiment)) < 2:
            yield Skip(self.label, ONE_DATASET)
        for target, source in permutations(datasets, 2):
            both = [case_of(experiment, target, labels, source) for labels in (self.native, self.labels)]
            possible = [case for case in both if not isinstance(case, Skip)]
            if len(possible) < 2:
                yield next(case for case in both if isinstance(case, Skip))
            elif possible[0].data()[0].schemes() == possible[1].data()[0].schemes():
                names = " and ".join(sorted(f"'{dataset.label}'" for dataset in (target, source)))
                reason = f"In {names}, the schemes '{self.native}' and '{self.labels}' are the same labels."
                yield Skip(f"{target.label} [{source.label}]", reason)
            else:
                yield from possible

    def tested(self, case: Experiment) -> Iterable[Tested]:
        return transferred(case, self.model)

    def is_main(self, arm: Arm, reference: str) -> bool:
        return False  # the main tests are those of the two parts

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        arms, rows = (pooled(self.model), alone(self.model)), []
        for native, matched in pairwise(cases):
            pair = {key: native.about[key] for key in ("dataset", "source")}
            if not (pair.items() <= matched.about.items() and native.has(*arms) and matched.has(*arms)):
                continue
            # Only subjects scored under both schemes count, so that the two parts add up to the whole.
            construct = (native.gain(*arms) - matched.gain(*arms)).dropna()
            parts = {
                "whole": native.gain(*arms).loc[construct.index],
                "label construct": construct,
                "domain shift": matched.gain(*arms).loc[construct.index],
            }
            for part, gain in parts.items():
                columns = {key: value for m in TESTED for key, value in interval(f"{m}_gain", gain[m]).items()}
                rows.append({**pair, "part": part, **columns})
            question = f"the gain from pooling {pair['source']} under {self.native} labels against {self.labels} labels"
            names = {
                "arm": f"{full_name(native.experiment, 'gain')}",
                "reference": full_name(matched.experiment, "gain"),
            }
            about: dict[str, object] = {**matched.about, "question": question, "family": True}
            summary.tests += [names | test | about for test in difference_tests(construct)]
            for test in summary.tests:
                test["family"] |= test["arm"] == full_name(matched.experiment, arms[0])
        caption = (
            f"{INTERVALS} The whole is pooling minus target-only under {self.native} labels, and a negative gain is a "
            f"loss. What remains under {self.labels} labels is put down to domain shift, and the rest to the labels."
        )
        self.tabulate(summary, "parts", rows, "The gain from pooling, in two parts", caption=caption)
        roles = {"label": "part", "value": "macro_f1_gain", "low": "macro_f1_gain_low", "high": "macro_f1_gain_high"}
        look = {
            "panel": "dataset",
            "series": "source",
            "axis": f"Gain in {METRIC_NAMES['macro_f1']}",
            "caption": caption,
        }
        self.draw(summary, "bars", "parts", "Label construct and domain shift", **roles, **look)
