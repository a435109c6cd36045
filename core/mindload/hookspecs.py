"""The hooks that a plugin may implement.

A plugin is a module named in the `mindload` entry-point group. Its hooks only list things: the experiment decides
what runs and in which order. Import numerical libraries lazily (`mindload.lazy`), so that listings stay quick.
"""

from collections.abc import Iterable

import click
import pluggy

from .component import Component
from .datasets import Dataset
from .evaluators import Evaluator
from .learners import Aligner, Specialist, View
from .preprocessors import Preprocessor
from .results import Results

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
def mindload_specialists() -> Iterable[type[Specialist]]:
    """Models that give class probabilities."""


@hookspec
def mindload_aligners() -> Iterable[type[Aligner]]:
    """Maps between datasets or subjects."""


@hookspec
def mindload_evaluators() -> Iterable[type[Evaluator]]:
    """Plans of what to fit and score, with their summaries."""


@hookspec
def mindload_parts() -> Iterable[type[Component]]:
    """Components of a plugin's own kind, such as classifiers, that other components name in their settings."""


@hookspec
def mindload_commands() -> Iterable[click.Command]:
    """Subcommands of `mindload`."""


@hookspec
def mindload_results_written(results: Results) -> None:
    """Add files, such as a report, to `results.folder` before it takes its final name."""
