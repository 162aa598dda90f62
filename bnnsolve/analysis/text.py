"""Certificates, explanations and rules as lines for people to read."""

import statistics
from collections.abc import Iterator
from itertools import groupby

from bnnsolve.analysis.results import Certificate, Certificates, Explanation, Overview, Rule, Stage

STAGES: dict[Stage, str] = {
    "bounds": "bounds and a greedy attack",
    "search": "the compiled search",
    "cpsat": "CP-SAT",
    "maxsat": "MaxSAT",
}
MOST_LISTED = 20  # rows of a summary, or columns of a ranking


def changes(count: int) -> str:
    """Count changes in words."""
    return f"{count} change{'s' * (count != 1)}"


def summary(result: Certificates) -> Iterator[str]:
    """Yield the distribution, the certified accuracy, and what each stage settled."""
    rows, levels = result.rows, result.distribution
    asked = f" of {result.rows_asked:,} (interrupted)" if result.interrupted else ""
    yield (
        f"rows: {len(rows):,}{asked}; {len(rows) - result.unproved:,} proved, "
        f"{result.unproved:,} unproved, in {result.seconds:.1f} s"
    )
    if not rows:
        return
    counts = [f"{n:,} by {words}" for s, words in STAGES.items() if (n := result.settled_by.get(s))]
    yield f"settled: {', '.join(counts) or 'none'}"
    if result.flips is not None:
        robust, accuracy = sum(bool(each.robust) for each in rows), result.certified_accuracy
        yield f"proved to keep their class under {changes(result.flips)}: {robust:,} rows"
        if accuracy is not None:
            yield f"certified accuracy at {changes(result.flips)}: {accuracy:.2f}%"
    elif exact := [each.flips for each in rows if each.flips]:
        yield (
            f"fewest changes that alter the class: median {statistics.median(exact):g}, "
            f"from {min(exact)} to {max(exact)}"
        )
    if fixed := sum(each.lower is None for each in rows):
        yield f"no change can alter the class: {fixed:,} rows"

    labelled = levels[0].certified_accuracy is not None
    yield ""
    yield f"changes  fewest for  class kept{'  certified accuracy' * labelled}"
    for level in levels:
        line = f"{level.flips:7d}  {level.rows:10,d}  {level.certified:9.2f}%"
        yield f"{line}  {level.certified_accuracy:17.2f}%" if labelled else line

    listed = rows if len(rows) <= MOST_LISTED else [each for each in rows if not each.proved]
    if listed:
        yield ""
    for each in listed[:MOST_LISTED]:
        yield f"row {each.row} ({each.predicted}): {nearest(each)}"
    if len(listed) > MOST_LISTED:
        yield f"and {len(listed) - MOST_LISTED:,} more unproved rows"


def nearest(certificate: Certificate) -> str:
    """Say what it takes to alter a row's class, and how much of that is proved."""
    lower, witness = certificate.lower, certificate.witness
    if lower is None:
        return "no change can alter the class"
    doubt = "" if certificate.proved else " (unproved)"
    if witness is None:
        return f"it takes at least {changes(lower)}{doubt}"
    count = changes(len(witness.changes))
    count = count if lower == certificate.upper else f"{lower} to {count}{doubt}"
    return f"{count} to {witness.predicted}: {'; '.join(each.text for each in witness.changes)}"


def reasons(explanation: Explanation) -> Iterator[str]:
    """Yield a row's conditions, and the smallest change that gives another class."""
    opening = f"row {explanation.row} is {explanation.predicted}"
    if explanation.conditions:
        yield f"{opening}, and so is every row in which:"
        yield from (f"  {each.text}" for each in explanation.conditions)
    else:
        yield f"{opening}, as is every row"
    if not explanation.minimal:
        yield "  (these suffice, but it is unproved that all are needed; raise the time limit)"
    yield f"another class: {nearest(explanation.nearest)}"


def outline(overview: Overview) -> Iterator[str]:
    """Yield a network's rules class by class, and its most important columns."""
    if overview.rules is None:
        yield "Each perceptron of a binary network weighs every input, so it has no short rules."
    else:
        yield "The class with the most votes wins, and a tie goes to the first in sorted order."
        for name, rules in groupby(overview.rules, key=lambda rule: rule.predicted):
            yield from ("", f"{name} gets")
            for rule in rules:
                yield from _rule(rule)
    if overview.columns is not None:
        yield from ("", "rows whose class changes when a column is shuffled:")
        yield from (f"{each.changed:7.2f}%  {each.name}" for each in overview.columns[:MOST_LISTED])
        if len(overview.columns) > MOST_LISTED:
            yield f"and {len(overview.columns) - MOST_LISTED:,} more"


def _rule(rule: Rule) -> Iterator[str]:
    votes, count = f"  {rule.votes} vote{'s' * (rule.votes > 1)}", len(rule.conditions)
    if count <= 1:
        yield f"{votes} if {rule.conditions[0]}" if count else f"{votes} always"
        return
    share = {1: "any", count: "all"}.get(rule.at_least, f"at least {rule.at_least}")
    yield f"{votes} if {share} of these {count} hold{'s' * (rule.at_least == 1)}:"
    yield from (f"      {condition}" for condition in rule.conditions)
