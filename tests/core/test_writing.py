"""A really full disk: a small tmpfs, in a mount namespace of the test's own."""

import subprocess
import sys

import pytest

from mindload import Experiment, MindloadError, check_writable, drafted

ON_A_SMALL_DISK = """
import os, subprocess, sys
from pathlib import Path
from click.testing import CliRunner
from mindload.cli import main

for kilobytes in [*range(4, 240, 24), 4000]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", "disk"], check=True)
    result = CliRunner().invoke(main, sys.argv[1:], catch_exceptions=False)
    files = [file for file in Path("disk").rglob("*") if file.is_file()]
    print(result.exit_code, "No space left" in result.stderr, len(files), sum(file.stat().st_size for file in files))
    subprocess.run(["umount", "disk"], check=True)
"""
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    probe = ["env", *OWN_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", tmp_path / "disk"]
    if sys.platform != "linux" or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    return tmp_path / "disk"


@pytest.mark.parametrize(
    "words",
    [
        "run experiment.toml --jobs 1 --out disk/results",
        "train experiment.toml --jobs 1 --no-score --out disk/decoder",
        "new-plugin view mine --out disk",
    ],
)
def test_whatever_room_is_left_the_output_is_whole_or_absent(disk, cache, words, monkeypatch):
    monkeypatch.setenv("MINDLOAD_CACHE", str(cache))
    experiment = Experiment(dataset={"use": "simulated", "subjects": 5, "seconds": 20}, models="riemann", seeds=1)
    (disk.parent / "experiment.toml").write_text(experiment.to_toml())
    command = [*OWN_MOUNTS, sys.executable, "-c", ON_A_SMALL_DISK, *words.split()]
    lines = subprocess.run(command, cwd=disk.parent, capture_output=True, text=True, check=True).stdout.splitlines()
    assert set(lines) == {"1 True 0 0", lines[-1]}
    assert lines[-1].startswith("0 False")


def test_a_full_disk_under_the_workers_shared_arrays_is_a_clear_error(disk):
    script = (
        "import mindload.engine, numpy; mindload.engine.Workers(2).map('Folds', [len, len], shared=numpy.ones(10**6))"
    )
    shell = 'mount -t tmpfs -o size=64k tmpfs "$1" && TMPDIR="$1" "$2" -c "$3"'
    done = subprocess.run([*OWN_MOUNTS, "sh", "-c", shell, "sh", disk, sys.executable, script], capture_output=True)
    assert f"MindloadError: Cannot write a temporary file in {disk}: No space left".encode() in done.stderr


def test_an_interrupted_draft_leaves_the_earlier_file(tmp_path):
    (file := tmp_path / "scores.csv").write_text("earlier")

    def interrupted():
        with drafted(file) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [found.read_text() for found in tmp_path.iterdir()] == ["earlier"]


def test_a_folder_that_another_run_has_filled_meanwhile_is_kept(tmp_path):
    def overtaken():
        with drafted(tmp_path / "out") as draft:
            draft.mkdir()
            (tmp_path / "out/theirs").mkdir(parents=True)

    with pytest.raises(OSError, match="not empty"):
        overtaken()
    assert [found.name for found in tmp_path.rglob("*")] == ["out", "theirs"]


@pytest.mark.parametrize("place", [".", "file/results"])
def test_a_place_that_cannot_be_filled_is_refused_before_the_work(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    check_writable(tmp_path / "new/results")
    with pytest.raises(MindloadError, match="Cannot"):
        check_writable(tmp_path / place)
