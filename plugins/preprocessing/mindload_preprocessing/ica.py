"""Removing artefacts by independent component analysis."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from pydantic import Field

from mindload import Array, Notes, Preprocessor, Signal
from mindload.lazy import np
from mindload.signals import Skipped, Unconverged

from .filters import fir_filter
from .iclabel import CLASSES, class_probabilities
from .infomax import extended_infomax
from .montage import DENSE, FEW, by_cap, cap_size

FRONTAL_SETS = (("AF3", "AF4", "F7", "F8"), ("Fp1", "Fp2", "F7", "F8"))
SAMPLES_PER_WEIGHT = 100  # per entry of the unmixing matrix; only longer recordings are thinned out for the fit
_PICARD = "Ablin et al. 2018, Faster ICA by preconditioning with Hessian approximations"
Artefact = Literal["muscle", "eye", "heart", "line", "channel"]


class Ica(Preprocessor):
    """Remove artefact components: those that ICLabel names on dense caps, else those that follow the forehead."""

    name = "ica"
    phrase = "extended infomax ICA, removing {rule}"
    citation = f"{_PICARD}; Pion-Tonachini et al. 2019, ICLabel"

    rule: Literal["auto", "frontal", "iclabel"] = Field(
        "auto", description=f"How artefacts are recognised; auto is frontal, or iclabel from {DENSE} channels on."
    )
    correlation: float = Field(
        0.6, gt=0, le=1, description="frontal: remove components that correlate this much with the frontal mean."
    )
    variance: float = Field(0.99, gt=0, le=1, description="iclabel: the share of variance that the components hold.")
    probability: float = Field(0.7, gt=0, le=1, description="iclabel: remove components this likely to be an artefact.")
    artefacts: tuple[Artefact, ...] = Field(
        ("muscle", "eye", "heart", "line", "channel"), min_length=1, description="iclabel: the classes to remove."
    )
    tolerance: float | None = Field(
        None,
        repr=False,
        gt=0,
        description="Largest gradient at which the fit stops. Unset: 0.001, or a large fit's sampling noise.",
    )

    def phrase_values(self, caps: Collection[int]) -> dict[str, str]:
        rules = {
            "frontal": f"components that correlated at least {self.correlation:g} with the frontal mean",
            "iclabel": f"components, of those for {self.variance:.0%} of the variance, that ICLabel took for "
            f"{' or '.join(self.artefacts)} artefacts with probability {self.probability:g} or more",
        }
        chosen = ("frontal", "frontal", "iclabel") if self.rule == "auto" else (self.rule,) * 3
        within_rule = dict.fromkeys(("correlation", "variance", "artefacts", "probability"), "")
        used = {chosen[cap_size(count)] for count in caps} or set(chosen)
        citation = self.citation if "iclabel" in used else _PICARD
        return within_rule | {"rule": by_cap(caps, *(rules[rule] for rule in chosen)), "citation": citation}

    def apply(self, data: Signal, notes: Notes) -> Signal:
        by_iclabel = self.rule == "iclabel" or (self.rule == "auto" and len(data.channels) >= DENSE)
        channels = tuple(name for name in data.channels if name not in data.bad_channels)
        good = data.good_samples()
        frontal = max(([name for name in names if name in channels] for names in FRONTAL_SETS), key=len)
        obstacles = {
            f"under {FEW} channels": len(channels) < FEW,
            "too short": good.sum() < max(20 * len(channels), data.rate),
            "no frontal channel": not (frontal or by_iclabel),
        }
        if any(obstacles.values()):
            notes["ica_skipped"] = Skipped(", ".join(reason for reason, holds in obstacles.items() if holds))
            return data
        used = np.isin(data.channels, channels)
        fitted_on = data.data[used].astype(float, copy=False)
        fitted_on = fir_filter(fitted_on, data.rate, 1.0, None)
        if not good.all():
            fitted_on = fitted_on.compress(good, axis=1)
        means = fitted_on.mean(axis=1)
        covariance = fitted_on @ fitted_on.T / fitted_on.shape[1] - np.outer(means, means)  # np.cov would copy
        count = _component_count(covariance, self.variance if by_iclabel else 1.0)
        if not count:
            notes["ica_skipped"] = Skipped("no signal")
            return data
        stride = max(1, fitted_on.shape[1] // (SAMPLES_PER_WEIGHT * count**2))
        unmixing, converged = extended_infomax(fitted_on[:, ::stride], count, self.tolerance)
        if not converged:
            notes["ica_unconverged"] = Unconverged("it stopped above its tolerance")
        if by_iclabel:
            removed = self._labelled(class_probabilities(unmixing, fitted_on, data.rate, channels), notes)
        else:
            removed = np.abs(_correlations(unmixing, covariance, np.isin(channels, frontal))) >= self.correlation
        del fitted_on  # as large as the recording
        notes |= {"ica_components": count, "ica_removed": int(removed.sum())}
        cleaning = np.eye(len(data.channels))
        cleaning[np.ix_(used, used)] -= np.linalg.pinv(unmixing)[:, removed] @ unmixing[removed]
        return replace(data, data=cleaning @ data.data) if removed.any() else data

    def _labelled(self, probabilities: Array, notes: Notes) -> Array:
        likely = probabilities[:, [CLASSES.index(name) for name in self.artefacts]]
        removed = likely.max(axis=1) >= self.probability
        counts = Counter(self.artefacts[place] for place in sorted(likely[removed].argmax(axis=1)))
        notes["ica_artefacts"] = "; ".join(f"{count} {name}" for name, count in counts.items())
        return removed


def _component_count(covariance: Array, variance: float) -> int:
    """The fewest principal components that hold this share of the variance, and no more than the rank."""
    spectrum = np.linalg.eigvalsh(covariance)[::-1]
    rank = int((spectrum > 1e-9 * spectrum[0]).sum())
    return rank if variance == 1 else min(rank, int((np.cumsum(spectrum) <= variance * spectrum.sum()).sum()) + 1)


def _correlations(unmixing: Array, covariance: Array, weights: Array) -> Array:
    """Of each source with a weighted sum of the channels."""
    variances = np.einsum("ij,jk,ik->i", unmixing, covariance, unmixing)
    return unmixing @ covariance @ weights / np.sqrt(variances * (weights @ covariance @ weights))
