"""The data sets that bnnsolve knows by name, and how to fetch them."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bnnsolve.errors import InputError
from bnnsolve.files import checksum, read_bytes
from bnnsolve.tables import images
from bnnsolve.tables.table import Column, Table

TWO_CLASS, TEN_CLASS = "mnist2class", "mnist10class"
EMBEDDED, EMBEDDED_TEN, SMALL = "embedded", "embedded10", "embedded-small"
STAND_INS = {TWO_CLASS: EMBEDDED, TEN_CLASS: EMBEDDED_TEN, "sample": EMBEDDED}  # for absent files
TEN_CLASS_SHA256 = "708093ff731cd90a18294c407718d6d4982c883c27b78b7d3309ee5e5a78e0a9"
# Versions up to 0.2.0 embedded these two files, whose bits are not the contest's.
OLD_SAMPLE_SHA256 = (
    "1186f7d9042c36800ea31190619c4016cf9d861dedab8a5f57384689ba0b9dd9",
    "924d8d45bb526664c40b0e933773dc3a2ad7f8186b2fdefb825cd721d1884c56",
)
MOST_DOWNLOADED_BYTES = 10**8  # more than any known file has

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
_KATTIS_COPY = (
    "https://raw.githubusercontent.com/RussellDash332/kattis/"
    "3f517ae2f30986709bbf780b83156ffd3757fee6"
    "/src/{}-Class%20Binary%20Neural%20Network%20for%20Handwritten%20Digits/"
)


@dataclass(frozen=True)
class KnownFile:
    """A file of a known set. An embedded one has the checksum of its rows as a contest file."""

    name: str
    sha256: str


@dataclass(frozen=True)
class KnownSet:
    """A data set that `data` may name."""

    name: str
    train: KnownFile
    test: KnownFile | None = None
    label_files: Sequence[KnownFile] = ()
    address: str = ""  # of the folder that holds the files; empty for embedded rows
    gzipped: bool = False  # at that address; checksums are those of the unpacked files
    page: str = ""  # where a person finds them, if not at the address
    label: str | None = None
    column_names: Sequence[str] = ()
    published: str = ""

    @property
    def files(self) -> list[KnownFile]:
        """List every file of the set."""
        return [self.train, *([self.test] if self.test else []), *self.label_files]

    def path(self, file: KnownFile) -> Path:
        """Return where a file lies, or should be put."""
        if not self.address:
            return images.CONTEST_FILE
        plain, packed = (data_folder() / (file.name + ending) for ending in ("", ".gz"))
        return packed if packed.exists() and not plain.exists() else plain

    def served_name(self, file: KnownFile) -> str:
        """Return what a file is called at the set's address."""
        return file.name + ".gz" * self.gzipped

    def by_hand(self, file: KnownFile) -> str:
        """Say how to get a file without `download`."""
        return (
            f"get {self.served_name(file)} from {self.page or self.address} and put it in "
            f"{data_folder()}{os.sep}"
        )


