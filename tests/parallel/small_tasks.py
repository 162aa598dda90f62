"""Tasks that a worker can import without loading a compiler or a solver."""

import os
import signal

from bnnsolve.progress import Progress


def process_id(_link):
    return os.getpid()


def until_stopped(link):
    link.report(Progress(0, "begun"))
    link.stop.wait(120)


def die_in(victim, _link):
    if os.getpid() == victim:
        os.kill(victim, signal.SIGKILL)
    return os.getpid()


def until_it_exists(path, link):
    while not (path.exists() or link.stop.wait(0.02)):
        pass
    return os.getpid()


def divide_by_zero(_link):
    return 1 / 0
