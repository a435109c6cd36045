"""The engine, which plans, prepares, fits and caches. It imports the contracts, and they never import it.

Plugins that add commands or analyses take its helpers from here.
"""

from .acquisition import sampled_spans
from .arms import FoldSchedule, fit_fold
from .cache import Cache, file_digest, remembered
from .confounds import confounded, find_confounds
from .corpus import FEWEST_EPOCHS, Corpus
from .duplicates import Fingerprint, copies, fingerprint
from .folder import ResultsFolder, write_csv
from .identity import versions
from .items import Item, blocks_of, reading_notes, settle
from .loading import heard, load_signal
from .notebook import shown_figures
from .preparing import Entry, Prepared, lasting_identity
from .provenance import described, walk
from .results import Results
from .runner import Runner, run
from .scoring import holm, mean_interval, score, shares_training, standard_error, subject_scores
from .storage import load_state, save_state
from .workers import Workers
from .writing import check_writable, drafted, free_bytes

# fmt: off
__all__ = [
    "FEWEST_EPOCHS", "Cache", "Corpus", "Entry", "Fingerprint", "FoldSchedule", "Item", "Prepared", "Results",
    "ResultsFolder", "Runner", "Workers", "blocks_of", "check_writable", "confounded", "copies", "described", "drafted",
    "file_digest", "find_confounds", "fingerprint", "fit_fold", "free_bytes", "heard", "holm", "lasting_identity",
    "load_signal", "load_state", "mean_interval", "reading_notes", "remembered", "run", "sampled_spans", "save_state",
    "score", "settle", "shares_training", "shown_figures", "standard_error", "subject_scores", "versions", "walk",
    "write_csv",
]
# fmt: on
