"""A circuit as a file for other solvers. Every format keeps the variables' numbers."""

import functools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bnnsolve.errors import InputError
from bnnsolve.solvers import Dialect
from bnnsolve.solvers.circuit import AtLeast, Circuit

MOST_CLAUSES = 200_000_000
BYTES_PER_CLAUSE = 28
WIDEST_GATE = 2500  # the clauses of one gate can grow with the square of its inputs


class Template(NamedTuple):
    """A template has the clauses of "a literal implies at least k of n inputs", with fields."""

    text: str  # fields: the hard mark, the negated literal, the inputs, then the helpers
    helpers: int
    clauses: int


@functools.cache
def template(size: int, bound: int, cardinality: str) -> Template:
    """Ask PySAT once for each size, since filling in a string is many times faster."""
    from pysat.card import CardEnc, EncType

    if size > WIDEST_GATE:
        raise InputError(
            f"a constraint has {size:,} inputs, but the limit for clauses is {WIDEST_GATE:,}; "
            "leave columns out, or encode as opb or cpsat"
        )
    inputs, clauses = list(range(1, size + 1)), [list[int]()]
    if bound <= 0:
        clauses = []
    elif bound <= size:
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
    """A weighted MaxSAT file has the helper variables of its clauses after the gates."""

    def __init__(self, circuit: Circuit, dialect: Dialect) -> None:
        self.circuit, self.old_header = circuit, dialect.old_header
        self.rules = [
            (literal, rule, template(len(rule.literals), rule.bound, dialect.cardinality))
            for literal, rule in circuit.implications()
        ]
        self.variables = circuit.variables + sum(each.helpers for *_, each in self.rules)
        self.clauses = sum(each.clauses for *_, each in self.rules)
        self.clauses += len(circuit.required) + len(circuit.goals)
        if self.clauses > MOST_CLAUSES:
            raise InputError(
                f"the model has {self.clauses:,} clauses, about "
                f"{self.clauses * BYTES_PER_CLAUSE / 1e9:,.0f} GB, but the limit is "
                f"{MOST_CLAUSES:,}; lower `batch`, or encode as opb or cpsat"
            )

    def content(self, comments: Sequence[str] = ()) -> Iterator[str]:
        """Yield the text of the file."""
        yield from (f"c {comment}\n" for comment in comments)
        hard = str(sum(self.circuit.goals.values()) + 1) if self.old_header else "h"
        if self.old_header:
            yield f"p wcnf {self.variables} {self.clauses} {hard}\n"
        yield from (f"{weight} {literal} 0\n" for literal, weight in self.circuit.goals.items())
        yield from (f"{hard} {literal} 0\n" for literal in self.circuit.required)
        first = self.circuit.variables + 1
        for literal, rule, (text, helpers, _) in self.rules:
            names = map(str, (-literal, *rule.literals, *range(first, first + helpers)))
            yield text.format(hard, *names).replace("--", "")
            first += helpers


class Opb:
    """An OPB file has linear constraints, in the strict form that has no negated variables.

    Nor can its objective hold a constant, so each goal has a further variable for being missed.
    """

    def __init__(self, circuit: Circuit, dialect: Dialect) -> None:
        self.circuit, self.variables = circuit, circuit.variables + len(circuit.goals)
        # The header of 2024 has two more fields, which clasp 3.3 reads only as a comment.
        self.separator = "" if dialect.old_header is False else "* "

    def content(self, comments: Sequence[str]) -> Iterator[str]:
        """Yield the text of the file."""
        circuit, missed = self.circuit, range(self.circuit.variables + 1, self.variables + 1)
        rules = [*circuit.implications()]
        rules += [(-n, AtLeast(1, (goal,))) for n, goal in zip(missed, circuit.goals, strict=True)]
        # No constraint's numbers add up to more than four times its inputs, or 4 if it has none.
        widest = max((len(rule.literals) for _, rule in rules), default=0)
        bits = max(4 * widest, 4, sum(circuit.goals.values())).bit_length()
        yield (
            f"* #variable= {self.variables} #constraint= {len(rules) + len(circuit.required)} "
            f"{self.separator}#equal= 0 intsize= {bits}\n"
        )
        yield from (f"* {comment}\n" for comment in comments)
        terms = zip(circuit.goals.values(), missed, strict=True)
        if circuit.goals:
            yield f"min: {' '.join(f'+{weight} x{number}' for weight, number in terms)} ;\n"
        for literal, (bound, inputs) in rules:
            yield _inequality([(bound, -literal), *((1, each) for each in inputs)], bound)
        yield from (_inequality([(1, literal)], 1) for literal in circuit.required)


class CpSatFile:
    """The file has the CP-SAT back end's model, as text if its name ends in "txt"."""

    def __init__(self, circuit: Circuit, suffix: str) -> None:
        self.circuit, self.variables, self.suffix = circuit, circuit.variables, suffix

    def content(self, comments: Sequence[str]) -> bytes:
        """Return the bytes of the file."""
        from bnnsolve.solvers.cpsat import model_of

        model = model_of(self.circuit).model
        model.name = "\n".join(comments)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"model{self.suffix}")
            if not model.export_to_file(str(path)):
                raise OSError(f"CP-SAT could not write its model to {folder}")
            return path.read_bytes()


def open_format(
    name: str, circuit: Circuit, dialect: Dialect, suffix: str
) -> Wcnf | Opb | CpSatFile:
    """Return the writer of the format with this name."""
    if name == "cpsat":
        return CpSatFile(circuit, suffix)
    return (Opb if name == "opb" else Wcnf)(circuit, dialect)


def _inequality(terms: list[tuple[int, int]], least: int) -> str:
    """Write a constraint. Each term is a factor and a literal, and "not x" is 1 - x."""
    left = (f"+{factor} x{each}" if each > 0 else f"-{factor} x{-each}" for factor, each in terms)
    return f"{' '.join(left)} >= {least - sum(factor for factor, each in terms if each < 0)} ;\n"
