"""From a neighbourhood to the goals of its subproblem.

Rows that the choices cannot change drop out, equal goals merge, opposite ones cancel, and at most
`batch` are kept.
"""

from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints, Shorts, Words
from bnnsolve.jit import LANES, compiled, inlined, popcount, scramble
from bnnsolve.search.choices import THRESHOLD, Neighbourhood
from bnnsolve.search.goals import SHARED, Goals
from bnnsolve.search.kernels import find_nonzero
from bnnsolve.search.objective import Objective, Scored, step_cost
from bnnsolve.search.packed import Rows
from bnnsolve.search.survey import Survey

ROW_CHOICES = 10_000_000  # rows times choices: beyond this, a sample of the rows is reduced


class Sieved(NamedTuple):
    """A sieve finds the open outputs, which are those that the choices can turn either way."""

    rows: Rows
    votes: Shorts
    per_class: int
    area: Neighbourhood
    survey: Survey
    masks: Words  # gate x word: the inputs that the choices depend on
    needs: Shorts  # gate x row: how many choices must help it to fire, or 0 if it is not open
    only: Shorts  # for each row: its one open gate, or a negative number


class Draft(NamedTuple):
    """A draft is one goal in the making. Its first four fields are a line of `Goals`."""

    polarities: Shorts
    needs: Shorts
    sides: Shorts
    bounds: Shorts
    # The row's own facts, from which a goal for each level of its lead is drawn up.
    sure: Shorts  # for each class: the votes that no choice can take away
    open_votes: Shorts  # for each class: the votes that can go either way


@compiled
def new_draft(area: Neighbourhood, classes: int) -> Draft:
    """Allocate a draft."""
    choices, gates = len(area.positions), len(area.perceptrons)
    return Draft(
        np.zeros(choices, dtype=np.int16),
        np.zeros(gates, dtype=np.int16),
        np.zeros(gates, dtype=np.int16),
        np.zeros(classes + 1, dtype=np.int16),
        np.zeros(classes, dtype=np.int16),
        np.zeros(classes, dtype=np.int16),
    )


@compiled
def count_effects(rows: Rows, area: Neighbourhood, gate: int, effect: int, counts: Shorts) -> None:
    """Count, for each row, the choices of one perceptron that have this effect on its slack."""
    masks, constant = np.zeros((len(rows.words), 2), dtype=np.uint64), 0
    for choice in range(area.spans[gate], area.spans[gate + 1]):
        position = area.positions[choice]
        if position == THRESHOLD:
            constant += area.effects[choice, 0] == effect
            continue
        for value in range(2):
            has = np.uint64(area.effects[choice, value] == effect)
            masks[position >> 6, value] |= has << np.uint64(position & 63)
    counts[:] = constant
    for word in range(len(masks)):
        words, off, on = rows.words[word], masks[word, 0], masks[word, 1]
        for row in range(len(counts) if off | on else 0):
            counts[row] += np.int16(popcount((words[row] & on) | (~words[row] & off)))


