"""The model for another lab's task or headset: a trained model, held to the portable index."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pydantic import Field

from mindload import Array, Cohort, Context, Features, Predictor, Specialist, View, by_name
from mindload.lazy import scipy
from mindload.specialists import Cost, predict_as_new

from .logits import logits, spread_within
from .portable import Portable


@dataclass(frozen=True, eq=False)
class WithIndex(Predictor):
    """A weighted sum of a model's log probabilities and the index's."""

    model: Predictor
    index: Predictor
    weights: tuple[float, float]

    def predict(self, features: Features) -> Array:
        model, index = logits(self.model.predict(features)), logits(self.index.predict(features))
        return scipy.special.softmax(self.weights[0] * model + self.weights[1] * index, axis=1)

    def adapt(self, features: Features, labels: Array | None) -> WithIndex:
        return replace(self, model=self.model.adapt(features, labels), index=self.index.adapt(features, labels))


class Anchored(Specialist):
    """A model averaged with the portable index, for another task or device than it is trained on.

    Much of what a model learns holds in its own lab alone, while the index holds a little everywhere.
    """

    name = "anchored"
    phrase = (
        "a weighted mean of the log probabilities of {model} and of an index, at equal spread within a person. The "
        "index had the weight {share}, and was {view}"
    )
    citation = Portable.citation

    model: Specialist = by_name("multiband", description="What is trained.")
    view: View = by_name("portable", description="The index: one number per window, in dB, that rises with workload.")
    share: float = Field(0.67, ge=0, le=1, description="The index's weight. The model has the rest.")

    def parts(self) -> tuple[Specialist, ...]:
        return (self.model,)

    def cost(self, epochs: int) -> Cost:
        return Cost(1e-5 * epochs, 1e-4 * epochs)

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        index = context.fit(Portable.model_construct(alias=self.label, view=self.view), cohort)
        model = context.fit(self.model, cohort)
        access = self.access(context.aligner)
        model_spread, index_spread = (
            spread_within(logits(predict_as_new(part, cohort, access)), cohort.groups) for part in (model, index)
        )
        # In the model's units, so that the probabilities keep about its calibration.
        return WithIndex(model, index, (1 - self.share, self.share * model_spread / index_spread))
