"""The engine, which plans, prepares, fits and caches. It imports the contracts, and they never import it.

Plugins that add commands or analyses take its helpers from here.
"""

from .acquisition import Acquisition, faulty_sites, sampled_spans
from .arms import fit_fold
from .cache import file_digest
from .confounds import KEPT, Block, acquisition_traits, confounded, find_confounds
from .corpus import Corpus
from .duplicates import Filed, Fingerprint, copies, fingerprint, is_duplicate
from .loading import load_signal
from .people import check_people, person
from .results import Results, write_csv
from .runner import Runner, run
from .scoring import mean_interval, score, shares_training, standard_error, subject_scores
from .storage import load_state, save_state
from .workers import Workers
from .writing import check_writable, drafted, free_bytes

# fmt: off
__all__ = [
    "KEPT", "Acquisition", "Block", "Corpus", "Filed", "Fingerprint", "Results", "Runner", "Workers",
    "acquisition_traits", "check_people", "check_writable", "confounded", "copies", "drafted",
    "faulty_sites", "file_digest", "find_confounds", "fingerprint", "fit_fold",
    "free_bytes", "is_duplicate", "load_signal", "load_state",
    "mean_interval", "person", "run", "sampled_spans", "save_state", "score", "shares_training", "standard_error",
    "subject_scores", "write_csv",
]
# fmt: on
