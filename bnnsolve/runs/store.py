"""Models on disk: a record, which is a whole model, and the weights file that is made from it."""

import codecs
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.errors import InputError
from bnnsolve.files import write_atomically
from bnnsolve.model import Model
from bnnsolve.network import CONTEST_INPUTS, CONTEST_PER_CLASS, Network
from bnnsolve.runs.record import (
    FORMAT,
    Record,
    StoredNetwork,
    decode_record,
    read_standing,
    record_bytes,
)
from bnnsolve.runs.replace import hidden_path, record_path, replace_both
from bnnsolve.runs.weights import (
    SPARSE_HEADING,
    bare_network,
    digest,
    format_signs,
    format_weights,
    read_weights,
)
from bnnsolve.tables import datasets
from bnnsolve.tables.images import image_column
from bnnsolve.tables.sources import Reference, Source
from bnnsolve.tables.table import Table
from bnnsolve.training.dataset import Start

BEST = "best.txt"
WEIGHTS = "weights.txt"
SAMPLE_WARNING = (
    "These weights come from the sample that bnnsolve 0.2.0 embedded, and cannot be submitted: "
    "the judge's inputs differ, so they would score at chance. Train again."
)


@dataclass(frozen=True)
class StoredModel:
    """A model with its record. Bare weights have no record: their inputs are the row's bits."""

    path: Path
    model: Model
    record: Record | None = None
    content: bytes = b""  # of the record's file, so that a copy keeps every key and the seal

    def write(self, path: Path) -> "StoredModel":
        """Write the weights and their record. A failure or a kill leaves the old two or the new."""
        if path.suffix == ".json":
            raise InputError(f"{path} would be the name of the record; end it in .txt")
        replace_both(path, format_weights(self.model.network), self.content)
        return replace(self, path=path)

    def save(self, path: Path) -> None:
        """Write the model as one file, which every command takes."""
        write_atomically(path, self.whole_record())

    def whole_record(self) -> bytes:
        """Return the record as a file that needs no weights beside it."""
        if not self.record:
            raise InputError(f"{self.path} is bare weights, with no record to save; copy that file")
        network = StoredNetwork.of(self.model.network)
        whole = msgspec.structs.replace(self.record, format=FORMAT, network=network)
        return self.content if self.record.network else record_bytes(whole)

    @property
    def files(self) -> list[Path]:
        """Return the files that belong to the model, which no output may replace."""
        return [self.path, record_path(self.path), self.path.with_suffix(".txt")]

    @property
    def notes(self) -> list[str]:
        """Say what a user of this model should know."""
        beside = record_path(self.path)
        ignored = not self.record and beside.is_file()
        return [f"{beside} describes other weights, so it is ignored"] if ignored else []

    @property
    def from_sample(self) -> bool:
        """Say whether the weights were trained on the sample that 0.2.0 embedded."""
        return bool(self.record and self.record.data.sample)

    def as_start(self) -> Start:
        """Return the model as the start of another run."""
        start = Start(self.model, str(self.path))
        return (
            replace(start, rows_seen=(*self.record.training.rows_seen,)) if self.record else start
        )

    def trained_on(self, source: Source) -> bool:
        """Say whether a source has the very rows that the record names."""
        same_file = self.record and self.record.data.sha256 == source.sha256
        return bool(same_file or (source.is_embedded and self._from_contest_images))

    @property
    def _from_contest_images(self) -> bool:
        """MNIST's training images in the contest's groups are the embedded rows."""
        from_mnist = self.record and self.record.data.source == "mnist"
        return bool(from_mnist and self.model.suits_the_judge)

    def training_source(self) -> Source:
        """Find the data that the record names, provided that it is unchanged."""
        if self._from_contest_images:
            two = self.model.network.architecture.classes == 2
            return Source.open(datasets.EMBEDDED if two else datasets.EMBEDDED_TEN)
        if self.record and (data := self.record.data).sha256:
            return Source.find(msgspec.convert(data, Reference, from_attributes=True), self.path)
        if not self.record and self.model.network.architecture.suits_the_judge:
            return Source.contest(self.model.network.architecture.classes)
        raise InputError(f"{self.path} has no record that names its data; give a file with `data`")

    def read(self, source: Source, header: bool | None = None) -> Table:
        """Read rows in the light of what the model knows, and the training file as in training."""
        if self.record:
            if header is None and self.trained_on(source):
                header = self.record.data.header
            return source.read(header, self.model.encoder.hints)
        table, shape = source.read(header), self.model.network.architecture
        if image_column(table) and shape.inputs == CONTEST_INPUTS:
            return table
        if any(column.words.all() for column in table.columns):
            raise InputError(
                f"{self.path} has no record of its own ({record_path(self.path)}), "
                f"which says how to encode the text in {source.title}"
            )
        if len(table.columns) - shape.inputs not in (0, 1):
            raise InputError(
                f"{self.path} has lines of {shape.inputs} weights, but the width of {source.title} "
                f"is {len(table.columns)} columns"
            )
        return table


