"""The command line: options to an experiment, and results to text. Plugins' commands take their helpers from here."""

from .commands import main
from .display import SAW, columns, settings_of, summary
from .options import (
    dataset_spec,
    experiment_from,
    experiment_options,
    results_folder,
    run_options,
    runner_from,
    setting_from,
)

# fmt: off
__all__ = [
    "SAW", "columns", "dataset_spec", "experiment_from", "experiment_options", "main", "results_folder",
    "run_options", "runner_from", "setting_from", "settings_of", "summary",
]
# fmt: on
