"""The report, decoders, and the commands beyond `run`."""

from collections.abc import Mapping
from typing import Any

import click

from mindload import Results, hookimpl
from mindload.errors import log

from .check import check as check_command
from .decoders.commands import card, predict, train
from .fetch import fetch as fetch_command
from .live.command import live as live_command
from .new_plugin import new_plugin as new_plugin_command
from .report import report as report_command
from .study import study as study_command


@hookimpl
def mindload_commands() -> list[click.Command]:
    decoders = [train, card, predict, live_command]
    return [check_command, fetch_command, study_command, report_command, new_plugin_command, *decoders]


@hookimpl
def mindload_results_written(results: Results) -> None:
    from .report.page import write  # listings need none of that

    assert results.folder is not None
    try:
        write(results.folder, results.folder)
    except OSError:
        raise  # a full disk: the folder would be incomplete, so it is not written at all
    except Exception as error:  # the results of a long run must be saved, whatever becomes of their report
        log.warning("The results have no report. %s: %s", type(error).__name__, error)


@hookimpl
def mindload_results_opening(results: Results) -> list[str]:
    from .report.findings import answer
    from .report.stored import StoredRun

    stored = StoredRun(results)
    text = " ".join(finding.text for finding in answer(stored))
    return [text, *stored.sentences("warnings"), *stored.sentences("findings")]


@hookimpl
def mindload_results_html(results: Results) -> str:
    from .report.notebook import summary_html

    return summary_html(results)


@hookimpl
def mindload_results_figures(results: Results) -> Mapping[str, Any]:
    from .report.notebook import report_figures

    return report_figures(results)
