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
