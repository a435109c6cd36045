"""Transfer with a network that is trained end to end, and what helps each class of model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mindload import Aligner, Arm, Experiment, Specialist, Summary, by_name
from mindload.component import Component
from mindload.jobs import Outcome, Skip
from mindload.lazy import pd

from ..transfer import Tested
from .pooling import Pooled, alone, pooled
from .scored import INTERVALS, TESTED, Case, interval, transferred

MODEL_CLASSES = {"psd-linear": "fixed features", "cbramod": "frozen embeddings", "dann": "learned end to end"}


class Adversarial(Pooled):
    """Test EEGNet pooled and with a dataset adversary against target-only, and sum up transfer by class of model."""

    name = "adversarial"
    title = "EEGNet alone, pooled and with a dataset adversary"

    model: Specialist = by_name("dann", description="The adversarial network; its baselines have the same settings.")
    others: tuple[Specialist, ...] = by_name(("psd-linear", "cbramod"), description="The other classes of model.")
    aligner: Aligner = by_name("class-conditional", description="What adapts the others.")

    def essential(self) -> tuple[Component, ...]:
        return (self.model,)

    def tested(self, case: Experiment) -> Iterator[Tested]:
        yield from transferred(case, self.model)
        for other in self.others:
            yield from transferred(case, other, self.aligner)

    def is_main(self, arm: Arm, reference: str) -> bool:
        return reference in (alone(self.model), pooled(self.model))  # the others' main tests belong to `alignment`

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        classes = [row for case in cases for row in self._by_class(case)]
        caption = f"{INTERVALS} Gains are over training on the target alone."
        self.tabulate(summary, "classes", classes, "What helps each class of model", caption=caption)
        roles = {"label": "method", "value": "macro_f1_gain", "low": "macro_f1_gain_low", "high": "macro_f1_gain_high"}
        look = {"series": "model_class", "panel": "pair", "axis": "Gain in macro-F1 over target-only", "line": 0}
        self.draw(summary, "forest", "classes", "Transfer by class of model", **roles, **look, caption=caption)
        name = self.model.label
        facts = [(case, pd.DataFrame(case.outcomes[name].facts)) for case in cases if name in case.outcomes]
        chosen = [
            {**case.about, "lambda": value, "folds": count, "share": count / len(folds)}
            for case, folds in facts
            for value, count in (sorted(folds["lambda"].value_counts().items()) if "lambda" in folds else ())
        ]
        self.tabulate(summary, "lambda", chosen, "The adversary's weight λ that the inner folds chose")
        times = [
            {**case.about, "model": self.model.label, "ms_per_epoch": 1000 * folds["seconds_per_epoch"].median()}
            for case, folds in facts
            if "seconds_per_epoch" in folds
        ]
        caption = "The median over folds, with a subject's epochs predicted in one batch on the device of this run."
        self.tabulate(summary, "time", times, "Time to decode an epoch", caption=caption)

    def _by_class(self, case: Case) -> Iterator[dict[str, Any]]:
        adapted = [(other, f"{other.label}+{self.aligner.label}") for other in self.others]
        for model, method in (*adapted, (self.model, self.model.label)):
            for title, arm in (("pooling", pooled(model)), ("adaptation", method)):
                if case.has(arm, alone(model)):
                    gains = case.gain(arm, alone(model))
                    yield {
                        **case.about,
                        "pair": case.title,
                        "model_class": MODEL_CLASSES.get(model.name, model.label),
                        "method": title,
                        "model": arm,
                        "target_only_macro_f1": case.mean(alone(model), "macro_f1"),
                        **{key: value for m in TESTED for key, value in interval(f"{m}_gain", gains[m]).items()},
                    }