KNOWN = {
    known.name: known
    for known in (
        KnownSet(
            EMBEDDED,
            KnownFile(
                "the embedded two-class rows",
                "ddd3ce3876fb4024455fab60a5973c9d1d9f685a5d89238b6f610352bba7bd30",
            ),
        ),
        KnownSet(
            SMALL,
            KnownFile(
                "the small embedded set",
                "743618d977ec3356a86968e5d55ae9e7855c6c836c4e7e121870548c661903f0",
            ),
        ),
        KnownSet(EMBEDDED_TEN, KnownFile("the embedded ten-class rows", TEN_CLASS_SHA256)),
        KnownSet(
            TWO_CLASS,
            KnownFile(
                "mnist2_train.txt",
                "f6151f1e3af4f574e7d4c4a57b5d2fe869fa69f57c6fa8a9ccf680936a928921",
            ),
            address=_KATTIS_COPY.format("Two"),
            page="the attachments of https://open.kattis.com/problems/mnist2class",
        ),
        KnownSet(
            TEN_CLASS,
            KnownFile("mnist10_train.txt", TEN_CLASS_SHA256),
            address=_KATTIS_COPY.format("Multi"),
            page="the attachments of https://open.kattis.com/problems/mnist10class",
        ),
        KnownSet(
            "mnist",
            KnownFile(
                "train-images-idx3-ubyte",
                "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            ),
            KnownFile(
                "t10k-images-idx3-ubyte",
                "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            ),
            label_files=(
                KnownFile(
                    "train-labels-idx1-ubyte",
                    "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
                ),
                KnownFile(
                    "t10k-labels-idx1-ubyte",
                    "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
                ),
            ),
            address="https://storage.googleapis.com/cvdf-datasets/mnist/",
            gzipped=True,
        ),
        KnownSet(
            "pendigits",
            KnownFile(
                "pendigits.tra", "e2b9eb9f0d0467e2b64a4816a3420edf2b8043447576f4b84337aba44a9f97d3"
            ),
            KnownFile(
                "pendigits.tes", "8bd03229c5c5291fefe43e45465dd948d2645bf23328b9d993e0b777666b2015"
            ),
            address=_UCI + "pendigits/",
            published="k-NN (k = 3) errs on 2.20% of the official test file (pendigits.names).",
        ),
        KnownSet(
            "optdigits",
            KnownFile(
                "optdigits.tra", "e1b683cc211604fe8fd8c4417e6a69f31380e0c61d4af22e93cc21e9257ffedd"
            ),
            KnownFile(
                "optdigits.tes", "6ebb3d2fee246a4e99363262ddf8a00a3c41bee6014c373ed9d9216ba7f651b8"
            ),
            address=_UCI + "optdigits/",
            published="k-NN (k = 1) errs on 2.00% of the official test file (optdigits.names).",
        ),
        KnownSet(
            "splice",
            KnownFile(
                "splice.data", "ebbae10c85d3c285e2a2489a37e42bc2ee8d91d15005e391a9962fa3389a114f"
            ),
            address=_UCI + "molecular-biology/splice-junction-gene-sequences/",
            label="class",
            column_names=("class", "name", "sequence"),
            published=(
                "In ten-fold cross-validation on 1,000 rows, backpropagation has errors of 5.29%, "
                "5.74% and 10.75% on the classes N, EI and IE, about 7% in all (splice.names)."
            ),
        ),
        KnownSet(
            "housing",
            KnownFile(
                "housing.data", "baadf72995725d76efe787b664e1f083388c79ba21ef9a7990d87f774184735a"
            ),
            address=_UCI + "housing/",
            column_names=(
                *("CRIM", "ZN", "INDUS", "CHAS", "NOX", "RM", "AGE", "DIS"),
                *("RAD", "TAX", "PTRATIO", "B", "LSTAT", "MEDV"),
            ),
        ),
    )
}


def data_folder() -> Path:
    """Return the folder that known sets are downloaded to."""
    return Path(os.environ.get("BNNSOLVE_DATA", "data"))


def recognise(sha256: str) -> KnownSet | None:
    """Return the known set that a file belongs to, wherever it lies."""
    sets = (k for k in KNOWN.values() if k.address and sha256 in [f.sha256 for f in k.files])
    return next(sets, None)


def embedded_table(name: str) -> Table:
    """Return the rows of an embedded set, labelled as in the contest's files."""
    _, bits, digits = images.contest()
    labels = digits if name == EMBEDDED_TEN else np.sign(digits)
    if name == SMALL:
        zeros, others = np.flatnonzero(digits == 0), np.flatnonzero(digits)
        rows = np.sort(np.append(zeros, others[: len(zeros)]))
        bits, labels = bits[rows], labels[rows]
    columns = [*images.bit_columns(bits), Column.of(str(bits.shape[1]), labels)]
    return Table.of(KNOWN[name].train.name, columns, named=False)


def download(name: str, mirror: str | None = None) -> list[Path]:
    """Fetch the files of a known set that are not in the data folder yet, and list them all."""
    names = [known.name for known in KNOWN.values() if known.address]
    if name not in names:
        raise InputError(f"unknown data set {name!r}; choose from {', '.join(names)}")
    known = KNOWN[name]
    address = mirror.rstrip("/") + "/" if mirror else known.address
    paths = [data_folder() / file.name for file in known.files]
    for file, path in zip(known.files, paths, strict=True):
        if path.is_file() and checksum(path) == file.sha256:
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(prefix=".", dir=path.parent)
        except OSError as error:
            raise InputError(
                f"cannot write to {path.parent} ({error.strerror}); set BNNSOLVE_DATA to another "
                "folder"
            ) from None
        with scratch as folder:
            _fetch(known, file, address, Path(folder)).replace(path)
    return paths


def _fetch(known: KnownSet, file: KnownFile, address: str, folder: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    name, unpacked = known.served_name(file), folder / file.name
    try:
        pooch.retrieve(address + name, None, name, folder)
    except OSError as error:
        cause = f"could not fetch {address}{name} ({type(error).__name__})"
        raise InputError(f"{cause}; {known.by_hand(file)}") from None
    except ValueError:
        raise InputError(f"{address}{name} is no web address; {known.by_hand(file)}") from None
    with suppress(InputError):  # A damaged gzip file has the wrong checksum too.
        unpacked.write_bytes(read_bytes(folder / name, MOST_DOWNLOADED_BYTES))
        if checksum(unpacked) == file.sha256:
            return unpacked
    raise InputError(f"{address}{name} has the wrong checksum; {known.by_hand(file)}")
