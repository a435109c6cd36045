"""Any specialist as a scikit-learn classifier: `from mindload_models.estimator import SpecialistClassifier`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._estimator import SpecialistClassifier

__all__ = ["SpecialistClassifier"]


def __getattr__(name: str) -> Any:
    # Listings import this module, and must not wait for scikit-learn.
    if name not in __all__:
        raise AttributeError(name)
    from ._estimator import SpecialistClassifier

    return SpecialistClassifier
