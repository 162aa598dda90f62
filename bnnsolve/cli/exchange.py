"""The commands that hand a model to another solver, and take its answer back."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.options import NETWORK, SOLVER, DataOptions, Json, PerClass, Seed, option, switch
from bnnsolve.cli.output import say
from bnnsolve.cli.progress import progress
from bnnsolve.errors import InputError
from bnnsolve.search.settings import Settings
from bnnsolve.solvers import CARDINALITY_ENCODINGS, Dialect

FORMATS = ("wcnf", "opb", "cpsat")
SUFFIXES = {".opb": "opb", ".pb": "cpsat", ".pbtxt": "cpsat"}


@dataclass(frozen=True)
class ModelOptions:
    """The network, and the batch that it is to fit."""

    batch: Annotated[int, option("N", "Rows in the model.")] = Settings.batch
    network: Annotated[
        str, option("binary|sparse", "Weights of -1 and +1, or also of 0.", NETWORK)
    ] = "binary"
    per_class: PerClass = None
    price: Annotated[
        float | None, option("VOTES", "The cost of a sparse network's non-zero weight.", NETWORK)
    ] = None
    max_bytes: Annotated[int | None, option("N", "The largest model to allow.", NETWORK)] = None
    class_weight: Annotated[
        str | None, option("balanced|none", "With balanced, the batch has every class alike.")
    ] = None
    seed: Seed = Settings.seed
    margin: Annotated[int, option("VOTES", "Votes to spare; 0 counts wrong rows.", SOLVER)] = 0
    symmetry: Annotated[
        bool, switch("--symmetry/--no-symmetry", "Break symmetries. [default: no]", SOLVER)
    ] = False


def encode(
    output: Annotated[Path, option("FILE", "Where to write the model.")],
    data: DataOptions,
    model: ModelOptions,
    format: Annotated[
        str | None,
        option("|".join(FORMATS), "The file's format. [default: by the file's ending, else wcnf]"),
    ] = None,
    cardinality: Annotated[
        str, option("NAME", f"For WCNF: {', '.join(CARDINALITY_ENCODINGS)}.")
    ] = Dialect.cardinality,
    old_header: Annotated[
        bool | None,
        switch(
            "--old-header/--new-header",
            "That of before 2022 (WCNF) or 2024 (OPB). [default: new for WCNF, old for OPB]",
        ),
    ] = None,
) -> None:
    """Write the plain model of a batch, for another solver.

    \b
    Example:
      bnnsolve encode --batch 20 --per-class 3 --output model.opb
    """
    from bnnsolve.export.encode import Encoded
    from bnnsolve.export.manifest import Recipe
    from bnnsolve.files import refuse_to_overwrite
    from bnnsolve.report.text import describe_data
    from bnnsolve.tables.sources import Source
    from bnnsolve.training.dataset import Dataset

    format, dialect = (
        format or SUFFIXES.get(output.suffix, "wcnf"),
        Dialect(cardinality, old_header),
    )
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if output.suffix in (".gz", ".xz") or str(output) == "-":
        raise InputError("--output takes a plain file, which you can then compress or pipe")
    if format != "wcnf" and cardinality != Dialect.cardinality:
        raise InputError("--cardinality is for --format wcnf only")
    if format == "cpsat" and old_header is not None:
        raise InputError("--old-header and --new-header are for --format wcnf and opb")
    source = Source.open(data.data)
    options: dict[str, Any] = vars(data.columns) | vars(model) | {"header": data.header}
    weight = model.class_weight or source.class_weight(data.columns)
    options["class_weight"] = None if weight == "none" else weight
    options["network"] = "binary" if model.network == "auto" else model.network
    recipe = Recipe(**options)
    _ = recipe.settings  # This refuses faulty options before the rows are read.
    refuse_to_overwrite(output, source.path)
    with progress("writing the model"):
        with Interruption().listening():
            dataset = Dataset.read(source, recipe.columns, recipe.header)
            encoded = Encoded.of(dataset.examples(recipe.network), recipe)
        variables = encoded.write(output, source, format, dialect)
    say(*describe_data(source, dataset.table, encoded.examples.encoder))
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
    """Turn a solver's answer into verified weights.

    \b
    Example:
      bnnsolve decode model.opb answer.txt --output weights.txt
    """
    from msgspec import structs

    from bnnsolve.export import decode as decoding
    from bnnsolve.export.manifest import Manifest
    from bnnsolve.files import read_bytes, refuse_to_overwrite
    from bnnsolve.report import text as summary
    from bnnsolve.runs.record import record_bytes
    from bnnsolve.runs.recording import stored_model
    from bnnsolve.runs.replace import record_path
    from bnnsolve.runs.store import StoredModel, refuse_to_replace_stranger
    from bnnsolve.tables.sources import Source

    manifest, piped = Manifest.read(model), str(answer) == "-"
    # Solvers echo file names in their comments, in whatever encoding.
    text = (sys.stdin.buffer.read() if piped else read_bytes(answer)).decode("utf-8-sig", "replace")
    with Interruption().listening(), progress("checking the answer"):
        source = Source.find(manifest.data, model) if data is None else Source.open(data)
        for written in (output, record_path(output)):
            refuse_to_overwrite(written, model, answer, source.path)
        refuse_to_replace_stranger(record_path(output))
        name = "the answer" if piped else str(answer)
        result = decoding.decode(model, manifest, source, name, text)
        record = stored_model(result, shlex.join(["bnnsolve", *context.obj])).record
        assert record
        # No search ran here, so the settings are those of `encode`.
        record = structs.replace(record, settings=structs.asdict(manifest.recipe))
        stored = StoredModel(output, result.model, record, record_bytes(record)).write(output)
    if as_json:
        print(json.dumps({"path": str(output), **summary.as_json(record)}))
    else:
        say(*summary.describe_proofs(result.search), *summary.describe_weights(stored))
