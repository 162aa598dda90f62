"""From a neighbourhood to the goals of its subproblem.

Rows that the choices cannot change drop out, equal goals merge, opposite ones cancel, and at most
`batch` are kept.
"""

from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints, Shorts, Words
from bnnsolve.jit import compiled, inlined, popcount, scramble
from bnnsolve.search.goals import SHARED, Goals
from bnnsolve.search.objective import Objective, Scored, step_cost
from bnnsolve.search.packed import Rows, reach

ROW_CHOICES = 10_000_000  # rows times choices: beyond this, a sample of the rows is reduced


class Neighbourhood(NamedTuple):
    """Each choice flips the weights in its mask: one, if its perceptron has several choices."""

    perceptrons: Ints  # ascending
    spans: Ints  # perceptrons[g] owns the choices from spans[g] up to spans[g + 1]
    masks: Words

    @staticmethod
    def of(owners: Ints, masks: Words) -> "Neighbourhood":
        order = np.argsort(owners, kind="stable")
        perceptrons, starts = np.unique(owners[order], return_index=True)
        return Neighbourhood(perceptrons, np.append(starts, len(owners)), masks[order])

    @property
    def owners(self) -> Ints:
        """The perceptron of each choice."""
        return np.repeat(self.perceptrons, np.diff(self.spans))

    def apply(self, weights: Words, chosen: tuple[bool, ...]) -> Words:
        changed, taken = weights.copy(), np.array(chosen)
        np.bitwise_xor.at(changed, self.owners[taken], self.masks[taken])
        return changed

    def identity(self) -> bytes:
        """Equal for the same choices in any order."""
        choices = np.column_stack([self.owners.astype(np.uint64), self.masks])
        return b"".join(sorted(map(bytes, choices)))


class Draft(NamedTuple):
    """One goal in the making. The first four are a line of `Goals`."""

    polarities: Shorts
    needs: Shorts
    sides: Shorts
    bounds: Shorts
    # The row's own facts, from which a goal for each level of its lead is drawn up.
    helps: Shorts  # for each choice
    gate_needs: Shorts  # for each perceptron
    sure: Shorts  # for each class: the votes that no choice can take away
    open_votes: Shorts  # for each class: the votes that can go either way


@compiled
def new_draft(area: Neighbourhood, classes: int) -> Draft:
    choices, gates = len(area.masks), len(area.perceptrons)
    return Draft(
        np.zeros(choices, dtype=np.int16),
        np.zeros(gates, dtype=np.int16),
        np.zeros(gates, dtype=np.int16),
        np.zeros(classes + 1, dtype=np.int16),
        np.zeros(choices, dtype=np.int16),
        np.zeros(gates, dtype=np.int16),
        np.zeros(classes, dtype=np.int16),
        np.zeros(classes, dtype=np.int16),
    )


