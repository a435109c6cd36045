import gc
import os
import threading
import time

import numpy as np
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

from doubles import STEPS, write_study
from mindload import MindloadError
from mindload.cli import main
from mindload.engine.cache import Cache
from mindload.engine.eviction import cache_files, trim
from mindload.hashing import digest

MEGABYTE = np.zeros(1_000_000, np.uint8)


def filled(cache, names):
    """A megabyte for each name, an hour after the one before."""
    for place, name in enumerate(names):
        cache.put(digest(name), MEGABYTE)
        os.utime(cache_files(cache.folder)[-1].path, (time.time() - 3600 * (len(names) - place),) * 2)
    return cache


def held(cache, names):
    return "".join(name for name in names if digest(name) in cache)


def test_a_run_ends_by_removing_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("MINDLOAD_CACHE_GB", "0.0035")
    cache = filled(Cache(tmp_path), "abcd")
    running = cache.for_one_run()
    running.get(digest("a"))
    running.put(digest("e"), MEGABYTE)
    assert held(cache, "abcde") == "abcde"
    del running
    gc.collect()
    assert held(cache, "abcde") == "ade"


def test_the_command_shows_trims_and_clears_only_its_own_files(tmp_path):
    cache = filled(Cache(tmp_path), "abc")
    shard = tmp_path / digest("a")[:2]
    own = [
        tmp_path / "notes.npz",
        shard / "subject.npz",
        tmp_path / "scratch-notes",
        shard / f".writing-{'1' * 16}.npz",
    ]
    abandoned = shard / f".writing-{'0' * 16}.npz"
    for file in (*own, abandoned):
        file.write_text("mine")
    for file in (*own[:3], abandoned):
        os.utime(file, (0, 0))

    def command(*words):
        return CliRunner().invoke(main, ["cache", f"--cache={tmp_path}", *words]).output

    assert "holds 3.0 MB in 3 entries" in command()
    assert "Freed 2.0 MB" in command("--keep=0.0015")
    assert held(cache, "abc") == "c"
    assert "in 0 entries" in command("--clear")
    assert all(file.exists() for file in own)
    assert not abandoned.exists()


def test_a_run_whose_cache_is_cleared_all_along_gives_the_same_predictions(run, tmp_path):
    settings = {"dataset": write_study(tmp_path / "study", "abcd"), "preprocess": STEPS, "models": "psd-linear"}
    expected = run(cache=tmp_path / "calm", **settings).predictions
    done, removed = threading.Event(), []

    def clear():
        while not done.wait(0.001):
            removed.extend(cache_files(tmp_path / "cleared"))
            trim(tmp_path / "cleared", 0)

    clearing = threading.Thread(target=clear)
    clearing.start()
    try:
        found = run(cache=tmp_path / "cleared", **settings).predictions
    finally:
        done.set()
        clearing.join()
    assert removed
    assert_frame_equal(found, expected)


@pytest.mark.parametrize("stated", ["10GB", "-1", "nan"])
def test_a_limit_that_is_no_size_is_refused(tmp_path, monkeypatch, stated):
    monkeypatch.setenv("MINDLOAD_CACHE_GB", stated)
    with pytest.raises(MindloadError, match="number of gigabytes"):
        Cache(tmp_path).for_one_run()
