"""A fitted model that is shown epochs with one band, one region, or one band in one region hidden.

The hidden part is replaced by that of one typical training epoch. It is then the same in every epoch and says nothing,
while the model still sees a signal like those that it learnt from, as it would not with zeros.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from mindload import Array, Cohort, Context, Epochs, Features, Predictor, Specialist, View
from mindload.lazy import np, scipy
from mindload_features.waveform import Waveform
from mindload_preprocessing.filters import cosine_frequencies
from mindload_preprocessing.montage import regions

ALL = "all"


class Hiding(Specialist):
    """Another model, fitted as it is, and scored with a part of each epoch hidden."""

    name = "hiding"

    model: Specialist
    band: tuple[float, float] | None = None  # in Hz; None is every frequency
    region: str = ALL

    def parts(self) -> tuple[Specialist, ...]:
        return (self.model,)

    def views(self) -> tuple[View, ...]:
        return *self.model.views(), _samples()

    def fit(self, cohort: Cohort, context: Context) -> Predictor:
        typical = context.share(cohort, "typical epoch", lambda: _typical(cohort))
        return _HidingPredictor(self, context.fit(self.model, cohort), typical, cohort.channels, cohort.rate)


@dataclass(frozen=True, eq=False)
class _HidingPredictor(Predictor):
    hiding: Hiding
    predictor: Predictor
    typical: Array
    channels: tuple[str, ...]
    rate: float

    def predict(self, features: Features) -> Array:
        return self.predictor.predict(self._hidden(features))

    def adapt(self, features: Features, labels: Array | None) -> Predictor:
        return replace(self, predictor=self.predictor.adapt(self._hidden(features), labels))

    def _hidden(self, features: Features) -> Features:
        sites = np.array([self.hiding.region in (ALL, region) for region in regions(self.channels)])
        if not sites.any():
            return features
        microvolts = hide(_samples().of(features).astype(float), self.typical, self.rate, self.hiding.band, sites)
        count = len(microvolts)
        marks = np.zeros(count), np.zeros(count, int), np.full(count, "")
        epochs = Epochs(microvolts * 1e-6, self.rate, self.channels, *marks, cap=self.channels)
        views = {view.source.id: view.source for view in self.hiding.model.views() if not view.training_only}
        return {**features, **{key: view.extract(epochs) for key, view in views.items()}}


def _samples() -> View:
    """The epochs themselves, in µV."""
    return Waveform.model_construct()


def _typical(cohort: Cohort) -> Array:
    """The target's epoch whose amplitudes are nearest to each channel's median, of shape (channels, samples)."""
    signals = _samples().of(cohort.features)[cohort.datasets == 0]
    levels = np.log(signals.std(axis=2) + 1e-6)
    return signals[np.abs(levels - np.median(levels, axis=0)).sum(axis=1).argmin()].astype(float)


def hide(signals: Array, typical: Array, rate: float, band: tuple[float, float] | None, sites: Array) -> Array:
    """Replace a band at some sites.

    Parameters
    ----------
    signals : ndarray, shape (n_epochs, n_channels, n_samples)
    typical : ndarray, shape (n_channels, n_samples)
        What takes the hidden part's place.
    rate : float
        In Hz.
    band : (float, float) or None
        In Hz, without its upper edge. None is every frequency.
    sites : ndarray of bool, shape (n_channels,)

    Returns
    -------
    hidden : ndarray, shape (n_epochs, n_channels, n_samples)
    """
    change = typical - signals
    if not sites.all():
        # The average reference carries the hidden sites into all others, so the swap is made against the rest alone.
        change -= change[:, ~sites].mean(axis=1, keepdims=True)
        change[:, ~sites] = 0
        change -= change.mean(axis=1, keepdims=True)
    if band:
        size = signals.shape[-1]
        frequencies = cosine_frequencies(size, rate)
        change = scipy.fft.idct(scipy.fft.dct(change) * ((frequencies >= band[0]) & (frequencies < band[1])))
    return signals + change
