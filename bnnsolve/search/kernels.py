"""The inner loop of annealing a binary network: one perceptron, with all the others fixed.

Most rows do not care how this perceptron votes. The others are gathered and transposed into bit
planes, so that a word holds one bit of 64 rows. Trying a move then takes two popcounts for 64 rows,
and making it takes a ripple-carry addition across a few planes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Shorts, Words
from bnnsolve.jit import (
    LANES,
    append_nonzero,
    borrowing,
    compiled,
    inlined,
    pasted,
    popcount,
    scramble,
)
from bnnsolve.search.packed import Perceptrons, Rows, fire, reach, recount
from bnnsolve.search.stakes import (
    Stakes,
    classes_read,
    enter_class,
    new_outside,
    new_stakes,
    set_stakes,
)
from bnnsolve.search.team import MOST_VALUES, Team, add_up, give_up

# A gathered row carries a tag after its inputs. These are its bits, and so its planes.
WANTS_SILENCE = 0  # the row gains if the perceptron does not fire
STAKE = 1  # two bits: how much it gains
SLACK = 3  # the rest: differences to spare before the perceptron is silent, in two's complement

VECTOR_WORDS = 8
HOPELESS = 12  # a move that costs this many times the temperature is never taken
SMALLEST_BLOCK = 2  # moves that are tried together
ONE = np.uint64(1)


class Rule(NamedTuple):
    """The rule says which moves a sweep offers, and how readily it takes them."""

    margin: int
    horizon: int
    temperature: float
    moves: Ints  # a line each: two weights, and whether their signs must differ; or one, twice
    passes: int  # over the moves, in one visit to a perceptron
    depth: int  # rows that are more votes than this from having a stake are left out


class Planes(NamedTuple):
    """Working space for the rows that have a stake, allocated once for many visits."""

    gathered: NDArray[np.uint32]  # the numbers of the rows
    bits: Words  # a plane for each input and each bit of the tag, one after another
    brink: Words  # flips - 1 x bit of the stake: the rows that so many flips can turn
    opposed: Words  # the rows that want the other output
    scratch: Words
    harms: Ints  # of the moves that are being tried
    listed: Ints  # their numbers
    tag: int  # the first plane of the tag
    digits: int  # of the slack


@compiled
def new_planes(rows: Rows) -> Planes:
    """Allocate planes for any of these rows. The tag shares the inputs' last word if it fits."""
    span, digits = len(rows.labels) // 64 + VECTOR_WORDS, math.frexp(reach(rows) + 2)[1] + 1
    fits = rows.width + SLACK + digits <= 64 * len(rows.words)
    tag = rows.width if fits else 64 * len(rows.words)
    return Planes(
        np.empty(len(rows.labels) + LANES, dtype=np.uint32),
        np.empty((tag // 64 + 1) * 64 * span, dtype=np.uint64),
        np.empty((2, 2, span), dtype=np.uint64),
        np.empty(span, dtype=np.uint64),
        np.empty(64 * span, dtype=np.uint64),
        np.empty(MOST_VALUES, dtype=np.int64),
        np.empty(MOST_VALUES, dtype=np.int64),
        tag,
        digits,
    )


@inlined
def find_nonzero(values: Shorts, size: int, found: NDArray[np.uint32]) -> int:
    """List the non-zero places among the first `size` values, and return how many there are."""
    count = 0
    for start in range(0, size, LANES):
        count = append_nonzero(values, start, found, count)
    return count


@borrowing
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


@borrowing
def gather(planes: Planes, rows: Rows, gains: Shorts, weights: Words) -> tuple[int, int]:
    """Turn the rows with a stake into planes. Return their number, and the words in a plane."""
    gathered, differences = planes.gathered, planes.scratch
    count = find_nonzero(gains, len(rows.labels), gathered)
    span = (count // (64 * VECTOR_WORDS) + 1) * VECTOR_WORDS
    size, last = 64 * span, planes.tag // 64
    tags = planes.bits[last * size : (last + 1) * size]
    tags[count if last < len(weights) else 0 :] = 0
    differences[:count] = 0
    for word in range(len(weights)):
        source, target, signs = rows.words[word], planes.bits[word * size :], weights[word]
        for i in range(count):
            target[i] = source[gathered[i]]
        for i in range(count):
            differences[i] += np.uint64(popcount(target[i] ^ signs))
    most, shift = reach(rows), np.uint64(planes.tag % 64)
    for i in range(count):
        gain, slack = np.int64(gains[gathered[i]]), most - np.int64(differences[i])
        tags[i] |= np.uint64(slack << SLACK | abs(gain) << STAKE | np.int64(gain < 0)) << shift
    for word in range(last + 1):
        transpose(planes.bits[word * size :], span)
    return count, span


@pasted
def plane(planes: Planes, span: int, number: int) -> Words:
    """Return one bit of all the gathered rows."""
    return planes.bits[number * span : (number + 1) * span]


@inlined
def find_brink(planes: Planes, span: int) -> tuple[int, int]:
    """Mark the rows that one flip, or two, can turn. Return the stakes of those now opposed."""
    slack, far, opposed = planes.tag + SLACK, planes.scratch, planes.opposed
    silent = plane(planes, span, slack + planes.digits - 1)
    wants_silence = plane(planes, span, planes.tag + WANTS_SILENCE)
    for i in range(span):
        far[i], opposed[i] = 0, silent[i] ^ wants_silence[i]
    for bit in range(1, planes.digits - 1):
        digit = plane(planes, span, slack + bit)
        for i in range(span):
            far[i] |= digit[i] ^ silent[i]
    units, by_one, by_two = plane(planes, span, slack), 0, 0
    for bit in range(2):
        stake = plane(planes, span, planes.tag + STAKE + bit)
        nearest, near = planes.brink[0, bit], planes.brink[1, bit]
        for i in range(span):
            near[i] = stake[i] & ~far[i]
        for i in range(span):
            nearest[i] = near[i] & ~(units[i] ^ silent[i])
        for i in range(span):
            by_one += popcount(nearest[i] & opposed[i]) << bit
            by_two += popcount(near[i] & opposed[i]) << bit
    return by_one, by_two


@inlined
def disagreement(weights: Words, position: int) -> np.uint64:
    """Return the mask that turns an input's plane into the rows that agree with its weight."""
    return np.uint64(weights[position >> 6] >> np.uint64(position & 63) & ONE) - ONE


@inlined
def harm_of(
    planes: Planes, span: int, weights: Words, now: tuple[int, int], first: int, second: int
) -> int:
    """Return how a move would change the stakes, `now`, of the opposed rows on the brink.

    Such a row turns if the flipped weights all agreed with it while it fired, or none did while it
    was silent.
    """
    one, other = plane(planes, span, first), plane(planes, span, second)
    mask, other_mask = disagreement(weights, first), disagreement(weights, second)
    silent, opposed = plane(planes, span, planes.tag + SLACK + planes.digits - 1), planes.opposed
    ones, twos = planes.brink[int(first != second), 0], planes.brink[int(first != second), 1]
    total = -(now[0] if first == second else now[1])
    for i in range(span):
        after = opposed[i] ^ ((one[i] ^ mask ^ silent[i]) & (other[i] ^ other_mask ^ silent[i]))
        total += popcount(ones[i] & after) + 2 * popcount(twos[i] & after)
    return total


@inlined
def flip(planes: Planes, span: int, weights: Words, position: int) -> None:
    """Take 1 from the slack of the rows that agreed with the weight, and add 1 to the others'."""
    inputs, mask, carry = (
        plane(planes, span, position),
        disagreement(weights, position),
        planes.scratch,
    )
    carry[:span] = ~np.uint64(0)
    for bit in range(planes.digits):
        digit = plane(planes, span, planes.tag + SLACK + bit)
        for i in range(span):
            before = digit[i]
            digit[i] = before ^ carry[i]
            carry[i] &= before ^ inputs[i] ^ mask
    weights[position >> 6] ^= ONE << np.uint64(position & 63)


@inlined
def is_open(weights: Words, moves: Ints, move: int) -> bool:
    """Say whether the signs of a move's weights are as it needs them."""
    differ = disagreement(weights, moves[move, 0]) != disagreement(weights, moves[move, 1])
    return bool(differ == moves[move, 2])


@inlined
def visit(
    planes: Planes, span: int, weights: Words, rule: Rule, seed: np.uint64, team: Team
) -> tuple[int, int]:
    """Offer a perceptron its moves. Return how many were tried, and how many were taken.

    Moves are tried in blocks, so that a team seldom has to meet. Once one is taken, the others of
    its block are out of date, and those that had looked good are tried again.
    """
    moves, harms, listed = rule.moves, planes.harms, planes.listed
    opposed, move = find_brink(planes, span), int(np.int64(scramble(seed) % np.uint64(len(moves))))
    # Unless a further pass makes up for missed moves, blocks shrink while moves are being taken.
    least = MOST_VALUES if rule.passes > 1 else SMALLEST_BLOCK
    offered, tried, taken, size = 0, 0, 0, least
    end = len(moves)  # Further passes follow only if the first one takes a move.
    while offered < end:
        count, taken_before = 0, taken
        while count < size and offered < end:
            listed[count] = move
            count += is_open(weights, moves, move)
            offered, move = offered + 1, move + 1 if move + 1 < len(moves) else 0
        for index in range(count):
            first, second = moves[listed[index], 0], moves[listed[index], 1]
            harms[index] = harm_of(planes, span, weights, opposed, first, second)
        if not add_up(team, harms, count):
            break
        for index in range(count):
            first, second, tried = moves[listed[index], 0], moves[listed[index], 1], tried + 1
            dice, harm = seed + np.uint64(tried), harms[index : index + 1]
            if not accepts(harm[0], first != second, rule.temperature, dice):
                continue
            if taken > taken_before:
                harm[0], tried = harm_of(planes, span, weights, opposed, first, second), tried + 1
                if not (
                    is_open(weights, moves, listed[index])
                    and add_up(team, harm, len(harm))
                    and accepts(harm[0], first != second, rule.temperature, dice)
                ):
                    continue
            for which in range(1 if first == second else 2):
                flip(planes, span, weights, second if which else first)
            opposed, taken, end = find_brink(planes, span), taken + 1, rule.passes * len(moves)
        size = max(least, size // 2) if taken > taken_before else min(MOST_VALUES, 2 * size)
    return tried, taken


@inlined
def accepts(harm: int, is_pair: bool, temperature: float, seed: np.uint64) -> bool:
    """Decide by Glauber's rule. At temperature 0 only gains count, so a quench comes to rest."""
    # A pair that changes nothing is not worth making.
    if harm >= HOPELESS * temperature or (is_pair and harm == 0):
        return False
    chance = float(scramble(seed) >> np.uint64(11)) * 2.0**-53
    return temperature == 0 or chance * (1 + math.exp(harm / temperature)) < 1


@compiled
def near_rows(
    rows: Rows, stakes: Stakes, counts: Shorts, number: int, depth: int, found: NDArray[np.uint32]
) -> tuple[Rows, Stakes, Shorts]:
    """Return the rows that are within `depth` votes of having a stake in the entered class."""
    shortfall, rival_shortfall, flags = stakes
    labels, this, least = rows.labels, np.int16(number), np.int16(-depth)
    for row in range(len(labels)):
        votes = np.int16(-counts[row]) if labels[row] == this else np.int16(counts[row] - 1)
        now = np.int16(shortfall[row] + votes)
        flags[row] = np.int16(now - max(rival_shortfall[row], np.int16(0))) >= least
    count = find_nonzero(flags, len(labels), found)
    words = np.empty((len(rows.words), count), dtype=np.uint64)
    for word in range(len(words)):
        source, target = rows.words[word], words[word]
        for i in range(count):
            target[i] = source[found[i]]
    near, their_labels, their_counts = (
        new_stakes(count),
        np.empty(count, np.int16),
        np.empty(count, np.int16),
    )
    for i in range(count):
        row = found[i]
        near.shortfall[i], near.rival_shortfall[i] = shortfall[row], rival_shortfall[row]
        their_labels[i], their_counts[i] = labels[row], counts[row]
    return Rows(words, their_labels, rows.width, rows.classes), near, their_counts


@compiled
def sweep(
    rows: Rows,
    perceptrons: Perceptrons,
    votes: Shorts,
    classes: Ints,
    rule: Rule,
    seed: int,
    halt: bytearray,
    team: Team,
) -> float:
    """Visit the perceptrons of these classes and update their votes, until `halt[0]` is set.

    Return the nominal seconds that one thread would take. They follow from counts, so they repeat.
    """
    per_class, depth, count = (
        len(perceptrons.signs) // rows.classes,
        len(rows.words),
        len(rows.labels),
    )
    everyone, outside, planes = new_stakes(count), new_outside(count), new_planes(rows)
    shared, own = np.zeros(1, dtype=np.int64), 0  # picoseconds that depend on the rows, and others
    for number in classes:
        enter_class(everyone, outside, rows, votes, number, rule.margin)
        near, stakes, counts = near_rows(
            rows, everyone, votes[number], number, rule.depth, planes.gathered
        )
        fired, fresh = np.empty(len(counts), np.int8), np.empty(len(counts), np.int8)
        for perceptron in range(number * per_class, (number + 1) * per_class):
            if halt[0]:
                give_up(team)
                return 0.0
            weights, dice = perceptrons.signs[perceptron], scramble(np.uint64(seed + perceptron))
            fire(near, perceptrons, perceptron, fired)
            set_stakes(stakes, near.labels, counts, fired, number, rule.margin, rule.horizon)
            staked, span = gather(planes, near, stakes.gains, weights)
            tried, taken = visit(planes, span, weights, rule, dice, team)
            if taken:
                fire(near, perceptrons, perceptron, fresh)
                for row in range(len(counts)):
                    counts[row] += fresh[row] - fired[row]
            shared[0] += len(counts) * (150 + 250 * depth)
            shared[0] += staked * (1200 + 1300 * depth + 7 * tried + 40 * taken)
            own += 300_000 * (1 + depth) + 25_000 * tried + 150_000 * taken
        recount(rows, perceptrons, number, votes[number])
        shared[0] += count * (600 + 60 * classes_read(rows.classes) + 120 * per_class * depth)
    add_up(team, shared, len(shared))
    return float(shared[0] + own) * 1e-12
