"""Decode mental workload from EEG.

Everything that a script or a plugin needs is named here. Importing it loads no numerical library.
"""

from .arms import fit_fold
from .cache import digest, file_digest
from .cohort import Access, Cohort, Features
from .component import Component, find_components
from .corpus import Corpus
from .datasets import Dataset, Recording, Scheme, Span, labels_of, natural_order
from .duplicates import Fingerprint, copies, fingerprint
from .errors import ExcludedError, MindloadError, NotPossibleError, require, some, suggestion
from .evaluators import Arm, Data, Evaluator, Figure, Fold, Holdout, Job, Outcome, Request, Skip, Summary, finished
from .experiment import Experiment
from .hookspecs import hookimpl
from .learners import Aligner, Alignment, Context, Predictor, Specialist, Split, Stage, Transform, View
from .preparing import load_signal
from .preprocessors import Pipeline, Preprocessor, Sequential
from .registry import Registry
from .results import Results, write_csv
from .runner import Runner, run
from .scoring import ALPHA, METRICS, mean_interval, score, shares_training, standard_error, subject_scores
from .settings import LocalPath, by_name
from .signals import Array, Epochs, Notes, Signal
from .state import State, load_state, save_state
from .workers import Workers, log
from .writing import check_writable, drafted, free_bytes

__all__ = [
    "ALPHA",
    "METRICS",
    "Access",
    "Aligner",
    "Alignment",
    "Arm",
    "Array",
    "Cohort",
    "Component",
    "Context",
    "Corpus",
    "Data",
    "Dataset",
    "Epochs",
    "Evaluator",
    "ExcludedError",
    "Experiment",
    "Features",
    "Figure",
    "Fingerprint",
    "Fold",
    "Holdout",
    "Job",
    "LocalPath",
    "MindloadError",
    "NotPossibleError",
    "Notes",
    "Outcome",
    "Pipeline",
    "Predictor",
    "Preprocessor",
    "Recording",
    "Registry",
    "Request",
    "Results",
    "Runner",
    "Scheme",
    "Sequential",
    "Signal",
    "Skip",
    "Span",
    "Specialist",
    "Split",
    "Stage",
    "State",
    "Summary",
    "Transform",
    "View",
    "Workers",
    "by_name",
    "check_writable",
    "copies",
    "digest",
    "drafted",
    "file_digest",
    "find_components",
    "fingerprint",
    "finished",
    "fit_fold",
    "free_bytes",
    "hookimpl",
    "labels_of",
    "load_signal",
    "load_state",
    "log",
    "mean_interval",
    "natural_order",
    "require",
    "run",
    "save_state",
    "score",
    "shares_training",
    "some",
    "standard_error",
    "subject_scores",
    "suggestion",
    "write_csv",
]
