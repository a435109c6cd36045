"""`mindload fetch`: download a public dataset."""

from __future__ import annotations

import re
import shlex
import sys
from pathlib import Path
from urllib.parse import urlsplit

import click
from rich.filesize import decimal

from mindload import MindloadError, Registry
from mindload.errors import log, suggestion
from mindload_datasets.downloads import Download, PublicDataset

from .downloader import Client, Downloader, UnreachableError
from .listings import chosen_files

ASK_ABOVE_BYTES = 1e9
BY_HAND = """\
{name} needs a login or a browser, so it cannot be downloaded from here.

1. Open {download.addresses[0]}
2. Download "{download.pattern}" ({size}).
3. Put it in {folder}.
4. Run: {use}"""


@click.command()
@click.argument("dataset", metavar="NAME[=PATH]")
@click.option("--subjects", metavar="LIST", help="Their numbers, as in 1-3,7.  [default: all]")
@click.option("--release", metavar="NAME", help="Of a dataset that has several.  [default: the newest]")
@click.option("--mirror", metavar="URL", help="A server to use in place of the dataset's own, with the same paths.")
@click.option("--dry-run", is_flag=True, help="Only say how much there is to download.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before a large download.")
def fetch(
    dataset: str, subjects: str | None, release: str | None, mirror: str | None, dry_run: bool, yes: bool
) -> None:
    """Download a public dataset, such as eegmat, to PATH (default: data/NAME), or explain how to get it.

    Every file is checked against its server's checksum. Run the command again to resume.
    """
    name, _, path = dataset.partition("=")
    name = name.lower()
    folder = Path(path).expanduser() if path else Path("data", name)
    use = f"mindload run --dataset {shlex.quote(f'{name}={folder}')}"
    download = _declared(name, release)
    if download.files == "by-hand":
        click.echo(BY_HAND.format(name=name, download=download, size=decimal(download.size), folder=folder, use=use))
        return
    if folder.is_file():
        raise MindloadError(f"{folder} is a file. Name a folder, as in {name}=data/{name}.")
    downloader = _downloader(download, mirror, _numbers(subjects), folder)
    click.echo(
        f"{name}: {len(downloader.files)} files, {decimal(downloader.size)}; "
        f"{decimal(downloader.remaining)} to download into {folder}"
    )
    if dry_run:
        return
    downloader.check_room()
    if downloader.remaining > ASK_ABOVE_BYTES and sys.stdin.isatty() and not yes:
        click.confirm("Go on?", default=True, abort=True)
    downloader.run()
    click.echo(f"All files are complete and checked. Next: {use}")


def _declared(name: str, release: str | None) -> Download:
    datasets = Registry.installed().classes("dataset")
    downloads = {dataset.name: dataset.download for dataset in datasets if issubclass(dataset, PublicDataset)}
    if name not in downloads:
        raise MindloadError(f"There is no download for '{name}'. {suggestion(name, downloads)}")
    releases = {own.release: own for own in (downloads[name], *downloads[name].other_releases)}
    if release and release not in releases:
        remedy = suggestion(release, releases) if len(releases) > 1 else "It has only one: leave out --release."
        raise MindloadError(f"{name} has no release '{release}'. {remedy}")
    return releases[release] if release else downloads[name]


def _downloader(download: Download, mirror: str | None, subjects: set[int] | None, folder: Path) -> Downloader:
    """From the first address that answers."""
    addresses = [mirror.rstrip("/") + urlsplit(url).path if mirror else url for url in download.addresses]
    for client in map(Client, addresses[:-1]):
        try:
            return Downloader(client, chosen_files(client, download, subjects), folder)
        except UnreachableError:
            log.info("%s does not answer. Trying the dataset's next address.", client.address)
    client = Client(addresses[-1])
    return Downloader(client, chosen_files(client, download, subjects), folder)


def _numbers(text: str | None) -> set[int] | None:
    if text is None:
        return None
    parts = re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", text.strip(",; ")))
    ranges = [re.fullmatch(r"(?:sub(?:ject)?-?)?(\d{1,4})(?:-(\d{1,4}))?", part, re.IGNORECASE) for part in parts]
    spans = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in ranges if match]
    if len(spans) < len(parts) or not all(spans):
        raise MindloadError(f"--subjects {text} is no list of subject numbers. Write it as in 1-3,7.")
    return {number for span in spans for number in span}
