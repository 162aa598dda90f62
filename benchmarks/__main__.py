"""python -m benchmarks [--quick] [TOPIC[:PART] ...]: measure what is missing, then report."""

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks.store import Section, Store

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results" / "benchmarks"
# Each is a module with `PARTS`, its measuring functions by name, and `sections(store)`.
TOPICS = ("contest", "tables", "devices", "certificates", "solvers", "budgets", "commands", "study")


def markdown(section: Section) -> str:
    """Lay out a section, or nothing if none of its rows is measured."""
    header, *body = section.rows
    lines = (f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))
    return f"\n## {section.title}\n\n{section.text}\n\n{''.join(lines)}" if body else ""


def main() -> None:
    """Measure the topics that were asked for, and write the page of figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC[:PART]", help=", ".join(TOPICS))
    parser.add_argument("--quick", action="store_true", help="one fold and short runs")
    parser.add_argument("--report", action="store_true", help="measure nothing")
    options = parser.parse_args()
    prefix = "quick-" if options.quick else ""
    stores = {name: Store(RESULTS / f"{prefix}{name}.jsonl", options.quick) for name in TOPICS}
    for asked in [] if options.report else options.topics or TOPICS:
        topic, _, part = asked.partition(":")
        if topic not in TOPICS:
            parser.error(f"unknown topic {topic!r}")
        parts = importlib.import_module(f"benchmarks.{topic}").PARTS
        for name in [part] if part else parts:
            try:
                parts[name](stores[topic])
            except FileNotFoundError as error:
                print(f"{topic}:{name} is skipped, since {error}", file=sys.stderr)

    processors = {entry["processor"] for store in stores.values() for entry in store.entries}
    text = (
        f"# Figures\n\nMeasured on 2 cores of: {'; '.join(sorted(processors))}. "
        "`python -m benchmarks` writes this page, and\n"
        "[Benchmarks](benchmarks.md) has the method.\n"
    )
    for topic, store in stores.items():
        if store.entries:
            sections = importlib.import_module(f"benchmarks.{topic}").sections(store)
            text += "".join(map(markdown, sections))
    page = RESULTS / "quick-figures.md" if options.quick else ROOT / "docs" / "figures.md"
    page.write_text(text, encoding="utf-8")
    print(f"wrote {page}")


if __name__ == "__main__":
    main()