def open_model(path: Path, per_class: int | None = None) -> StoredModel:
    """Open weights, a record, a saved model, a run's folder, or a folder with a best.txt."""
    path = _weights_in(path) if path.is_dir() else path
    while True:
        version = _version(path)
        # A writer may replace these weights, and clear their record away, while they are read.
        try:
            stored = _open_file(path, path.read_bytes(), per_class)
        except InputError:
            if _version(path) == version:
                raise
        else:
            if stored.record or _version(path) == version:
                break
    if per_class not in (None, has := stored.model.network.architecture.per_class):
        raise InputError(f"{path} has {has} perceptrons per class, not {per_class}")
    return stored


def open_whole_record(content: bytes) -> StoredModel:
    """Open what `whole_record` returned."""
    return replace(_open_file(Path("pickled.json"), content, None), path=Path())


def refuse_to_replace_stranger(path: Path) -> None:
    """Refuse to put a record in the place of some other JSON file."""
    try:
        if path.exists():
            read_standing(path)
    except InputError:
        raise InputError(f"the record would overwrite {path}; choose another `output`") from None


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device; save the model to a file")
    return status.st_ino, status.st_mtime_ns


def _weights_in(folder: Path) -> Path:
    for name in (WEIGHTS, BEST):
        if (folder / name).is_file():
            return folder / name
    runs = sorted(path.parent for path in folder.glob(f"*/{WEIGHTS}"))
    hint = f"; name one of its runs, such as {runs[-1]}" if runs else ""
    raise InputError(f"{folder} holds no {WEIGHTS} or {BEST}{hint}")


def _open_file(path: Path, content: bytes, per_class: int | None) -> StoredModel:
    if path.suffix == ".json" or content.lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(b"{"):
        record = decode_record(path, content)
        if record.network:
            return _with_record(path, record, content)
        # A record of format 1 is not a whole model.
        weights = path.with_suffix(".txt")
        if stored := _find_record(weights, format_signs(read_weights(weights))):
            return stored
        raise InputError(f"{path} describes other weights than those in {weights}")

    text = "".join(f"{line}\n" for line in content.decode("utf-8-sig", "replace").splitlines())
    if stored := _find_record(path, text):
        return stored
    if SPARSE_HEADING in text:
        raise InputError(
            f"{path} only lists a sparse network; the model is its record, {record_path(path)}, "
            "which is missing or describes other weights"
        )
    signs = read_weights(path)
    if stored := _find_record(path, format_signs(signs)):
        return stored
    network = bare_network(path, signs, per_class or CONTEST_PER_CLASS)
    shape = network.architecture
    return StoredModel(path, Model(network, Encoder.for_bits(shape.inputs, shape.classes)))


def _find_record(path: Path, weights: str) -> StoredModel | None:
    """Find the record of the weights at `path`, given their text as bnnsolve writes it."""
    checksum = digest(weights)
    # A record is hidden, then visible, then hidden again, so it cannot slip past all these looks.
    for place in (record_path(path), hidden_path(path, checksum)) * 2:
        with suppress(FileNotFoundError):
            if place.is_file():
                record = decode_record(place, content := place.read_bytes())
                if record.weights.sha256 == checksum:
                    return _with_record(path, record, content, weights)
    return None


def _with_record(path: Path, record: Record, content: bytes, weights: str = "") -> StoredModel:
    shape, damaged = record.weights.architecture, f"{record_path(path)}: the record is damaged"
    if record.network:
        network = record.network.network(shape)
        if digest(format_weights(network)) != record.weights.sha256:
            raise InputError(f"{damaged}: its network does not match its checksum")
    else:
        signs = np.loadtxt(weights.splitlines(), np.int8, ndmin=2)
        if signs.shape != shape.shape:
            raise InputError(f"{damaged}: it gives {path} another shape")
        network = Network(shape, signs)
    return StoredModel(path, Model(network, record.encoder, record.calibration), record, content)
