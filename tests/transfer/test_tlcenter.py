import numpy as np
import pytest

from mindload import Aligner
from two_datasets import cohort_of, design


def covariances(origins, bands=()):
    chance = np.random.default_rng(0)
    mixing = chance.normal(size=(origins.max() + 1, *bands, 6, 6)) + 2 * np.eye(6)
    signals = mixing[origins] @ chance.normal(size=(len(origins), *bands, 6, 20))
    return signals @ signals.mT / 20


def test_it_agrees_with_pyriemann():
    transfer = pytest.importorskip("pyriemann.transfer")
    labels, origins = design(120, datasets=3)
    x = covariances(origins)
    alignment, aligned = Aligner.named("tlcenter").fit(x, cohort_of(x, labels, origins), None)
    peer = transfer.TLCenter(target_domain="0")
    expected = peer.fit_transform(*transfer.encode_domains(x, labels, origins.astype(str)))
    np.testing.assert_allclose(aligned, expected, atol=5e-4)
    np.testing.assert_allclose(alignment(x[origins == 0]), peer.transform(x[origins == 0]), atol=5e-4)


def test_bands_are_centred_apart():
    labels, origins = design(80)
    x = covariances(origins, bands=(3,))
    aligner, cohort = Aligner.named({"use": "tlcenter", "tolerance": 1e-9}), cohort_of(x, labels, origins)
    np.testing.assert_allclose(aligner.fit(x, cohort, None)[1][:, 1], aligner.fit(x[:, 1], cohort, None)[1], atol=1e-6)
