"""The versions on which a result depends."""

import functools
import platform
from importlib import metadata

from bnnsolve import __version__

LIBRARIES = ("numpy", "numba", "ortools", "python-sat")


@functools.cache
def versions() -> dict[str, str]:
    """Return the versions of bnnsolve, Python and the libraries that decide the weights."""
    return {
        "bnnsolve": __version__,
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in LIBRARIES},
    }
