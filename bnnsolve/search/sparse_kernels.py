"""The inner loop of annealing a sparse network: one perceptron, with all the others fixed.

A perceptron is a list of conditions, of which at most its reach may fail. A row's slack is how many
more could fail. Adding or dropping one condition turns only rows with a slack of 0, or only rows
with a slack of -1. So two sums for each input, of the stakes of those rows, price every move.
"""

import math
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Shorts, Words
from bnnsolve.jit import LANES, borrowing, compiled, inlined, popcount, scramble
from bnnsolve.search.kernels import find_nonzero, near_rows, transpose
from bnnsolve.search.packed import Perceptrons, Rows, recount
from bnnsolve.search.sparse_vectors import GROUP, ROWS_AT_ONCE, WORDS_AT_ONCE, add_plane, sum_by_bit
from bnnsolve.search.stakes import Stakes, enter_class, new_outside, new_stakes, set_stakes

LONGEST_SPROUT = 8  # conditions of a perceptron that is grown afresh
WAKING = 0.5  # in weights: what a perceptron pays to fire at all, which keeps idle ones silent
OVERSHOOT = 1.1  # a class whose shortfall grows by more is visited again, with every row
# Numba would compile a kernel anew for each of these, if they were plain integers.
NO_INPUT, ZERO, FIRING, SILENT = cast(list[int], np.array([-1, 0, 0, 1]))
ONE = np.uint64(1)

Indices = NDArray[np.uint32]


class Terms(NamedTuple):
    """The terms say what a sweep pays for weights, and how readily it takes a move."""

    margin: int
    price: float  # of a weight
    temperature: float
    steps: int  # in one visit to a perceptron
    renewal: float  # the chance that a perceptron in use is challenged by a new one
    depth: int  # rows that are more votes than this from having a stake are left out
    barrier: float  # the cost rises by this much whenever the spare bytes shrink by a factor of e
    gumbel: NDArray[np.float32]  # random numbers: the best noisy gain is a draw from the heat bath


class Ledger(NamedTuple):
    """A ledger counts bytes: one for a weight, one for a perceptron that can fire, and inputs'."""

    input_bytes: Ints
    uses: Ints  # of each input
    spare: Ints  # a single number


class Bench(NamedTuple):
    """The bench holds the rows that are near to having a stake in one class."""

    words: Words  # row after row, and zeros for the rows that fill up the planes
    planes: Words  # input x word, with 64 rows to a word
    gains: Shorts  # what each gains if the perceptron fires
    slack: Shorts
    sums: NDArray[np.int32]  # slack of 0 or -1 x input: the gains of the rows where it is set
    found: Indices  # this and the rest are working space
    amounts: Shorts


class Unit(NamedTuple):
    """A unit is a view of the perceptron under visit."""

    signs: Words
    mask: Words
    reach: Ints  # a single number


@inlined
def bit(words: Words, position: int) -> int:
    """Return one bit of a line of words."""
    return int(np.int64(words[position >> 6] >> np.uint64(position & 63) & ONE))


@inlined
def below(dice: np.uint64, limit: int) -> int:
    """Turn random bits into a number below `limit`."""
    return int(np.int64(dice % np.uint64(limit)))


@inlined
def length(unit: Unit) -> int:
    """Count a perceptron's conditions."""
    count = 0
    for word in unit.mask:
        count += popcount(word)
    return count


@inlined
def nth_input(mask: Words, number: int) -> int:
    """Return the position of a set bit, counting those from 0."""
    for index in range(len(mask)):
        word = mask[index]
        if number < popcount(word):
            for _ in range(number):
                word &= word - ONE
            return 64 * index + popcount(~word & (word - ONE))
        number -= popcount(word)
    return NO_INPUT


@inlined
def count_failures(bench: Bench, position: int, sign: int, amount: int) -> None:
    """Add `amount` to the slack of the rows that fail a condition."""
    flip, span = np.uint64(0) - np.uint64(sign), bench.planes.shape[1]
    add_plane(bench.planes[position], flip, np.int16(amount), bench.slack, span)


@inlined
def widen(bench: Bench, unit: Unit, ledger: Ledger, amount: int) -> None:
    """Let `amount` more conditions fail."""
    ledger.spare[0] -= int(unit.reach[0] + amount >= 0) - int(unit.reach[0] >= 0)
    unit.reach[0] += amount
    slack = bench.slack
    for row in range(len(slack) if amount else 0):
        slack[row] += np.int16(amount)


