"""Write the manual's three references from the code: commands.md, components.md and api.md. `make docs` runs it."""

import ast
import inspect
import pkgutil
import re
import textwrap
from importlib.metadata import distribution
from pathlib import Path

import click

from mindload import Registry, hookspecs
from mindload.cli import main, settings_of

GENERATED = "This page is generated from the code by `make docs`."
# The public classes and functions, by topic. A test holds that all of `mindload.__all__` are here.
API = {
    "Running experiments": "mindload.Experiment mindload.run mindload.Results mindload_tools.report.write_report "
    "mindload.MindloadError mindload.NotPossibleError",
    "Measuring": "mindload_measure.measure mindload_measure.Measured mindload_measure.Measure",
    "Decoders": "mindload_tools.decoders.train mindload_tools.decoders.Decoder mindload_tools.decoders.Stream "
    "mindload_models.estimator.SpecialistClassifier",
    "Recordings": "mindload_datasets.reading.read_raw mindload_datasets.reading.Reading mindload.Dataset "
    "mindload.Recording mindload.Span mindload_datasets.downloads.PublicDataset mindload_datasets.downloads.Download "
    "mindload_datasets.downloads.RemoteFile",
    "Signals and features": "mindload.Signal mindload.Epochs mindload.Preprocessor mindload.View mindload.Transform",
    "Models": "mindload.Cohort mindload.Classifier mindload_models.ViewSpecialist mindload_models.network.Network "
    "mindload.Specialist mindload.Predictor mindload.Context mindload.Aligner mindload.Alignment mindload.State",
    "Evaluators": "mindload.Evaluator mindload_evaluation.comparison.Comparison mindload.Arm mindload.Fold "
    "mindload.Holdout mindload.Summary mindload.Figure mindload.jobs.Skip mindload.jobs.Control",
    "Helpers for plugins": "mindload.by_name mindload.Registry mindload.drafted mindload.check_writable "
    "mindload.free_bytes mindload_tools.conformance.check",
}


def is_built_in(thing) -> bool:
    packages = {"mindload", *(entry.module for entry in distribution("mindload").entry_points)}
    return thing.__module__.partition(".")[0] in packages


def as_text(words: str) -> str:
    """Markdown would take a star or an angle bracket outside backticks for markup."""
    return re.sub(r"`[^`]*`|([*]|<(?=\w))", lambda found: f"\\{found[1]}" if found[1] else found[0], words)


def table(headings: list[str], rows: list[list[str]]) -> str:
    escaped = [[cell.replace("|", r"\|") for cell in row] for row in [headings, *rows]]
    lines = [f"| {' | '.join(row)} |" for row in escaped]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def commands() -> list[str]:
    blocks = ["# Commands", f"{GENERATED} `mindload COMMAND --help` prints the same."]
    root = click.Context(main, info_name="mindload")
    for name in sorted(main.list_commands(root)):
        command = main.get_command(root, name)
        if not is_built_in(command.callback):
            continue
        context = click.Context(command, root, name)
        usage = " ".join(["mindload", name, *command.collect_usage_pieces(context)])
        blocks += [f"## `mindload {name}`", f"```text\n{usage}\n```", as_text(inspect.cleandoc(command.help))]
        options = [option for option in command.params if isinstance(option, click.Option)]
        records = filter(None, (option.get_help_record(context) for option in options))
        if rows := [[f"`{option}`", as_text(" ".join(text.split()))] for option, text in records]:
            blocks.append(table(["Option", "Meaning"], rows))
    return blocks


def components() -> list[str]:
    blocks = [
        "# Components",
        f"{GENERATED} `mindload describe NAME` prints the same for any installed component.\n"
        "Change a setting with `--set NAME.KEY=VALUE` or in an [experiment file](experiments.md).",
    ]
    registry = Registry.installed()
    for kind in registry.kinds():
        blocks.append(f"## {kind.title()}s")
        for component in filter(is_built_in, registry.classes(kind)):
            blocks += [f"### `{component.name}`", as_text(inspect.getdoc(component))]
            if component.extra:
                blocks.append(f"Needs the extra `{component.extra}`.")
            if rows := [[f"`{name}`", f"`{default}`", as_text(text)] for name, default, text in settings_of(component)]:
                blocks.append(table(["Setting", "Default", "Meaning"], rows))
            if component.citation:
                blocks.append(f"Cite: {component.citation}")
    return blocks


def docstring(thing) -> list[str]:
    """A numpydoc docstring, as blocks of Markdown."""
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing), flags=re.M)
    blocks = [as_text(summary.strip())]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            blocks.append(f"```pycon\n{body.strip()}\n```")
        elif title == "Notes":
            blocks.append(as_text(body.strip()))
        else:
            entries = re.findall(r"^(\S.*?)(?: : (.*))?$((?:\n    .*)*)", body, flags=re.M)
            blocks += [f"{title}:", "\n".join(list_item(*entry) for entry in entries)]
    return blocks


def list_item(name: str, type_: str, meaning: str) -> str:
    item = f"- `{name}`" + (f" ({type_})" if type_ else "")
    return as_text(f"{item}: {' '.join(meaning.split())}" if meaning else item)


def signature(function) -> str:
    """Its name and parameters as the source spells them, since a default's repr can differ between installations."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    for node in ast.walk(definition.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{definition.name}({re.sub(r'^(self|cls)(, |$)', '', ast.unparse(definition.args))})"


def members(owner: type) -> list[str]:
    """The documented methods and properties that this class itself defines."""
    blocks = []
    for name, member in dict(vars(owner)).items():
        function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__doc__ and not name.startswith("_"):
            shown = name if isinstance(member, property) else signature(function)
            blocks += [f"**`{owner.__name__}.{shown}`**", *docstring(function)]
    return blocks


def api() -> list[str]:
    blocks = ["# Python API", f"{GENERATED} [From Python](python.md) and [Plugins](plugins.md) show it in use."]
    for topic, names in API.items():
        blocks.append(f"## {topic}")
        for name in names.split():
            thing = pkgutil.resolve_name(name)
            blocks.append(f"### `{name}`")
            if inspect.isclass(thing):
                blocks += docstring(thing) + members(thing)
            else:
                blocks += [f"```text\n{signature(thing)}\n```", *docstring(thing)]
    blocks += ["## Hooks", "Mark a function of the same name with `mindload.hookimpl`."]
    hooks = [hook for name, hook in vars(hookspecs).items() if name.startswith("mindload_")]
    return [*blocks, "\n".join(f"- `{signature(hook)}`: {' '.join(hook.__doc__.split())}" for hook in hooks)]


def pages() -> dict[str, str]:
    return {f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (commands, components, api)}


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, "utf-8")
