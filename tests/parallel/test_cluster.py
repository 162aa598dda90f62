"""A real Dask scheduler and real workers, each a process of its own."""

import json
import logging
import signal
import socket
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from dask_cluster import DaskCluster
from processes import HANG, alive, checkpoint_of, command, wait_for
from small_tasks import die_in, divide_by_zero, process_id, until_it_exists, until_stopped

from bnnsolve.errors import InputError
from bnnsolve.parallel.pool import open_pool
from bnnsolve.progress import Stop
from bnnsolve.versions import versions

pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals"),
    pytest.mark.usefixtures("bits"),
]

STUDY = "study --data bits.txt --hidden 6 --restarts 2 --runs 1 --binary-rounds 2 --out study"
ENDLESS = "--data bits.txt --time 900"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its one lasting worker has a nanny, as is usual, and so is a daemon process."""
    with closing(DaskCluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.lasting, _ = cluster.add_worker(nanny=True)
        yield cluster


def crossval(cli, *more):
    return cli.json("crossval --engine maxsat --rounds 2 --data bits.txt --folds 2 --seed 3", *more)


def restarts(cli, *more):
    record = cli.json(
        "anneal --data bits.txt --rounds 3 --restarts 2 --holdout 0.2 --seed 3", *more
    )
    for entry in record["restarts"]["runs"]:
        del entry["seconds"]
    return [record[key] for key in ("weights", "training", "held_out", "settings", "restarts")]


def study(cli, *more):
    return cli.json(STUDY, *more), [path.read_text() for path in sorted(Path().glob("study/w*"))]


def single_run(cli, *more):
    return cli.json("cpsat --data bits.txt --start random --rounds 2 --workers 2", *more)["weights"]


def run(cluster, tasks, *listener):
    with open_pool(cluster.address, 1, Stop()) as pool:
        return dict(pool.run(tasks, *listener))


@pytest.mark.parametrize("work", [crossval, restarts, single_run, study])
def test_results_equal_the_local_ones(cli, cluster, work):
    assert work(cli, "--scheduler", cluster.address) == work(cli)


def test_a_worker_that_joins_late_gets_work_and_its_death_loses_none(cluster, tmp_path):
    flag, late = tmp_path / "flag", []

    def tasks():
        # The first task holds the only worker, so only a later one can take the others.
        yield partial(until_it_exists, flag)
        yield process_id
        yield partial(die_in, late[0].result()[0].pid)

    def join():
        wait_for(lambda: any(cluster.running().values()))
        return cluster.add_worker()

    with ThreadPoolExecutor(1) as thread, open_pool(cluster.address, 1, Stop()) as pool:
        late.append(thread.submit(join))
        results = pool.run(tasks())
        first, (victim, _) = next(results), late[0].result()
        assert first == (1, victim.pid)
        assert victim.wait(HANG) == -signal.SIGKILL
        flag.touch()
        others = dict(results)
    assert others[0] == others[2] != victim.pid


def test_a_stop_frees_the_workers_and_leaves_logging_and_warnings_as_they_were(cluster, caplog):
    stop, filters = Stop(), warnings.filters.copy()
    with open_pool(cluster.address, 1, stop) as pool:
        assert list(pool.run([until_stopped] * 3, lambda *_: stop.set())) == []
        logging.getLogger("program").warning("still heard")
    assert "still heard" in caplog.text
    assert [rule for rule in warnings.filters if rule not in filters] == []
    wait_for(lambda: not any(cluster.running().values()))


@pytest.mark.parametrize(
    ("line", "number"),
    [
        (f"maxsat --start random --restarts 3 {ENDLESS}", signal.SIGINT),
        (f"crossval --engine cpsat {ENDLESS}", signal.SIGKILL),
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
    assert cli.error(line, "--scheduler", cluster.address) == cli.error(line)
    assert not Path("results").exists()


def test_any_other_failure_of_a_worker_is_one_line(cluster):
    with pytest.raises(ChildProcessError, match="failed: ZeroDivisionError"):
        run(cluster, [divide_by_zero])


def test_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setitem(versions(), "bnnsolve", "99.0")
    with pytest.raises(InputError, match=r"but this machine has 99\.0"):
        run(cluster, [process_id])


def test_a_frozen_scheduler_is_not_waited_for(cluster, monkeypatch):
    monkeypatch.setattr("bnnsolve.parallel.cluster.SILENT_SECONDS", 2)
    try:
        with pytest.raises(ConnectionError, match="has stopped answering"):
            run(cluster, [until_stopped], lambda *_: cluster.scheduler.suspend())
    finally:
        cluster.scheduler.resume()
    wait_for(lambda: not any(cluster.running().values()))


def test_a_cluster_that_falls_apart_is_never_waited_for(cli, tmp_path, monkeypatch):
    with closing(DaskCluster(tmp_path)) as cluster, ThreadPoolExecutor(1) as thread:
        with monkeypatch.context() as patch, pytest.raises(ConnectionError, match="no workers"):
            patch.setattr("bnnsolve.parallel.cluster.FIRST_WORKER_SECONDS", 0.3)
            run(cluster, [process_id])

        stranger, _ = cluster.add_worker(has_bnnsolve=False)
        with pytest.raises(ChildProcessError, match="lacks bnnsolve"):
            run(cluster, [process_id])

        def tasks():
            wait_for(lambda: pool.workers.slots)
            stranger.kill()
            wait_for(lambda: not pool.workers.slots)
            yield process_id

        with monkeypatch.context() as patch, pytest.raises(ConnectionError, match="for 1 s"):
            patch.setattr("bnnsolve.parallel.cluster.SILENT_SECONDS", 1)
            with open_pool(cluster.address, 1, Stop()) as pool:
                list(pool.run(tasks()))

        def kill_once_saved():
            try:
                wait_for(lambda: list(Path().glob("results/*/weights.json")))
            finally:
                cluster.scheduler.kill()

        cluster.add_worker()
        thread.submit(kill_once_saved)
        message = cli.error(f"anneal {ENDLESS} --restarts 2 --scheduler {cluster.address}")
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
        message = cli.error(f"crossval {ENDLESS} --scheduler", address)
    assert f"no Dask scheduler answers at {address}" in message


@pytest.mark.parametrize("address", ["", "pigeon://127.0.0.1:1", "127.0.0.1:port"])
def test_a_malformed_address_is_refused(cli, address):
    assert "an address is like" in cli.error(f"crossval {ENDLESS} --scheduler", address)
