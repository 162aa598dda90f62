"""What `data` and `test` refer to: a file, a known set, or the embedded rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.files import checksum
from bnnsolve.tables import datasets, limits
from bnnsolve.tables.datasets import KNOWN, KnownSet
from bnnsolve.tables.layout import ParseHints
from bnnsolve.tables.read import read_table
from bnnsolve.tables.table import Table


class Reference(msgspec.Struct, frozen=True, kw_only=True):
    """What a stored file says of its data, so that the data can be found again."""

    source: str  # a known set's name, or an absolute path
    file: str
    sha256: str


@dataclass(frozen=True)
class Source:
    """Rows that are there to be read."""

    path: Path
    sha256: str
    known: KnownSet | None  # recognised by name or by checksum
    by_name: bool

    @staticmethod
    def open(data: str | None) -> "Source":
        """Open a file or a known set. None means the contest's two classes."""
        if data is None:
            return Source.contest(2)
        if (data in KNOWN or data in datasets.STAND_INS) and not Path(data).is_file():
            return Source._named(data)
        path = Path(data)
        if path.is_fifo() or path.is_char_device():
            # The checksum would use up a pipe, or never reach its end.
            raise InputError(f"{path} is a pipe or a device; save the rows to a file")
        limits.check_bytes(path, path.stat().st_size)
        sha256 = checksum(path)
        return Source(path, sha256, datasets.recognise(sha256), by_name=False)

    @staticmethod
    def contest(classes: int) -> "Source":
        """Open the user's contest file for two or ten classes, or else the embedded rows."""
        return Source._named(datasets.TEN_CLASS if classes == 10 else datasets.TWO_CLASS)

    @staticmethod
    def _named(name: str) -> "Source":
        known = KNOWN.get(name) or KNOWN[datasets.STAND_INS[name]]
        path = known.path(known.train)
        if not known.address:
            return Source(path, known.train.sha256, known, by_name=True)
        if name in datasets.STAND_INS and not path.exists():
            return Source._named(datasets.STAND_INS[name])
        for file in (known.train, *known.label_files[:1]):
            if not known.path(file).exists():
                raise InputError(
                    f"{known.path(file)} is missing; run `bnnsolve download {name}`, or "
                    f"{known.by_hand(file)}"
                )
        return Source(path, checksum(path), known, by_name=True)

    @staticmethod
    def find(data: Reference, owner: Path) -> "Source":
        """Open the unchanged data that `owner` names, where it was or where it may have moved."""
        known = datasets.recognise(data.sha256)
        moved = [
            data.file,
            str(datasets.data_folder() / data.file),
            str(owner.parent / data.source),
            str(owner.parent / data.file),
            *([known.name] if known else []),
            datasets.EMBEDDED_TEN,
        ]
        problem = "is missing"
        for address in (data.source, *moved):
            try:
                source = Source.open(address)
            except (ValueError, OSError):  # an InputError, or text that can be no file's name
                continue
            if source.sha256 == data.sha256:
                return source
            if address == data.source and not source.is_embedded:
                problem = "has changed since training"
        if data.sha256 in datasets.OLD_SAMPLE_SHA256:
            raise InputError(
                f"{owner} was made from the sample of bnnsolve 0.2.0 or earlier; make it again, or "
                "give that version's bnnsolve/data/sample/sample_train.txt.gz with `data`"
            )
        remedy = f"run `bnnsolve download {known.name}`, or " if known else ""
        raise InputError(
            f"the data of {owner}, {data.source}, {problem}; {remedy}give a file with `data`"
        )

    @property
    def is_embedded(self) -> bool:
        """Say whether the rows come with the package."""
        return self.known is not None and not self.known.address

    @property
    def name(self) -> str:
        """Return a short name, for titles."""
        return self.known.train.name if self.known and self.is_embedded else self.path.name

    @property
    def title(self) -> str:
        """Return what messages call the data."""
        return self.name if self.is_embedded else str(self.path)

    @property
    def reference(self) -> Reference:
        """Return what opens this source again from any folder."""
        address = self.known.name if self.known and self.by_name else str(self.path.resolve())
        file = address if self.is_embedded else self.path.name
        return Reference(source=address, file=file, sha256=self.sha256)

    @property
    def notes(self) -> list[str]:
        """List what someone who trains on these rows should know."""
        if not (self.by_name and self.known is KNOWN[datasets.TWO_CLASS]):
            return []
        return [
            f"the embedded rows are more than {self.path}: all 60,000 images, with nine times "
            f"the other digits; ask for them with `data={datasets.EMBEDDED}`"
        ]

    def official_test(self, columns: Columns) -> "Source | None":
        """Open the test file of a set that was given by name, but never for the contest."""
        if not (self.by_name and self.known and self.known.test):
            return None
        if columns.pixel_groups == "contest":
            return None
        return Source.open(str(self.known.path(self.known.test)))

    def with_defaults(self, columns: Columns) -> Columns:
        """Fill in the label of a known set."""
        two_classes = self.is_embedded and self.known is not KNOWN[datasets.EMBEDDED_TEN]
        if two_classes and columns.one_vs_rest not in (None, "0"):
            raise InputError(
                f"{self.title} set zero against the rest already; for another digit, give "
                f"`data={datasets.TEN_CLASS}`"
            )
        if columns.label is None and self.known:
            return replace(columns, label=self.known.label)
        return columns

    def class_weight(self, columns: Columns) -> Literal["balanced"] | None:
        """Return the default class weight: the judge shows two classes equally often."""
        digits = self.sha256 == datasets.TEN_CLASS_SHA256 or columns.pixel_groups == "contest"
        halved = digits and columns.one_vs_rest is not None
        return "balanced" if halved or self.known is KNOWN[datasets.EMBEDDED] else None

    def read(self, header: bool | None = None, hints: ParseHints | None = None) -> Table:
        """Read the rows."""
        if self.known and self.is_embedded:
            return datasets.embedded_table(self.known.name)
        table = replace(read_table(self.path, header, hints), source=self.title)
        if self.known and len(self.known.column_names) == len(table.columns) and not table.named:
            return table.renamed(self.known.column_names)
        return table
