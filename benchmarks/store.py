"""Measurements on disk: a line of JSON each, appended as they are made."""

import json
from pathlib import Path
from statistics import mean

from benchmarks.suite import Case


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self.figures = {
            json.dumps(entry.pop("case"), sort_keys=True): entry for entry in map(json.loads, lines)
        }

    def add(self, key: str, figures: dict) -> None:
        self.figures[key] = figures
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write(json.dumps({"case": json.loads(key), **figures}) + "\n")

    def of(self, case: Case) -> list[dict]:
        keys = (case.key(fold, seed) for fold in range(case.folds) for seed in range(case.seeds))
        return [self.figures[key] for key in keys if key in self.figures]

    def mean(self, case: Case, name: str) -> float:
        return mean(figures[name] for figures in self.of(case))
