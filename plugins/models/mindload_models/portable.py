"""The model that needs no training: an index of workload, read against the person's own level and spread."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mindload import (
    Aligner,
    Array,
    Cohort,
    Context,
    Features,
    MindloadError,
    NotPossibleError,
    Predictor,
    Specialist,
    View,
    by_name,
)
from mindload.lazy import np, scipy
from mindload.specialists import Cost
from mindload_preprocessing.montage import positions

# Fitted by benchmarks/validation/portable.py on EEGMAT (Zyma et al. 2019) and SAM 40 (Ghosh et al. 2022).
EFFECT = 0.9  # how far a task lifts the index above rest, in a person's SDs between windows
SPREAD = 2.1  # the usual such SD, in dB

TAILS = 2.0  # SDs, from which a score grows as its logarithm
PRIOR_WINDOWS = 10  # how many of a person's windows SPREAD counts as
FEWEST_SITES = 4  # with fewer, no pair of sites can be referenced to another pair


@dataclass(frozen=True, eq=False)
class PersonalScale(Predictor):
    """Each class is a Gaussian on the index. Their means lie evenly from a person's rest to their level in a task."""

    view: View
    levels: Array  # (classes,): those means, in SDs from the centre
    centre: float = 0.0  # in dB
    spread: float = SPREAD

    @staticmethod
    def of(view: View, classes: int, from_rest: bool) -> PersonalScale:
        """To be adapted on a person's rest, or else on a mix of all their conditions."""
        levels = np.linspace(0, EFFECT, classes)
        return PersonalScale(view, levels if from_rest else levels - levels.mean())

    def predict(self, features: Features) -> Array:
        scores = (self.view.of(features).astype(float) - self.centre) / self.spread
        scores = TAILS * np.arcsinh(scores / TAILS)  # the index has outliers, which must not pass for certainty
        return scipy.special.softmax(scores * self.levels - self.levels**2 / 2, axis=1)

    def adapt(self, features: Features, labels: Array | None) -> PersonalScale:
        values = self.view.of(features)[:, 0].astype(float)
        own_spread = scipy.stats.median_abs_deviation(values, scale="normal")
        variance = np.average([own_spread**2, SPREAD**2], weights=[len(values), PRIOR_WINDOWS])
        return replace(self, centre=float(np.median(values)), spread=float(np.sqrt(variance)))


class Portable(Specialist):
    """The portable index against the person's own level. It learns nothing from the labels, and takes any cap."""

    name = "portable"
    phrase = "{view}, standardised within each person, with no training"
    citation = "Constants fitted on EEGMAT (Zyma et al. 2019) and SAM 40 (Ghosh et al. 2022)"
    own_access = "unlabelled"

    view: View = by_name("portable", description="One number per window, in dB, that rises with workload.")

    def accepts(self, aligner: Aligner) -> bool:
        return aligner.access == "baseline"

    def cost(self, epochs: int) -> Cost:
        return Cost(0.0, 0.0)

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        if np.isfinite(positions(cohort.channels)[:, 0]).sum() < FEWEST_SITES:
            raise NotPossibleError(
                f"'{self.label}' needs {FEWEST_SITES} scalp sites, and the channels are {' '.join(cohort.channels)}. "
                "Use multiband."
            )
        values = self.view.of(cohort.features)
        if values.shape[1:] != (1,):
            raise MindloadError(f"'{self.label}' takes one number per window, and '{self.view.label}' gives more.")
        scale = PersonalScale.of(self.view, len(cohort.classes), from_rest=context.aligner is not None)
        return scale.adapt(cohort.features, None)  # the cohort stands in until a person is seen
