"""How kernels are compiled, and the processor instructions that Numba does not reach by itself.

LLVM emulates any instruction that is absent.
"""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, event, extending, types

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 16

intrinsic: Callable[[Callable[..., Any]], Callable[..., int]] = extending.intrinsic


@functools.cache
def _fingerprint(module: str) -> str:
    """Hash a module's source and constants, with those of the modules whose kernels it uses."""
    digest, modules = hashlib.sha256(), list(dict.fromkeys([module, __name__]))
    for name in modules:
        digest.update(inspect.getsource(sys.modules[name]).encode())
        for key, value in vars(sys.modules[name]).items():
            if key.isupper() and isinstance(value, Number):
                digest.update(repr(value).encode())
            is_named_tuple = isinstance(value, type) and issubclass(value, tuple)
            if (is_named_tuple or extending.is_jitted(value)) and value.__module__ not in modules:
                modules.append(value.__module__)
    return digest.hexdigest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba watches only a kernel's own file, though the code that it calls is compiled into it."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._cache_file._source_stamp = _fingerprint(self._py_func.__module__)
        return super().load_overload(signature, context)


def compiled(function: Function) -> Function:
    """Compile once per machine, and let threads run the result side by side."""
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    # With nowhere to write, not even a home folder, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        kernel._cache = _Cache(function)
    return cast(Function, kernel)


@contextlib.contextmanager
def on_compiling(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` once, when a kernel first turns out not to be in the cache."""
    pending = [callback]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _event: Any) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _event: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def inlined(function: Function) -> Function:
    """For the pieces of an inner loop, where a call would cost more than the work.

    They count no references either, so they can neither allocate an array nor return one.
    """
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))


def pasted(function: Function) -> Function:
    """For a piece that does return an array: it becomes part of its caller before compilation."""
    return cast(Function, numba.njit(inline="always")(function))


@intrinsic
def popcount(_context: Any, word: Any) -> Any:
    """The number of set bits. Loops over it become vector popcounts."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@intrinsic
def append_nonzero(_context: Any, values: Any, start: Any, found: Any, count: Any) -> Any:
    """Append to `found` where `values[start:start + LANES]` is non-zero; return the new count."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(array: int, offset: int) -> Any:
            view = context.make_array(signature.args[array])(context, builder, arguments[array])
            return builder.gep(view.data, [arguments[offset]])

        shorts, ints = (ir.VectorType(ir.IntType(bits), LANES) for bits in (16, 32))
        chunk = builder.load(builder.bitcast(address(0, 1), shorts.as_pointer()), align=2)
        mask = builder.icmp_signed("!=", chunk, shorts(None))
        first = builder.insert_element(
            ints(None), builder.trunc(arguments[1], ints.element), ints.element(0)
        )
        positions = builder.add(
            builder.shuffle_vector(first, first, ints(None)), ints(list(range(LANES)))
        )
        target = address(2, 3)
        store = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.VoidType(), [ints, target.type, mask.type]),
            f"llvm.masked.compressstore.v{LANES}i32",
        )
        builder.call(store, [positions, target, mask])
        added = builder.ctpop(builder.bitcast(mask, ir.IntType(LANES)))
        return builder.add(arguments[3], builder.zext(added, ir.IntType(64)))

    return types.int64(types.int16[::1], types.int64, types.uint32[::1], types.int64), emit


@compiled
def scramble(counter: np.uint64) -> np.uint64:
    """SplitMix64 (Steele et al., 2014). A function of a counter, so loops over it vectorise."""
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
