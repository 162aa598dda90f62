"""The compiled loops of the analysis: bounds, a greedy attack, and a complete search.

They all choose one option for each part of a row. The options of part `v` are the lines
`starts[v]:starts[v + 1]` of `gains`, which has a column for each perceptron.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from bnnsolve.arrays import Flags, Ints, Shorts
from bnnsolve.jit import compiled, intrinsic, scramble

LANES = 32  # perceptrons that the search handles in one step
LOWEST = -(2**15)


@compiled
def extremes(gains: Shorts, starts: Ints) -> tuple[Shorts, Shorts]:
    """Return the least and the most that each part can add to each perceptron."""
    least, most = gains[starts[:-1]], gains[starts[:-1]]
    for part in range(len(least)):
        low, high = least[part], most[part]
        for option in range(starts[part] + 1, starts[part + 1]):
            line = gains[option]
            for perceptron in range(len(line)):
                low[perceptron] = min(low[perceptron], line[perceptron])
                high[perceptron] = max(high[perceptron], line[perceptron])
    return least, most


@compiled
def classes_of(gains: Shorts, needs: Ints, per_class: int) -> Ints:
    """Return the class that each option leads to by itself. A tie goes to the lowest class."""
    classes = np.empty(len(gains), np.int64)
    for option in range(len(gains)):
        most = -1
        for first in range(0, len(needs), per_class):
            line, own, votes = gains[option, first:], needs[first:], 0
            for perceptron in range(per_class):
                votes += line[perceptron] >= own[perceptron]
            if votes > most:
                most, classes[option] = votes, first // per_class
    return classes


@compiled
def undominated(gains: Shorts, starts: Ints) -> Flags:
    """Mark the options that gain more, on some perceptron, than each earlier one of their part."""
    kept = np.ones(len(gains), dtype=np.bool_)
    for part in range(len(starts) - 1):
        for option in range(starts[part] + 1, starts[part + 1]):
            for earlier in range(starts[part], option):
                better = False
                for perceptron in range(gains.shape[1]):
                    better |= gains[option, perceptron] > gains[earlier, perceptron]
                if not better:
                    kept[option] = False
                    break
    return kept


@compiled
def attack(
    gains: Shorts,
    starts: Ints,
    costs: Ints,
    needs: Shorts,
    enough: int,
    budget: int,
    steps: int,
    chosen: Ints,
) -> bool:
    """Look for an answer by greedy steps from the options in `chosen`, which cost nothing.

    Each step takes the option that most raises a smooth count of the needs that are met. Once the
    budget is spent, a step first undoes a random change.
    """
    options, perceptrons = gains.shape
    # With a line for each perceptron, the loop over the options becomes vector instructions.
    shifts = np.zeros((perceptrons, options), dtype=np.float32)
    surplus, spread = np.zeros(perceptrons, np.float32), np.ones(perceptrons, np.float32)
    scores, resting = np.zeros(options, np.float32), np.zeros(len(chosen), np.int64)
    for perceptron in range(perceptrons):
        surplus[perceptron] = 0.5 - needs[perceptron]
        for option in range(options):
            shifts[perceptron, option] = gains[option, perceptron]
            spread[perceptron] = max(spread[perceptron], abs(gains[option, perceptron]))
    for part in range(len(chosen)):
        _take(shifts, surplus, starts, chosen, part, chosen[part])

    spent = 0
    for step in range(1, steps + 2):
        met = 0
        for perceptron in range(perceptrons):
            met += surplus[perceptron] > 0
        if met >= enough or step > steps:
            return met >= enough
        dice = np.int64(scramble(np.uint64(step)) >> np.uint64(1))
        if spent == budget > 0:
            part, skipped = -1, dice % spent
            while skipped >= 0:
                part += 1
                skipped -= costs[chosen[part]]
            _take(shifts, surplus, starts, chosen, part, starts[part])
            spent, resting[part] = spent - 1, step + 1
        scores[:] = 0
        for perceptron in range(perceptrons):
            line, level = shifts[perceptron], surplus[perceptron]
            width = spread[perceptron] * np.float32(0.3 + 0.3 * ((dice >> 20) % 4))
            for option in range(options):
                after = level + line[option]
                scores[option] += after / (width + abs(after))
        best, best_part = -1, -1
        for part in range(len(chosen)):
            for option in range(starts[part], starts[part + 1] if resting[part] < step else 0):
                if option != chosen[part] and (best < 0 or scores[option] > scores[best]):
                    best, best_part = option, part
        if best >= 0:
            spent += costs[best] - costs[chosen[best_part]]
            resting[best_part] = step + 1 + (dice >> 30) % 3
            _take(shifts, surplus, starts, chosen, best_part, best)
    return False


@compiled
def _take(shifts: Any, surplus: Any, starts: Ints, chosen: Ints, part: int, option: int) -> None:
    """Choose an option, and measure the shifts of its part's options from there."""
    chosen[part] = option
    for perceptron in range(len(surplus)):
        shift = shifts[perceptron, option]
        surplus[perceptron] += shift
        for other in range(starts[part], starts[part + 1]):
            shifts[perceptron, other] -= shift