@inlined
def read_row(draft: Draft, rows: Rows, now: Scored, area: Neighbourhood, row: int) -> None:
    """Find one row's sign constraints: which outputs are open, and what each needs to be +1."""
    per_class, most = len(now.perceptrons.signs) // rows.classes, reach(rows)
    for number in range(rows.classes):
        draft.sure[number], draft.open_votes[number] = now.votes[number, row], 0
    for gate, perceptron in enumerate(area.perceptrons):
        start, stop = area.spans[gate], area.spans[gate + 1]
        present, best, worst = 0, 0, 0
        for word in range(len(rows.words)):
            present += popcount(rows.words[word, row] ^ now.perceptrons.signs[perceptron, word])
        for choice in range(start, stop):
            change = -present
            for word in range(len(rows.words)):
                flipped = now.perceptrons.signs[perceptron, word] ^ area.masks[choice, word]
                change += popcount(rows.words[word, row] ^ flipped)
            draft.helps[choice] = 1 if change < 0 else -1
            best, worst = best + min(change, 0), worst + max(change, 0)
        draft.gate_needs[gate] = 0
        if present + best <= most < present + worst:
            draft.gate_needs[gate] = min(present + worst - most, stop - start)
            draft.sure[perceptron // per_class] -= present <= most
            draft.open_votes[perceptron // per_class] += 1


@inlined
def lead_range(draft: Draft, label: int) -> tuple[int, int]:
    """The least and the most lead that the choices might give the row."""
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
def draw_up(draft: Draft, area: Neighbourhood, per_class: int, label: int, lead: int) -> int:
    """Write the goal "lead by `lead`" in a canonical form. Returns -1 if that is its negation."""
    bounds = draft.bounds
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

    for gate, perceptron in enumerate(area.perceptrons):
        start, stop, number = area.spans[gate], area.spans[gate + 1], perceptron // per_class
        need = draft.gate_needs[gate] if number == label or bounds[number + 1] else 0
        direction = 0 if need == 0 else 1 if number == label else -1
        draft.needs[gate] = stop - start - need + 1 if direction < 0 else need
        draft.sides[gate] = number + 1 if direction < 0 and contests > 1 else SHARED
        for choice in range(start, stop):
            draft.polarities[choice] = direction * draft.helps[choice]
        gates += need > 0
        first_polarity = first_polarity or draft.polarities[start]
    if contests > 1:
        return 1

    # A single contest need not say whose it is, and so can meet its opposite from another class.
    bound = bounds[last]
    bounds[last] = 0
    bounds[SHARED] = bound if first_polarity > 0 else gates - bound + 1
    if first_polarity > 0:
        return 1
    for choice in range(len(draft.polarities)):
        draft.polarities[choice] = -draft.polarities[choice]
    for gate in range(len(draft.needs)):
        if draft.needs[gate]:
            draft.needs[gate] = area.spans[gate + 1] - area.spans[gate] - draft.needs[gate] + 1
    return -1


@inlined
def digest(draft: Draft) -> np.uint64:
    """Goals merge by this hash. A collision would only mislead one step, which is re-scored."""
    value = np.uint64(0)
    for part in (draft.polarities, draft.needs, draft.sides, draft.bounds):
        for index in range(len(part)):
            value = value * np.uint64(0x9E3779B97F4A7C15) + np.uint64(part[index] + 2)
    return scramble(value)


@compiled
def movable_rows(rows: Rows, now: Scored, area: Neighbourhood, margin: int) -> Ints:
    """A quick sieve for the rows where an output can turn and the lead can miss the margin."""
    labels, per_class, most = (
        rows.labels,
        len(now.perceptrons.signs) // rows.classes,
        np.int16(reach(rows)),
    )
    room, moved = now.leads - np.int16(margin), np.zeros(len(labels), dtype=np.bool_)
    present, freed = np.empty_like(labels), np.empty_like(labels)
    for gate, perceptron in enumerate(area.perceptrons):
        masks = area.masks[area.spans[gate] : area.spans[gate + 1]]
        present[:], freed[:], size = 0, 0, np.int16(0)
        for word in range(len(rows.words)):
            words, these, free = (
                rows.words[word],
                now.perceptrons.signs[perceptron, word],
                masks[:, word].sum(),
            )
            size += popcount(free)
            for row in range(len(labels)):
                present[row] += popcount(words[row] ^ these)
                freed[row] += popcount((words[row] ^ these) & free)
        number, together = np.int16(perceptron // per_class), len(masks) == 1
        for row in range(len(labels)):
            fixed, fired = np.int16(present[row] - freed[row]), present[row] <= most
            turns = (fixed <= most) & (np.int16(fixed + size) > most)
            if together:
                turns = fired != (np.int16(fixed + size - freed[row]) <= most)
            room[row] -= turns & (fired == (labels[row] == number))
            moved[row] |= turns
    found, count = np.empty(len(labels), dtype=np.int64), 0
    for row in range(len(labels)):
        found[count] = row
        count += moved[row] & (room[row] < 0)
    return found[:count]


@compiled
def merged_goals(
    rows: Rows, now: Scored, area: Neighbourhood, margin: int, candidates: Ints
) -> tuple[Ints, Ints]:
    """For each distinct goal: a row and a lead that give it, and its total weight."""
    per_class, draft = len(now.perceptrons.signs) // rows.classes, new_draft(area, rows.classes)
    # A first entry of no weight tells the compiler the types.
    places, found, weights = {np.uint64(0): 0}, [(0, 0)], [0]
    for row in candidates:
        read_row(draft, rows, now, area, row)
        label = rows.labels[row]
        least, most = lead_range(draft, label)
        for lead in range(least + 1, min(most, margin) + 1):
            weight = int(step_cost(np.int16(margin - lead + 1), margin))
            if weight:
                sign = draw_up(draft, area, per_class, label, lead)
                key = digest(draft)
                place = places.get(key, len(found))
                if place == len(found):
                    places[key] = place
                    found.append((row, lead))
                    weights.append(0)
                weights[place] += sign * weight
    return np.array(found, dtype=np.int64), np.array(weights, dtype=np.int64)


@compiled
def write_goals(
    rows: Rows, now: Scored, area: Neighbourhood, found: Ints
) -> tuple[Shorts, Shorts, Shorts, Shorts]:
    per_class, draft = len(now.perceptrons.signs) // rows.classes, new_draft(area, rows.classes)
    polarities = np.empty((len(found), len(draft.polarities)), dtype=np.int16)
    needs = np.empty((len(found), len(draft.needs)), dtype=np.int16)
    sides, bounds = np.empty_like(needs), np.empty((len(found), len(draft.bounds)), dtype=np.int16)
    for goal, (row, lead) in enumerate(found):
        read_row(draft, rows, now, area, row)
        draw_up(draft, area, per_class, rows.labels[row], lead)
        for choice, polarity in enumerate(draft.polarities):
            polarities[goal, choice] = polarity
        for gate, need in enumerate(draft.needs):
            needs[goal, gate], sides[goal, gate] = need, draft.sides[gate]
        for contest, bound in enumerate(draft.bounds):
            bounds[goal, contest] = bound
    return polarities, needs, sides, bounds


def every_goal(objective: Objective, now: Scored, area: Neighbourhood) -> Goals:
    found, weights = _merge(objective, now, area, np.arange(len(objective.rows.labels)))
    return Goals(area.spans, *write_goals(objective.rows, now, area, found), weights)


def _merge(
    objective: Objective, now: Scored, area: Neighbourhood, candidates: Ints
) -> tuple[Ints, Ints]:
    found, weights = merged_goals(objective.rows, now, area, objective.margin, candidates)
    return found[weights != 0], weights[weights != 0]


def reduce(
    objective: Objective, now: Scored, area: Neighbourhood, batch: int, rng: np.random.Generator
) -> tuple[Goals, float]:
    """At most `batch` goals, and the share of all the goals' weight that they have."""
    coverage, candidates = 1.0, movable_rows(objective.rows, now, area, objective.margin)
    affordable = max(batch, ROW_CHOICES // area.masks.size)
    if len(candidates) > affordable:
        coverage = affordable / len(candidates)
        candidates = np.sort(rng.choice(candidates, affordable, replace=False))
    found, weights = _merge(objective, now, area, candidates)
    if len(weights) > batch:
        kept, reweighted = priority_sample(weights, batch, rng)
        coverage *= float(np.abs(weights[kept]).sum() / np.abs(weights).sum())
        found, weights = found[kept], reweighted
    return Goals(area.spans, *write_goals(objective.rows, now, area, found), weights), coverage


def priority_sample(weights: Ints, size: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Heavy goals stay as they are, and light ones stand in for those left out (Duffield, 2007)."""
    priorities = np.abs(weights) / (1 - rng.random(len(weights)))
    order = np.argsort(-priorities)
    kept, least = np.sort(order[:size]), round(priorities[order[size]])
    return kept, np.sign(weights[kept]) * np.maximum(np.abs(weights[kept]), least)
