"""Compiling covers what a search needs, and no more."""

import subprocess
import sys

import pytest

from bnnsolve.search import compilation
from bnnsolve.search.settings import Settings

PARTS = "sparse_annealer", "binary_annealer", "warps", "solver_loop"


@pytest.mark.parametrize(
    ("searches", "expected"),
    [
        ([Settings(network="binary")], ["binary_annealer"]),
        ([Settings("maxsat", network="sparse")], ["sparse_annealer", "solver_loop"]),
        ([Settings(network="binary", warp=1), Settings(network="sparse")], [*PARTS[:3]]),
    ],
)
def test_only_the_needed_parts_are_compiled(monkeypatch, searches, expected):
    compiled = []
    for name in PARTS:
        monkeypatch.setattr(compilation, name, lambda name=name: compiled.append(name))
    compilation.compile_searches(searches)
    assert compiled == expected


def test_another_process_can_compile_a_part_by_its_name():
    subprocess.run([sys.executable, "-m", compilation.__name__, "solver_loop"], check=True)