@borrowing
def toggle(bench: Bench, unit: Unit, ledger: Ledger, position: int, sign: int) -> None:
    """Add the condition that an input has this sign, or drop it if the perceptron has it."""
    word, place, used = position >> 6, np.uint64(position & 63), bit(unit.mask, position)
    change = -1 if used else 1
    count_failures(bench, position, sign, -change)
    unit.mask[word] ^= ONE << place
    unit.signs[word] ^= np.uint64(sign) << place
    ledger.spare[0] -= change * (1 + ledger.input_bytes[position] * (ledger.uses[position] == used))
    ledger.uses[position] += change


@borrowing
def sum_stakes(bench: Bench, side: int) -> int:
    """Sum the gains of the rows whose slack is `-side`, for each input and (returned) in all."""
    slack, gains, amounts, found = bench.slack, bench.gains, bench.amounts, bench.found
    level, sums, total = np.int16(-side), bench.sums[side], np.int32(0)
    for row in range(len(slack)):
        gain = gains[row]
        amounts[row] = gain if slack[row] == level else np.int16(0)
    count = find_nonzero(amounts, len(slack), found)
    width, losses = len(sums) // 64, np.int32(0)
    for i in range(count):
        amounts[i] = gains[found[i]]
    for i in range(count):
        gain = amounts[i]
        total, losses = np.int32(total + gain), np.int32(losses + min(gain, np.int16(0)))
    for i in range(count, count + GROUP):
        found[i], amounts[i] = len(slack) - 1, 0
    sums[:] = losses
    for start in range(0, count, ROWS_AT_ONCE):
        size, rows, stakes = min(ROWS_AT_ONCE, count - start), found[start:], amounts[start:]
        for word in range(0, width, WORDS_AT_ONCE):
            sum_by_bit(bench.words[word:], width, rows, stakes, size, sums[64 * word :])
    return int(total)


