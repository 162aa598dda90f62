"""All the rows that could exist, as a network sees them, and the check of every witness."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from bnnsolve import verify
from bnnsolve.analysis import kernels
from bnnsolve.analysis.parts import Part, cells_of, parts_of
from bnnsolve.analysis.results import Change, Witness
from bnnsolve.arrays import Flags, Ints, Shorts, Signs, to_signs
from bnnsolve.errors import InputError, VerificationError
from bnnsolve.model import Model
from bnnsolve.tables.table import Table

MOST_WEIGHTS = 16_000  # of one perceptron, since the kernels count in 16 bits


class Space:
    """A space numbers the states of all the parts, so that a row is one state for each part.

    It holds the table's rows with the given `numbers`, from 1. An index is a place among those.
    """

    def __init__(self, model: Model, table: Table, numbers: Sequence[int] | None = None) -> None:
        self.network, self.encoder, self.table = model.network, model.encoder, table
        self.numbers = range(1, len(table) + 1) if numbers is None else numbers
        if strays := [number for number in self.numbers if not 1 <= number <= len(table)]:
            raise InputError(
                f"{table.source} has no row {strays[0]}; its rows are numbered from 1 to "
                f"{len(table)}, not counting a header"
            )
        weights = self.network.weights
        if (most := np.count_nonzero(weights, axis=1).max()) > MOST_WEIGHTS:
            raise InputError(
                f"a perceptron has {most:,} weights, but proofs take at most {MOST_WEIGHTS:,}"
            )
        self.positions = np.array(self.numbers, dtype=np.int64) - 1
        self.inputs = self.encoder.signs(table.take(self.positions))
        self.classes = self.network.classify(self.inputs)
        columns, features = self.encoder.match(table), self.encoder.features
        self.parts = parts_of(features, table, [columns[each.name] for each in features])
        label = columns.get(self.encoder.label)
        self.unlabelled = [column for column in table.columns if column is not label]

        sizes = [len(part.patterns) for part in self.parts]
        self.starts = np.cumsum([0, *sizes])
        self.part_of = np.repeat(np.arange(len(sizes)), sizes)
        self.possible = np.concatenate([part.possible for part in self.parts])
        # For each state and perceptron, this counts the weights that the part's inputs agree with.
        self.agreement = np.vstack(
            [_agreement(part.patterns, weights[:, part.inputs]) for part in self.parts]
        )
        constants = weights[:, self.parts[-1].inputs.stop :]
        self.needs = self.network.needs - np.count_nonzero(constants > 0, axis=1)
        # Witnesses keep meeting the same states and the same new cells.
        self._by_nearness: dict[int, Ints] = {}
        self._signs: dict[tuple[str, ...], Signs] = {}

    @cached_property
    def rows(self) -> NDArray[np.int32]:
        """Return each row's state of each part, counted from that part's first."""
        own = (part.own[part.column.codes[self.positions]] for part in self.parts)
        return np.column_stack([states.astype(np.int32) for states in own])

    @cached_property
    def labels(self) -> Ints | None:
        """Return each row's true class, or None unless every row has one of the network's."""
        try:
            return self.encoder.targets(self.table.take(self.positions))
        except InputError:
            return None

    def row(self, index: int) -> Ints:
        """Return the states of one row."""
        return np.asarray(self.rows[index] + self.starts[:-1])

    def states_of(self, part: int) -> slice:
        """Return the numbers of a part's states."""
        return slice(self.starts[part], self.starts[part + 1])

    def shortfall(self, row: Ints) -> Ints:
        """Return how many more agreeing weights each perceptron needs. It fires at 0 or less."""
        return np.asarray(self.needs - self.agreement[row].sum(axis=0))

    def votes(self, fired: Flags) -> Ints:
        """Count each class's votes, given which perceptrons fire along the last axis."""
        shape = self.network.architecture
        return np.asarray(fired.reshape(*fired.shape[:-1], shape.classes, shape.per_class).sum(-1))

    def classes_of(self, gains: Shorts, needs: Ints) -> Ints:
        """Return a class for each line of gains, given what each perceptron needs."""
        return kernels.classes_of(gains, needs, self.network.architecture.per_class)

    def changeable(self, choices: Sequence[str]) -> Flags:
        """Mark the possible states of the chosen columns, or of all if none is chosen."""
        if not choices:
            return self.possible
        chosen = [self.table.columns[position] for position in self.table.find_all(choices)]
        if {*map(id, chosen)} - {*map(id, self.unlabelled)}:
            raise InputError(f"{self.encoder.label!r} is the label, so `columns` cannot name it")
        parts = np.array([any(part.column is each for each in chosen) for part in self.parts])
        return np.asarray(self.possible & parts[self.part_of])

    def witness(self, index: int, changed: Ints) -> Witness:
        """Write out a changed row with its mildest values, and have the verifier score it."""
        row, position = self.row(index), self.positions[index]
        changed = self._nearer(row, changed, self.classes[index])
        changes, edits = [], defaultdict[str, dict[Part, str]](dict)
        for at in np.flatnonzero(changed != row):
            part, first = self.parts[at], self.starts[at]
            old = part.shown(part.column.codes[position])
            new = part.value(changed[at] - first, row[at] - first)
            words = "missing" if changed[at] - first == part.missing else new
            was = "missing" if row[at] - first == part.missing else old
            text = f"{part.name} from {was} to {words}"
            changes.append(Change(part.feature.name, old, new, text, part.position))
            edits[part.column.name][part] = new

        # The inputs are made afresh from the new cells, so nothing above is taken on trust.
        inputs = self.inputs[index].copy()
        cells = {each.name: cells_of(each, each.codes[position]) for each in self.unlabelled}
        for name, values in edits.items():
            part = next(iter(values))
            column = part.rewritten(part.column.codes[position], values)
            first = next(each.inputs.start for each in self.parts if each.column is part.column)
            cells[name] = cells_of(column, column.codes[0])
            if (key := (name, *cells[name])) not in self._signs:
                self._signs[key] = to_signs(part.feature.bits(self.table, column)[column.codes[0]])
            inputs[first : first + len(self._signs[key])] = self._signs[key]
        label = self.encoder.classes.names[self._other_class(index, inputs)]
        return Witness(label, changes, [*chain(*cells.values())])

    def check(self, index: int, changed: Ints) -> None:
        """Have the verifier confirm that some states give another class than a row's own."""
        inputs = self.inputs[index].copy()
        for part, state in zip(self.parts, changed - self.starts[:-1], strict=True):
            inputs[part.inputs] = to_signs(part.patterns[state])
        self._other_class(index, inputs)

    def _other_class(self, index: int, inputs: Signs) -> int:
        found = int(verify.predict(self.network, inputs[None])[0])
        if found == self.classes[index]:
            raise VerificationError(f"the verifier rejects a witness for row {self.numbers[index]}")
        return found

    def _nearer(self, row: Ints, changed: Ints, target: int) -> Ints:
        """Give each changed part the mildest state with which the class still differs."""
        changed = changed.copy()
        for at in np.flatnonzero(changed != row):
            first = self.starts[at]
            if (own := int(row[at])) not in self._by_nearness:
                self._by_nearness[own] = first + np.array(self.parts[at].by_nearness(own - first))
            if len(states := self._by_nearness[own]) > 1:
                needs = self.shortfall(changed) + self.agreement[changed[at]]
                classes = self.classes_of(self.agreement[states], needs)
                changed[at] = states[np.argmax(classes != target)]
        return changed


def _agreement(patterns: Flags, weights: Signs) -> Shorts:
    products = to_signs(patterns).astype(np.float32) @ weights.T.astype(np.float32)
    return np.asarray((products + np.count_nonzero(weights, axis=1)) / 2, dtype=np.int16)
