import subprocess
import sys
import threading
import time

import pytest
from pandas.testing import assert_frame_equal

import mindload
from mindload.engine.cluster import _fault

distributed = pytest.importorskip("distributed")
EXPERIMENT = {"dataset": {"use": "simulated", "subjects": 6, "seconds": 20}, "models": ["stack"], "seeds": 3}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes, all listening on loopback only."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, **options) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--no-nanny"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1"]
        workers = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with distributed.Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield scheduler, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_predictions_although_a_worker_is_killed_midway(cluster, run, tmp_path):
    scheduler, workers = cluster

    def kill_during_the_folds():
        deadline = time.monotonic() + 300
        while len(list(tmp_path.glob("cache/*/*.npz"))) < 80 and time.monotonic() < deadline:
            time.sleep(0.01)
        workers[0].kill()

    (killer := threading.Thread(target=kill_during_the_folds)).start()
    results = mindload.run(
        mindload.Experiment(**EXPERIMENT), cache=tmp_path / "cache", cluster=scheduler.scheduler_address
    )
    assert workers[0].poll() is not None
    killer.join()
    assert_frame_equal(results.predictions, run(**EXPERIMENT).predictions, check_exact=True)

    unseen = mindload.Experiment(dataset={"use": "simulated", "path": tmp_path / "elsewhere"})
    with pytest.raises(mindload.MindloadError, match=r"The worker tcp://127.0.0.1.* cannot see .*elsewhere"):
        mindload.run(unseen, cache=tmp_path / "cache", cluster=scheduler.scheduler_address)


def test_a_worker_with_another_cache_or_other_code_is_refused(tmp_path):
    assert "does not share the cache" in _fault([], [], tmp_path / "token")
    assert "other code or libraries for the view 'psd'" in _fault([("view", {"use": "psd"}, "0")], [], tmp_path)