@compiled
def reach_of(gains: Shorts, starts: Ints, costs: Ints, budget: int) -> Shorts:
    """Return the most that the parts from each one on can add to a perceptron, for each budget."""
    reach = np.zeros((len(starts), budget + 1, gains.shape[1]), dtype=np.int16)
    for part in range(len(starts) - 2, -1, -1):
        for left in range(budget + 1):
            best = reach[part, left]
            best[:] = LOWEST
            for option in range(starts[part], starts[part + 1]):
                if costs[option] <= left:
                    line, rest = gains[option], reach[part + 1, left - costs[option]]
                    for perceptron in range(len(line)):
                        best[perceptron] = max(
                            best[perceptron], line[perceptron] + rest[perceptron]
                        )
    return reach


class Path(NamedTuple):
    """A path holds the place of a depth-first search, so that it can pause and go on."""

    depth: Ints  # one number: the part that is being chosen, or -1 when all has been tried
    chosen: Ints  # for each part down to that one
    left: Ints  # of the budget, before each part
    needs: Shorts  # what each perceptron still needs, before each part


@compiled
def search(
    gains: Shorts, starts: Ints, costs: Ints, reach: Shorts, enough: int, steps: int, path: Path
) -> None:
    """Try every choice after which enough needs are still within reach, for at most `steps`.

    The depth ends at -1 if there is no answer, and past the last part if `path` holds one. The
    number of perceptrons is a multiple of LANES.
    """
    depth, chosen, left, needs = path.depth[0], path.chosen, path.left, path.needs
    width, budgets = gains.shape[1], reach.shape[1]
    for _ in range(steps):
        if depth < 0 or depth == len(starts) - 1:
            break
        option = chosen[depth] + 1
        if option == starts[depth + 1] or costs[option] > left[depth]:
            depth -= 1
            continue
        chosen[depth] = option
        rest, alive = left[depth] - costs[option], 0
        bound = ((depth + 1) * budgets + rest) * width
        for lane in range(0, width, LANES):
            here = depth * width + lane
            alive += _advance(
                needs, here, here + width, gains, option * width + lane, reach, bound + lane
            )
        if alive >= enough:
            depth += 1
            chosen[depth], left[depth] = starts[depth] - 1, rest
    path.depth[0] = depth


@intrinsic
def _advance(
    _context: Any, needs: Any, old: Any, new: Any, gains: Any, gain: Any, reach: Any, bound: Any
) -> Any:
    """Store LANES needs less their gains, and count those that are then within reach."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def lanes(array: int, offset: int) -> Any:
            view = context.make_array(signature.args[array])(context, builder, arguments[array])
            address = builder.gep(view.data, [arguments[offset]])
            return builder.bitcast(address, ir.VectorType(ir.IntType(16), LANES).as_pointer())

        before, gained, most = (
            builder.load(lanes(*place), align=2) for place in ((0, 1), (3, 4), (5, 6))
        )
        after = builder.sub(before, gained)
        builder.store(after, lanes(0, 2), align=2)
        within = builder.bitcast(builder.icmp_signed("<=", after, most), ir.IntType(LANES))
        return builder.zext(builder.ctpop(within), ir.IntType(64))

    index = types.int64
    return index(needs, index, index, gains, index, reach, index), emit
