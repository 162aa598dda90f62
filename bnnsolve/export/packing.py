"""A model as the constant tables of its C header. The .h.in files read what is written here."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Flags, Ints, Signs
from bnnsolve.encoding.conditions import Above, Condition, IsSet, Missing
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Bit, Category, Feature, Letters
from bnnsolve.encoding.images import Pixels
from bnnsolve.export.cut_points import DOUBLE, SHORT, cut_bytes
from bnnsolve.network import Network
from bnnsolve.tables import cells

LONGEST_STEP = 15  # from column to column, in the upper half of a test's first byte
LONG_STEP = 255  # from pixel to pixel of a group: go on by one less than this, and read again


class Rule(IntEnum):
    """In the rules, a byte below `FIRST_NEED` is a condition. The others are these."""

    FIRST_NEED = 224  # This plus k ends a rule that needs k conditions to hold.
    FAR = 253  # Step on by `FIRST_NEED`.
    NEED_MORE = 254  # Need `FAR - FIRST_NEED` more.
    END_OF_CLASS = 255


class NumberTest(IntEnum):
    """These make up the lower half of the first byte of a number's test."""

    NO_TEST = 0
    SHORT_CUT = 1
    LONG_CUT = 2
    USUAL_CUT = 3  # It is 0 for bits, and the threshold for pixels.
    NO_CUT = 4  # The input says that the number is missing.
    IF_MISSING = 8


class TextTest(IntEnum):
    """A text's test joins a comparison (below 4) to what becomes of its outcome."""

    LOOSE = 1
    EXACT = 2
    LETTER = 3
    KEEP = 4  # It counts for the next input too. With no comparison, a sequence's length follows.
    PUT = 8
    PUT_OTHER = 12  # The input holds if no comparison did.


class Test(NamedTuple):
    """A test is a code and its argument, at a column or at a position in a sequence."""

    place: int
    code: int
    argument: bytes = b""


def is_text(feature: Feature) -> bool:
    """Say whether C passes a column as a text, and not as a number."""
    return isinstance(feature, Category | Letters)


def is_wide(conditions: Sequence[Condition]) -> bool:
    """Say whether some cut point is no float, so that all of them take 8 bytes."""
    return cut_bytes([test.cut for test in conditions if isinstance(test, Above)]) == DOUBLE


def key_of(cut: float, wide: bool) -> int:
    """Return the integer that stands for a cut point, in the order of doubles or of floats."""
    packed = struct.pack(">d" if wide else ">f", abs(cut))
    size = int.from_bytes(packed)
    return (1 << 8 * len(packed) - 1) + (-size if cut < 0 else size)


def number_test(feature: Feature, condition: Condition, wide: bool) -> tuple[int, bytes]:
    """Return the code and the argument that test a condition on a number."""
    match condition:
        case Above(cut=cut, if_missing=if_missing):
            key = key_of(cut, wide).to_bytes(8 if wide else 4, "little")
            short = not wide and cut_bytes([cut]) == SHORT
            code = NumberTest.SHORT_CUT if short else NumberTest.LONG_CUT
            return code + NumberTest.IF_MISSING * if_missing, key[2:] if short else key
        case Missing():
            return NumberTest.NO_CUT, b""
        case IsSet() if isinstance(feature, Bit) and feature.usual:
            return NumberTest.USUAL_CUT + NumberTest.IF_MISSING, b""
        case _:
            return NumberTest.USUAL_CUT, b""


def spellings_of(feature: Category) -> dict[str, list[tuple[int, bytes]]]:
    """Return, for each value of a category, the comparisons that recognise it.

    C cannot fold Unicode, so every spelling of training that differs beyond ASCII is listed.
    """
    meanings = {value: value for value in feature.values} | feature.spellings
    owners = defaultdict(set)
    for text, value in meanings.items():
        owners[cells.key(text)].add(value)
    # A loose comparison with the empty text accepts every word for "missing", so it will not do
    # if one of those words is a value.
    gaps = sorted(word for word in cells.MISSING if owners[word] <= {""})
    tests: dict[str, dict[tuple[int, bytes], None]] = {value: {} for value in feature.values}
    for text, value in meanings.items():
        if not value and len(gaps) < len(cells.MISSING):
            forms = [(TextTest.LOOSE if gap else TextTest.EXACT, gap.encode()) for gap in gaps]
        elif not value:
            forms = [(TextTest.LOOSE, b"")]
        elif len(owners[cells.key(text)]) > 1:
            forms = [(TextTest.EXACT, text.encode())]
        else:
            lowered = b" ".join(text.encode().lower().split())
            keys = lowered.rstrip(b". ") or lowered, cells.key(text).encode()
            forms = [(TextTest.LOOSE, key) for key in keys]
        # No text in C holds a NUL, so such a value must never match.
        tests[value] |= {(code, key.replace(b"\0", b"\xff") + b"\0"): None for code, key in forms}
    return {value: list(found) for value, found in tests.items()}


