"""One perceptron with all the others fixed: the annealer's inner loop.

Most rows do not care how this perceptron votes. The others are gathered and turned on their side,
so that a word holds one bit of 64 rows. Trying a flip then takes one popcount per 64 rows for each
bit of the rows' stakes, and making it takes a ripple-carry addition across a few words.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Shorts, Words
from bnnsolve.jit import LANES, append_nonzero, compiled, inlined, pasted, popcount, scramble
from bnnsolve.search.packed import Perceptrons, Rows, fire, reach
from bnnsolve.search.stakes import Stakes, enter_class, new_stakes, set_stakes

# The bits of a gathered row's tag, and so the planes that the tags become.
WANTS_SILENCE = 0  # the row gains if the perceptron outputs -1
STAKE = 1  # two bits: how much it gains
SLACK = 3  # the rest: differences to spare before the output turns to -1, in two's complement

VECTOR_WORDS = 8
ONE = np.uint64(1)


class Focus(NamedTuple):
    """Working space, allocated once for many visits."""

    stakes: Stakes
    gathered: NDArray[np.uint32]
    planes: Words  # for each word of the inputs, and for the tags: 64 planes, one after another
    brink: Words  # for each bit of the stakes: the rows that one flip can turn
    carry: Words


@compiled
def new_focus(rows: Rows) -> Focus:
    count = len(rows.labels)
    span = count // 64 + VECTOR_WORDS
    return Focus(
        new_stakes(count),
        np.empty(count + LANES, dtype=np.uint32),
        np.empty((len(rows.words) + 1, 64 * span), dtype=np.uint64),
        np.empty((2, span), dtype=np.uint64),
        np.empty(span, dtype=np.uint64),
    )


@compiled
def transpose(words: Words, span: int) -> None:
    """Transpose `span` interleaved matrices of 64 x 64 bits (Warren, Hacker's Delight, 7-3)."""
    half, mask = 32, np.uint64(0xFFFFFFFF)
    while half:
        shift, size = np.uint64(half), half * span
        for start in range(0, 64 * span, 2 * size):
            low, high = words[start : start + size], words[start + size : start + 2 * size]
            for i in range(size):
                swapped = ((low[i] >> shift) ^ high[i]) & mask
                low[i] ^= swapped << shift
                high[i] ^= swapped
        half >>= 1
        mask ^= mask << np.uint64(half)


@compiled
def gather(focus: Focus, rows: Rows, weights: Words) -> int:
    """Turn the rows with a stake into planes. Returns the span: the words in each plane."""
    stakes, gathered, tags = focus.stakes.gains, focus.gathered, focus.planes[-1]
    count = 0
    for start in range(0, len(rows.labels), LANES):
        count = append_nonzero(stakes, start, gathered, count)
    span = (count // (64 * VECTOR_WORDS) + 1) * VECTOR_WORDS
    tags[: 64 * span] = 0
    for word in range(len(weights)):
        source, planes, these = rows.words[word], focus.planes[word], weights[word]
        for i in range(count):
            planes[i] = source[gathered[i]]
        for i in range(count):
            tags[i] += np.uint64(popcount(planes[i] ^ these))
        transpose(planes, span)
    most = reach(rows)
    for i in range(count):
        stake, slack = np.int64(stakes[gathered[i]]), most - np.int64(tags[i])
        tags[i] = np.uint64(slack << SLACK | abs(stake) << STAKE | np.int64(stake < 0))
    transpose(tags, span)
    return span


@pasted
def plane(words: Words, bit: int, span: int) -> Words:
    return words[bit * span : (bit + 1) * span]


@inlined
def slack_bits(rows: Rows) -> int:
    return math.frexp(reach(rows) + 2)[1] + 1


@inlined
def find_brink(focus: Focus, span: int, bits: int) -> int:
    """Mark the rows whose slack is 0 or -1. Returns the stakes of those that are now opposed."""
    tags, far, low, high = focus.planes[-1], focus.carry, focus.brink[0], focus.brink[1]
    silent, wants_silence = plane(tags, SLACK + bits - 1, span), plane(tags, WANTS_SILENCE, span)
    far[:span] = 0
    for bit in range(bits - 1):
        digit = plane(tags, SLACK + bit, span)
        for i in range(span):
            far[i] |= digit[i] ^ silent[i]
    ones, twos = plane(tags, STAKE, span), plane(tags, STAKE + 1, span)
    for i in range(span):
        low[i] = ones[i] & ~far[i]
    for i in range(span):
        high[i] = twos[i] & ~far[i]
    return stakes_on_brink(focus, span, silent, wants_silence, np.uint64(0))


@inlined
def stakes_on_brink(
    focus: Focus, span: int, silent: Words, wanted: Words, invert: np.uint64
) -> int:
    """The stakes of the rows on the brink where `silent`, perhaps inverted, is not as wanted."""
    low, high, total = focus.brink[0], focus.brink[1], 0
    for i in range(span):
        opposed = silent[i] ^ invert ^ wanted[i]
        total += popcount(low[i] & opposed) + 2 * popcount(high[i] & opposed)
    return total


@pasted
def agreement(focus: Focus, span: int, weights: Words, position: int) -> tuple[Words, np.uint64]:
    """An input's plane, and the mask that turns it into the rows that agree with its weight."""
    word, bit = position >> 6, position & 63
    return plane(focus.planes[word], bit, span), (weights[word] >> np.uint64(bit) & ONE) - ONE


@inlined
def opposed_after_flip(focus: Focus, span: int, weights: Words, position: int) -> int:
    """After a flip, a row on the brink is silent exactly if it agreed with the flipped weight."""
    inputs, invert = agreement(focus, span, weights, position)
    return stakes_on_brink(
        focus, span, inputs, plane(focus.planes[-1], WANTS_SILENCE, span), invert
    )


@inlined
def flip(focus: Focus, span: int, bits: int, weights: Words, position: int) -> None:
    """Take 1 from the slack of the rows that agreed with the weight, and add 1 to the others'."""
    inputs, invert = agreement(focus, span, weights, position)
    carry = focus.carry
    carry[:span] = ~np.uint64(0)
    for bit in range(bits):
        digit = plane(focus.planes[-1], SLACK + bit, span)
        for i in range(span):
            before = digit[i]
            digit[i] = before ^ carry[i]
            carry[i] &= before ^ inputs[i] ^ invert
    weights[position >> 6] ^= ONE << np.uint64(position & 63)


@inlined
def visit(
    focus: Focus, rows: Rows, weights: Words, temperature: float, passes: int, seed: np.uint64
) -> bool:
    """Offer each weight a flip, `passes` times over, by Glauber's rule. True if any was taken."""
    span, bits = gather(focus, rows, weights), slack_bits(rows)
    opposed, changed = find_brink(focus, span, bits), False
    position = int(np.int64(scramble(seed) % np.uint64(rows.width)))
    for attempt in range(passes * rows.width):
        position = position + 1 if position + 1 < rows.width else 0
        harm = opposed_after_flip(focus, span, weights, position) - opposed
        # At temperature 0 only gains count, so that a quench comes to rest.
        if harm < 12 * temperature:
            chance = (scramble(seed + np.uint64(attempt + 1)) >> np.uint64(11)) * 2.0**-53
            if temperature == 0 or chance * (1 + math.exp(harm / temperature)) < 1:
                flip(focus, span, bits, weights, position)
                opposed, changed = find_brink(focus, span, bits), True
    return changed


@compiled
def sweep(
    rows: Rows,
    perceptrons: Perceptrons,
    votes: Shorts,
    classes: Ints,
    margin: int,
    temperature: float,
    passes: int,
    seed: int,
    halt: bytearray,
) -> None:
    """Visit each perceptron of these classes and update the votes, or stop if `halt[0]` is set."""
    per_class, count = len(perceptrons.signs) // rows.classes, len(rows.labels)
    focus, fired, fresh = new_focus(rows), np.empty(count, np.int8), np.empty(count, np.int8)
    for number in classes:
        counts = votes[number]
        enter_class(focus.stakes, rows, votes, number, margin)
        for perceptron in range(number * per_class, (number + 1) * per_class):
            if halt[0]:
                return
            fire(rows, perceptrons, perceptron, fired)
            set_stakes(focus.stakes, rows.labels, counts, fired, number, margin)
            dice = scramble(np.uint64(seed + perceptron))
            if visit(focus, rows, perceptrons.signs[perceptron], temperature, passes, dice):
                fire(rows, perceptrons, perceptron, fresh)
                for row in range(count):
                    counts[row] += fresh[row] - fired[row]


@compiled
def flip_costs(
    rows: Rows, network: Perceptrons, votes: Shorts, margin: int, perceptrons: Ints
) -> Ints:
    """Perceptron x input: by how much flipping that one weight would raise the objective."""
    weights = network.signs
    per_class, focus = len(weights) // rows.classes, new_focus(rows)
    costs = np.empty((len(perceptrons), rows.width), dtype=np.int64)
    fired, entered = np.empty(len(rows.labels), dtype=np.int8), -1
    for index, perceptron in enumerate(perceptrons):
        number, own = perceptron // per_class, weights[perceptron]
        if number != entered:
            enter_class(focus.stakes, rows, votes, number, margin)
            entered = number
        fire(rows, network, perceptron, fired)
        set_stakes(focus.stakes, rows.labels, votes[number], fired, number, margin)
        span = gather(focus, rows, own)
        opposed = find_brink(focus, span, slack_bits(rows))
        for position in range(rows.width):
            costs[index, position] = opposed_after_flip(focus, span, own, position) - opposed
    return costs
