"""Multiply small matrices. At a mini-batch's size, calling BLAS costs more than the work."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from bnnsolve.arrays import Singles
from bnnsolve.jit import inlined, intrinsic

TILE = 8  # lines and columns of the product that are summed in registers together


def roomy_matrix(lines: int, columns: int) -> Singles:
    """Return a matrix of zeros with room after its end for `multiply` to run over."""
    return np.zeros(lines * columns + TILE, np.float32)[:-TILE].reshape(lines, columns)


@inlined
def multiply(left: Singles, right: Singles, product: Singles) -> None:
    """Write `left @ right` into `product`, for as many columns as both have.

    `right` and `product` must come from `roomy_matrix`. A tile at the right edge runs over into
    the next lines, so tiles go from right to left and later ones overwrite what ran over.
    """
    columns = min(right.shape[1], product.shape[1])
    for column in range((columns - 1) // TILE * TILE, -1, -TILE):
        for line in range(0, len(left), TILE):
            _multiply_tile(left, right, product, line, column)


@intrinsic
def _multiply_tile(_context: Any, left: Any, right: Any, product: Any, line: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, lanes = (ir.VectorType(kind, TILE) for kind in (ir.FloatType(), ir.IntType(32)))
        kinds, (first_line, column) = signature.args, arguments[3:]
        arrays = [context.make_array(kinds[n])(context, builder, arguments[n]) for n in range(3)]

        def address(array: int, line: Any, column: Any, kind: Any) -> Any:
            place = [line, column]
            pointer = cgutils.get_item_pointer(context, builder, kinds[array], arrays[array], place)
            return builder.bitcast(pointer, kind.as_pointer())

        # A tile at the lower edge repeats the last line.
        height, depth = cgutils.unpack_tuple(builder, arrays[0].shape)
        last = builder.sub(height, height.type(1))
        lines = [builder.add(first_line, height.type(n)) for n in range(TILE)]
        lines = [builder.select(builder.icmp_signed("<", n, last), n, last) for n in lines]
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in lines]
        with cgutils.for_range(builder, depth) as loop:
            factors = builder.load(address(1, loop.index, column, vector), align=4)
            for line, total in zip(lines, totals, strict=True):
                scalar = builder.load(address(0, line, loop.index, vector.element))
                single = builder.insert_element(vector(None), scalar, lanes.element(0))
                spread = builder.shuffle_vector(single, single, lanes(None))
                term = builder.fmul(spread, factors, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for line, total in zip(lines, totals, strict=True):
            builder.store(builder.load(total), address(2, line, column, vector), align=4)

    return types.void(left, right, product, types.int64, types.int64), emit