def category_tests(feature: Category, used: Flags) -> Iterator[tuple[int, bytes]]:
    """Yield the tests of a category. Only its last input needs to know every value."""
    for (*others, last), wanted in zip(spellings_of(feature).values(), used, strict=False):
        if wanted or used[-1]:
            yield from ((code + TextTest.KEEP * wanted, text) for code, text in others)
            yield last[0] + TextTest.PUT * wanted, last[1]
    if used[-1]:
        yield TextTest.PUT_OTHER, b""


def letter_tests(feature: Letters, used: Flags) -> Iterator[Test]:
    """Yield the tests of a sequence, each at its position from 1."""
    ends = np.cumsum(feature.group_sizes)
    for place, (alphabet, end) in enumerate(zip(feature.alphabets, ends, strict=True), 1):
        *letters, other = used[end - len(alphabet) - 1 : end].tolist()
        for letter, wanted in zip(alphabet, letters, strict=True):
            if wanted or other:
                yield Test(place, TextTest.LETTER + TextTest.PUT * wanted, letter.encode()[:1])
        if other:
            yield Test(place, TextTest.LETTER + TextTest.PUT_OTHER, b"\0")


def input_bytes(feature: Feature, wide: bool) -> list[int]:
    """Return the bytes that each input of a feature takes if it is the only one in use."""
    if isinstance(feature, Category):
        each = [sum(1 + len(text) for _, text in tests) for tests in spellings_of(feature).values()]
        return [*each, sum(each) + 1]
    if isinstance(feature, Letters):
        return [cost for size in feature.group_sizes for cost in (*[2] * (size - 1), 2 * size)]
    if isinstance(feature, Pixels) and feature.groups:
        return [len(_group(group)) for group in feature.groups]
    return [1 + len(number_test(feature, test, wide)[1]) for test in feature.conditions]


def with_steps(tests: Sequence[Test], idle: Test) -> list[Test]:
    """Turn places into steps from 0, and bridge a step that is too long with `idle` tests."""
    stepped, place = [], 0
    for test in tests:
        bridges = max(0, test.place - place - 1) // LONGEST_STEP
        stepped += [idle._replace(place=LONGEST_STEP)] * bridges
        stepped.append(test._replace(place=test.place - place - bridges * LONGEST_STEP))
        place = test.place
    return stepped


def joined(tests: Sequence[Test]) -> bytes:
    """Return the bytes of tests whose places are steps."""
    return b"".join(bytes([step << 4 | code]) + argument for step, code, argument in tests)


