"""The manual: its references are current, its names exist, its examples run on simulated data, and its site builds."""

import contextlib
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import click
import pytest

import mindload
from benchmarks.validation.__main__ import SECTIONS
from benchmarks.validation.page import PAGE, markdown, with_table
from manual import DOCS, blocks, check_options, follow

ROOT = DOCS.parent
REFERENCE = runpy.run_path(str(DOCS / "reference.py"))
GENERATED = [DOCS / name for name in ("commands.md", "components.md", "api.md")]
PAGES = sorted({*ROOT.glob("*.md"), *DOCS.rglob("*.md")} - set(GENERATED))
# test_python_page.py runs the Python page, and the fixture `practice` the first tutorial.
FOLLOWED = [
    page
    for page in PAGES
    if page.stem not in ("python", "start") and any(block.runs and block.language != "text" for block in blocks(page))
]


def page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    """What the first tutorial makes, and the small simulated studies and files that the other pages name."""
    folder = tmp_path_factory.mktemp("practice")
    with contextlib.chdir(folder):
        follow(DOCS / "tutorials/start.md")
    for seed, study in enumerate(("study", "other", "raw")):
        cohort = {"subjects": 4, "sessions": 2, "seconds": 12, "channels": 8, "continuous": False, "seed": seed}
        rows = ["file,subject,session,label"]
        for recording in mindload.Dataset.named({"use": "simulated", **cohort}).selected():
            subject, label = f"{study}-{recording.subject[-1]}", recording.spans[0].condition
            name = {"low": "rest", "high": "maths"}[label] if study == "raw" else f"{label}{recording.session}"
            (folder / study / subject).mkdir(parents=True, exist_ok=True)
            recording.load().export(folder / study / subject / f"{name}.edf", overwrite=True, verbose="error")
            rows.append(f"{subject}/{name}.edf,{subject},{recording.session},{label}")
        (folder / study / "recordings.csv").write_text("\n".join(rows))
    newcomer = {"use": "simulated", "subjects": 1, "channels": 8, "continuous": False, "seed": 9}
    for recording, name in zip(mindload.Dataset.named(newcomer).selected(), ("rest", "task"), strict=True):
        recording.load().export(folder / f"{name}.edf", verbose="error")
    return folder


@pytest.mark.parametrize("page", FOLLOWED, ids=page_name)
def test_the_examples_run(page, practice, cache, tmp_path, monkeypatch):
    shutil.copytree(practice, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINDLOAD_CACHE", str(cache))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers would take longer than the examples
    follow(page)


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_every_command_option_and_python_name_exists(page):
    text = page.read_text("utf-8")
    commands = [words for block in blocks(page) if block.language == "sh" for words in block.commands()]
    commands += map(shlex.split, re.findall(r"`(mindload [a-z][^`]*)`", text))
    for words in commands:
        if words[:1] == ["mindload"]:
            check_options(words)
    for name in re.findall(r"`(mindload\w*(?:\.\w+)+)[`(]", text):
        pkgutil.resolve_name(name)


def test_a_wrong_example_is_noticed(tmp_path):
    with pytest.raises(click.NoSuchOption):
        check_options(["mindload", "run", "--no-such-option"])
    (page := tmp_path / "page.md").write_text("```sh\nmindload describe no-such-component\n```\n")
    with pytest.raises(AssertionError, match="no-such-component"):
        follow(page)


def test_the_references_are_current():
    for name, text in REFERENCE["pages"]().items():
        assert (DOCS / name).read_text("utf-8") == text, "run `make docs`"


def test_the_api_reference_has_every_public_class_and_function():
    type_aliases = {"Array", "Features", "Notes", "Scheme"}
    text = (DOCS / "api.md").read_text("utf-8")
    assert [name for name in set(mindload.__all__) - type_aliases if f"`mindload.{name}`" not in text] == []


def test_each_validation_section_rewrites_its_own_table():
    page, table = PAGE.read_text("utf-8"), markdown([{"Heading": "cell"}])
    for section in SECTIONS:
        page = with_table(page, section, table)
    assert page.count(table) == page.count("\n|---") == len(SECTIONS)


def test_the_site_builds_without_a_broken_link_and_loads_nothing_from_outside(tmp_path):
    sphinx = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", "--conf-dir", DOCS, ROOT, tmp_path]
    subprocess.run(sphinx, check=True)
    assert "tutorials/measure.html" in (tmp_path / "index.html").read_text("utf-8")
    loading = re.compile(r"""(src=|<link[^>]*href=|url\(|@import )["']?(https?:)?//""")
    files = [*tmp_path.rglob("*.html"), *tmp_path.rglob("*.css")]
    assert [file.name for file in files if loading.search(file.read_text("utf-8"))] == []
