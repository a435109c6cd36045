"""Transfer with a network that is trained end to end, and what helps each class of model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import Field

from mindload import Aligner, Experiment, Specialist, Summary, by_name
from mindload.jobs import Job, Outcome, Skip
from mindload.lazy import pd

from ..arms import ArmName
from ..intervals import interval_roles, mean_gains
from .analysis import Analysis
from .cases import INTERVALS, Case, case_arms, cases_of, compare_arms, variant_of
from .pooling import alone, pooled, transfer_pairs, transfer_variants

MODEL_CLASSES = {"psd-linear": "fixed features", "cbramod": "frozen embeddings", "dann": "learned end to end"}


class AdversarialAnalysis(Analysis):
    """Test EEGNet pooled and with a dataset adversary against target-only, and sum up transfer by class of model."""

    name = "adversarial"

    labels: str = Field("extreme", description="The label scheme.")
    model: Specialist = by_name("dann", description="The adversarial network; its baselines have the same settings.")
    others: tuple[Specialist, ...] = by_name(("psd-linear", "cbramod"), description="The other classes of model.")
    aligner: Aligner = by_name("class-conditional", description="What adapts the others.")

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        variants = transfer_variants(self.model)
        variants += [variant for other in self.others for variant in transfer_variants(other, self.aligner)]
        return case_arms(experiment, self.each_pair(experiment, self.labels), variants)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        def is_main(arm: ArmName, reference: ArmName) -> bool:
            return arm.model == self.model.label  # the other models' main tests belong to `alignment`

        cases, name = cases_of(outcomes), self.model.label
        title = "EEGNet alone, pooled and with a dataset adversary"
        summary = compare_arms(self.label, title, cases, lambda case: transfer_pairs(case, is_main))

        classes = [row for case in cases for row in self._by_class(case)]
        caption = f"{INTERVALS} Gains are over training on the target alone."
        summary.tabulate("classes", classes, "What helps each class of model", caption=caption)
        roles = {"label": "method", **interval_roles("macro_f1_gain"), "series": "model_class", "panel": "pair"}
        look = {"axis": "Gain in macro-F1 over target-only", "line": 0, "caption": caption}
        summary.draw("forest", "classes", "Transfer by class of model", **roles, **look)

        strengths, times = [], []
        for case in cases:
            if name in case.outcomes:
                folds = pd.DataFrame(case.outcomes[name].facts)
                for value, count in sorted(Counter(folds.get("lambda", ())).items()):
                    strengths.append({**case.about, "lambda": value, "folds": count, "share": count / len(folds)})
                times.append({**case.about, "model": name, "ms_per_epoch": 1000 * folds["seconds_per_epoch"].median()})
        summary.tabulate("lambda", strengths, "The adversary's weight λ that the inner folds chose")
        caption = "The median over folds, with a subject's epochs predicted in one batch on the device of this run."
        summary.tabulate("time", times, "Time to decode an epoch", caption=caption)
        return summary

    def _by_class(self, case: Case) -> Iterator[dict[str, Any]]:
        for method in (*(variant_of(other, self.aligner) for other in self.others), variant_of(self.model)):
            model = method.model
            for title, arm in (("pooling", pooled(model)), ("adaptation", str(method.name))):
                if case.has(arm, alone(model)):
                    yield {
                        **case.about,
                        "pair": case.title,
                        "model_class": MODEL_CLASSES.get(model.name, model.label),
                        "method": title,
                        "model": arm,
                        "target_only_macro_f1": case.mean(alone(model), "macro_f1"),
                        **mean_gains(case.gain(arm, alone(model))),
                    }
