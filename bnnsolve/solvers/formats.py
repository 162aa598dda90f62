"""A subproblem as a file for other solvers. Every format keeps the variables' numbers."""

import functools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bnnsolve.errors import InputError
from bnnsolve.solvers import Dialect
from bnnsolve.solvers.circuit import AtLeast, Subproblem

MOST_CLAUSES = 200_000_000
BYTES_PER_CLAUSE = 28
WIDEST_GATE = 2500  # the clauses of one gate can grow with the square of its inputs


class Template(NamedTuple):
    """The clauses of "a literal implies at least k of n inputs", with a field for each literal."""

    text: str  # fields: the hard mark, the negated literal, the inputs, then the helpers
    helpers: int
    clauses: int


@functools.cache
def template(size: int, bound: int, cardinality: str) -> Template:
    """PySAT encodes each size once; filling in a string is many times faster than asking again."""
    from pysat.card import CardEnc, EncType

    if size > WIDEST_GATE:
        raise InputError(
            f"a constraint has {size:,} inputs, but the limit for clauses is {WIDEST_GATE:,}; "
            "leave columns out, or encode as opb or cpsat"
        )
    inputs, clauses = list(range(1, size + 1)), [list[int]()]
    if bound <= size:
        clauses = CardEnc.atleast(
            inputs, bound, size, encoding=getattr(EncType, cardinality)
        ).clauses
    top = max([size, *(abs(literal) for clause in clauses for literal in clause)])
    lines = []
    for clause in clauses:
        fields = [f"{'-' * (each < 0)}{{{abs(each) + 1}}}" for each in clause]
        # Where the literal is false, the helpers may all be true, so their clauses need no guard.
        guard = [] if any(each > size for each in clause) else ["{1}"]
        lines.append(" ".join(["{0}", *guard, *fields, "0\n"]))
    return Template("".join(lines), top - size, len(lines))


class Wcnf:
    """Weighted MaxSAT. The helper variables of the cardinality encoding follow the gates."""

    def __init__(self, problem: Subproblem, dialect: Dialect) -> None:
        self.problem, self.old_header = problem, dialect.old_header
        self.rules = [
            (literal, rule, template(len(rule.literals), rule.bound, dialect.cardinality))
            for literal, rule in problem.implications()
        ]
        self.variables = problem.variables + sum(each.helpers for *_, each in self.rules)
        self.clauses = sum(each.clauses for *_, each in self.rules)
        self.clauses += len(problem.required) + len(problem.goals)
        if self.clauses > MOST_CLAUSES:
            raise InputError(
                f"the model has {self.clauses:,} clauses, about "
                f"{self.clauses * BYTES_PER_CLAUSE / 1e9:,.0f} GB, but the limit is "
                f"{MOST_CLAUSES:,}; lower --batch, or encode as opb or cpsat"
            )

    def content(self, comments: Sequence[str] = ()) -> Iterator[str]:
        yield from (f"c {comment}\n" for comment in comments)
        hard = str(sum(self.problem.goals.values()) + 1) if self.old_header else "h"
        if self.old_header:
            yield f"p wcnf {self.variables} {self.clauses} {hard}\n"
        yield from (f"{weight} {literal} 0\n" for literal, weight in self.problem.goals.items())
        yield from (f"{hard} {literal} 0\n" for literal in self.problem.required)
        first = self.problem.variables + 1
        for literal, rule, (text, helpers, _) in self.rules:
            names = map(str, (-literal, *rule.literals, *range(first, first + helpers)))
            yield text.format(hard, *names).replace("--", "")
            first += helpers


class Opb:
    """Linear pseudo-Boolean constraints, in the strict form that has no negated variables.

    Nor can its objective hold a constant, so each goal has a further variable for being missed.
    """

    def __init__(self, problem: Subproblem) -> None:
        self.problem, self.variables = problem, problem.variables + len(problem.goals)

    def content(self, comments: Sequence[str]) -> Iterator[str]:
        problem, missed = self.problem, range(self.problem.variables + 1, self.variables + 1)
        rules = [*problem.implications()]
        rules += [(-n, AtLeast(1, (goal,))) for n, goal in zip(missed, problem.goals, strict=True)]
        yield f"* #variable= {self.variables} #constraint= {len(rules) + len(problem.required)}\n"
        yield from (f"* {comment}\n" for comment in comments)
        terms = zip(problem.goals.values(), missed, strict=True)
        yield f"min: {' '.join(f'+{weight} x{number}' for weight, number in terms)} ;\n"
        for literal, (bound, inputs) in rules:
            yield _inequality([(bound, -literal), *((1, each) for each in inputs)], bound)
        yield from (_inequality([(1, literal)], 1) for literal in problem.required)


class CpSatFile:
    """The model that the CP-SAT back end solves: text if the name ends in "txt", else binary."""

    def __init__(self, problem: Subproblem, suffix: str) -> None:
        self.problem, self.variables, self.suffix = problem, problem.variables, suffix

    def content(self, comments: Sequence[str]) -> bytes:
        from bnnsolve.solvers.cpsat import Model

        model = Model(self.problem).model
        model.name = "\n".join(comments)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"model{self.suffix}")
            if not model.export_to_file(str(path)):
                raise OSError(f"CP-SAT could not write its model to {folder}")
            return path.read_bytes()


def open_format(
    name: str, problem: Subproblem, dialect: Dialect, suffix: str
) -> Wcnf | Opb | CpSatFile:
    if name == "cpsat":
        return CpSatFile(problem, suffix)
    return Opb(problem) if name == "opb" else Wcnf(problem, dialect)


def _inequality(terms: list[tuple[int, int]], least: int) -> str:
    """Each term is a factor and a literal, and "not x" is 1 - x."""
    left = (f"+{factor} x{each}" if each > 0 else f"-{factor} x{-each}" for factor, each in terms)
    return f"{' '.join(left)} >= {least - sum(factor for factor, each in terms if each < 0)} ;\n"
