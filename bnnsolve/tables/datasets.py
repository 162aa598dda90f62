"""The data sets that bnnsolve knows by name, and how to fetch them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bnnsolve.errors import InputError

SAMPLE = "sample"
CONTEST = "mnist2class"
SAMPLE_FOLDER = Path(__file__).parent / "sample"

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
_KATTIS_COPY = (
    "https://raw.githubusercontent.com/RussellDash332/kattis/"
    "3f517ae2f30986709bbf780b83156ffd3757fee6"
    "/src/{}-Class%20Binary%20Neural%20Network%20for%20Handwritten%20Digits/"
)


@dataclass(frozen=True)
class KnownFile:
    name: str
    sha256: str | None


@dataclass(frozen=True)
class KnownSet:
    name: str
    train: KnownFile
    test: KnownFile | None = None
    address: str = ""  # of the folder that holds the files; empty for the embedded sample
    page: str = ""  # where a person finds them, if not at the address
    label: str | None = None
    column_names: Sequence[str] = ()
    published: str = ""

    @property
    def files(self) -> list[KnownFile]:
        return [self.train, self.test] if self.test else [self.train]

    def path(self, file: KnownFile) -> Path:
        return (data_folder() if self.address else SAMPLE_FOLDER) / file.name

    def by_hand(self, file: KnownFile) -> str:
        return (
            f"get {file.name} from {self.page or self.address} and put it in "
            f"{data_folder()}{os.sep}"
        )


KNOWN = {
    known.name: known
    for known in (
        KnownSet(
            SAMPLE,
            KnownFile(
                "sample_train.txt.gz",
                "1186f7d9042c36800ea31190619c4016cf9d861dedab8a5f57384689ba0b9dd9",
            ),
            KnownFile(
                "sample_test.txt.gz",
                "924d8d45bb526664c40b0e933773dc3a2ad7f8186b2fdefb825cd721d1884c56",
            ),
        ),
        KnownSet(
            CONTEST,
            KnownFile(
                "mnist2_train.txt",
                "f6151f1e3af4f574e7d4c4a57b5d2fe869fa69f57c6fa8a9ccf680936a928921",
            ),
            address=_KATTIS_COPY.format("Two"),
            page="the attachments of https://open.kattis.com/problems/mnist2class",
        ),
        KnownSet(
            "mnist10class",
            KnownFile("mnist10_train.txt", None),
            address=_KATTIS_COPY.format("Multi"),
            page="the attachments of https://open.kattis.com/problems/mnist10class",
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
    return Path(os.environ.get("BNNSOLVE_DATA", "data"))


def default_name() -> str:
    contest = KNOWN[CONTEST]
    return CONTEST if contest.path(contest.train).exists() else SAMPLE


def recognise(sha256: str) -> KnownSet | None:
    """The known set that a file belongs to, wherever it lies."""
    return next((k for k in KNOWN.values() if sha256 in [f.sha256 for f in k.files]), None)


def download(name: str, mirror: str | None = None) -> list[Path]:
    import pooch

    names = [known.name for known in KNOWN.values() if known.address]
    if name not in names:
        raise InputError(f"unknown data set {name!r}; choose from {', '.join(names)}")
    known = KNOWN[name]
    address = mirror.rstrip("/") + "/" if mirror else known.address
    pooch.get_logger().setLevel("WARNING")
    for file in known.files:
        try:
            pooch.retrieve(address + file.name, file.sha256, file.name, data_folder())
        except OSError as error:
            cause = f"could not fetch {address}{file.name} ({type(error).__name__})"
            raise InputError(f"{cause}; {known.by_hand(file)}") from None
        except ValueError as error:
            cause = "has the wrong checksum" if "hash" in str(error) else "is no web address"
            raise InputError(f"{address}{file.name} {cause}; {known.by_hand(file)}") from None
    return [known.path(file) for file in known.files]
