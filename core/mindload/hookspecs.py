"""The hooks that a plugin may implement.

A plugin is a module named in the `mindload` entry-point group. Its hooks mostly list things: the experiment decides
what runs and in which order. Import numerical libraries lazily (`mindload.lazy`), so that listings stay quick.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import click
import pluggy

from .classifiers import Classifier
from .component import Component
from .datasets import Dataset
from .experiment import Evaluator
from .jobs import Control
from .preprocessors import Preprocessor
from .specialists import Specialist
from .views import Aligner, View

hookspec = pluggy.HookspecMarker("mindload")
hookimpl = pluggy.HookimplMarker("mindload")


@hookspec
def mindload_datasets() -> Iterable[type[Dataset]]:
    """Sources of labelled recordings."""


@hookspec
def mindload_preprocessors() -> Iterable[type[Preprocessor]]:
    """Steps on the way from a raw signal to clean epochs."""


@hookspec
def mindload_views() -> Iterable[type[View]]:
    """Features of an epoch."""


@hookspec
def mindload_classifiers() -> Iterable[type[Classifier]]:
    """Maps from features to class probabilities."""


@hookspec
def mindload_specialists() -> Iterable[type[Specialist]]:
    """Models that give class probabilities."""


@hookspec
def mindload_aligners() -> Iterable[type[Aligner]]:
    """Maps between datasets or subjects."""


@hookspec
def mindload_evaluators() -> Iterable[type[Evaluator]]:
    """Plans of what to fit and score, with their summaries."""


@hookspec
def mindload_controls() -> Iterable[Control]:
    """Checks that run beside the arms of every evaluator, with the columns and warnings that they add to results."""


@hookspec
def mindload_parts() -> Iterable[type[Component]]:
    """Components of a plugin's own kind, which its other components name in their settings."""


@hookspec
def mindload_defaults(file_format: int, has_sources: bool) -> Mapping[str, str]:
    """Names of components for the keys that an experiment leaves out, such as `models`."""


@hookspec
def mindload_commands() -> Iterable[click.Command]:
    """Subcommands of `mindload`."""


@hookspec
def mindload_results_written(results: Any) -> None:
    """Add files, such as a report, to the `folder` of these `mindload.Results` before it takes its final name."""


@hookspec(firstresult=True)
def mindload_results_opening(results: Any) -> Iterable[str]:
    """The paragraphs that the terminal shows before the tables of these `mindload.Results`."""


@hookspec(firstresult=True)
def mindload_results_html(results: Any) -> str:
    """What a notebook shows for these `mindload.Results`."""


@hookspec
def mindload_results_figures(results: Any) -> Mapping[str, Any]:
    """Matplotlib figures of these `mindload.Results` by name, for `results.plot()`."""
