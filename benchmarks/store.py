"""Measurements on disk: a line of JSON each, appended as they are made."""

import json
import platform
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bnnsolve.tables.datasets import data_folder

Figures = dict[str, Any]


class Section(NamedTuple):
    """A table of the page of figures. Its title is the question that it answers."""

    title: str
    text: str  # what was run, and what the table shows
    rows: Iterable[list[str]]  # the header comes first


@dataclass
class Store:
    """The measurements of one topic."""

    path: Path
    quick: bool = False  # a trial of the benchmark itself, with one fold and short runs
    entries: list[Figures] = field(init=False)

    def __post_init__(self) -> None:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        self.entries = [json.loads(line) for line in lines]

    def find(self, **case: Any) -> list[Figures]:
        """Return the measurements that have all the given values."""
        return [entry for entry in self.entries if case.items() <= entry.items()]

    def measure(self, run: Callable[[], Figures], **case: Any) -> Figures:
        """Return the figures of a case, and call `run` only if they are not stored yet."""
        if not self.find(**case):
            entry = case | run() | {"processor": processor()}
            self.entries.append(entry)
            with self.path.open("a") as file:
                file.write(json.dumps(entry) + "\n")
            print(json.dumps(entry)[:200], flush=True)
        return self.find(**case)[0]


def processor() -> str:
    """Name this machine's processor."""
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    names = re.findall(r"(?m)^(?:model name|cpu family)\s*: (.*)", text)[:2]
    return f"{names[1]}, family {names[0]}" if len(names) == 2 else platform.processor()


def find_file(name: str) -> Path:
    """Find a public data file anywhere under the data folder."""
    found = sorted(data_folder().rglob(name))
    if not found:
        raise FileNotFoundError(f"{name} is not under {data_folder()}")
    return found[0]
