"""What it costs to bring a dataset onto a small common montage."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import Field

from mindload import Arm, Array, Experiment, Specialist, Summary, View, by_name
from mindload.component import Component
from mindload.constants import EMOTIV
from mindload.jobs import Job, Outcome, Request, Skip
from mindload.lazy import np
from mindload_features.common_montage import CommonMontage
from mindload_features.psd import Psd
from mindload_preprocessing.epoching import Harmonise

from .scored import Case, Contrast, Scored, called, full_name, held_out

FULL, SHARED, POWER = "full montage", "shared montage", "band power"


class Montage(Scored):
    """Test each dataset's full montage against the channels that it shares with a 14-channel headset."""

    name = "montage"
    title = "The full montage against the shared one"

    model: Specialist = by_name("psd-linear", description="The model that is scored on both.")
    labels: str = Field("extreme", description="The label scheme.")
    channels: tuple[str, ...] = Field(EMOTIV, min_length=2, description="The shared montage; a dataset may lack some.")

    def essential(self) -> tuple[Component, ...]:
        return (self.model,)

    def cases(self, experiment: Experiment) -> Iterable[Experiment | Skip]:
        def keep_all(step: Component) -> Component:
            return step.updated({"channels": "all"}) if isinstance(step, Harmonise) else step

        full = experiment.model_copy(update={"preprocess": (experiment.preprocess[0].rewritten(keep_all),)})
        return self.each_dataset(full, self.labels)

    def arms(self, case: Experiment) -> Iterable[Arm]:
        def narrow(part: Component) -> Component:
            reads_epochs = isinstance(part, View) and not any(isinstance(inner, View) for inner in [*part.walk()][1:])
            return CommonMontage.named({"view": part, "channels": self.channels}) if reads_epochs else part

        return held_out(case, called(self.model, FULL), called(self.model.rewritten(narrow), SHARED))

    def jobs(self, experiment: Experiment) -> Iterator[Job | Skip]:
        yield from super().jobs(experiment)
        for case in self.cases(experiment):
            if not isinstance(case, Skip):
                yield Request(full_name(case, POWER), case.data()[0], Psd.named({}), optional=True)

    def contrasts(self, case: Case) -> Iterable[Contrast]:
        return [Contrast(SHARED, FULL, main=True)] if not self._used(case).all() else []

    def conclude(self, summary: Summary, cases: Sequence[Case], outcomes: Mapping[str, Outcome | Skip]) -> None:
        rows, sentences = [], []
        for case in cases:
            used, power = self._used(case), outcomes[full_name(case.experiment, POWER)]
            if used.all():
                summary.notes.append(
                    f"{self.label}: '{case.about['dataset']}' is not tested, as it has no channel beyond the shared "
                    "montage, or fewer than two within it."
                )
            elif isinstance(power, Outcome) and power.features is not None:
                variance = power.features.var(axis=0).reshape(len(used), -1).sum(axis=1)
                share = float(variance[used].sum() / variance.sum())
                rows.append({**case.about, "full": len(used), "shared": int(used.sum()), "share_of_variance": share})
                sentences.append(
                    f"In {case.about['dataset']}, the {used.sum()} shared channels of {len(used)} hold {share:.0%} of "
                    "the variance in log band power."
                )
        self.tabulate(summary, "channels", rows, "Channels in each montage, and their share of band-power variance")
        self.state(summary, sentences)

    def _used(self, case: Case) -> Array:
        """A mask of the dataset's channels that the shared arm reads."""
        channels = next(iter(case.outcomes.values())).channels
        return np.isin(channels, CommonMontage.named({"channels": self.channels}).among(channels))
