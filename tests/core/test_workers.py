import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest
import threadpoolctl
from pandas.testing import assert_frame_equal

from isolation import heed_ctrl_c
from mindload import Experiment, MindloadError, Results
from mindload.engine import Workers

EXPERIMENT = {"dataset": {"use": "simulated", "subjects": 6, "seconds": 20}, "models": ["stack"], "seeds": 3}


@pytest.fixture
def start(tmp_path):
    (tmp_path / "experiment.toml").write_text(Experiment(**EXPERIMENT).to_toml())
    started = []

    def start(out, jobs=2):
        command = [sys.executable, "-m", "mindload", "run", "experiment.toml", "--cache", "cache", "--out", out]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "start_new_session": True, "text": True}
        started.append(
            subprocess.Popen([*command, "--jobs", str(jobs)], cwd=tmp_path, preexec_fn=heed_ctrl_c, **options)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def wait_for_entries(folder, count):
    deadline = time.monotonic() + 300
    while len(list(folder.glob("*/*.npz"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_two_workers_give_exactly_the_predictions_of_one(run, tmp_path, loaded_worker):
    assert_frame_equal(
        run(cache=tmp_path, jobs=2, **EXPERIMENT).predictions, run(**EXPERIMENT).predictions, check_exact=True
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_task_runs_on_one_thread(jobs, loaded_worker):
    for pools in Workers(jobs).map("", [threadpoolctl.threadpool_info] * 2):
        assert {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"} == {1}


def pids(memory=0, seconds=0.02):
    def pid():
        time.sleep(seconds)
        return os.getpid()

    return set(Workers(2).map("", [pid] * 8, memory))


@pytest.fixture
def loaded_worker():
    """Until a worker has its libraries, this process takes all tasks."""
    deadline = time.monotonic() + 120
    for _ in range(2):  # it loads more after its first tasks
        while pids() == {os.getpid()}:
            assert time.monotonic() < deadline


@pytest.mark.parametrize("memory", [0, psutil.virtual_memory().total], ids=["plenty", "short"])
def test_a_killed_worker_is_a_clear_error(memory, loaded_worker):
    with pytest.raises(MindloadError, match="fewer --jobs"):
        Workers(2).map("Folds", [lambda: os._exit(1), int], memory)
    assert Workers(2).map("Folds", [int, int]) == [0, 0]


def test_this_process_takes_tasks_unless_memory_is_short(loaded_worker):
    plenty, short = (pids(memory, seconds=0.2) for memory in (0, psutil.virtual_memory().total))
    assert (os.getpid() in plenty, len(plenty)) == (True, 2)
    assert os.getpid() not in short


@pytest.mark.parametrize("jobs", [2, 3])
def test_every_task_runs_once_on_what_is_shared_and_an_error_in_any_is_raised(jobs, loaded_worker):
    tasks = [partial(np.take, indices=place) for place in range(200)]
    assert Workers(jobs).map("", tasks, shared=np.arange(200) ** 2) == [place**2 for place in range(200)]
    with pytest.raises(IndexError):
        Workers(jobs).map("", tasks, shared=np.arange(199))


def test_tasks_that_need_all_the_memory_run_one_at_a_time():
    assert Workers().count(psutil.virtual_memory().total) == 1


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_an_interrupted_and_a_killed_run_leave_no_worker_and_two_runs_resume_to_the_same_scores(start, run, tmp_path):
    for entries, stop in (
        (3, lambda pid: os.killpg(pid, signal.SIGINT)),
        (60, lambda pid: os.kill(pid, signal.SIGKILL)),
    ):
        process = start("stopped")
        wait_for_entries(tmp_path / "cache", entries)
        children = psutil.Process(process.pid).children(recursive=True)
        stop(process.pid)
        assert "Traceback" not in process.communicate(timeout=120)[1]  # the pipe closes when the last child is gone
        assert children
        assert process.returncode != 0
        assert not (tmp_path / "stopped").exists()
    together = [start(out, jobs=1) for out in ("first", "second")]
    assert [process.wait(300) for process in together] == [0, 0]
    for out in ("first", "second"):
        assert_frame_equal(Results.load(tmp_path / out).predictions, run(**EXPERIMENT).predictions, check_exact=True)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_ends_the_program_even_if_the_code_at_work_drops_it():
    script = """
import contextlib, time
from mindload.__main__ import main, program
@main.command()
def deaf():
    for _ in range(120):
        with contextlib.suppress(KeyboardInterrupt):
            print(flush=True)
            time.sleep(1)
program()"""
    with subprocess.Popen(
        [sys.executable, "-c", script, "deaf"], stdout=subprocess.PIPE, preexec_fn=heed_ctrl_c
    ) as deaf:
        deaf.stdout.read(2)
        deaf.send_signal(signal.SIGINT)
        deaf.communicate()
    assert deaf.returncode == 1


def test_a_worker_that_has_loaded_a_large_library_is_kept(loaded_worker):
    def grow():
        sys.ballast = getattr(sys, "ballast", None) or b"x" * 400_000_000
        time.sleep(0.6)  # loky looks at its workers' memory once a second
        return os.getpid()

    assert len(set(Workers(2).map("", [grow] * 10))) <= 2


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize("is_daemon", [True, False])
def test_a_forked_process_runs_tasks_too(is_daemon):
    script = f"""
import multiprocessing
from mindload.engine import Workers
def job():
    print(Workers(2).map("", [int] * 4), flush=True)
job()
child = multiprocessing.get_context("fork").Process(target=job, daemon={is_daemon})
child.start()
child.join()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == ["[0, 0, 0, 0]"] * 2
