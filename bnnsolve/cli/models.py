"""The commands that use a trained network, and the one that fetches data."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnsolve.cli.options import Header, Json, PerClass, option
from bnnsolve.cli.output import note, say
from bnnsolve.cli.progress import progress
from bnnsolve.errors import InputError
from bnnsolve.printing import as_cell, printable

if TYPE_CHECKING:
    from bnnsolve.runs.store import Stored

Weights = Annotated[
    Path, typer.Argument(metavar="WEIGHTS", help="A file such as results/best.txt.")
]


def open_weights(path: Path) -> "Stored":
    from bnnsolve.runs.store import Stored

    stored = Stored.open(path)
    note(*stored.notes)
    return stored


def verify(
    weights: Weights,
    data: Annotated[
        str | None, option("FILE|NAME", "Labelled rows. [default: as in the record]")
    ] = None,
    header: Header = None,
    per_class: PerClass = None,
    as_json: Json = False,
) -> None:
    """Score weights on a data set, as the contest's scorer does."""
    from bnnsolve.runs.store import SAMPLE_WARNING
    from bnnsolve.tables.sources import Source
    from bnnsolve.training.accuracy import Accuracy

    stored = open_weights(weights)
    source = stored.training_source() if data is None else Source.open(data)
    network, table, examples = stored.read_examples(source, header, per_class)
    matrix, trained_on_it = network.confusion_matrix(examples), stored.trained_on(source)
    accuracy, names = Accuracy(int(matrix.trace()), len(table)), network.encoder.classes.names
    if as_json:
        result = {**accuracy._asdict(), "accuracy": round(accuracy.percent, 2), "classes": names}
        result |= {
            "confusion": matrix.tolist(),
            "data": str(source.path),
            "sample": stored.from_sample,
        }
        print(json.dumps(result | {"training_data": trained_on_it}))
        return
    print(f"accuracy: {accuracy}\n\nconfusion matrix (row: true label, column: predicted label):")
    print(*(" ".join(f"{count:4d}" for count in row) for row in matrix.tolist()), sep="\n")
    if names != [str(number) for number in range(len(names))]:
        print(f"\nlabels, in order: {printable(', '.join(names))}")
    if stored.from_sample:
        print(f"\n{SAMPLE_WARNING}")
    note(*table.notes)
    if trained_on_it:
        note(f"the weights were trained on {source.title}, so this is no held-out figure")


def predict(
    weights: Annotated[
        Path, typer.Argument(metavar="WEIGHTS", help="Weights, or a study's network.")
    ],
    data: Annotated[str, option("FILE|NAME", "Rows, with or without their label column.")],
    header: Header = None,
    per_class: PerClass = None,
    as_json: Json = False,
) -> None:
    """Print the predicted label of each row, one to a line."""
    from bnnsolve.study.network import RealNetwork
    from bnnsolve.tables.sources import Source

    if real := RealNetwork.open(weights):
        table = Source.open(data).read(header, real.encoder.familiar)
        with progress():
            labels = real.predict(table)
    else:
        network, table = open_weights(weights).read(
            Source.open(data), header, per_class, labelled=False
        )
        labels = network.predict(table)
    note(*table.notes)
    if as_json:
        print(json.dumps({"labels": labels}))
        return
    cells = {label: as_cell(label) for label in dict.fromkeys(labels)}
    if changed := [label for label, cell in cells.items() if cell != label]:
        note(
            f"{len(changed)} label(s) are marked as text, such as {cells[changed[0]]}; "
            "--json gives them exactly"
        )
    print("\n".join(map(cells.__getitem__, labels)))


def export(
    weights: Weights,
    format: Annotated[
        str, option("NAME", "python, c, cpp or java to submit; c-header to embed.")
    ] = "python",
    output: Annotated[
        Path | None, option("FILE", "Where to write. [default: standard output]")
    ] = None,
    per_class: PerClass = None,
) -> None:
    """Write a contest submission, or C code that runs the network."""
    from bnnsolve.export.c_header import c_header
    from bnnsolve.export.submission import CONTEST_SHAPES, LANGUAGES, submission
    from bnnsolve.files import refuse_to_overwrite, write_atomically
    from bnnsolve.runs.pair import record_path
    from bnnsolve.runs.store import SAMPLE_WARNING

    if format not in (*LANGUAGES, "c-header"):
        raise InputError(f"unknown format {format!r}; choose from {', '.join(LANGUAGES)}, c-header")
    if output:
        refuse_to_overwrite(output, weights, record_path(weights))
    stored = open_weights(weights)
    network = stored.network(per_class)
    if format in LANGUAGES and stored.from_sample:
        raise InputError(f"{weights}: {SAMPLE_WARNING}")
    code = submission(network.network.weights, format) if format in LANGUAGES else c_header(network)
    if format in LANGUAGES and network.network.weights.shape not in CONTEST_SHAPES:
        lines, width = network.network.weights.shape
        note(f"the judge takes 30 or 150 lines of 51 weights, but these are {lines} of {width}")
    if output:
        write_atomically(output, code)
        say(f"wrote {output}")
    else:
        print(code, end="")


def download(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="mnist2class, mnist10class, pendigits, optdigits, splice or housing.",
        ),
    ],
    mirror: Annotated[
        str | None,
        option("URL", "A folder on another server with the same files.", envvar="BNNSOLVE_MIRROR"),
    ] = None,
) -> None:
    """Fetch a known data set into data/, and check it against its checksum."""
    from bnnsolve.tables import datasets

    say(*map(str, datasets.download(name, mirror)))
