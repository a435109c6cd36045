"""Decode mental workload from EEG.

What a script or a plugin usually needs is named here. Rarer names come from the module of their contract, such as
`mindload.jobs`, and the engine's helpers from `mindload.engine`. Importing this loads no numerical library.
"""

from typing import TYPE_CHECKING, Any

from .classifiers import Classifier
from .cohort import Cohort, Features
from .datasets import Dataset, Recording, Scheme, Span
from .errors import MindloadError, NotPossibleError
from .experiment import Evaluator, Experiment
from .hookspecs import hookimpl
from .jobs import Arm, Figure, Fold, Holdout, Summary
from .preprocessors import Preprocessor
from .registry import Registry
from .settings import by_name
from .signals import Array, Epochs, Notes, Signal
from .specialists import Context, Predictor, Specialist
from .state import State
from .views import Aligner, Alignment, Transform, View

if TYPE_CHECKING:
    from .engine import Results, check_writable, drafted, free_bytes, run

# fmt: off
__all__ = [
    "Aligner", "Alignment", "Arm", "Array", "Classifier", "Cohort", "Context", "Dataset", "Epochs", "Evaluator",
    "Experiment", "Features", "Figure", "Fold", "Holdout", "MindloadError", "NotPossibleError", "Notes", "Predictor",
    "Preprocessor", "Recording", "Registry", "Results", "Scheme", "Signal", "Span", "Specialist", "State", "Summary",
    "Transform", "View", "by_name", "check_writable", "drafted", "free_bytes", "hookimpl", "run",
]
# fmt: on


def __getattr__(name: str) -> Any:
    """Hand out the engine's names on first use, so that the contracts load without it."""
    if name not in __all__:
        raise AttributeError(f"module 'mindload' has no attribute '{name}'")
    from . import engine

    return getattr(engine, name)


def __dir__() -> list[str]:
    return __all__
