"""What `--data` and `--test` refer to."""

from dataclasses import dataclass, replace
from pathlib import Path

from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.files import checksum
from bnnsolve.tables import datasets, limits
from bnnsolve.tables.datasets import KNOWN, KnownSet
from bnnsolve.tables.layout import Familiar
from bnnsolve.tables.read import read_table
from bnnsolve.tables.table import Table


@dataclass(frozen=True)
class Source:
    path: Path
    sha256: str
    known: KnownSet | None  # recognised by name or by checksum
    by_name: bool

    @staticmethod
    def open(data: str | None) -> "Source":
        """A file, the name of a known set, or None for the contest file or else the sample."""
        name = datasets.default_name() if data is None else data
        if name in KNOWN and (data is None or not Path(name).is_file()):
            known = KNOWN[name]
            path = known.path(known.train)
            if not path.exists():
                raise InputError(
                    f"{path} is missing; run `bnnsolve download {name}`, or "
                    f"{known.by_hand(known.train)}"
                )
            return Source(path, checksum(path), known, by_name=True)
        path = Path(name)
        if path.is_fifo() or path.is_char_device():
            # The checksum would use up a pipe, or never reach its end.
            raise InputError(f"{path} is a pipe or a device; save the rows to a file")
        limits.check_bytes(path, path.stat().st_size)
        sha256 = checksum(path)
        return Source(path, sha256, datasets.recognise(sha256), by_name=False)

    @staticmethod
    def find(data: dict[str, str], owner: Path) -> "Source":
        """The unchanged data that a stored file names, where it was or where it may have moved."""
        known = datasets.recognise(data["sha256"])
        moved = [
            data["file"],
            str(datasets.data_folder() / data["file"]),
            str(owner.parent / data["source"]),
            str(owner.parent / data["file"]),
            *([known.name] if known else []),
        ]
        problem = "is missing"
        for address in (data["source"], *moved):
            try:
                source = Source.open(address)
            except (ValueError, OSError):  # an InputError, or text that can be no file's name
                continue
            if source.sha256 == data["sha256"]:
                return source
            if address == data["source"]:
                problem = "has changed since training"
        raise InputError(
            f"the data of {owner}, {data['source']}, {problem}; give a file with --data"
        )

    @property
    def is_sample(self) -> bool:
        return self.known is KNOWN[datasets.SAMPLE]

    @property
    def address(self) -> str:
        """What opens this source again from any folder."""
        return self.known.name if self.known and self.by_name else str(self.path.resolve())

    @property
    def title(self) -> str:
        return f"the embedded sample ({self.path.name})" if self.is_sample else str(self.path)

    def official_test(self) -> "Source | None":
        if not (self.by_name and self.known and self.known.test):
            return None
        return Source.open(str(self.known.path(self.known.test)))

    def with_default_label(self, columns: Columns) -> Columns:
        if columns.label is None and self.known:
            return replace(columns, label=self.known.label)
        return columns

    def read(self, header: bool | None = None, familiar: Familiar | None = None) -> Table:
        table = replace(read_table(self.path, header, familiar), source=self.title)
        if self.known and len(self.known.column_names) == len(table.columns) and not table.named:
            return table.renamed(self.known.column_names)
        return table
