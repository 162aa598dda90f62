"""The commands that use a trained model."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from bnnsolve.cli.options import (
    BarePerClass,
    Header,
    Json,
    LabelledData,
    ModelPath,
    Types,
    column_types,
    option,
)
from bnnsolve.cli.output import note, say
from bnnsolve.errors import InputError
from bnnsolve.printing import as_cell

if TYPE_CHECKING:
    from bnnsolve.runs.store import StoredModel


def open_with_notes(path: Path, per_class: int | None) -> "StoredModel":
    """Open a model, and tell the user what there is to know about its files."""
    from bnnsolve.runs.store import open_model

    stored = open_model(path, per_class)
    note(*stored.notes)
    return stored


def verify(
    model: ModelPath,
    data: LabelledData = None,
    type: Types = None,
    header: Header = None,
    per_class: BarePerClass = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled rows, as the contest's scorer does.

    \b
    Example:
      bnnsolve verify results/best.txt
    """
    import numpy as np

    from bnnsolve.encoding.examples import Examples
    from bnnsolve.runs.store import SAMPLE_WARNING
    from bnnsolve.tables.sources import Source
    from bnnsolve.training.metrics import Accuracy, mean_recall

    stored = open_with_notes(model, per_class)
    source = stored.training_source() if data is None else Source.open(data)
    table, encoder = stored.read(source, header).typed(column_types(type)), stored.model.encoder
    matrix = stored.model.confusion_matrix(Examples.encode(table, encoder))
    accuracy, balanced, names = (
        Accuracy.of(matrix),
        100 * mean_recall(matrix),
        encoder.classes.names,
    )
    if as_json:
        figures = {"accuracy": round(accuracy.percent, 2), "balanced_accuracy": round(balanced, 2)}
        about = {"data": str(source.path), "training_data": stored.trained_on(source)}
        classes = {"classes": names, "confusion": matrix.tolist(), "sample": stored.from_sample}
        print(json.dumps(accuracy._asdict() | figures | classes | about))
        return
    print(f"accuracy: {accuracy}\n\nconfusion matrix (row: true label, column: predicted label):")
    print(*(" ".join(f"{count:4d}" for count in row) for row in matrix.tolist()), sep="\n")
    if names != [str(number) for number in range(len(names))]:
        say("", f"labels, in order: {', '.join(names)}")
    if stored.from_sample:
        say("", SAMPLE_WARNING)
    note(*encoder.notes(table))
    if np.ptp(sizes := matrix.sum(axis=1)) > sizes.max() / 2:
        note(f"the classes differ in size; the mean of their recalls is {balanced:.2f}%")
    if stored.trained_on(source):
        note(f"the weights were trained on {source.title}, so this is no held-out figure")


def predict(
    model: ModelPath,
    data: Annotated[str, option("FILE|NAME", "Rows, with or without their label column.")],
    output: Annotated[
        Path | None, option("FILE", "Write CSV here. [default: print a label a line]")
    ] = None,
    id: Annotated[
        list[str] | None,
        option("COLUMNS", "Copy these columns to the CSV. [default: the identifiers]"),
    ] = None,
    scores: Annotated[
        str, option("probabilities|votes|none", "What the CSV gives for each class.")
    ] = "probabilities",
    type: Types = None,
    header: Header = None,
    per_class: BarePerClass = None,
    as_json: Json = False,
) -> None:
    """Label new rows, with a model or a network of the study.

    \b
    Example:
      bnnsolve predict results --data new.csv --output labelled.csv --id customer
    """
    from bnnsolve.export import predictions
    from bnnsolve.files import refuse_to_overwrite, write_atomically
    from bnnsolve.study.network import RealNetwork
    from bnnsolve.tables.sources import Source

    if id and not output:
        raise InputError("--id chooses columns for a CSV file; add --output")
    source = Source.open(data)
    if real := RealNetwork.open(model):
        encoder, files = real.encoder, [model]
        table = source.read(header, encoder.hints).typed(column_types(type))
        labels, columns = real.predict(table), {}
    else:
        stored = open_with_notes(model, per_class)
        encoder, files = stored.model.encoder, stored.files
        table = stored.read(source, header).typed(column_types(type))
        labels = stored.model.predict(table)
        columns = predictions.score_columns(stored.model, table, scores) if output else {}
    note(*encoder.notes(table))
    if output:
        refuse_to_overwrite(output, source.path, *files)
        predictions.check_output(output)
        copied = predictions.copied_columns(table, encoder, id)
        write_atomically(output, predictions.predictions_csv(table, copied, labels, columns))
        say(f"wrote {output}: {len(labels)} row(s)", aside=as_json)
    if as_json:
        print(json.dumps({"labels": labels}))
        return
    cells = {label: as_cell(label) for label in dict.fromkeys(labels)}
    if changed := [label for label, cell in cells.items() if cell != label]:
        note(
            f"{len(changed)} label(s) are marked as text, such as {cells[changed[0]]}; "
            "--json gives them exactly"
        )
    if not output:
        print("\n".join(map(cells.__getitem__, labels)))


def export(
    model: ModelPath,
    output: Annotated[
        Path | None, option("FILE", "Where to write. [default: standard output]")
    ] = None,
    format: Annotated[
        str | None,
        option("NAME", "python, c, cpp or java to submit; c-header. [default: by the ending]"),
    ] = None,
    prefix: Annotated[str, option("NAME", "What the names in a header begin with.")] = "bnn",
    per_class: BarePerClass = None,
) -> None:
    """Write a contest submission, or a C header that runs the model.

    \b
    Examples:
      bnnsolve export results --output submission.py
      bnnsolve export results --output model.h
    """
    from bnnsolve.export.code import source_code
    from bnnsolve.export.size import size_in_bytes
    from bnnsolve.files import refuse_to_overwrite, write_atomically

    stored = open_with_notes(model, per_class)
    if output:
        refuse_to_overwrite(output, *stored.files)
    code = source_code(stored, format, output, prefix)
    size = f"the model takes {size_in_bytes(stored.model):,} bytes"
    if output:
        write_atomically(output, code)
        say(f"wrote {output}; {size}")
    else:
        print(code, end="")
        note(size)
