"""The pool of threads."""

import threading
import time

import pytest
from processes import HANG

from bnnsolve.errors import InputError
from bnnsolve.parallel.pool import open_pool
from bnnsolve.progress import Progress, Stop


@pytest.mark.parametrize("slots", [1, 3])
def test_a_pool_fills_its_slots_and_no_more(slots):
    together, threads = threading.Barrier(slots, timeout=HANG), set()

    def task(_link):
        threads.add(threading.current_thread())
        together.wait()

    with open_pool(None, slots, Stop()) as pool:
        assert sorted(dict(pool.run([task] * 12))) == [*range(12)]
    assert len(threads - {threading.main_thread()}) == slots


def test_events_and_results_carry_the_number_of_their_task():
    heard = {}
    tasks = [lambda link, name=name: link.report(Progress(1, name)) or name for name in "abc"]
    with open_pool(None, 2, Stop()) as pool:
        results = dict(pool.run(tasks, heard.__setitem__))
    assert results == {number: event.stage for number, event in heard.items()}
    assert results == dict(enumerate("abc"))


def test_after_a_stop_no_task_is_drawn_but_those_under_way_hand_in():
    tasks = iter([lambda link: link.stop.set() or "cut short"] * 5)
    with open_pool(None, 1, Stop()) as pool:
        assert list(pool.run(tasks)) == [(0, "cut short")]
    assert len(list(tasks)) == 4


def test_a_failure_stops_the_other_tasks_and_waits_for_them():
    begun, ended = threading.Event(), []

    def patient(link):
        begun.set()
        stopped = link.stop.wait(HANG)
        time.sleep(0.05)
        ended.append(stopped)

    def failing(_link):
        begun.wait(HANG)
        raise InputError("no")

    with pytest.raises(InputError), open_pool(None, 2, Stop()) as pool:
        list(pool.run([patient, failing]))
    assert ended == [True]
