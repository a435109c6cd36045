"""Spherical splines (Perrin et al. 1989) as matrices."""

from __future__ import annotations

from functools import lru_cache

from mindload import Array
from mindload.constants import HEAD_CENTRE
from mindload.lazy import mne, np

from .montage import positioned_info, standard_montage


@lru_cache(maxsize=1024)
def interpolator(channels: tuple[str, ...], bad: tuple[str, ...]) -> Array:
    """MNE's weights, of shape (n_bad, n_channels), that rebuild the bad channels. Shared, so leave them as is."""
    raw = mne.io.RawArray(np.eye(len(channels)), positioned_info(channels, 1.0), verbose="error")
    raw.info["bads"] = list(bad)
    return raw.interpolate_bads(origin=_origin(), verbose="error").get_data(list(bad))


@lru_cache(maxsize=1)
def _origin() -> Array:
    """HEAD_CENTRE in MNE's head frame."""
    return mne.transforms.apply_trans(mne.channels.compute_native_head_t(standard_montage()), HEAD_CENTRE)


@lru_cache(maxsize=8)
def residuals(sites: tuple[str, ...]) -> Array:
    """The matrix, of shape (n_sites, n_sites), that gives each site less its interpolation from all the others.

    MNE has no such leave-one-out form.
    """
    positions = standard_montage().get_positions()["ch_pos"]
    directions = np.array([positions[name] for name in sites]) - HEAD_CENTRE
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    degrees = np.arange(1.0, 51)
    terms = (2 * degrees + 1) / (degrees * (degrees + 1)) ** 4 / (4 * np.pi)
    kernel = np.polynomial.legendre.legval(directions @ directions.T, [0, *terms])
    ones = np.ones((len(sites), 1))
    system = np.block([[kernel + 1e-5 * np.eye(len(sites)), ones], [ones.T, 0]])
    inverse = np.linalg.inv(system)[:-1, :-1]
    return inverse / np.diag(inverse)[:, None]
