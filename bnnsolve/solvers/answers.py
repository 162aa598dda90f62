"""What another solver printed, and whether it holds. Only a proof is taken on trust."""

import re
from typing import NamedTuple

from bnnsolve.solvers.circuit import Solution, Status, Subproblem

LITERAL = re.compile(r"(-?)x?([0-9]{1,12})")
NUMBER = re.compile(r"-?[0-9]{1,18}")


class BadAnswer(ValueError):
    """The message completes a sentence that begins with the answer's name."""


class Answer(NamedTuple):
    true: set[int] | None  # a literal for each variable that has a value
    cost: int | None
    verdict: str  # of the `s` line


def read_answer(text: str) -> Answer:
    """The last model of the `o`, `s` and `v` lines, or of CP-SAT's response as text."""
    if "\0\n\0" in text:
        raise BadAnswer("is not UTF-8 text; save it as UTF-8")
    if re.search(r"(?m)^status: \w+\s*$", text):
        text = _as_lines(text)
    values: list[str] | None = None
    cost, verdict, previous = None, "", ""
    for line in text.splitlines():
        kind, *words = line.split() or [previous]
        if kind == "v" and previous == "v" and values is not None:
            values += words
        elif kind == "v":
            values = words
        elif kind == "o" and len(words) == 1 and NUMBER.fullmatch(words[0]):
            cost = int(words[0])
        elif kind == "s":
            verdict = " ".join(words)
        previous = kind
    return Answer(None if values is None else _literals(values), cost, verdict)


def _as_lines(response: str) -> str:
    values = re.findall(r"-?\d+", " ".join(re.findall(r"(?m)^solution: (\[[^]]*|.*)", response)))
    costs = re.findall(r"(?m)^objective_value: (\S+)", response) or ["0"]
    proved = re.search(r"(?m)^status: OPTIMAL", response)
    return (
        f"o {costs[0]}\n{'s OPTIMUM FOUND' * bool(proved)}\n{'v ' * bool(values)}{''.join(values)}"
    )


def _literals(words: list[str]) -> set[int]:
    """Either a string of a 0 or 1 for each variable, or signed numbers such as -7 or x8."""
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


def checked(answer: Answer, problem: Subproblem, variables: int) -> Solution:
    """`variables` counts those of the file, which may have more than the subproblem."""
    true = answer.true
    if answer.verdict == "UNSATISFIABLE":
        raise BadAnswer("says that the model is unsatisfiable, but this one has solutions")
    if true is None:
        said = f" (it says {answer.verdict[:40]!r})" if answer.verdict else ""
        raise BadAnswer(f"has no v line, so no solution{said}")
    if (highest := max(map(abs, true), default=0)) > variables:
        raise BadAnswer(f"belongs to another model: it has {highest} variables, not {variables}")
    if len(true) < variables:
        raise BadAnswer(
            f"is cut short, or belongs to another model: it has values for {len(true)} "
            f"of {variables} variables"
        )
    if not true.issuperset(problem.required) or any(
        literal in true and not rule.holds(true) for literal, rule in problem.implications()
    ):
        raise BadAnswer("belongs to another model: it breaks a constraint of this one")
    chosen, proved = problem.chosen_in(true), answer.verdict == "OPTIMUM FOUND"
    # A solver need not claim every goal that its weights meet, unless it calls them optimal.
    cost = problem.cost(chosen)
    if answer.cost is not None and (answer.cost < cost or (proved and answer.cost > cost)):
        raise BadAnswer(
            f"belongs to another model: it claims the cost {answer.cost}, but here it costs {cost}"
        )
    if proved or cost == 0:
        return Solution(Status.OPTIMAL, chosen, cost)
    return Solution(Status.FEASIBLE, chosen)
