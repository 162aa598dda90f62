"""What another solver printed, and whether it holds. Only a proof is taken on trust."""

import re
from typing import NamedTuple

from bnnsolve.solvers.circuit import Circuit, Solution, Status

LITERAL = re.compile(r"(-?)x?([0-9]{1,12})")
NUMBER = re.compile(r"-?[0-9]{1,18}")
NOT_UNSATISFIABLE = "says that the model is unsatisfiable, but this one has solutions"


class BadAnswer(ValueError):
    """The message completes a sentence that begins with the answer's name."""


class Answer(NamedTuple):
    """An answer is what a solver's output says."""

    true: set[int] | None  # a literal for each variable that has a value
    cost: int | None
    verdict: str  # of the `s` line, or "UNKNOWN" if there is none


def read_answer(text: str) -> Answer:
    """Read the `o`, `s` and `v` lines, or CP-SAT's response as text.

    The `v` lines are joined, whatever lies between them. But some solvers print every model that
    they find, so a new cost, or a line that starts again with the first variable, begins a new one.
    """
    if "\0\n\0" in text:
        raise BadAnswer("is not UTF-8 text; save it as UTF-8")
    if re.search(r"(?m)^status: \w+\s*$", text):
        text = _as_lines(text)
    values: list[str] | None = None
    cost, verdict, new_cost = None, "UNKNOWN", False
    for line in text.splitlines():
        kind, *words = line.split() or ["c"]
        if kind == "v":
            if values is None or (words and (new_cost or _starts_again(values, words))):
                values = []
            values += words
            new_cost = False
        elif kind == "o" and len(words) == 1 and NUMBER.fullmatch(words[0]):
            cost, new_cost = int(words[0]), True
        elif kind == "s":
            verdict = " ".join(words)
    return Answer(None if values is None else _literals(values), cost, verdict)


def _starts_again(values: list[str], words: list[str]) -> bool:
    if not values or not "".join(words).strip("01"):
        return False
    return values[0].lstrip("-") == words[0].lstrip("-")


def _as_lines(response: str) -> str:
    values = re.findall(r"-?\d+", " ".join(re.findall(r"(?m)^solution: (\[[^]]*|.*)", response)))
    costs = re.findall(r"(?m)^objective_value: (\S+)", response) or ["0"]
    verdicts = re.findall(r"(?m)^status: (OPTIMAL|INFEASIBLE)", response)
    verdict = {"OPTIMAL": "OPTIMUM FOUND", "INFEASIBLE": "UNSATISFIABLE"}.get("".join(verdicts))
    return f"o {costs[0]}\ns {verdict or 'UNKNOWN'}\n{'v ' * bool(values)}{''.join(values)}"


def _literals(words: list[str]) -> set[int]:
    """Read either a string of a 0 or 1 for each variable, or signed numbers such as -7 or x8."""
    if not (digits := "".join(words)).strip("01"):
        return {number if digit == "1" else -number for number, digit in enumerate(digits, 1)}
    true = set()
    for word in words:
        if not (match := LITERAL.fullmatch(word)):
            raise BadAnswer(f"has {word[:20]!r} in its v line, which is no literal")
        true.add(int(match[1] + match[2]))
    true.discard(0)
    if both := [literal for literal in true if -literal in true]:
        raise BadAnswer(f"is cut short or garbled: variable {max(both)} is both true and false")
    return true


def checked(answer: Answer, circuit: Circuit, variables: int) -> Solution:
    """Return the solution that an answer gives, or raise `BadAnswer`.

    `variables` counts those of the file, whose last ones may be helpers that the circuit lacks.
    """
    true, implications = answer.true, [*circuit.implications()]
    if answer.verdict == "UNSATISFIABLE":
        if circuit.allows([False] * circuit.choices):
            raise BadAnswer(NOT_UNSATISFIABLE)
        return Solution(Status.INFEASIBLE)
    if true is None:
        if answer.verdict == "UNKNOWN":
            return Solution(Status.UNKNOWN)
        raise BadAnswer(f"has no v line, so no solution (it says {answer.verdict[:40]!r})")
    if (highest := max(map(abs, true), default=0)) > variables:
        raise BadAnswer(f"belongs to another model: it has {highest} variables, not {variables}")
    # A solver need not know of a variable that no constraint or goal mentions.
    used = {*circuit.goals, *circuit.required, *[variables] * (variables > circuit.variables)}
    used.update(*(rule.literals for _, rule in implications))
    if any(literal not in true and -literal not in true for literal in used):
        raise BadAnswer(
            f"is cut short, or belongs to another model: it has values for {len(true)} "
            f"of {variables} variables"
        )
    if not true.issuperset(circuit.required) or any(
        literal in true and not rule.holds(true) for literal, rule in implications
    ):
        raise BadAnswer("belongs to another model: it breaks a constraint of this one")
    chosen, proved = circuit.chosen_in(true), answer.verdict == "OPTIMUM FOUND"
    # A solver need not claim every goal that its choices meet, unless it calls them optimal.
    cost = circuit.cost(chosen)
    if answer.cost is not None and (answer.cost < cost or (proved and answer.cost > cost)):
        raise BadAnswer(
            f"belongs to another model: it claims the cost {answer.cost}, but here it costs {cost}"
        )
    if proved or cost == 0:
        return Solution(Status.OPTIMAL, chosen, cost)
    return Solution(Status.FEASIBLE, chosen)
