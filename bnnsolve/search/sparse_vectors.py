"""Two vector loops that spread the 64 bits of a word over 64 counters.

Numba's vectoriser finds neither. With AVX-512, a word is the mask of two additions.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from bnnsolve.jit import intrinsic

COUNTERS = ir.VectorType(ir.IntType(16), 64)


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Return the arguments, with a pointer to its items in place of each array."""
    return [
        context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _add_where(builder: Any, counters: Any, word: Any, amount: Any) -> None:
    """Add `amount` to each of 64 counters whose bit is set."""
    first = builder.insert_element(COUNTERS(None), amount, ir.IntType(32)(0))
    amounts = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))
    place = builder.bitcast(counters, COUNTERS.as_pointer())
    before, bits = builder.load(place, align=2), ir.VectorType(ir.IntType(1), 64)
    after = builder.select(builder.bitcast(word, bits), builder.add(before, amounts), before)
    builder.store(after, place, align=2)


@intrinsic
def add_plane(_context: Any, plane: Any, flip: Any, amount: Any, counts: Any, span: Any) -> Any:
    """Add `amount` to the count of each row whose bit in `plane[:span] ^ flip` is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        plane, flip, amount, counts, span = _arrays(context, builder, signature, arguments)
        with cgutils.for_range(builder, span) as loop:
            word = builder.xor(builder.load(builder.gep(plane, [loop.index])), flip)
            counters = builder.gep(counts, [builder.mul(loop.index, span.type(64))])
            _add_where(builder, counters, word, amount)

    words, shorts = types.uint64[::1], types.int16[::1]
    return types.void(words, types.uint64, types.int16, shorts, types.int64), emit


@intrinsic
def sum_by_bit(_context: Any, words: Any, rows: Any, amounts: Any, count: Any, sums: Any) -> Any:
    """Set each of 64 sums to the amounts of those of the first `count` rows that have its bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        words, rows, amounts, count, sums = _arrays(context, builder, signature, arguments)
        registers = cgutils.alloca_once_value(builder, COUNTERS(None))
        with cgutils.for_range(builder, count) as loop:
            row = builder.zext(builder.load(builder.gep(rows, [loop.index])), count.type)
            amount = builder.load(builder.gep(amounts, [loop.index]))
            _add_where(builder, registers, builder.load(builder.gep(words, [row])), amount)
        place = builder.bitcast(sums, COUNTERS.as_pointer())
        builder.store(builder.load(registers), place, align=2)

    shorts = types.int16[::1]
    return types.void(types.uint64[::1], types.uint32[::1], shorts, types.int64, shorts), emit
