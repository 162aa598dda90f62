"""The cache of compiled kernels."""

import os
import subprocess
import sys

from conftest import write

CALLED = "from bnnsolve.jit import compiled\n@compiled\ndef called():\n    return {}\n"
CALLER = """from bnnsolve.jit import compiled
from called import called
@compiled
def caller():
    return called()
"""
PROGRAM = "from caller import caller; print(caller(), len(caller.stats.cache_hits))"


def value_and_cache_hits(**variables):
    environment = os.environ | variables
    return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], env=environment).split()


def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes():
    write("caller.py", CALLER)
    write("called.py", CALLED.format(1))
    assert value_and_cache_hits() == [b"1", b"0"]
    assert value_and_cache_hits() == [b"1", b"1"]
    write("called.py", CALLED.format(2))
    assert value_and_cache_hits() == [b"2", b"0"]


def test_kernels_compile_where_nothing_can_be_written():
    write("caller.py", CALLER)
    write("called.py", CALLED.format(1))
    # No folder can be made in the place of a file, not even by root.
    blocked = str(write("__pycache__", "").resolve())
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), blocked)
    assert value_and_cache_hits(**places) == [b"1", b"0"]


SHARING = """import numba, numpy as np
from bnnsolve.jit import compiled
@compiled
def called(size):
    return np.zeros(size).sum() + {1: 2}[1]
@compiled
def caller():
    size = 0
    for _ in range(3):
        size += 1
    return called(3) + called(4) + called(size)
print(caller(), len(called.signatures), len(called.piece.signatures))
print(called(3), numba.njit(called.py_func)(3), numba.njit(lambda: caller())())
"""


def test_a_called_kernel_compiles_once_and_leaves_other_numba_code_working():
    program = write("sharing.py", SHARING)
    # The second run finds the caller in the cache.
    for pieces in (1, 0):
        lines = subprocess.check_output([sys.executable, "-B", program], text=True).splitlines()
        assert lines == [f"6.0 0 {pieces}", "2.0 2.0 6.0"]
