"""Finding the distinct values of a column, and the code that picks one of them for each row."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints

Codes = NDArray[np.unsignedinteger[Any]]
Texts = NDArray[Any]  # of str
Value = TypeVar("Value", bound=Hashable)

AT_ONCE = 2**14  # values handled in one call that Ctrl-C cannot interrupt
FEW = 8  # so few values are found faster by comparing than by sorting
LONGEST_PACKED = 32  # texts of up to this many bytes are compared as machine words

_LOW_BYTES = np.array([256**size - 1 for size in range(9)], dtype="<u8")


def compact(numbers: NDArray[Any]) -> Codes:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def each(values: NDArray[Any]) -> Iterator[Any]:
    """The values as Python objects, few of which exist at a time."""
    starts = range(0, len(values), AT_ONCE)
    return chain.from_iterable(values[start : start + AT_ONCE].tolist() for start in starts)


def distinct_numbers(values: NDArray[Any]) -> tuple[Ints, Codes]:
    """The first row that holds each value, by rising value, and the codes."""
    sample = np.sort(values[:: len(values) // 256 + 1])
    guessed = sample[np.append(True, sample[1:] != sample[:-1])[: len(sample)]]
    if len(guessed) <= FEW:
        matches = [values == value for value in guessed]
        if sum(map(np.count_nonzero, matches)) == len(values):
            codes = np.zeros(len(values), np.uint8)
            for code, match in enumerate(matches):
                codes += match * np.uint8(code)
            return np.array([match.argmax() for match in matches], np.int64), codes
    found, inverse = np.unique(values, return_inverse=True)
    firsts = np.full(len(found), len(values))
    np.minimum.at(firsts, inverse, np.arange(len(values)))
    return firsts, compact(inverse)


def distinct_tuples(parts: Iterable[NDArray[Any]]) -> tuple[Ints, Codes]:
    """The same for rows that have a number in each part. The first part sorts first."""
    first, *others = parts
    firsts, codes = distinct_numbers(first)
    for part in others:
        if len(firsts) < len(codes) and (part[firsts].take(codes) != part).any():
            found, finer = distinct_numbers(part)
            firsts, codes = distinct_numbers(codes.astype(np.int64) * len(found) + finer)
    return firsts, codes


def distinct_objects(values: Iterable[Value]) -> tuple[list[Value], Codes]:
    """The values in the order of their first rows, and the codes."""
    numbering: dict[Value, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbering.__getitem__, values), np.int64)
    return list(numbering), compact(codes)


def sorted_texts(values: Iterable[str]) -> tuple[Texts, Codes]:
    """The texts in alphabetical order, and the codes."""
    found, codes = distinct_objects(values)
    order = _alphabetical_order(found)
    return np.array(found, dtype=object)[order], _reordered(codes, order)


def alphabetical_ranks(texts: list[str]) -> Ints:
    """How many different texts come before each. Quickest for texts that are partly in order."""
    order = _alphabetical_order(texts)
    ordered = np.array(texts, dtype=object)[order]
    ranks = np.zeros(len(texts), np.int64)
    ranks[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1])
    return ranks


def _alphabetical_order(texts: list[str]) -> Ints:
    """Ctrl-C cannot interrupt a sort, so short stretches are sorted and then merged."""
    order, size = list(range(len(texts))), AT_ONCE
    while True:
        size *= 8
        for start in range(0, len(order), size):
            order[start : start + size] = sorted(order[start : start + size], key=texts.__getitem__)
        if size >= len(order):
            return np.array(order, np.int64)


def distinct_spans(text: bytearray, starts: Ints, sizes: Codes) -> tuple[Texts, Codes]:
    """As `distinct_objects`, for parts of UTF-8 `text`, which ends in `LONGEST_PACKED` NULs."""
    longest = int(sizes.max())
    if longest > LONGEST_PACKED:
        spans = zip(each(starts), each(starts + sizes), strict=True)
        found, codes = distinct_objects(text[start:end].decode() for start, end in spans)
        return np.array(found, dtype=object), codes
    words_from = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    words = [
        words_from[offset:][starts] & _LOW_BYTES.take(sizes.clip(offset, offset + 8) - offset)
        for offset in range(0, longest or 1, 8)
    ]
    firsts, codes = distinct_tuples(words)
    order = np.argsort(firsts)
    packed = np.column_stack([word[firsts[order]] for word in words]).view(f"S{8 * len(words)}")
    return packed.ravel().astype(np.dtypes.StringDType()), _reordered(codes, order)


def _reordered(codes: Codes, order: Ints) -> Codes:
    places = np.empty(len(order), codes.dtype)
    places[order] = np.arange(len(order))
    return places.take(codes)
