"""Results from a Dask cluster on the loopback interface equal local results."""

import threading
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

import causal_core as cc
from causal_core.cli.commands import main
from causal_core.parallel import connect_cluster


@pytest.fixture(scope="module")
def cluster():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local_cluster:
        yield local_cluster


@pytest.mark.slow
def test_cluster_results_equal_local_results(cluster):
    frame = cc.simulate("timino_3", L=300)
    jobs = [
        lambda **options: cc.cross_map_matrix(frame, **options),
        lambda **options: cc.method_map(
            "timino_5", {"b": [0, 1]}, L=200, seeds=2, methods=["delta", "timino"], **options
        ),
        lambda **options: cc.check(frame, **options).to_frame(),
    ]
    with connect_cluster(cluster.scheduler_address) as executor:
        for job in jobs:
            pd.testing.assert_frame_equal(job(executor=executor), job(), check_exact=True)


@pytest.mark.slow
def test_check_command_output_is_equal_on_cluster(cluster, tmp_path, capsys):
    cc.simulate("timino_5", L=200).to_csv(path := tmp_path / "file.csv", index=False)
    assert main(["check", str(path)]) == 0
    local_output = capsys.readouterr().out
    assert main(["check", str(path), "--cluster", cluster.scheduler_address]) == 0
    assert capsys.readouterr().out == local_output


@pytest.mark.slow
def test_sweep_survives_worker_loss(cluster):
    axes, killed_workers = {"B": np.linspace(0, 2, 40), "seed": range(20)}, []

    def kill_busy_worker():
        while not killed_workers:
            for nanny in cluster.workers.values():
                if not killed_workers and cluster.scheduler.workers[nanny.worker_address].processing:
                    psutil.Process(nanny.pid).kill()
                    killed_workers.append(nanny)
            time.sleep(0.01)

    threading.Thread(target=kill_busy_worker, daemon=True).start()
    with connect_cluster(cluster.scheduler_address) as executor:
        cells = cc.sweep("linear", axes, executor=executor)
    assert killed_workers
    pd.testing.assert_frame_equal(cells, cc.sweep("linear", axes), check_exact=True)
