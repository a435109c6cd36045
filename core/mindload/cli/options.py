"""The command-line options that are shorthand for an experiment file, for `run` and for plugins' commands."""

from __future__ import annotations

import itertools
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from ..engine.runner import Runner
from ..errors import MindloadError
from ..experiment import FORMAT, Experiment
from ..registry import Registry

F = TypeVar("F", bound=Callable[..., Any])
_PATH = click.Path(path_type=Path)
_OPTIONS: dict[str, dict[str, Any]] = {
    "--dataset": {"metavar": "NAME[=PATH]", "multiple": True, "help": "The target.  [default: {dataset}]"},
    "--source": {"metavar": "NAME[=PATH]", "multiple": True, "help": "Another dataset to learn from; repeatable."},
    "--labels": {"metavar": "SCHEME", "help": "Label scheme.  [default: the dataset's first]"},
    "--preprocess": {
        "metavar": "NAME",
        "multiple": True,
        "help": "A recipe such as {preprocess}, or single steps in order.",
    },
    "--model": {"metavar": "NAME", "multiple": True, "help": "A specialist; repeatable.  [default: {models}]"},
    "--align": {"metavar": "NAME", "multiple": True, "help": "An aligner; repeatable."},
    "--evaluator": {
        "metavar": "NAME",
        "multiple": True,
        "help": "Repeatable.  [default: {with_source} with a source, else {evaluators}]",
    },
    "--reference": {"metavar": "ARM", "help": "The arm that the others are tested against."},
    "--set": {"metavar": "NAME.KEY=VALUE", "multiple": True, "help": "A component's setting; repeatable."},
    "--seeds": {"type": int, "metavar": "N", "help": "Repetitions, each with its own draw of epochs.  [default: 3]"},
    "--epochs-per-subject": {"metavar": "N|all", "help": "Epoch budget, stratified by class.  [default: 100]"},
    "--device": {
        "metavar": "DEVICE",
        "help": "For deep models, such as cpu or cuda.  [default: the GPU if there is one]",
    },
    "--jobs": {"type": click.IntRange(1), "metavar": "N", "help": "Workers.  [default: all cores, as memory allows]"},
    "--cluster": {"metavar": "ADDRESS", "help": "Run on the Dask scheduler at this address."},
    "--cache": {"type": _PATH, "metavar": "DIR", "help": "[default: $MINDLOAD_CACHE, or your cache folder]"},
    "--out": {"type": _PATH, "metavar": "DIR", "help": "Results folder.  [default: a new one under results/]"},
}
_QUOTED = re.compile(r""""[^"]*"|'[^']*'|[“„][^”“]*[”“]|‘[^’]*’""")
_KEYS = {"source": "sources", "model": "models", "align": "aligners", "evaluator": "evaluators"}


class _Option(click.Option):
    """Its help may name the plugins' defaults, which are known only once all plugins have made their commands."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        usage, text = super().get_help_record(ctx) or ("", "")
        defaults = defaultdict(lambda: "none", Registry.installed().defaults(FORMAT))
        defaults["with_source"] = Registry.installed().defaults(FORMAT, has_sources=True).get("evaluators", "none")
        return usage, text.format_map(defaults)


def run_options(*names: str) -> Callable[[F], F]:
    """Give a command these options of `run`."""

    def decorate(command: F) -> F:
        for name in reversed(names):
            command = click.option(name, cls=_Option, **_OPTIONS[name])(command)
        return command

    return decorate


def experiment_options(*without: str) -> Callable[[F], F]:
    """Give a command the optional EXPERIMENT argument and the options of `run`, less those named."""
    options = run_options(*(name for name in _OPTIONS if name not in without))
    return lambda command: click.argument("experiment", type=_PATH, required=False)(options(command))


def runner_from(options: dict[str, Any]) -> Runner:
    """A runner from the options on how to run, which are taken out of `options`."""
    runner = Runner(
        cache=options.pop("cache"), jobs=options.pop("jobs"), cluster=options.pop("cluster", None), progress=True
    )
    runner.workers.start()
    return runner


def experiment_from(options: dict[str, Any]) -> Experiment:
    """The experiment that the remaining options describe. They override the file."""
    given = {_KEYS.get(key, key): value for key, value in options.items() if value not in (None, ())}
    given = {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}
    for key in given.keys() & {"dataset", "sources"}:
        given[key] = [dataset_spec(text) for text in given[key]]
    given["set"] = dict(map(setting_from, given.get("set", ())))
    file = given.pop("experiment", None)
    return Experiment.from_file(file, **given) if file else Experiment(**given)


def results_folder(options: dict[str, Any]) -> Path:
    """`--out`, which is taken out of `options`, or else a new folder under results/."""
    stamp = datetime.now().astimezone().strftime("%Y-%m-%d-%H%M%S")
    folders = (Path("results", f"{stamp}-{count}" if count else stamp) for count in itertools.count())
    return options.pop("out") or next(folder for folder in folders if not folder.exists())


def dataset_spec(text: str) -> str | dict[str, Any]:
    """`NAME` or `NAME=PATH` as the name or table of an experiment file."""
    name, _, path = text.partition("=")
    return {"use": name, "path": Path(path).expanduser().absolute()} if path else name


def setting_from(text: str) -> tuple[str, Any]:
    """The path and the value in `--set NAME.KEY=VALUE`."""
    path, equals, value = text.partition("=")
    if not equals:
        raise MindloadError(f"--set {text} has no value. Write NAME.KEY=VALUE, as in bandpass.high=30.")
    try:
        return path.strip(), _value(value.strip())
    except RecursionError:
        raise MindloadError(f"The value of --set {path} is nested too deeply. Write it more simply.") from None
    except ValueError:
        raise MindloadError(
            f"The brackets or quotes in --set {text} do not pair up. Write a list as in [rest,[easy,hard]], and put "
            "quotes around a word that holds a comma or a bracket."
        ) from None


def _value(text: str) -> Any:
    """TOML, in which words may also be bare, since shells strip quotes."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    is_list = text.startswith("[") and (text.endswith("]") or "]" not in text)
    is_table = re.match(r"\{[^{}]*=", text)  # other text may start with a field in braces
    if not is_list and not is_table:
        return text
    value, rest = _first_value(text)
    if rest:
        raise ValueError(rest)
    return value


def _first_value(text: str, stops: str = ",]") -> tuple[Any, str]:
    """The list, table or word at the start of a text, and what follows it. A bare word ends at one of `stops`."""
    text = text.lstrip()
    if text.startswith(("[", "{")):
        return _collection(text)
    quoted = _QUOTED.match(text)
    if quoted:
        return quoted[0][1:-1], text[quoted.end() :].lstrip()
    word = re.split(f"[{re.escape(stops)}]", text)[0]
    # In a list a number stays as it was typed, since 01 and 1.50 may be names.
    return _value(word.strip()) if stops == ",}" else word.strip(), text[len(word) :]


def _collection(text: str) -> tuple[Any, str]:
    closing, rest = "]" if text[0] == "[" else "}", text[1:].lstrip()
    keys, values = [], []
    while not rest.startswith(closing):
        if closing == "}":
            key, rest = _first_value(rest, "=,}")
            if not isinstance(key, str) or not rest.startswith("="):
                raise ValueError(rest)
            keys.append(key)
            rest = rest[1:]
        value, rest = _first_value(rest, f",{closing}")
        values.append(value)
        if not rest.startswith((",", closing)):
            raise ValueError(rest)
        rest = rest.removeprefix(",").lstrip()
    return dict(zip(keys, values, strict=True)) if closing == "}" else values, rest[1:].lstrip()
