"""Noticing a view or a model that looks at a person's other epochs, which no access allows while it predicts."""

from __future__ import annotations

from collections.abc import Callable

from ..component import Component
from ..errors import MindloadError
from ..lazy import np
from ..signals import Array
from ..specialists import Specialist

TOLERANCE = 1e-3  # of the largest value; sums in single precision depend a little on the batch


def in_batch(component: Component, compute: Callable[[slice], Array], count: int) -> Array:
    """`compute` on all `count` epochs, once it is clear that a few of them give the same on their own."""
    probes = [slice(0, 1), slice(count - 2, count)] if count > 2 else []
    apart = [np.asarray(compute(rows)) for rows in probes]  # first, so that nothing of the batch can be remembered
    together = np.asarray(compute(slice(None)))
    if together.shape[:1] != (count,) or not finite(together):
        return together  # a graver fault, which the caller names
    for rows, values in zip(probes, apart, strict=True):
        if values.shape != together[rows].shape or not all(map(_close, _fields(values), _fields(together[rows]))):
            members = [part.label for part in component.parts()] if isinstance(component, Specialist) else []
            suspects = f"'{component.label}'" + (f", or one of its members ({', '.join(members)})," if members else "")
            raise MindloadError(
                f"The {component.kind} {suspects} gives an epoch other values alone than among the person's "
                "other epochs. So it learns from them, which no score would show. Treat each epoch on its own, or "
                "adapt to the person through an aligner that declares its access."
            )
    return together


def finite(values: Array) -> bool:
    """Whether an array, or an array of records, holds finite numbers alone."""
    return all(np.isfinite(field).all() for field in _fields(values))


def _fields(values: Array) -> list[Array]:
    if not values.dtype.names:
        return [values]
    return [field for name in values.dtype.names for field in _fields(values[name])]


def _close(values: Array, expected: Array) -> bool:
    return np.allclose(values, expected, rtol=0, atol=TOLERANCE * np.abs(expected, dtype=float).max(initial=0))
