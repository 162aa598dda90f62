"""Two vector loops that spread the 64 bits of a word over 64 counters.

Numba's vectoriser finds neither. Spreading is slow without AVX-512, so `sum_by_bit` first adds up
many rows as they are, by carry-save adders (Warren, Hacker's Delight, 5-1).
"""

from itertools import zip_longest
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from bnnsolve.jit import broadcast, intrinsic

WORDS_AT_ONCE = 4
GROUP = 8  # rows that are added up together
ROWS_AT_ONCE = 120  # whose gains can be summed in a byte

BLOCK = ir.VectorType(ir.IntType(16), 4 * WORDS_AT_ONCE)
BITS, BYTES, SUMS = (ir.VectorType(ir.IntType(bits), 64) for bits in (1, 8, 32))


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
    kind = ir.VectorType(amount.type, 64)
    place = builder.bitcast(counters, kind.as_pointer())
    before, bits = builder.load(place, align=1), builder.bitcast(word, BITS)
    after = builder.select(bits, builder.add(before, broadcast(builder, kind, amount)), before)
    builder.store(after, place, align=1)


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


def _carry_save(builder: Any, digits: list[Any], addends: list[list[Any]]) -> None:
    """Add to numbers that have a vector for each binary digit. `addends` lists vectors by digit."""
    carries: list[Any] = []
    for power, digit in enumerate(digits):
        waiting = addends[power] + carries if power < len(addends) else carries
        total, carries = builder.load(digit), []
        for one, other in zip_longest(waiting[::2], waiting[1::2], fillvalue=total.type(None)):
            odd = builder.xor(one, other)
            carries.append(builder.or_(builder.and_(one, other), builder.and_(odd, total)))
            total = builder.xor(odd, total)
        builder.store(total, digit)


@intrinsic
def sum_by_bit(
    _context: Any, words: Any, width: Any, rows: Any, gains: Any, count: Any, sums: Any
) -> Any:
    """Add each row's gain to the sums of its set bits, or its loss to those of its clear ones.

    A row has `width` words, of which this takes the first WORDS_AT_ONCE, as far as `sums` reaches.
    Gains run from -2 to 2, and are 0 only for a row with no set bit. `count` is rounded up to a
    multiple of GROUP, and is at most ROWS_AT_ONCE.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        words, width, rows, gains, count, sums = _arrays(context, builder, signature, arguments)
        size = context.make_array(signature.args[5])(context, builder, arguments[5]).nitems
        index, top = count.type, BLOCK([15] * BLOCK.count)
        digits = [cgutils.alloca_once_value(builder, BLOCK(None)) for _ in range(8)]
        with cgutils.for_range_slice(builder, index(0), count, index(GROUP)) as (first, _):
            ones, twos = [], []
            for at in (builder.add(first, index(offset)) for offset in range(GROUP)):
                row = builder.zext(builder.load(builder.gep(rows, [at])), index)
                place = builder.gep(words, [builder.mul(row, width)])
                bits = builder.load(builder.bitcast(place, BLOCK.as_pointer()), align=8)
                gain = broadcast(builder, BLOCK, builder.load(builder.gep(gains, [at])))
                bits = builder.xor(bits, builder.ashr(gain, top))
                ones.append(builder.and_(bits, builder.ashr(builder.shl(gain, top), top)))
                twos.append(builder.xor(bits, ones[-1]))
            _carry_save(builder, digits, [ones, twos])

        for word in range(WORDS_AT_ONCE):
            with builder.if_then(builder.icmp_signed("<", index(64 * word), size)):
                totals = cgutils.alloca_once_value(builder, BYTES(None))
                for power, digit in enumerate(digits):
                    line = builder.bitcast(builder.load(digit), ir.VectorType(index, WORDS_AT_ONCE))
                    bits = builder.extract_element(line, index(word))
                    _add_where(builder, totals, bits, BYTES.element(1 << power))
                target = builder.gep(builder.bitcast(sums, SUMS.as_pointer()), [index(word)])
                more = builder.zext(builder.load(totals), SUMS)
                builder.store(builder.add(builder.load(target, align=4), more), target, align=4)

    rows, gains, sums = types.uint32[::1], types.int16[::1], types.int32[::1]
    return types.void(types.uint64[::1], types.int64, rows, gains, types.int64, sums), emit
