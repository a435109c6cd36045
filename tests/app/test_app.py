"""The whole program. Each script runs in a network that has loopback alone."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from app_driver import CHROMIUM
from decoding import COHORT, person, trained
from isolation import heed_ctrl_c, own_network
from mindload_datasets.reading import read_raw
from mindload_tools.decoders.headsets import HEADSETS

HERE = Path(__file__).parent


def run_alone(script, folder, *words):
    if not own_network(needs_loopback=True):
        pytest.skip("needs a network namespace")
    paths = os.pathsep.join([str(HERE.parent), os.environ.get("PYTHONPATH", "")])
    command = [*own_network(needs_loopback=True), sys.executable, HERE / script, *words]
    options = {"env": os.environ | {"PYTHONPATH": paths}, "preexec_fn": heed_ctrl_c, "timeout": 900}
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


@pytest.mark.skipif(not (CHROMIUM and find_spec("playwright")), reason="needs Chromium on the PATH, and playwright")
def test_a_browser_goes_the_whole_way_and_measure_reads_what_was_saved(tmp_path, cli):
    run_alone("whole_way.py", tmp_path)
    done = cli("measure", "--dataset", "bids=study/simulated", "--jobs", 1, "--out", "measured")
    assert done.exit_code == 0, done.stderr
    measures = pd.read_csv("measured/measures.csv").query("measure == 'theta-alpha'").groupby("condition")
    assert measures["value"].mean()["high"] > measures["value"].mean()["low"] + 1
    assert measures["rating"].mean()["high"] > measures["rating"].mean()["low"]
    assert Path("study/simulated/decoders/sub-P1_ses-1_blocks-12.decoder").exists()


def test_boards_and_a_stream_reach_the_page_and_other_origins_do_not(tmp_path, cache):
    sites = HEADSETS["openbci-cyton"]
    decoder = trained(cache, dataset=COHORT | {"channels": sites})
    decoder.save(tmp_path / "my.decoder")
    raw = person(channels=sites, rate=250, seconds=4.4)
    table = np.zeros(
        (raw.n_times, 24)
    )  # a Cyton's rows in BrainFlow: a counter, the EEG, and in the last but one the time
    table[:, 1:9], table[:, 22] = 1e6 * raw.get_data().T, 1.7e9 + raw.times
    np.savetxt(tmp_path / "cyton.csv", table, "%.6f", "\t")

    found = json.loads(run_alone("over_sockets.py", tmp_path, ",".join(sites)))
    expected = decoder.predict(raw)["p_high"]
    assert expected.count() == 3
    for source, key in (("playback", "load"), ("lsl", "load"), ("live", "p_high")):
        np.testing.assert_allclose([point[key] for point in found[source]], expected, atol=1e-4)
    assert found["synthetic"][0]["load"] is None  # its sines are no EEG
    assert read_raw(next(tmp_path.glob("study/simulated/watch/*/*/eeg/*.vhdr"))).ch_names == list(sites)
    before, after = map(read_raw, sorted(tmp_path.glob("study/watch/*/*/eeg/*.vhdr")))
    np.testing.assert_allclose(before.get_data(), raw.get_data(), atol=1e-9)
    np.testing.assert_allclose(after.get_data(), raw.get_data(stop=after.n_times), atol=1e-9)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--board", "mus-2"], "Did you mean 'muse-2'"),
        (["--board", "cyton"], "needs its dongle's port"),
        (["--board", "playback:cyton=none.csv"], "a file that exists"),
        (["--board", "synthetic", "--stream", "x"], "neither --replay nor --stream"),
        (["--participant", "a/b"], "letters"),
        (["--decoder", "none.decoder"], "Cannot read the decoder"),
    ],
)
def test_the_command_refuses_before_it_listens(cli, words, cause):
    assert cause in cli("app", "--no-browser", *words).stderr
