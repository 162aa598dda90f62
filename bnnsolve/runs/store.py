"""Weights on disk, with the record that lies beside them under the same name."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from bnnsolve.arrays import Signs
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.errors import InputError
from bnnsolve.model import Model, binary_model, check_shape
from bnnsolve.runs.pair import read_pair, record_path, write_pair
from bnnsolve.runs.record import Record
from bnnsolve.search.settings import DEFAULT_PER_CLASS
from bnnsolve.tables.sources import Reference, Source
from bnnsolve.tables.table import Table

SAMPLE_WARNING = (
    "These weights come from the embedded sample and cannot be submitted: the judge's inputs "
    "differ, so they would score at chance. Run `bnnsolve download mnist2class` and train again."
)


@dataclass(frozen=True)
class Stored:
    path: Path
    weights: Signs
    record: Record | None  # None if there is none, or if it describes other weights

    @staticmethod
    def open(path: Path) -> "Stored":
        if path.suffix == ".json":
            raise InputError(f"{path} is a record; the weights are in {path.with_suffix('.txt')}")
        weights, record = read_pair(path)
        if record:
            claimed = record["weights"]
            if weights.shape != (claimed["classes"] * claimed["per_class"], claimed["inputs"]):
                raise InputError(
                    f"{record_path(path)}: the record is damaged: it gives {path} another shape"
                )
        return Stored(path, weights, record)

    def write(self) -> None:
        """Whenever this fails or is killed, `open` gives the old pair or the new one."""
        if self.path.suffix == ".json":
            raise InputError(f"{self.path} would be the name of the record; end it in .txt")
        write_pair(self.path, self.weights, self.record)

    @property
    def notes(self) -> list[str]:
        beside = record_path(self.path)
        ignored = not self.record and beside.is_file()
        return [f"{beside} describes other weights, so it is ignored"] if ignored else []

    @property
    def from_sample(self) -> bool:
        return bool(self.record and self.record["data"]["sample"])

    @property
    def encoder(self) -> Encoder | None:
        return Encoder.from_json(self.record["encoder"]) if self.record else None

    def network(self, per_class: int | None = None, widths: tuple[int, ...] = ()) -> Model:
        """Without a record, the inputs are taken as they are and the classes are numbered."""
        if encoder := self.encoder:
            assert self.record
            network = binary_model(self.weights, self.record["weights"]["per_class"], encoder)
            if per_class not in (None, stored := network.network.architecture.per_class):
                raise InputError(f"{self.path} has {stored} perceptrons per class, not {per_class}")
            return network
        per_class = per_class or DEFAULT_PER_CLASS
        check_shape(self.path, self.weights, per_class, widths)
        lines, width = self.weights.shape
        return binary_model(self.weights, per_class, Encoder.for_bits(width, lines // per_class))

    def read(
        self, source: Source, header: bool | None, per_class: int | None, labelled: bool
    ) -> tuple[Model, Table]:
        """The network, and a table that is read in the light of what the network knows."""
        encoder = self.encoder
        table = source.read(header, encoder.familiar if encoder else None)
        if not encoder and any(column.words.all() for column in table.columns):
            raise InputError(
                f"{self.path} has no record of its own ({record_path(self.path)}), "
                f"which says how to encode the text in {source.title}"
            )
        count = len(table.columns)
        return self.network(per_class, (count - 1,) if labelled else (count - 1, count)), table

    def trained_on(self, source: Source) -> bool:
        return bool(self.record and self.record["data"]["sha256"] == source.sha256)

    def read_examples(
        self, source: Source, header: bool | None, per_class: int | None
    ) -> tuple[Model, Table, Examples]:
        """Labelled rows. The training file is read as it was in training."""
        if self.record and self.trained_on(source) and header is None:
            header = self.record["data"]["header"]
        network, table = self.read(source, header, per_class, labelled=True)
        return network, table, Examples.encode(table, network.encoder)

    def training_source(self) -> Source:
        """The data that the record names, provided that it is unchanged."""
        if not self.record:
            if len(self.weights) == 30:
                return Source.open(None)
            raise InputError(
                f"{self.path} has no record that names its data; give the file with --data"
            )
        return Source.find(msgspec.convert(self.record["data"], Reference), self.path)
