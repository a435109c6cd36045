"""Following a page of the manual in the current folder, as its reader would. `make pictures` runs this file.

Blocks of shell and Python run in order, and a `text` block in a tutorial quotes the output of the last command. A block
after "this as `NAME`:" is saved there. A comment before a block may say "not run: WHY" or "ends with an error".
"""

import contextlib
import os
import re
import runpy
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import click
from click.testing import CliRunner

import mindload
from installed import with_plugins
from mindload.cli import main
from mindload_measure import Measured

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"(?:this\s+as\s+`([^`]+)`:\n\n)?(?:<!-- ([^\n]*) -->\n)?^```(\w+)\n(.*?)^```", re.S | re.M)


class Block(NamedTuple):
    file: str
    remark: str
    language: str
    text: str

    @property
    def runs(self):
        return not self.remark.startswith("not run: ")

    def commands(self):
        return [shlex.split(line, comments=True) for line in self.text.replace("\\\n", " ").splitlines()]


def blocks(page):
    return [Block(*found) for found in BLOCK.findall(page.read_text("utf-8"))]


def check_options(words):
    """Raise click's error if this `mindload` command, or one of its options, does not exist."""
    root = click.Context(main)
    _, command, arguments = main.resolve_command(root, words[1:])
    command.make_parser(click.Context(command, root)).parse_args(arguments)


class Shell:
    """The programs that the manual calls. To save time, mindload runs in this process until pip adds a plugin."""

    def __init__(self):
        self.python = None

    def __call__(self, words):
        """Returns the exit status and the output."""
        match words:
            case [*command, ">", file]:
                status, output = self(command)
                Path(file).write_text(output, "utf-8")
                return status, output
            case ["pip", "install", "-e", folder]:
                self.python = with_plugins(Path(folder.removesuffix("[test]")).absolute())
                return 0, ""
            case ["python", script]:
                runpy.run_path(script, run_name="__main__")
                return 0, ""
            case ["mindload" | "pytest", *_] if self.python:
                ended = self.python("-m", *words)
                return ended.returncode, ended.stdout + ended.stderr
            case ["mindload", *arguments]:
                ended = CliRunner().invoke(main, arguments, catch_exceptions=False)
                return ended.exit_code, ended.output
        raise NotImplementedError(f"The tests cannot run {shlex.join(words)}")


def follow(page):
    shell, names, output = Shell(), {}, ""
    for block in filter(lambda block: block.runs, blocks(page)):
        if block.file:
            Path(block.file).write_text(block.text, "utf-8")
        elif block.language == "python":
            exec(block.text, names)
        elif block.language == "toml":
            Path("example.toml").write_text(block.text, "utf-8")
            mindload.Experiment.from_file("example.toml")
        elif block.language == "sh":
            for words in block.commands():
                status, output = shell(words)
                assert status == (block.remark == "ends with an error"), f"{shlex.join(words)}\n{output}"
        elif block.language == "text" and page.parent.name == "tutorials":
            for line in block.text.splitlines():
                assert " ".join(line.split()) in " ".join(output.split())


def redraw_pictures():
    for tutorial in ("start", "measure", "decode", "plugin"):
        follow(DOCS / f"tutorials/{tutorial}.md")
    measured = Measured.load("measured")
    figures = {
        "people": measured.plot("people"),
        "scalp": measured.plot("scalp"),
        "scores": mindload.Results.load("decoded").plot("loso-scores"),
        "plugin": mindload.Results.load("compared").plot("loso-scores"),
    }
    for name, figure in figures.items():
        figure.savefig(DOCS / f"images/tutorial-{name}.png", dpi=130, facecolor="white")
    shutil.copy("workload.png", DOCS / "images/tutorial-workload.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MINDLOAD_CACHE"] = str(Path(folder, "cache"))
        redraw_pictures()
