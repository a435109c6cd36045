"""Sphinx's settings for the manual's site. `make site` builds it from the repository's Markdown files."""

import re
import shutil
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent

project = "mindload"
release = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = [".*", "site", "results", "data"]
myst_heading_anchors = 3
nitpicky = True
smartquotes = False  # it would turn an option's two hyphens into a dash

html_theme = "furo"
html_title = f"mindload {release}"
html_show_copyright = False
html_copy_source = False
html_use_index = False
html_show_search_summary = False  # a page that is opened as a file may not fetch others


def add_navigation(app, name, source):
    """Make each row of the README's table of pages a part of the sidebar, so that the pages are listed only once."""
    if name != root_doc:
        return
    for topic, links in re.findall(r"^\| (\w.*?) \| (\[.*) \|$", source[0].partition("## Manual")[2], re.M):
        pages = "\n".join(re.findall(r"\]\((.*?)\.md\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {topic}\n\n{pages}\n```\n"


def add_front_page(app, error):
    if not error:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_front_page)