@compiled
def sieve(
    rows: Rows, now: Scored, area: Neighbourhood, survey: Survey, margin: int
) -> tuple[Sieved, Ints]:
    """Find the open outputs, and the rows whose cost these might change."""
    labels, per_class = rows.labels, len(now.perceptrons.signs) // rows.classes
    needs, helps = np.empty_like(survey.slacks), np.empty_like(labels)
    room, only = np.empty_like(labels), np.empty_like(labels)
    for row in range(len(labels)):
        room[row], only[row] = now.leads[row] - margin, -1
    marked, found = (
        np.zeros(len(labels) + LANES, np.int16),
        np.empty(len(labels) + LANES, np.uint32),
    )
    masks = np.zeros((len(needs), len(rows.words)), dtype=np.uint64)
    for gate, perceptron in enumerate(area.perceptrons):
        for position in area.positions[area.spans[gate] : area.spans[gate + 1]]:
            if position != THRESHOLD:
                masks[gate, position >> 6] |= np.uint64(1) << np.uint64(position & 63)
        need, slacks, gains = needs[gate], survey.slacks[gate], survey.gains[gate]
        for effect, counts in ((1, helps), (-1, need)):
            count_effects(rows, area, gate, effect, counts)
        this, number = np.int16(gate), np.int16(perceptron // per_class)
        for row in range(len(labels)):
            slack, lacking = slacks[row], np.int16(need[row] - slacks[row])
            turns = (lacking > 0) & (np.int16(slack + helps[row]) >= 0)
            need[row] = lacking if turns else np.int16(0)
            room[row] -= turns & ((slack >= 0) == (labels[row] == number))
        for row in range(len(labels)):
            turns, earlier = need[row] > 0, only[row]
            only[row] = (this if earlier == -1 else np.int16(-2)) if turns else earlier
            marked[row] |= turns & ((gains[row] != 0) | (earlier != -1))
    for row in range(len(labels)):
        marked[row] &= room[row] < 0
    candidates = found[: find_nonzero(marked, len(labels), found)].astype(np.int64)
    return Sieved(rows, now.votes, per_class, area, survey, masks, needs, only), candidates


@inlined
def read_row(draft: Draft, sieved: Sieved, row: int) -> None:
    """Count a row's sure votes and its open ones."""
    for number in range(len(draft.sure)):
        draft.sure[number], draft.open_votes[number] = sieved.votes[number, row], 0
    for gate, perceptron in enumerate(sieved.area.perceptrons):
        if sieved.needs[gate, row]:
            number = perceptron // sieved.per_class
            draft.sure[number] -= sieved.survey.slacks[gate, row] >= 0
            draft.open_votes[number] += 1


@inlined
def lead_range(draft: Draft, label: int) -> tuple[int, int]:
    """Return the least and the most lead that the choices might give the row."""
    weakest, strongest = 0, 0
    for rival in range(len(draft.sure)):
        if rival != label:
            threat = draft.sure[rival] + (rival < label)
            weakest, strongest = (
                max(weakest, threat),
                max(strongest, threat + draft.open_votes[rival]),
            )
    return draft.sure[label] - strongest, draft.sure[label] + draft.open_votes[label] - weakest


@inlined
def draw_up(draft: Draft, sieved: Sieved, row: int, lead: int) -> int:
    """Write the goal "lead by `lead`" in a canonical form. Return -1 if that is its negation."""
    bounds, area, label = draft.bounds, sieved.area, sieved.rows.labels[row]
    bounds[:] = 0
    for rival in range(len(draft.sure)):
        if rival != label:
            threat = draft.sure[rival] + draft.open_votes[rival] + (rival < label)
            contest = rival + 1 if draft.open_votes[rival] else SHARED
            bounds[contest] = max(bounds[contest], lead + threat - draft.sure[label])
    contests, last, gates, first_polarity = 0, 0, 0, 0
    for contest, bound in enumerate(bounds):
        if bound:
            contests, last = contests + 1, contest

    draft.polarities[:], draft.needs[:], draft.sides[:] = 0, 0, SHARED
    for gate, perceptron in enumerate(area.perceptrons):
        need = sieved.needs[gate, row]
        if need == 0:
            continue
        number, inputs = perceptron // sieved.per_class, 0
        if number != label and not bounds[number + 1]:
            continue
        direction = 1 if number == label else -1
        for choice in range(area.spans[gate], area.spans[gate + 1]):
            position = max(0, area.positions[choice])
            value = np.int64(sieved.rows.words[position >> 6, row]) >> (position & 63) & 1
            polarity = direction * area.effects[choice, value]
            draft.polarities[choice] = polarity
            inputs += polarity != 0
            if first_polarity == 0:
                first_polarity = polarity
        draft.needs[gate] = need if direction > 0 else inputs - need + 1
        draft.sides[gate] = number + 1 if direction < 0 and contests > 1 else SHARED
        gates += 1
    if contests > 1:
        return 1

    # A single contest need not say whose it is, and so can meet its opposite from another class.
    bound = bounds[last]
    bounds[last] = 0
    bounds[SHARED] = bound if first_polarity > 0 else gates - bound + 1
    if first_polarity > 0:
        return 1
    for gate in range(len(draft.needs)):
        if draft.needs[gate]:
            draft.needs[gate] = 1 - draft.needs[gate]
            for choice in range(area.spans[gate], area.spans[gate + 1]):
                draft.polarities[choice] = -draft.polarities[choice]
                draft.needs[gate] += draft.polarities[choice] != 0
    return -1


@inlined
def digest(draft: Draft) -> np.uint64:
    """Return the 64-bit hash by which goals merge."""
    value = np.uint64(0)
    for part in (draft.polarities, draft.needs, draft.sides, draft.bounds):
        for index in range(len(part)):
            value = value * np.uint64(0x9E3779B97F4A7C15) + np.uint64(part[index] + 2)
    return scramble(value)


@compiled
def merged_goals(sieved: Sieved, margin: int, horizon: int, candidates: Ints) -> tuple[Ints, Ints]:
    """Return, for each distinct goal, a row and a lead that give it, and its total weight."""
    rows, draft = sieved.rows, new_draft(sieved.area, sieved.rows.classes)
    # A first entry of no weight tells the compiler the types.
    places: dict[np.uint64, int] = {}
    seen: dict[np.uint64, int] = {}
    places[np.uint64(0)], seen[np.uint64(0)], found, weights = 0, 0, [(0, 0)], [0]
    for row in candidates:
        # Most rows have one open gate. Their goal follows from its free inputs and its need.
        gate, pattern, gain = sieved.only[row], np.uint64(0), 0
        if gate >= 0:
            pattern = np.uint64(np.int64(gate) << 16 | sieved.needs[gate, row])
            for word in range(len(rows.words)):
                pattern = scramble(pattern) + (rows.words[word, row] & sieved.masks[gate, word])
            pattern, gain = scramble(pattern), sieved.survey.gains[gate, row]
            place = int(seen.get(pattern, 0))
            if place:
                weights[abs(place)] += np.sign(place) * gain
                continue
        read_row(draft, sieved, row)
        least, most = lead_range(draft, rows.labels[row])
        for lead in range(least + 1, min(most, margin) + 1):
            weight = int(step_cost(np.int16(margin - lead + 1), margin, horizon))
            if weight:
                sign, key = draw_up(draft, sieved, row, lead), digest(draft)
                place = int(places.get(key, len(found)))
                if place == len(found):
                    places[key] = place
                    found.append((row, lead))
                    weights.append(0)
                weights[place] += sign * weight
                if gate >= 0:
                    seen[pattern] = place * sign * np.sign(gain)
    return np.array(found, dtype=np.int64), np.array(weights, dtype=np.int64)


@compiled
def write_goals(sieved: Sieved, found: Ints) -> tuple[Shorts, Shorts, Shorts, Shorts]:
    """Return the polarities, needs, sides and bounds of the goal of each row and lead."""
    draft = new_draft(sieved.area, sieved.rows.classes)
    polarities = np.empty((len(found), len(draft.polarities)), dtype=np.int16)
    needs = np.empty((len(found), len(draft.needs)), dtype=np.int16)
    sides, bounds = np.empty_like(needs), np.empty((len(found), len(draft.bounds)), dtype=np.int16)
    for goal, (row, lead) in enumerate(found):
        read_row(draft, sieved, row)
        draw_up(draft, sieved, row, lead)
        for choice, polarity in enumerate(draft.polarities):
            polarities[goal, choice] = polarity
        for gate, need in enumerate(draft.needs):
            needs[goal, gate], sides[goal, gate] = need, draft.sides[gate]
        for contest, bound in enumerate(draft.bounds):
            bounds[goal, contest] = bound
    return polarities, needs, sides, bounds


def reduce(
    objective: Objective,
    now: Scored,
    area: Neighbourhood,
    survey: Survey,
    sample: tuple[int, np.random.Generator] | None = None,
) -> tuple[Goals, float]:
    """Return the goals, or a sample of a given size, and their share of all the goals' weight."""
    sieved, candidates = sieve(objective.rows, now, area, survey, objective.margin)
    coverage = 1.0
    if sample and len(candidates) > (most := max(sample[0], ROW_CHOICES // len(area.positions))):
        coverage = most / len(candidates)
        candidates = np.sort(sample[1].choice(candidates, most, replace=False))
    found, weights = merged_goals(sieved, objective.margin, objective.horizon, candidates)
    found, weights = found[weights != 0], weights[weights != 0]
    price = objective.price * coverage
    if sample and len(weights) > sample[0]:
        kept, reweighted = priority_sample(weights, *sample)
        coverage *= float(np.abs(weights[kept]).sum() / np.abs(weights).sum())
        found, weights = found[kept], reweighted
    goals = Goals(area.spans, *write_goals(sieved, found), weights)
    if area.added_weights.any():
        goals = goals.priced(price, area.added_weights, area.orders())
    return goals, coverage


def priority_sample(weights: Ints, size: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Keep heavy goals as they are, and let light ones stand in for the rest (Duffield, 2007)."""
    priorities = np.abs(weights) / (1 - rng.random(len(weights)))
    order = np.argsort(-priorities)
    kept, least = np.sort(order[:size]), round(priorities[order[size]])
    return kept, np.sign(weights[kept]) * np.maximum(np.abs(weights[kept]), least)