@dataclass(frozen=True)
class PackedEncoder:
    """The tests that compute the inputs in use: first those of numbers, then those of texts."""

    order: Ints  # For each new input, its number in the weights.
    from_numbers: int
    from_texts: int
    wide: bool
    usual_cut: float
    number_tests: list[Test]
    texts: bytes
    groups: bytes

    @staticmethod
    def of(encoder: Encoder, used: Flags) -> "PackedEncoder":
        """Pack what the `used` inputs need."""
        conditions = encoder.conditions
        image = first if isinstance(first := encoder.features[0], Pixels) else None
        usual_cut = image.threshold if image else 0.0
        wide = is_wide([conditions[i] for i in np.flatnonzero(used)])
        wide |= cut_bytes([usual_cut]) == DOUBLE
        numbers: list[Test] = []
        texts, groups = _TextTable(), b""
        kinds, start, column = np.full(encoder.width, 2), 0, 0
        for feature in encoder.features:
            inputs = slice(start, start := start + feature.width)
            kinds[inputs], wanted = is_text(feature), np.flatnonzero(used[inputs]).tolist()
            if isinstance(feature, Category | Letters):
                texts.add(feature, used[inputs])
            elif isinstance(feature, Pixels) and feature.groups:
                groups = b"".join(_group(feature.groups[i]) for i in wanted)
            else:
                column += 1
                for i in wanted:
                    test = number_test(feature, conditions[inputs.start + i], wide)
                    numbers.append(Test(column + i * bool(image), *test))
        order = [np.flatnonzero(used & (kinds == kind)) for kind in range(3)]
        return PackedEncoder(
            np.concatenate(order),
            len(order[0]),
            len(order[1]),
            wide,
            usual_cut,
            with_steps(numbers, Test(0, NumberTest.NO_TEST)),
            texts.content,
            groups,
        )

    @property
    def tables(self) -> dict[str, bytes]:
        """The tables are these, by their names in C."""
        cuts = joined(self.number_tests)
        return {"cuts": cuts and cuts + b"\0", "groups": self.groups, "values": self.texts}


class _TextTable:
    def __init__(self) -> None:
        self.content, self.step = b"", 0

    def add(self, feature: Category | Letters, used: Flags) -> None:
        self.step += 1
        if not used.any():
            return
        if isinstance(feature, Category):
            tests = [Test(self.step, *test) for test in category_tests(feature, used)]
            letters = []
        else:
            tests = [Test(self.step, TextTest.KEEP, len(feature.alphabets).to_bytes(2, "little"))]
            letters = with_steps([*letter_tests(feature, used)], Test(0, TextTest.LETTER, b"\0"))
        self.content += joined([*with_steps(tests, Test(0, 0)), *letters])
        self.step = 0


def _group(pixels: Sequence[int]) -> bytes:
    steps = (divmod(step - 1, LONG_STEP - 1) for step in np.diff([-1, *sorted(pixels)]).tolist())
    return b"".join(bytes([*[LONG_STEP] * far, near + 1]) for far, near in steps) + b"\0"


def live_weights(network: Network) -> tuple[Signs, Ints]:
    """Return the weights that matter and each rule's need, which is -1 if it can never fire."""
    needs = network.needs
    never = needs > np.count_nonzero(network.weights, axis=1)
    weights = np.where((never | (needs <= 0))[:, None], np.int8(0), network.weights)
    return weights, np.where(never, -1, needs.clip(0))


def pack_rules(weights: Signs, needs: Ints, per_class: int) -> bytes:
    """Return the rules of a sparse network, whose columns are the inputs in use."""
    codes: list[int] = []
    for number, (line, need) in enumerate(zip(weights, needs.tolist(), strict=True), 1):
        if need >= 0:
            inputs = np.flatnonzero(line)
            for step in np.diff(2 * inputs + (line[inputs] < 0), prepend=0).tolist():
                far, near = divmod(step, Rule.FIRST_NEED)
                codes += [*[Rule.FAR] * far, near]
            more, rest = divmod(need, Rule.FAR - Rule.FIRST_NEED)
            codes += [*[Rule.NEED_MORE] * more, Rule.FIRST_NEED + rest]
        if number % per_class == 0:
            codes.append(Rule.END_OF_CLASS)
    return bytes(codes)


def pack_weights(weights: Signs) -> bytes:
    """Return a binary network's weights, a whole number of 32-bit words for each perceptron."""
    bits = np.pad(weights > 0, ((0, 0), (0, -weights.shape[1] % 32)))
    return np.packbits(bits, bitorder="little").tobytes()


def pack(network: Network, encoder: Encoder) -> tuple[PackedEncoder, dict[str, bytes]]:
    """Return the packed encoder, and every table that is not empty by its name in C."""
    weights, needs = live_weights(network)
    packed = PackedEncoder.of(encoder, np.count_nonzero(weights, axis=0) > 0)
    weights = weights[:, packed.order]
    if network.architecture.kind == "binary":
        own = {"weights": pack_weights(weights)}
    else:
        own = {"rules": pack_rules(weights, needs, network.architecture.per_class)}
    return packed, {name: table for name, table in (packed.tables | own).items() if table}
