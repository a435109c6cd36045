"""What it costs to bring a dataset onto a small common montage."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from pydantic import Field

from mindload import Array, Experiment, Specialist, Summary, View, by_name
from mindload.component import Component
from mindload.constants import EMOTIV
from mindload.jobs import Data, Job, Outcome, Request, Skip
from mindload.lazy import np
from mindload_features.common_montage import CommonMontage
from mindload_features.psd import Psd
from mindload_preprocessing.epoching import Harmonise

from .analysis import Analysis
from .cases import ArmPair, Case, called, case_arms, cases_of, compare_arms, full_name

FULL, SHARED, POWER = "full montage", "shared montage", "band power"


class Montage(Analysis):
    """Test each dataset's full montage against the channels that it shares with a 14-channel headset."""

    name = "montage"

    model: Specialist = by_name("psd-linear", description="The model that is scored on both.")
    labels: str = Field("extreme", description="The label scheme.")
    channels: tuple[str, ...] = Field(EMOTIV, min_length=2, description="The shared montage; a dataset may lack some.")

    def jobs(self, experiment: Experiment) -> Iterable[Job | Skip]:
        def keep_all(step: Component) -> Component:
            return step.updated({"channels": "all"}) if isinstance(step, Harmonise) else step

        def narrow(part: Component) -> Component:
            reads_epochs = isinstance(part, View) and not any(isinstance(inner, View) for inner in [*part.walk()][1:])
            return CommonMontage.named({"view": part, "channels": self.channels}) if reads_epochs else part

        full = experiment.model_copy(update={"preprocess": (experiment.preprocess[0].rewritten(keep_all),)})
        cases = list(self.each_dataset(full, self.labels))
        yield from case_arms(full, cases, [called(self.model, FULL), called(self.model.rewritten(narrow), SHARED)])
        for data in cases:
            if isinstance(data, Data):
                yield Request(full_name(data, POWER), data, Psd.named({}), optional=True)

    def findings(self, outcomes: Mapping[str, Outcome | Skip], experiment: Experiment) -> Summary:
        def pairs(case: Case) -> list[ArmPair]:
            return [] if self._used(case).all() else [ArmPair(SHARED, FULL, main=True)]

        cases, rows = cases_of(outcomes), []
        summary = compare_arms(self.label, "The full montage against the shared one", cases, pairs)
        for case in cases:
            used, power = self._used(case), outcomes[full_name(case.data, POWER)]
            if used.all():
                summary.notes.append(
                    f"{self.label}: '{case.about['dataset']}' is not tested, as it has no channel beyond the shared "
                    "montage, or fewer than two within it."
                )
            elif isinstance(power, Outcome) and power.features is not None:
                variance = power.features.var(axis=0).reshape(len(used), -1).sum(axis=1)
                share = float(variance[used].sum() / variance.sum())
                rows.append({**case.about, "full": len(used), "shared": int(used.sum()), "share_of_variance": share})
        summary.tabulate("channels", rows, "Channels in each montage, and their share of band-power variance")
        sentence = (
            "In {dataset}, the {shared} shared channels of {full} hold {share_of_variance:.0%} of the variance in log "
            "band power."
        )
        summary.state(sentence.format(**row) for row in rows)
        return summary

    def _used(self, case: Case) -> Array:
        """A mask of the dataset's channels that the shared arm reads."""
        channels = next(iter(case.outcomes.values())).channels
        return np.isin(channels, CommonMontage.named({"channels": self.channels}).among(channels))
