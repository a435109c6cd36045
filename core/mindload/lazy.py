"""Numerical libraries that are imported on first use, so that help and listings stay quick.

Use them as the real modules: `from mindload.lazy import np, scipy`, then `scipy.signal.welch(...)`.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

__all__ = ["joblib", "mne", "np", "pd", "scipy", "sklearn"]


class _OnFirstUse(ModuleType):
    def __getattr__(self, name: str) -> Any:
        value = getattr(import_module(self.__name__), name)
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    import joblib
    import mne
    import numpy as np
    import pandas as pd
    import scipy
    import sklearn
else:
    joblib, mne, np, pd, scipy, sklearn = map(_OnFirstUse, ["joblib", "mne", "numpy", "pandas", "scipy", "sklearn"])
