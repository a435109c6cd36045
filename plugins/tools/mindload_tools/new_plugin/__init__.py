"""`mindload new-plugin`: an installable package with one working component and its test."""

from __future__ import annotations

import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from mindload import MindloadError, Registry, drafted
from mindload.experiment import KINDS

_TEMPLATES = files(__name__) / "templates"


def write_plugin(kind: str, name: str, parent: Path = Path()) -> Path:
    """Write the package `mindload-NAME` into a new folder under `parent`, and return that folder."""
    registry = Registry.installed()
    kind = registry.kind_named(kind)
    if not (_TEMPLATES / f"{kind}.txt").is_file():
        raise MindloadError(f"There is no template for a {kind}. Choose from: {', '.join(KINDS)}.")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise MindloadError(f"'{name}' cannot name a component. Use lower-case words and hyphens, as in my-{kind}.")
    package = f"mindload_{name.replace('-', '_')}"
    for known in registry.classes():
        if (known.kind, known.name) == (kind, name) or known.__module__.partition(".")[0] == package:
            raise MindloadError(f"The name '{name}' is taken by {known.__module__}. Choose another.")
    if package == "mindload_tools":
        raise MindloadError(f"The name '{name}' is taken by {package}. Choose another.")
    if (folder := parent / f"mindload-{name}").exists():
        raise MindloadError(f"{folder} already exists, and is never overwritten. Choose another name or --out.")
    words = {"kind": kind, "name": name, "package": package, "Class": name.title().replace("-", "") + kind.title()}
    layout = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{package}/__init__.py": kind,
        f"tests/test_{package}.py": "test_dataset" if kind == "dataset" else "test",
    }
    try:
        with drafted(folder) as draft:
            for path, template in layout.items():
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                text = Template((_TEMPLATES / f"{template}.txt").read_text("utf-8")).substitute(words)
                (draft / path).write_text(text, "utf-8")
    except OSError as error:
        raise MindloadError(f"Cannot write {folder}: {error.strerror}. Choose another place with --out.") from None
    return folder


@click.command("new-plugin")
@click.argument("kind")
@click.argument("name")
@click.option("--out", type=click.Path(path_type=Path), default=".", metavar="DIR", help="Where to put mindload-NAME.")
def new_plugin(kind: str, name: str, out: Path) -> None:
    """Write an installable plugin package with a passing test.

    KIND is dataset, preprocessor, view, classifier, specialist, aligner or evaluator.
    """
    folder = shlex.quote(str(write_plugin(kind, name, out)))
    click.echo(f"Wrote {folder}. Next:\n  cd {folder}\n  pip install -e '.[test]'\n  pytest")
