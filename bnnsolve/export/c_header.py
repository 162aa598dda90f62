"""A C header that holds a model's encoder and network, for anything from an Arduino upwards."""

import hashlib
import re
import textwrap
from collections.abc import Iterator
from importlib import resources
from string import Template

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.encoding.features import Letters
from bnnsolve.encoding.images import Pixels
from bnnsolve.errors import InputError
from bnnsolve.export import packing
from bnnsolve.model import Model


def c_header(model: Model, prefix: str = "bnn") -> str:
    """Return the header, in which every name begins with `prefix`."""
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", prefix):
        raise InputError(f"`prefix` must be a name in C, such as wine or model_2, not {prefix!r}")
    for feature in model.encoder.features:
        if isinstance(feature, Letters) and not "".join(feature.alphabets).isascii():
            raise InputError(f"the C header takes only ASCII letters in column {feature.name!r}")

    def renamed(code: str) -> str:
        return re.sub(r"\bBNN_", f"{prefix.upper()}_", re.sub(r"\bbnn_", f"{prefix}_", code))

    # Users' text is put in last, so that nothing in it is taken for a name or a placeholder.
    names = _names(model)
    texts = {key: ", ".join([*map(_string, values), "0"]) for key, values in names.items()}
    code = {key: renamed(str(value)) for key, value in _code(model, names).items()}
    digest = hashlib.sha256(repr([texts, code]).encode()).hexdigest()[:15]
    return Template(renamed(_template("inference"))).substitute(texts | code, digest=f"0x{digest}")


def _template(name: str) -> str:
    return resources.files(__package__).joinpath(f"{name}.h.in").read_text("utf-8")


def _names(model: Model) -> dict[str, list[str]]:
    features = model.encoder.features
    return {
        "labels": model.encoder.classes.names,
        "number_columns": [feature.name for feature in features if not packing.is_text(feature)],
        "text_columns": [feature.name for feature in features if packing.is_text(feature)],
    }


def _code(model: Model, names: dict[str, list[str]]) -> dict[str, object]:
    network, shape = model.network, model.network.architecture
    packed, tables = packing.pack(network, model.encoder)
    first = model.encoder.features[0]
    in_order = np.array_equal(packed.order, np.arange(shape.inputs))
    longest = int(np.count_nonzero(network.weights, axis=1).max())
    facts = {
        "SPARSE": shape.kind == "sparse",
        "IN_ORDER": shape.kind == "binary" and in_order,
        "WIDE": packed.wide,
        "GROUPED": bool(packed.groups),
        "USED": len(packed.order),
        "FROM_NUMBERS": packed.from_numbers,
        "FROM_TEXTS": packed.from_texts,
        "NUMBER_TESTS": len(packed.number_tests),
        "KINDS": sum({1 << (test.code & 7) for test in packed.number_tests}),
        "LONG_STEP": packing.LONG_STEP,
    }
    for codes in (packing.Rule, packing.NumberTest, packing.TextTest):
        facts |= codes.__members__
    packed_names = {
        f"packed_{key}": b"".join(_encoded(name).partition(b"\0")[0] + b"\0" for name in values)
        for key, values in names.items()
    }
    return {
        "kind": shape.kind,
        "size": sum(map(len, tables.values())),
        "turns": len(packed.number_tests) + len(tables.get("rules", b"")),
        "numbers": first.real_width if isinstance(first, Pixels) else len(names["number_columns"]),
        "texts": len(names["text_columns"]),
        "inputs": shape.inputs,
        "classes": shape.classes,
        "per_class": shape.per_class,
        "tables": "\n".join(_table(*entry) for entry in (packed_names | tables).items()),
        "runs": " \\\n    ".join(textwrap.wrap(" ".join(_runs(packed.order)), 90)),
        "facts": "\n".join(f"#define BNN_{name} {value:d}" for name, value in facts.items()),
        "number_code": _template("numbers"),
        "text_code": _template("texts") if packed.from_texts else "",
        "vote_code": _template(shape.kind),
        "usual_key": f"{packing.key_of(packed.usual_cut, packed.wide):#x}u",
        "tally": "uint8_t" if longest < 128 and shape.per_class < 256 else "uint32_t",
    }


def _runs(order: Ints) -> Iterator[str]:
    for run in np.split(np.arange(len(order)), np.flatnonzero(np.diff(order) != 1) + 1):
        if len(run):
            yield f"RUN({order[run[0]]},{run[0]},{len(run)})"


def _table(name: str, content: bytes) -> str:
    if name == "weights":
        kind, values = "uint32_t", [f"{word:#010x}u" for word in np.frombuffer(content, "<u4")]
    else:
        kind, values = "uint8_t", [*map(str, content or b"\0")]  # C has no empty arrays.
    lines = textwrap.fill(", ".join(values), 100, initial_indent="    ", subsequent_indent="    ")
    return f"BNN_OPTIONAL static const {kind} bnn_{name}[] BNN_FLASH = {{\n{lines}}};"


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _string(text: str) -> str:
    """Octal escapes keep any text a literal. A ? could start a trigraph."""
    safe = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in safe else f"\\{b:03o}" for b in _encoded(text)) + '"'
