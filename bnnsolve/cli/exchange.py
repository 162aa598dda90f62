"""The commands that hand a model to another solver, and take its answer back."""

import json
import shlex
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.options import DataOptions, Json, PerClass, Seed, option
from bnnsolve.cli.output import say
from bnnsolve.cli.progress import progress
from bnnsolve.errors import InputError
from bnnsolve.search.settings import DEFAULT_PER_CLASS, Settings
from bnnsolve.solvers import CARDINALITY_ENCODINGS, Dialect

FORMATS = ("wcnf", "opb", "cpsat")
SUFFIXES = {".opb": "opb", ".pb": "cpsat", ".pbtxt": "cpsat"}


@dataclass(frozen=True)
class ModelOptions:
    batch: Annotated[int, option("N", "Rows in the model.")] = Settings.batch
    per_class: PerClass = None
    seed: Seed = Settings.seed
    margin: Annotated[int, option("VOTES", "Votes to spare; 0 counts wrong rows.")] = 0
    symmetry: Annotated[bool, Option(help="Add constraints that break symmetries.")] = False


def encode(
    output: Annotated[Path, option("FILE", "Where to write the model.")],
    data: DataOptions,
    model: ModelOptions,
    format: Annotated[
        str | None, option("|".join(FORMATS), "[default: by the file's ending, else wcnf]")
    ] = None,
    cardinality: Annotated[
        str, option("NAME", f"For WCNF: {', '.join(CARDINALITY_ENCODINGS)}.")
    ] = Dialect.cardinality,
    old_header: Annotated[
        bool, Option("--old-header", help="For WCNF: `p wcnf` in place of the 2022 format.")
    ] = False,
) -> None:
    """Write the plain model of a batch, for another solver."""
    from bnnsolve.export.encode import Encoded
    from bnnsolve.export.manifest import Recipe
    from bnnsolve.files import refuse_to_overwrite
    from bnnsolve.report.text import describe_data
    from bnnsolve.tables.sources import Source

    format, dialect = (
        format or SUFFIXES.get(output.suffix, "wcnf"),
        Dialect(cardinality, old_header),
    )
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if output.suffix in (".gz", ".xz") or str(output) == "-":
        raise InputError("--output takes a plain file, which you can then compress or pipe")
    if format != "wcnf" and dialect != Dialect():
        raise InputError("--cardinality and --old-header are for --format wcnf only")
    shape: dict[str, Any] = asdict(model) | {"per_class": model.per_class or DEFAULT_PER_CLASS}
    recipe = Recipe(data.label, data.drop or [], data.keep or [], data.header, **shape)
    source = Source.open(data.data)
    refuse_to_overwrite(output, source.path)
    with progress("writing the model"):
        with Interruption().listening():
            encoded = Encoded.of(source, recipe)
        variables = encoded.write(output, format, dialect)
    say(*describe_data(source, encoded.job.table, encoded.job.training.encoder))
    say(*encoded.key)
    say(f"wrote {output}: {format}, {variables} variables, {output.stat().st_size / 1e6:.1f} MB")


def decode(
    context: typer.Context,
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `encode` wrote.")],
    answer: Annotated[
        Path, Argument(metavar="ANSWER", help="What the solver printed; - for standard input.")
    ],
    output: Annotated[Path, option("FILE", "For the weights; their record goes beside them.")],
    data: Annotated[
        str | None, option("FILE|NAME", "The model's data. [default: as in the model]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn a solver's answer into verified weights."""
    from bnnsolve.export import decode as decoding
    from bnnsolve.export.manifest import Manifest
    from bnnsolve.files import read_bytes, refuse_to_overwrite
    from bnnsolve.report import text as summary
    from bnnsolve.runs.pair import record_path
    from bnnsolve.runs.record import refuse_to_replace_stranger
    from bnnsolve.runs.recording import Recorder
    from bnnsolve.runs.store import SAMPLE_WARNING

    manifest, piped = Manifest.read(model), str(answer) == "-"
    # Solvers echo file names in their comments, in whatever encoding.
    text = (sys.stdin.buffer.read() if piped else read_bytes(answer)).decode("utf-8-sig", "replace")
    with Interruption().listening(), progress("checking the answer"):
        encoded = decoding.rebuild(model, manifest, data)
        for written in (output, record_path(output)):
            refuse_to_overwrite(written, model, answer, encoded.job.source.path)
        refuse_to_replace_stranger(record_path(output))
        name = "the answer" if piped else str(answer)
        training = decoding.decode(encoded, manifest.variables, name, text)
        command = shlex.join(["bnnsolve", *context.obj])
        stored = Recorder(encoded.job, output, command, asdict(manifest.recipe)).finish(training)
    assert stored.record
    if as_json:
        print(json.dumps({"path": str(output), **summary.without_encoder(stored.record)}))
        return
    say(*summary.describe_proofs(training.outcome))
    say(*summary.describe_weights(stored.record, output))
    if stored.from_sample:
        print(SAMPLE_WARNING)
