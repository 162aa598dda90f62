import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

from bnnsolve.cli import run
from bnnsolve.cli.progress import COMPILING
from bnnsolve.network import Architecture, Network
from bnnsolve.search.compilation import compile_searches
from bnnsolve.search.settings import Settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

REPOSITORY = Path(__file__).parents[1]


def pytest_configure(config):
    # Once, before the tests part into processes that would each compile for themselves.
    if config.getoption("numprocesses", None) and not hasattr(config, "workerinput"):
        compile_searches([Settings("cpsat", network=kind) for kind in ("binary", "sparse")])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BNNSOLVE_DATA", raising=False)
    monkeypatch.delenv("BNNSOLVE_MIRROR", raising=False)


@pytest.fixture(scope="session")
def real_data():
    if "BNNSOLVE_TEST_DATA" not in os.environ:
        pytest.skip("BNNSOLVE_TEST_DATA does not name the folder of public data")
    return Path(os.environ["BNNSOLVE_TEST_DATA"])


class Finished(NamedTuple):
    status: int
    out: str
    err: str


class CommandLine:
    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, line, *more):
        status = run([*line.split(), *map(str, more)])
        return Finished(status, *self.capsys.readouterr())

    def __call__(self, line, *more):
        finished = self.run(line, *more)
        assert finished.status == 0, finished.err
        return finished.out

    def json(self, line, *more):
        return json.loads(self(line, *more, "--json"))

    def error(self, line, *more):
        """The one line that a failing command prints."""
        finished = self.run(line, *more)
        assert finished.status != 0
        progress = ("[", COMPILING)
        (message,) = (line for line in finished.err.splitlines() if not line.startswith(progress))
        return message


@pytest.fixture
def cli(capsys):
    return CommandLine(capsys)


def binary_network(weights, per_class):
    return Network(Architecture(len(weights) // per_class, per_class, weights.shape[1]), weights)


def write(name, text):
    Path(name).write_bytes(text.encode())
    return Path(name)


def lines_of(rows, delimiter=" "):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def bit_rows(count=120, width=9, seed=0):
    """Signs, and a label that is the majority of the first three."""
    inputs = np.random.default_rng(seed).choice([-1, 1], (count, width))
    return np.column_stack([inputs, inputs[:, :3].sum(axis=1) > 0]).tolist()


def people_rows(count=120, seed=0):
    """A header, then an identifier, two numbers, a category and a label that follows from them."""
    rng = np.random.default_rng(seed)
    rows = [["name", "age", "height", "city", "plan"]]
    for number in range(count):
        age, city = int(rng.integers(18, 80)), str(rng.choice(["Köln", "Évry", "New York"]))
        plan = "Élite" if age > 55 else "basic" if city == "Köln" else "plus"
        rows.append([f"p{seed}-{number}", age, round(float(rng.normal(1.7, 0.1)), 2), city, plan])
    return rows


@pytest.fixture
def bits():
    return write("bits.txt", lines_of(bit_rows()))


@pytest.fixture
def people():
    return write("people.csv", lines_of(people_rows(), ","))
