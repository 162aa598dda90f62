"""Small networks on tables that hold every row that could exist, so that `predict` is the judge."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

from bnnsolve.analysis import prover
from bnnsolve.analysis.certify import certify
from bnnsolve.analysis.effort import Effort
from bnnsolve.analysis.explain import explain
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Bit, Category, Letters, Number
from bnnsolve.encoding.labels import Classes
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.tables.table import Column, Table

# Each feature comes with a value for every state that it can be in.
FEATURES = [
    (Bit("flag", None), ["0", "1"]),
    (Bit("seen", None), ["0", "1"]),
    (Number("age", 40, 9, [20.5, 35.5, 60.5], whole=True), ["18", "30", "50", "70"]),
    (Number("dose", 0.3, 1, [-0.25, 0.125], missing=True), ["-1.5", "0.01", "2.5", "?"]),
    (Number("size", 2, 1, [1.5]), ["1", "3", "?"]),
    (Category("city", ["bonn", "köln", "ulm"], {}), ["bonn", "köln", "ulm"]),
    (Category("plan", ["", "a", "b"], {}, exact=True), ["?", "a", "b", "rare"]),
    (Letters("gene", ["ac", "gt"]), ["AG", "AT", "CG", "CT"]),
]


@dataclass
class World:
    model: Model
    names: list[str]
    cells: np.ndarray
    rows: list[int]

    def __post_init__(self):
        self.table = self.table_of(self.cells)
        self.classes = np.array(self.model.predict(self.table))

    def table_of(self, cells):
        columns = map(Column.of, self.names, np.array(cells, dtype=object).T)
        return Table.of("rows", list(columns), named=True)

    def distances(self, cells, columns=None):
        """Count each row's changes from these cells. Those in other columns count as many."""
        total = np.zeros(len(self.cells), int)
        for name, values, own in zip(self.names, self.cells.T, cells, strict=True):
            counts = [sum(map(str.__ne__, v, own)) if name == "gene" else v != own for v in values]
            total += np.array(counts) * (1 if columns is None or name in columns else 100)
        return total

    def fewest(self, row, columns=None):
        others = self.distances(self.cells[row - 1], columns)[self.classes != self.classes[row - 1]]
        return int(others.min()) if (others < 100).any() else None

    def meeting(self, condition):
        def meets(cell):
            cell = cell if condition.position is None else cell[condition.position]
            if cell in ("?", "rare"):
                return condition.missing if cell == "?" else condition.other
            if condition.values is not None:
                return cell in condition.values
            low, high = condition.above, condition.at_most
            return (low is None or float(cell) > low) and (high is None or float(cell) <= high)

        return np.array([*map(meets, self.cells[:, self.names.index(condition.column)])])


def world(seed):
    rng = np.random.default_rng(seed)
    features, values = zip(*(FEATURES[i] for i in sorted(rng.permutation(8)[:5])), strict=True)
    names, kind = [feature.name for feature in features], ("binary", "sparse")[seed % 2]
    target = Classes([*"abcd"[: rng.integers(2, 5)]])
    constants = int(rng.integers(4)) * (kind == "binary")
    encoder = Encoder([*names, "y"], True, "y", target, [*features], constants, {}, False)
    # Twenty perceptrons a class fill more than one vector of the search.
    shape = Architecture(len(target.names), int(rng.choice([1, 2, 3, 6, 20])), encoder.width, kind)
    if kind == "binary":
        network = Network(shape, rng.choice([-1, 1], shape.shape).astype(np.int8))
    else:
        weights = rng.choice([-1, 0, 0, 0, 1], shape.shape).astype(np.int8)
        network = Network(shape, weights, rng.integers(-1, 3, shape.perceptrons))
    cells = np.array([*itertools.product(*values)], dtype=object)
    rows = sorted((rng.permutation(len(cells))[:8] + 1).tolist())
    return World(Model(network, encoder), names, cells, rows)


def check_certificate(made, found, columns=None):
    assert found.proved
    assert found.predicted == made.classes[found.row - 1]
    assert found.flips == found.lower == found.upper == made.fewest(found.row, columns)
    assert found.robust == (found.witness is None)
    if witness := found.witness:
        assert made.model.predict(made.table_of([witness.cells])) == [witness.predicted]
        assert witness.predicted != found.predicted
        assert len(witness.changes) == found.flips
        own = made.cells[found.row - 1]
        for name, old, new in zip(made.names, own, witness.cells, strict=True):
            assert (old != new) == any(change.column == name for change in witness.changes)
            if name not in ("dose", "size"):
                assert new.isdigit() or new in made.cells[:, made.names.index(name)]


def check_explanation(made, found):
    met = [made.meeting(condition) for condition in found.conditions]
    everything, others = np.ones(len(made.cells), bool), made.classes != found.predicted
    covered = np.all([everything, *met], axis=0)
    assert covered[found.row - 1]
    assert not (covered & others).any()
    assert found.minimal
    for gone in range(len(met)):
        assert np.all([others, *met[:gone], *met[gone + 1 :]], axis=0).any()
    check_certificate(made, found.nearest)


@pytest.mark.parametrize("attacking", [True, False])
@pytest.mark.parametrize("seed", range(30))
def test_distances_and_explanations_agree_with_enumeration(seed, attacking, monkeypatch):
    if not attacking:
        monkeypatch.setattr(prover, "attack", lambda *_: None)
    made = world(seed)
    result = certify(made.model, made.table, rows=made.rows)
    assert [each.row for each in result.rows] == made.rows
    for each in result.rows:
        check_certificate(made, each)
    for each in explain(made.model, made.table, rows=made.rows):
        check_explanation(made, each)


@pytest.mark.parametrize("solver", ["cpsat", "maxsat"])
@pytest.mark.parametrize("seed", [2, 3, 4])
def test_each_solver_finds_the_witnesses_and_proofs_alone(solver, seed, monkeypatch):
    monkeypatch.setattr(prover, "attack", lambda *_: None)
    monkeypatch.delattr(prover, "Search")
    made = world(seed)
    explanations = explain(made.model, made.table, rows=made.rows, effort=Effort(solver, 60, 1))
    assert solver in {each.nearest.settled_by for each in explanations}
    assert solver in {each.settled_by for each in explanations}
    for each in explanations:
        check_explanation(made, each)


@pytest.mark.parametrize("seed", range(10))
def test_only_the_named_columns_change(seed):
    made = world(seed)
    for each in certify(made.model, made.table, rows=made.rows, columns=made.names[1:3]).rows:
        check_certificate(made, each, made.names[1:3])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("flips", [0, 1, 2, 9])
def test_a_number_of_flips_suffices_exactly_where_enumeration_says(seed, flips):
    made = world(seed)
    for each in certify(made.model, made.table, rows=made.rows, flips=flips).rows:
        fewest = made.fewest(each.row)
        assert each.proved
        assert each.robust == each.survives(flips) == (fewest is None or fewest > flips)
        assert each.flips == (None if each.robust else fewest)
