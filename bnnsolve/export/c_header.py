"""A C header that holds the encoder and XNOR-and-popcount inference."""

from collections.abc import Iterable
from importlib import resources
from string import Template

import numpy as np

from bnnsolve.arrays import Signs
from bnnsolve.encoding.features import Bit, Category, Feature, Letters, Number
from bnnsolve.model import Model


def c_header(model: Model) -> str:
    network, encoder = model.network, model.encoder
    numbers: list[str] = []
    texts: list[str] = []
    statements, first = [], 0
    for feature in encoder.features:
        names = numbers if isinstance(feature, Bit | Number) else texts
        statements.append(_encode(feature, first, len(names)))
        names.append(feature.name)
        first += feature.width
    template = Template(resources.files(__package__).joinpath("inference.h.in").read_text("utf-8"))
    return template.substitute(
        numbers=len(numbers),
        texts=len(texts),
        inputs=encoder.width,
        classes=len(encoder.classes.names),
        per_class=network.architecture.per_class,
        labels=_strings(encoder.classes.names),
        number_columns=_strings(numbers),
        text_columns=_strings(texts),
        weights=",\n".join(map(_words, network.weights)),
        encoder="\n".join(statements),
        first_constant=first,
    )


def _encode(feature: Feature, first: int, index: int) -> str:
    match feature:
        case Number(mean=mean, thresholds=thresholds):
            table = f"double table[] = {{{', '.join(map(repr, thresholds))}}}"
            call = (
                f"thermometer(bits, {first}, numbers[{index}], {mean!r}, table, {len(thresholds)})"
            )
        case Category(values=values, spellings=spellings):
            known = {value: value for value in values} | {
                text: value
                for text, value in spellings.items()
                if not (text.isascii() and text.lower() == value)
            }
            entries = "".join(
                f"{{{_string(text)}, {values.index(known[text])}}}, " for text in known
            )
            table = f"bnn_spelling table[] = {{{entries}{{0, 0}}}}"
            call = f"category(bits, {first}, texts[{index}], table, {len(values)})"
        case Letters(alphabets=alphabets):
            table = f"char *const table[] = {{{_strings(alphabets)}}}"
            call = f"letters(bits, {first}, texts[{index}], table, {len(alphabets)})"
        case Bit(usual=True):
            # NaN fails every comparison, and so takes the usual value.
            return f"    if (!(numbers[{index}] <= 0)) bnn_set(bits, {first});"
        case _:
            return f"    if (numbers[{index}] > 0) bnn_set(bits, {first});"
    return f"    {{\n        static const {table};\n        bnn_{call};\n    }}"


def _words(weights: Signs) -> str:
    octets = np.packbits(np.pad(weights > 0, (0, -len(weights) % 32)), bitorder="little")
    return "    {" + ", ".join(f"0x{word:08x}u" for word in octets.view("<u4").tolist()) + "}"


def _strings(texts: Iterable[str]) -> str:
    """Ends in a null pointer, since C has no empty arrays."""
    return ", ".join([*map(_string, texts), "0"])


def _string(text: str) -> str:
    """Octal escapes keep any text a literal. A ? could start a trigraph."""
    safe = set(range(32, 127)) - set(b'"\\?')
    octets = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(byte) if byte in safe else f"\\{byte:03o}" for byte in octets) + '"'
