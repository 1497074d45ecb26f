"""Clusters of separate processes on loopback, which lack workers, lack infocut, or die."""

import json
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import infocut

WITHOUT_INFOCUT = "import sys; sys.modules['infocut'] = None; "
START = "from dask.cli import run_cli; run_cli()"


@pytest.fixture
def dask(tmp_path):
    processes = []

    def start(*arguments, prelude=""):
        (folder := tmp_path / f"process{len(processes)}").mkdir()
        command = [sys.executable, "-c", prelude + START, *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", str(tmp_path / "scheduler.json")]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        return processes[-1]

    start.scheduler = start("scheduler", "--port", "0", prelude=WITHOUT_INFOCUT)
    start.worker = lambda **options: start("worker", "--no-nanny", "--nthreads", "1", **options)
    for _ in range(600):
        if (file := tmp_path / "scheduler.json").exists() and file.read_text().rstrip().endswith("}"):
            break
        time.sleep(0.1)
    start.address = json.loads(file.read_text())["address"]
    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_a_cluster_without_workers_says_so_and_gives_up(dask, run, monkeypatch):
    monkeypatch.setattr("infocut.runtime.cluster._WORKER_SECONDS", 0.5)
    status, _, err = run(
        "scan", "field:neighbor-weak", "--shape", "3x3", "--estimator", "ksg", "--scheduler", dask.address
    )
    assert status == 2
    assert ["Waiting for one" in line for line in err.splitlines()] == [True, False]
    assert f"dask worker {dask.address}" in err


def test_a_worker_in_another_folder_streams_a_relative_path_through_a_bare_scheduler(dask, tmp_path, monkeypatch):
    from infocut.runtime import on_cluster, parallel_map

    monkeypatch.chdir(tmp_path)
    np.save("data.npy", data := np.random.default_rng(0).random((50, 4)))
    samples = infocut.io.read_samples("data.npy")
    dask.worker()
    with on_cluster(dask.address), pytest.warns(UserWarning, match="no workers"):
        np.testing.assert_array_equal(parallel_map(samples.to_array, [(), ()], n_jobs=-1), [data, data])
    assert samples.source == "data.npy"


def test_a_worker_without_infocut_is_told_what_to_install(dask, run):
    dask.worker(prelude=WITHOUT_INFOCUT)
    status, _, err = run(
        "scan", "field:neighbor-weak", "--shape", "3x3", "--estimator", "ksg", "--scheduler", dask.address
    )
    assert status == 2
    assert "Install the same infocut" in err.splitlines()[-1]


def test_a_scheduler_that_dies_ends_in_one_line_and_the_checkpoint_is_kept(dask, tmp_path):
    def kill_after_a_fit():
        while not list(tmp_path.glob("kept/*cut*")) and scan.poll() is None:
            time.sleep(0.05)
        dask.scheduler.kill()

    dask.worker()
    arguments = ["scan", "field:neighbor-weak", "--shape", "60", "--samples", "4000", "--estimator", "ksg", "-q"]
    arguments += ["--checkpoint", str(tmp_path / "kept"), "--scheduler", dask.address]
    program = [sys.executable, "-c", "from infocut.cli import main; main()"]
    scan = subprocess.Popen([*program, *arguments], stderr=subprocess.PIPE, text=True)
    threading.Thread(target=kill_after_a_fit, daemon=True).start()
    lines = [line for line in scan.communicate(timeout=120)[1].splitlines() if "no workers" not in line]
    assert (scan.returncode, len(lines)) == (2, 1), lines
    assert "scheduler stopped answering" in lines[0]
    assert list(tmp_path.glob("kept/*cut*"))
