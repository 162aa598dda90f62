"""A real Dask scheduler and real workers, each a process of its own."""

import json
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from processes import HANG, DaskCluster, alive, checkpoint_of, command, wait_for

from bnnsolve.cli.progress import COMPILING
from bnnsolve.versions import versions

pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals"),
    pytest.mark.usefixtures("bits"),
]

STUDY = "study --data bits.txt --hidden 6 --restarts 3 --runs 1 --binary-rounds 2 --out study"
ENDLESS = "--data bits.txt --time 900"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its one lasting worker has a nanny, as is usual, and so is a daemon process."""
    with closing(DaskCluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.lasting, _ = cluster.add_worker(nanny=True)
        yield cluster


def crossval(cli, *more):
    return cli.json("crossval --engine maxsat --rounds 2 --folds 2 --seeds 2 --seed 3", *more)


def restarts(cli, *more):
    record = cli.json("anneal --rounds 3 --restarts 4 --holdout 0.2 --seed 3", *more)
    for entry in record["restarts"]["runs"]:
        del entry["seconds"]
    return [record[key] for key in ("weights", "training", "held_out", "settings", "restarts")]


def study(cli, *more):
    return cli.json(STUDY, *more), [path.read_text() for path in sorted(Path().glob("study/w*"))]


def failure(cli, *arguments):
    """On a slow machine, lines of progress may come before the error."""
    finished = cli.run(*arguments)
    assert finished.status == 1
    (message,) = [
        line for line in finished.err.splitlines() if not line.startswith(("[", COMPILING))
    ]
    return message


def kill_in_a_task(cluster, victim, address):
    """A frozen worker hands nothing in, so a task that it still holds then is lost with it."""

    def frozen_in_a_task():
        if not (begun := cluster.running()[address]):
            return False
        victim.suspend()
        time.sleep(0.1)
        if set(begun) & set(cluster.observer.processing()[address]):
            return True
        victim.resume()
        return False

    try:
        wait_for(frozen_in_a_task)
    finally:
        victim.kill()


@pytest.mark.parametrize("work", [crossval, restarts, study])
def test_results_equal_the_local_ones_although_a_worker_is_killed(cli, cluster, work):
    local = work(cli)
    victim, address = cluster.add_worker()
    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_in_a_task, cluster, victim, address)
        assert work(cli, "--scheduler", cluster.address) == local
        killing.result()


def test_a_single_run_equals_the_local_one(cli, cluster):
    line = "cpsat --data bits.txt --start random --rounds 2 --workers 2"
    assert cli.json(line, "--scheduler", cluster.address)["weights"] == cli.json(line)["weights"]


@pytest.mark.parametrize(
    ("line", "number"),
    [
        (f"maxsat --start random --restarts 3 {ENDLESS}", signal.SIGINT),
        (f"crossval --engine cpsat {ENDLESS}", signal.SIGKILL),
        (f"{STUDY} --hidden 3000 --patience 1000000", signal.SIGINT),
    ],
)
def test_the_workers_stop_when_the_command_does(cli, cluster, line, number):
    at_rest = cluster.lasting.children(recursive=True)
    with command(line, "--scheduler", cluster.address) as process:
        wait_for(lambda: any(cluster.running().values()))
        if trains := "maxsat" in line:
            checkpoint_of(process)
        process.send_signal(number)
        out, _ = process.communicate(timeout=HANG)
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    assert "Traceback" not in out
    wait_for(lambda: not any(cluster.running().values()))
    assert alive(cluster.lasting.children(recursive=True)) == at_rest
    if trains:
        record = json.loads(Path("results/best.json").read_text())
        assert record["status"] == "interrupted"
        assert cli.json("verify results/best.txt")["correct"] == record["training"]["correct"]


def test_a_workers_refusal_reads_as_a_local_one(cli, cluster):
    line = "cpsat --data bits.txt --free all --batch 100000000 --restarts 2"
    assert failure(cli, line, "--scheduler", cluster.address) == failure(cli, line)
    assert not Path("results").exists()


def test_another_version_is_refused(cli, cluster, monkeypatch):
    monkeypatch.setitem(versions(), "bnnsolve", "99.0")
    message = failure(cli, f"anneal {ENDLESS} --scheduler", cluster.address)
    assert "but this machine has 99.0" in message


def test_a_cluster_that_falls_apart_is_never_waited_for(cli, tmp_path, monkeypatch):
    with closing(DaskCluster(tmp_path)) as cluster, ThreadPoolExecutor(1) as thread:
        line = f"anneal {ENDLESS} --restarts 2 --scheduler {cluster.address}"
        with monkeypatch.context() as patch:
            patch.setattr("bnnsolve.parallel.cluster.FIRST_WORKER_SECONDS", 1.5)
            assert "no workers" in failure(cli, line)

        stranger, _ = cluster.add_worker(has_bnnsolve=False)
        assert "lacks bnnsolve" in failure(cli, line)
        stranger.kill()

        def kill_once_saved(process):
            try:
                wait_for(lambda: set(Path().glob("results/*/weights.json")) - saved)
            finally:
                process.kill()

        saved, (worker, _) = set(), cluster.add_worker()
        thread.submit(kill_once_saved, worker)
        with monkeypatch.context() as patch:
            patch.setattr("bnnsolve.parallel.cluster.SILENT_SECONDS", 3)
            assert "no workers" in failure(cli, line)

        saved, _ = set(Path().glob("results/*/weights.json")), cluster.add_worker()
        thread.submit(kill_once_saved, cluster.scheduler)
        message = failure(cli, line)
    assert "has stopped answering" in message
    assert cli.json("verify", message.split()[-1])["rows"] == 120


@pytest.mark.parametrize("accepts_in_silence", [False, True])
def test_an_unreachable_scheduler_is_named(cli, monkeypatch, accepts_in_silence):
    monkeypatch.setattr("bnnsolve.parallel.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if accepts_in_silence:
            closed.listen()
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        message = failure(cli, f"crossval {ENDLESS} --scheduler", address)
    assert f"no Dask scheduler answers at {address}" in message


@pytest.mark.parametrize("address", ["", "pigeon://127.0.0.1:1", "127.0.0.1:port"])
def test_a_malformed_address_is_refused(cli, address):
    assert "an address is like" in failure(cli, f"crossval {ENDLESS} --scheduler", address)
