"""Simulated blinks and muscle noise, to train a model against them and to measure what they do to it."""

from __future__ import annotations

import itertools
from dataclasses import replace
from functools import lru_cache

from pydantic import Field

from mindload import Array, Epochs, View, by_name
from mindload.hashing import digest
from mindload.lazy import np
from mindload.views import Stage
from mindload_preprocessing.montage import positions

EYES = ((-0.032, 0.075, -0.035), (0.032, 0.075, -0.035))  # metres, in the montage's frame
MUSCLES = (("T7", "T8"), ("T7", "T8"), ("FT7", "FT8"), ("AF7", "AF8"), ("PO9", "PO10"))  # jaw, forehead and neck
EYE_REACHES = (0.015, 0.03, 0.06)  # metres, over which a blink falls to 1/e: from a narrow pattern to a broad one
LEAST_EYE_SHARE = 0.08  # of a blink's size at the forehead
CHANNELS_PER_PATTERN = 6  # a small cap that gave up more would have little but muscle left to go by
HIGHEST = 46  # Hz; preprocessing leaves nothing above


def blinks(channels: tuple[str, ...], rate: float, samples: int, per_minute: float) -> Array:
    """Regular blinks of 150 µV at the forehead, in volts and of shape (channels, samples)."""
    distances = np.linalg.norm(positions(channels)[:, None] - EYES, axis=2).min(axis=1)
    pattern = np.nan_to_num(np.exp(-np.maximum(distances - 0.03, 0) / 0.045))
    lags = np.arange(samples) / rate % (60 / per_minute) - 0.5
    widths = np.where(lags < 0, 0.05, 0.1)  # lids close faster than they open
    return 150e-6 * np.outer(pattern, np.exp(-0.5 * (lags / widths) ** 2))


@lru_cache(maxsize=8)
def eye_patterns(channels: tuple[str, ...]) -> Array:
    """Orthonormal scalp patterns, of shape (channels, patterns), that span most of what anyone's blinks do to a cap.

    They are the principal components of blinks of several reaches, with the eyes up to 1 cm off in each direction and
    either eye the stronger. That gives three on a whole cap, one on a small one, and none on one that is far from the
    eyes or has two channels.
    """
    sites = np.vstack([positions(("Fp1", "Fp2")), positions(channels)])
    offsets = 0.01 * np.vstack([np.eye(3), -np.eye(3)])
    examples = []
    for reach, offset, strengths in itertools.product(EYE_REACHES, offsets, ((1.15, 0.85), (0.85, 1.15))):
        distances = np.linalg.norm(sites[:, None] - EYES - offset, axis=2)
        sizes = np.nan_to_num(np.exp(-distances / reach)) @ strengths
        on_cap = sizes[2:] / sizes[:2].mean()
        examples.append(on_cap - on_cap.mean())
    _, shares, patterns = np.linalg.svd(np.array(examples) / np.sqrt(len(examples)), full_matrices=False)
    most = max(len(channels) // CHANNELS_PER_PATTERN, 1) if len(channels) > 2 else 0
    return patterns[shares > LEAST_EYE_SHARE][:most].T


def muscle(channels: tuple[str, ...], rate: float, samples: int, generator: np.random.Generator) -> Array:
    """Noise of a random pair of muscles, 3 to 30 µV at its strongest, in volts and of shape (channels, samples)."""
    pair = MUSCLES[generator.integers(len(MUSCLES))]
    distances = np.linalg.norm(positions(channels)[:, None] - positions(pair), axis=2)
    pattern = np.nan_to_num(np.exp(-distances / generator.uniform(0.02, 0.07))) @ generator.lognormal(0, 0.3, 2)
    pattern *= generator.lognormal(0, 0.3, len(channels))
    frequencies = np.fft.rfftfreq(samples, 1 / rate)
    spectrum = np.minimum(frequencies / generator.uniform(15, 35), 1) ** generator.uniform(1, 4)
    white = np.fft.rfft(generator.standard_normal((len(channels), samples)))
    noise = np.fft.irfft(white * spectrum * (frequencies < HIGHEST), samples)
    size = 3e-6 * 10 ** generator.uniform()
    return size * pattern[:, None] * noise / noise.std()


class WithMuscle(View):
    """Another view, of the epoch with simulated muscle noise added: what a model should learn to ignore.

    Only some epochs get the noise. The features of the others are zero.
    """

    name = "with-muscle"
    training_only = True

    view: View = by_name("log-covariance", description="The view, of which only the stateless part is used.")
    every: int = Field(8, ge=1, description="One epoch in this many gets the noise.")

    @property
    def stages(self) -> tuple[Stage, ...]:  # type: ignore[override]
        return self.view.stages[:1]

    def extract(self, epochs: Epochs) -> Array:
        # Seeded by the epoch itself, so that it gets the same noise alone or in a batch.
        seeds = np.array([int(digest(epoch[0] > epoch[-1])[:15], 16) for epoch in epochs.data])
        chosen = seeds % self.every == 0
        if not chosen.any():
            return np.zeros((len(epochs), *self.view.source.extract(epochs[:1]).shape[1:]), np.float32)
        shape = epochs.channels, epochs.rate, epochs.data.shape[2]
        noise = np.array([muscle(*shape, np.random.default_rng(seed)) for seed in seeds[chosen]])
        noise -= noise.mean(axis=1, keepdims=True)  # as the average reference would
        noisy = self.view.source.extract(replace(epochs[chosen], data=epochs.data[chosen] + noise))
        features = np.zeros((len(epochs), *noisy.shape[1:]), np.float32)
        features[chosen] = noisy
        return features
