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

LANES = 8  # of `append_nonzero`
WIDE_LANES = 32  # of `count_within`
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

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


def _cached(function: Function, allocates: bool) -> Function:
    kernel = numba.njit(nogil=True, _nrt=allocates, **OPTIONS)(function)
    # With nowhere to write, not even a home folder, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        kernel._cache = _Cache(function)
    return cast(Function, kernel)


def compiled(function: Function) -> Function:
    """Compile once per machine, and let threads run the result side by side."""
    return _cached(function, allocates=True)


def borrowing(function: Function) -> Function:
    """Compile a kernel that neither allocates an array nor returns one.

    It need not count references, which take time both to compile and to run.
    """
    return _cached(function, allocates=False)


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
    """Compile a borrowing piece of an inner loop, where a call would cost more than the work."""
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **OPTIONS)(function))


def shared(function: Function) -> Function:
    """Let kernels call a function that stays plain Python for every other caller."""
    extending.register_jitable(function)
    return function


def pasted(function: Function) -> Function:
    """Make a piece that returns an array part of its caller before compilation."""
    return cast(Function, numba.njit(inline="always")(function))


@intrinsic
def popcount(_context: Any, word: Any) -> Any:
    """Return the number of set bits. Loops over it become vector popcounts."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@intrinsic
def append_nonzero(_context: Any, values: Any, start: Any, found: Any, count: Any) -> Any:
    """Append to `found` where `values[start:start + LANES]` is non-zero; return the new count.

    The places come from a table, since only AVX-512 has an instruction that compresses a vector.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, found = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 2)
        )
        shorts, ints = (ir.VectorType(ir.IntType(bits), LANES) for bits in (16, 32))
        chunk = builder.load(_vector_at(builder, values, arguments[1], shorts), align=2)
        mask = builder.bitcast(builder.icmp_signed("!=", chunk, shorts(None)), ir.IntType(LANES))
        mask = builder.zext(mask, ir.IntType(64))
        lines = [sorted(range(LANES), key=lambda lane: ~n >> lane & 1) for n in range(2**LANES)]
        table = ir.ArrayType(ints, len(lines))([ints(line) for line in lines])
        table = context.insert_unique_const(builder.module, "set_bits", table)
        first = broadcast(builder, ints, builder.trunc(arguments[1], ints.element))
        places = builder.load(builder.gep(table, [mask.type(0), mask]))
        places = builder.add(first, places)
        builder.store(places, _vector_at(builder, found, arguments[3], ints), align=4)
        return builder.add(arguments[3], builder.ctpop(mask))

    return types.int64(types.int16[::1], types.int64, types.uint32[::1], types.int64), emit


@intrinsic
def count_within(
    _context: Any, words: Any, start: Any, signs: Any, masks: Any, reaches: Any, counts: Any
) -> Any:
    """Count the lines with `popcount((x ^ signs) & masks) <= reaches`, for WIDE_LANES rows `x`.

    `words` is word x row. The sums stay in registers, where Numba's loops would store them.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words, signs, masks, reaches, counts = (
            context.make_array(signature.args[n])(context, builder, arguments[n])
            for n in (0, 2, 3, 4, 5)
        )
        longs = ir.VectorType(ir.IntType(64), WIDE_LANES)
        results = ir.VectorType(counts.data.type.pointee, WIDE_LANES)
        ctpop = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(longs, [longs]), f"llvm.ctpop.v{WIDE_LANES}i64"
        )
        depth, stride = cgutils.unpack_tuple(builder, words.shape)

        def spread(array: Any, index: Any) -> Any:
            return broadcast(builder, longs, builder.load(builder.gep(array.data, [index])))

        def differences(line: Any, word: Any) -> Any:
            place = builder.add(builder.mul(word, stride), arguments[1])
            rows = builder.load(_vector_at(builder, words, place, longs), align=8)
            index = builder.add(builder.mul(line, depth), word)
            differing = builder.and_(builder.xor(rows, spread(signs, index)), spread(masks, index))
            return builder.call(ctpop, [differing])

        total, distance = (cgutils.alloca_once(builder, longs) for _ in range(2))
        builder.store(longs(None), total)
        with cgutils.for_range(builder, reaches.nitems) as line:
            builder.store(differences(line.index, depth.type(0)), distance)
            with cgutils.for_range(builder, depth, start=depth.type(1)) as word:
                # A sparse perceptron has no weight in most of its words.
                index = builder.add(builder.mul(line.index, depth), word.index)
                mask = builder.load(builder.gep(masks.data, [index]))
                with builder.if_then(cgutils.is_not_null(builder, mask)):
                    more = differences(line.index, word.index)
                    builder.store(builder.add(builder.load(distance), more), distance)
            within = builder.icmp_signed("<=", builder.load(distance), spread(reaches, line.index))
            builder.store(builder.add(builder.load(total), builder.zext(within, longs)), total)
        target = _vector_at(builder, counts, arguments[1], results)
        builder.store(builder.trunc(builder.load(total), results), target, align=1)
        return context.get_dummy_value()

    lines = types.uint64[:, ::1]
    return types.void(lines, types.int64, lines, lines, types.int64[::1], counts), emit


@intrinsic
def publish(_context: Any, line: Any, value: Any) -> Any:
    """Store `value` in `line[0]`, so that a thread that sees it sees all earlier stores too."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        line = context.make_array(signature.args[0])(context, builder, arguments[0])
        builder.store_atomic(arguments[1], line.data, "release", 8)
        return context.get_dummy_value()

    return types.void(types.int64[::1], types.int64), emit


@intrinsic
def published(_context: Any, line: Any) -> Any:
    """Return the value that another thread last published in `line[0]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        line = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.load_atomic(line.data, "acquire", 8)

    return types.int64(types.int64[::1]), emit


def _vector_at(builder: Any, array: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())


def broadcast(builder: Any, kind: Any, value: Any) -> Any:
    """Emit a vector that has the same value in every lane."""
    first = builder.insert_element(kind(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


@borrowing
def scramble(counter: np.uint64) -> np.uint64:
    """Return random bits for a counter, by SplitMix64 (Steele et al., 2014)."""
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
