"""`mindload fetch`: download a public dataset."""

from __future__ import annotations

import re
import shlex
import sys
from pathlib import Path

import click

from mindload import MindloadError
from mindload.errors import suggestion

from .downloads import Client, Download, size_text
from .sources import COG_BCI_RECORDS, SOURCES, STEW_INSTRUCTIONS

ASK_ABOVE_BYTES = 1e9


@click.command()
@click.argument("dataset", metavar="NAME[=PATH]")
@click.option("--subjects", metavar="LIST", help="Their numbers, as in 1-3,7.  [default: all]")
@click.option("--release", type=click.Choice(list(COG_BCI_RECORDS)), help="Of cog-bci; the paper used 1.  [default: 4]")
@click.option("--mirror", metavar="URL", help="A server to use in place of the dataset's own, with the same paths.")
@click.option("--dry-run", is_flag=True, help="Only say how much there is to download.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before a large download.")
def fetch(
    dataset: str, subjects: str | None, release: str | None, mirror: str | None, dry_run: bool, yes: bool
) -> None:
    """Download eegmat, cog-bci or ds003838 to PATH (default: data/NAME), or explain how to get stew.

    Every file is checked against its server's checksum. Run the command again to resume.
    """
    name, _, path = dataset.partition("=")
    name = name.lower()
    folder = Path(path).expanduser() if path else Path("data", name)
    use = f"mindload run --dataset {shlex.quote(f'{name}={folder}')}"
    if name == "stew":
        click.echo(STEW_INSTRUCTIONS.format(folder=folder, use=use))
        return
    if name not in SOURCES:
        raise MindloadError(f"There is no download for '{name}'. {suggestion(name, [*SOURCES, 'stew'])}")
    if release and name != "cog-bci":
        raise MindloadError(f"--release is for cog-bci; {name} has one release. Leave it out.")
    if folder.is_file():
        raise MindloadError(f"{folder} is a file. Name a folder, as in {name}=data/{name}.")
    server, listing = SOURCES[name]
    client = Client((mirror or server).rstrip("/"))
    download = Download(client, listing(client, _numbers(subjects), *([release] if release else [])), folder)
    click.echo(
        f"{name}: {len(download.files)} files, {size_text(download.size)}; "
        f"{size_text(download.remaining)} to download into {folder}"
    )
    if dry_run:
        return
    download.check_room()
    if download.remaining > ASK_ABOVE_BYTES and sys.stdin.isatty() and not yes:
        click.confirm("Go on?", default=True, abort=True)
    download.run()
    click.echo(f"All files are complete and checked. Next: {use}")


def _numbers(text: str | None) -> set[int] | None:
    if text is None:
        return None
    parts = re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", text.strip(",; ")))
    ranges = [re.fullmatch(r"(?:sub(?:ject)?-?)?(\d{1,4})(?:-(\d{1,4}))?", part, re.IGNORECASE) for part in parts]
    spans = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in ranges if match]
    if len(spans) < len(parts) or not all(spans):
        raise MindloadError(f"--subjects {text} is no list of subject numbers. Write it as in 1-3,7.")
    return {number for span in spans for number in span}
