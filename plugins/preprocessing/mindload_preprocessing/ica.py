"""Removing artefacts by independent component analysis."""

from __future__ import annotations

from dataclasses import replace

from pydantic import Field

from mindload import Notes, Preprocessor, Signal
from mindload.lazy import np

from .filters import band_passed
from .infomax import extended_infomax
from .montage import FEW

FRONTAL_SETS = (("AF3", "AF4", "F7", "F8"), ("Fp1", "Fp2", "F7", "F8"))
SAMPLES_PER_WEIGHT = 30  # more samples than this per entry of the unmixing matrix no longer improve it


class Ica(Preprocessor):
    """Remove the independent components that follow the frontal channels, as blinks do."""

    name = "ica"
    citation = "Ablin et al. 2018, Faster ICA by preconditioning with Hessian approximations"

    correlation: float = Field(
        0.6, gt=0, le=1, description="Remove components that correlate this much with the frontal mean."
    )
    tolerance: float = Field(1e-3, gt=0, description="Largest gradient at which the fit stops.")

    def apply(self, data: Signal, notes: Notes) -> Signal:
        good = data.good_samples()
        frontal = max(([name for name in names if name in data.channels] for names in FRONTAL_SETS), key=len)
        obstacles = {
            f"under {FEW} channels": len(data.channels) < FEW,
            "too short": good.sum() < 20 * len(data.channels),
            "no frontal channel": not frontal,
        }
        if any(obstacles.values()):
            notes["ica_skipped"] = ", ".join(reason for reason, holds in obstacles.items() if holds)
            return data
        fitted_on = band_passed(data.data, data.rate, 1.0, None)[:, good]
        covariance = np.cov(fitted_on)
        spectrum = np.linalg.eigvalsh(covariance)
        rank = int((spectrum > 1e-9 * spectrum[-1]).sum())
        stride = max(1, fitted_on.shape[1] // (SAMPLES_PER_WEIGHT * rank**2))
        unmixing = extended_infomax(fitted_on[:, ::stride], rank, self.tolerance)
        weights = np.isin(data.channels, frontal) / len(frontal)
        variances = np.einsum("ij,jk,ik->i", unmixing, covariance, unmixing)
        correlations = unmixing @ covariance @ weights / np.sqrt(variances * (weights @ covariance @ weights))
        removed = np.abs(correlations) >= self.correlation
        notes |= {"ica_components": len(unmixing), "ica_removed": int(removed.sum())}
        artefacts = np.linalg.pinv(unmixing)[:, removed] @ (unmixing[removed] @ data.data)
        return replace(data, data=data.data - artefacts)