@borrowing
def step(
    bench: Bench, unit: Unit, ledger: Ledger, terms: Terms, totals: tuple[int, int], dice: np.uint64
) -> bool:
    """Draw among all moves by heat bath: a condition more or less, the reach, both, or nothing.

    `totals` come from summing the stakes of both sides. Return whether anything changed.
    """
    (firing, silent), size = totals, length(unit)
    luck, heat = terms.gumbel[below(dice, len(terms.gumbel) // 2) :], terms.temperature
    spare, reach = ledger.spare[0], unit.reach[0]
    per_byte = terms.barrier / (max(spare, 0) + 1)
    waking = per_byte + WAKING * terms.price
    rise, fall = waking * (reach == -1), waking * (reach == 0)
    best, move = heat * luck[0], (NO_INPUT, ZERO, ZERO)
    for change, gain in ((-1, fall - firing), (1, silent - rise)):
        if -1 <= reach + change <= size and gain + heat * luck[2 + change] > best:
            best, move = gain + heat * luck[2 + change], (NO_INPUT, 0, change)
    for position in range(len(ledger.uses)):
        used = bit(unit.mask, position)
        size_change = 1 + ledger.input_bytes[position] * (ledger.uses[position] == used)
        if size_change > spare and not used:
            continue
        cost = terms.price + per_byte * size_change
        for sign in range(2):
            # These are the stakes of the rows for which the condition holds.
            kept = bench.sums[0, position] if sign else firing - bench.sums[0, position]
            won = bench.sums[1, position] if sign else silent - bench.sums[1, position]
            if not used:
                gains = kept - firing - cost, won - cost - rise
            elif sign == bit(unit.signs, position):
                gains = silent - won + cost, cost - kept
            else:
                continue
            for wider in range(2):
                noisy = gains[wider] + heat * luck[4 * position + 2 * sign + wider + 4]
                if noisy > best:
                    best, move = noisy, (position, sign, -wider if used else wider)
    if move[0] != NO_INPUT:
        toggle(bench, unit, ledger, move[0], move[1])
    widen(bench, unit, ledger, move[2])
    return move[0] != NO_INPUT or move[2] != 0


@borrowing
def worth(bench: Bench, unit: Unit, ledger: Ledger, terms: Terms) -> float:
    """Return what a perceptron gains, less the price of its weights and of the bytes in use."""
    total, slack, gains = np.int32(0), bench.slack, bench.gains
    for row in range(len(slack)):
        total = np.int32(total + gains[row] * (slack[row] >= 0))
    room = terms.barrier * math.log(max(ledger.spare[0], 0) + 1)
    return float(total - terms.price * (length(unit) + WAKING * (unit.reach[0] >= 0)) + room)


@borrowing
def clear(bench: Bench, unit: Unit, ledger: Ledger, fires: bool) -> None:
    """Drop all of a perceptron's conditions, and let it fire always or never."""
    for _ in range(length(unit)):
        position = nth_input(unit.mask, 0)
        toggle(bench, unit, ledger, position, bit(unit.signs, position))
    widen(bench, unit, ledger, fires - 1 - unit.reach[0])


@borrowing
def sprout(bench: Bench, unit: Unit, ledger: Ledger, terms: Terms, row: int) -> None:
    """Narrow a perceptron that always fires, by conditions that one row meets, while that pays.

    Until the rule gains anything it is narrowed even at no profit, which crosses a plateau.
    """
    inputs = bench.words[row * (len(bench.planes) // 64) :]
    for _ in range(LONGEST_SPROUT):
        total, best, choice = sum_stakes(bench, FIRING), -np.inf, NO_INPUT
        for position in range(len(ledger.uses)):
            size_change = 1 + ledger.input_bytes[position] * (ledger.uses[position] == 0)
            ones = bench.sums[0, position]
            kept = ones if bit(inputs, position) else total - ones
            if kept > best and size_change <= ledger.spare[0] and not bit(unit.mask, position):
                best, choice = kept, position
        if choice == NO_INPUT or (total > 0 and best <= total + terms.price):
            return
        toggle(bench, unit, ledger, choice, bit(inputs, choice))


@compiled
def renew(bench: Bench, unit: Unit, ledger: Ledger, terms: Terms, dice: np.uint64) -> None:
    """Grow a new rule around a row that wants this vote, and keep it if it beats the old one."""
    gains, wanting = bench.gains, bench.amounts
    for row in range(len(bench.slack)):
        wanting[row] = gains[row] > 0
    count = find_nonzero(wanting, len(bench.slack), bench.found)
    if count:
        row = int(np.int64(bench.found[below(dice, count)]))
        old = Unit(unit.signs.copy(), unit.mask.copy(), unit.reach.copy())
        before = worth(bench, unit, ledger, terms)
        clear(bench, unit, ledger, count > 0)
        sprout(bench, unit, ledger, terms, row)
        if worth(bench, unit, ledger, terms) <= before:
            clear(bench, unit, ledger, count > 0)
            for number in range(length(old)):
                position = nth_input(old.mask, number)
                toggle(bench, unit, ledger, position, bit(old.signs, position))
            widen(bench, unit, ledger, old.reach[0])


@compiled
def visit(bench: Bench, unit: Unit, ledger: Ledger, terms: Terms, seed: np.uint64) -> None:
    """Offer a perceptron its moves. Every other step first drops a condition, to exchange it."""
    if length(unit) == 0 or seed * 2.0**-64 < terms.renewal:
        renew(bench, unit, ledger, terms, scramble(seed))
    changed, totals = True, (0, 0)
    for turn in range(terms.steps):
        dice, size = scramble(seed + np.uint64(turn + 1)), length(unit)
        if size > 0 and turn % 2 == 0 and ledger.spare[0] >= 0:
            position = nth_input(unit.mask, below(dice, size))
            toggle(bench, unit, ledger, position, bit(unit.signs, position))
            widen(bench, unit, ledger, -below(dice >> np.uint64(63), 2))
            changed = True
        # Most steps leave an idle perceptron as it is, and its sums cover nearly every row.
        if changed:
            totals = sum_stakes(bench, FIRING), sum_stakes(bench, SILENT)
        changed = step(bench, unit, ledger, terms, totals, dice >> np.uint64(20))
        # The conditions of a perceptron that always fires, or never, are of no use.
        if not 0 <= unit.reach[0] < length(unit):
            changed |= length(unit) > 0 or not -1 <= unit.reach[0] <= 0
            clear(bench, unit, ledger, unit.reach[0] >= 0)


@compiled
def new_bench(rows: Rows) -> Bench:
    """Transpose the rows. The places that fill up the last word never have a gain."""
    count, span = len(rows.labels), len(rows.labels) // 64 + 1
    size, planes = 64 * span, np.zeros((64 * len(rows.words), span), dtype=np.uint64)
    words = np.zeros(size * len(rows.words) + WORDS_AT_ONCE, np.uint64)
    for word in range(len(rows.words)):
        source, target = rows.words[word], planes[64 * word : 64 * word + 64].reshape(size)
        for row in range(count):
            words[row * len(rows.words) + word] = source[row]
        for place in range(64):
            for i in range((count - place + 63) // 64):
                target[place * span + i] = source[64 * i + place]
        transpose(target, span)
    gains, slack, amounts = (
        np.zeros(size, np.int16),
        np.empty(size, np.int16),
        np.empty(size + GROUP, np.int16),
    )
    sums, found = (
        np.empty((2, len(planes)), np.int32),
        np.empty(size + max(LANES, GROUP), np.uint32),
    )
    return Bench(words, planes, gains, slack, sums, found, amounts)


@compiled
def visit_class(
    rows: Rows,
    stakes: Stakes,
    counts: Shorts,
    perceptrons: Perceptrons,
    number: int,
    ledger: Ledger,
    terms: Terms,
    seed: int,
    halt: bytearray,
) -> None:
    """Visit each perceptron of the entered class, whose votes on these rows are `counts`."""
    signs, masks, reaches = perceptrons
    bench, fired = new_bench(rows), np.empty(len(counts), np.int8)
    stakes = Stakes(stakes.shortfall, stakes.rival_shortfall, bench.gains)
    slack, per_class = bench.slack, len(signs) // rows.classes
    for line in range(number * per_class, (number + 1) * per_class):
        if halt[0]:
            return
        unit = Unit(signs[line], masks[line], reaches[line : line + 1])
        slack[:] = unit.reach[0]
        for index in range(length(unit)):
            position = nth_input(unit.mask, index)
            count_failures(bench, position, bit(unit.signs, position), -1)
        for row in range(len(counts)):
            fired[row] = slack[row] >= 0
        set_stakes(stakes, rows.labels, counts, fired, number, terms.margin)
        visit(bench, unit, ledger, terms, scramble(np.uint64(seed + line)))
        for row in range(len(counts)):
            counts[row] += np.int16(slack[row] >= 0) - fired[row]


@borrowing
def total_shortfall(stakes: Stakes, labels: Shorts, counts: Shorts, number: int) -> int:
    """Sum the votes by which rows fall short of their margin, given the entered class's votes."""
    total, this = 0, np.int16(number)
    for row in range(len(labels)):
        votes = np.int16(-counts[row]) if labels[row] == this else np.int16(counts[row] - 1)
        short = np.int16(stakes.shortfall[row] + votes)
        total += int(max(short, stakes.rival_shortfall[row], np.int16(0)))
    return total


@compiled
def sweep(
    rows: Rows,
    perceptrons: Perceptrons,
    votes: Shorts,
    classes: Ints,
    ledger: Ledger,
    terms: Terms,
    seed: int,
    halt: bytearray,
) -> tuple[int, int]:
    """Visit the perceptrons of these classes and update their votes, until `halt[0]` is set.

    Return the work done: the visits to a class, and the rows that took part in them.
    """
    per_class, everyone = len(perceptrons.signs) // rows.classes, new_stakes(len(rows.labels))
    found, visits, visited_rows = np.empty(len(rows.labels) + LANES, np.uint32), 0, 0
    outside = new_outside(len(rows.labels))
    for number in classes:
        if halt[0]:
            break
        enter_class(everyone, outside, rows, votes, number, terms.margin)
        before = total_shortfall(everyone, rows.labels, votes[number], number)
        for depth in (terms.depth, per_class):
            near, stakes, counts = near_rows(rows, everyone, votes[number], number, depth, found)
            visit_class(near, stakes, counts, perceptrons, number, ledger, terms, seed, halt)
            recount(rows, perceptrons, number, votes[number])
            visits, visited_rows = visits + 1, visited_rows + len(counts)
            # Votes are free on rows that are left out. If rivals had to match them, every
            # perceptron would end up firing on every row.
            after = total_shortfall(everyone, rows.labels, votes[number], number)
            if after <= OVERSHOOT * before + len(counts) / 8:
                break
    return visits, visited_rows
