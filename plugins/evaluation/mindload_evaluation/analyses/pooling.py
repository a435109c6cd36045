"""Adding another dataset to the training set: why it fails, and what mends it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from pydantic import Field

from mindload import Aligner, Experiment, Specialist, Summary, by_name
from mindload.jobs import Data, Job, Outcome, Skip

from ..arms import ArmName, Variant
from ..intervals import interval_roles, mean_gains
from ..statistics import DifferenceTest, difference_tests
from ..transfer import with_baselines
from .analysis import Analysis
from .cases import INTERVALS, ArmPair, Case, case_arms, cases_of, compare_arms, full_name, variant_of
from .summary import AnalysisSummary


def alone(model: Specialist) -> str:
    return str(ArmName(model.label, training="target-only"))


def pooled(model: Specialist) -> str:
    return str(ArmName(model.label, training="pooling"))


def transfer_variants(model: Specialist, *aligners: Aligner) -> list[Variant]:
    """What `transfer` would run for this model: target-only, pooling, and then each method."""
    return [variant for aligner in (None, *aligners) for variant in with_baselines(variant_of(model, aligner))]


def transfer_pairs(case: Case, is_main: Callable[[ArmName, ArmName], bool]) -> Iterator[ArmPair]:
    """Each variant against its references. `is_main` takes the names of both."""
    for variant in case.variants:
        for reference in variant.references:
            yield ArmPair(str(variant.name), str(reference), is_main(variant.name, reference))


def draw_gains(summary: AnalysisSummary, title: str) -> None:
    look = {"panel": "dataset", "series": "source", "axis": "Gain in macro-F1 over target-only", "line": 0}
    summary.draw("forest", "", title, label="model", **interval_roles("macro_f1_gain"), **look, caption=INTERVALS)


class TransferBaselines(Analysis):
    """Test pooling, Riemannian re-centring and a multi-task network against training on the target alone."""

    name = "transfer-baselines"

    labels: str = Field("binary", description="The label scheme.")
    model: Specialist = by_name("psd-linear", description="The model that is pooled.")
    recentred: Specialist = by_name("riemann", description="The model that is re-centred.")
    aligner: Aligner = by_name("tlcenter", description="The re-centring.")
    networks: tuple[Specialist, ...] = by_name(("multitask",), description="Models that learn from both datasets.")

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        variants = transfer_variants(self.model) + transfer_variants(self.recentred, self.aligner)
        variants += [variant for network in self.networks for variant in transfer_variants(network)]
        return case_arms(experiment, self.each_pair(experiment, self.labels), variants)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        def is_main(arm: ArmName, reference: ArmName) -> bool:
            is_method = arm.training != "pooling" or arm.model == self.model.label
            return is_method and reference.training == "target-only"

        title = "Transfer baselines against target-only training"
        summary = compare_arms(self.label, title, cases_of(outcomes), lambda case: transfer_pairs(case, is_main))
        draw_gains(summary, title)
        return summary


class AlignmentAnalysis(Analysis):
    """Test class-conditional alignment against pooling and target-only, and CORAL against it."""

    name = "alignment"

    labels: str = Field("extreme", description="The label scheme.")
    models: tuple[Specialist, ...] = by_name(("psd-linear", "cbramod"), min_length=1, description="What is aligned.")
    aligners: tuple[Aligner, ...] = by_name(
        ("class-conditional", "coral"),
        min_length=1,
        description="The first is tested against target-only and pooling, and each other one against the one before.",
    )

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        previous = {later.label: earlier.label for earlier, later in pairwise(self.aligners)}
        variants = []
        for model in self.models:
            for variant in transfer_variants(model, *self.aligners):
                references = variant.references
                if variant.name.aligner in previous and not variant.name.training:
                    references += (replace(variant.name, aligner=previous[variant.name.aligner]),)
                variants.append(variant._replace(references=references))
        return case_arms(experiment, self.each_pair(experiment, self.labels), variants)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        def is_main(arm: ArmName, reference: ArmName) -> bool:
            return arm.aligner == self.aligners[0].label or bool(reference.aligner)

        title = "Class-conditional alignment against pooling and target-only training"
        summary = compare_arms(self.label, title, cases_of(outcomes), lambda case: transfer_pairs(case, is_main))
        draw_gains(summary, title)
        return summary


class Construct(Analysis):
    """Split the loss from pooling into a part due to mismatched labels and the domain shift that remains."""

    name = "construct"

    labels: str = Field("extreme", description="The scheme that means the same in every dataset.")
    model: Specialist = by_name("psd-linear", description="The model that is pooled.")
    native: str = Field("binary", description="The scheme with each dataset's own idea of workload.")

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        return case_arms(experiment, self._cases(experiment), transfer_variants(self.model))

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        cases, arms = cases_of(outcomes), (pooled(self.model), alone(self.model))
        complete = [case for case in cases if case.has(*arms)]
        native_of = {
            matched: native for native, matched in pairwise(complete) if native.data.datasets == matched.data.datasets
        }
        # The main tests are those of the two parts: pooling under matched labels, and what native labels add to it.
        title = "Pooling under each dataset's own labels and under matched ones"
        summary = compare_arms(self.label, title, cases, lambda case: [ArmPair(*arms, main=case in native_of)])
        rows = []
        for matched, native in native_of.items():
            whole, shift = native.gain(*arms), matched.gain(*arms)
            construct = (whole - shift).dropna()
            pair = {"dataset": matched.about["dataset"], "source": matched.about["source"]}
            for part, gains in {"whole": whole, "label construct": construct, "domain shift": shift}.items():
                # Only subjects scored under both schemes count, so that the two parts add up to the whole.
                rows.append({**pair, "part": part, **mean_gains(gains.loc[construct.index])})
            question = f"the gain from pooling {pair['source']} under {self.native} labels against {self.labels} labels"
            names = DifferenceTest(arm=full_name(native.data, "gain"), reference=full_name(matched.data, "gain"))
            about = matched.about | {"question": question, "family": True}
            summary.tests += [names | test | about for test in difference_tests(construct)]
        caption = (
            f"{INTERVALS} The whole is pooling minus target-only under {self.native} labels, and a negative gain is a "
            f"loss. What remains under {self.labels} labels is put down to domain shift, and the rest to the labels."
        )
        summary.tabulate("parts", rows, "The gain from pooling, in two parts", caption=caption)
        roles = {"label": "part", **interval_roles("macro_f1_gain"), "panel": "dataset", "series": "source"}
        look = {"axis": "Gain in macro-F1", "caption": caption}
        summary.draw("bars", "parts", "Label construct and domain shift", **roles, **look)
        return summary

    def _cases(self, experiment: Experiment) -> Iterator[Data | Skip]:
        """Each ordered pair of datasets under the native labels, and then under the matched ones."""
        both = zip(self.each_pair(experiment, self.native), self.each_pair(experiment, self.labels), strict=True)
        for native, matched in both:
            if isinstance(native, Skip) or isinstance(matched, Skip):
                yield native if isinstance(native, Skip) else matched
            elif native.schemes() == matched.schemes():
                names = " and ".join(sorted(f"'{dataset.label}'" for dataset in native.datasets))
                reason = f"In {names}, the schemes '{self.native}' and '{self.labels}' are the same labels."
                yield Skip(f"{native.dataset.label} [{native.sources[0].label}]", reason)
            else:
                yield from (native, matched)
