import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from hypothesis.internal.conjecture import providers

import mindload
from mindload.cli import main

os.environ["LSLAPICFG"] = str(Path(__file__).parent / "tools/data/loopback.cfg")
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# Hypothesis also draws numbers from whichever modules are imported, so its examples would depend on the tests' order.
assert hasattr(providers, "_get_local_constants")
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One cache for all tests, so that they share preprocessed recordings."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def run(cache):
    """Run an experiment, given as keywords, in this process. By default on a small simulated cohort."""

    def run(out=None, cache=cache, jobs=1, **settings):
        small = {"dataset": {"use": "simulated", "subjects": 5, "seconds": 20}, "seeds": 1}
        return mindload.run(mindload.Experiment(**small | settings), out, cache=cache, jobs=jobs)

    return run


@pytest.fixture
def cli(cache, tmp_path, monkeypatch):
    """Call the command line in an empty folder. An exception that would give a traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINDLOAD_CACHE", str(cache))
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="session")
def real_data():
    """The folder with eegmat/, sam40/, devices/, ds003838-sidecars/ and stew-windows/."""
    if not (folder := os.environ.get("MINDLOAD_TEST_DATA")):
        pytest.skip("MINDLOAD_TEST_DATA is not set")
    return Path(folder)
