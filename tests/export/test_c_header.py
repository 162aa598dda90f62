"""The C header is run here and on a simulated ATmega328P, and compared with Python."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import REPOSITORY, lines_of, people_rows, write
from msgspec.structs import replace

from benchmarks import boards
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.features import Bit, Category, Letters, Number
from bnnsolve.encoding.fitting import Columns
from bnnsolve.encoding.labels import Classes
from bnnsolve.errors import InputError
from bnnsolve.export.c_header import c_header
from bnnsolve.export.cut_points import cut_bytes, storable_cut
from bnnsolve.export.size import prices, size_in_bytes
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.runs.store import open_model
from bnnsolve.tables.frames import table_of
from bnnsolve.tables.read import read_table

COMPILERS = {
    "unrolled": boards.HOST,
    "loops": [*boards.HOST, "-DBNN_SMALL", "-fsanitize=undefined", "-fno-sanitize-recover"],
    "c++": ["g++", "-x", "c++", "-std=c++11"],
    "avr": boards.AVR,
    "arduino": ["avr-g++", "-x", "c++", "-std=gnu++11", "-mmcu=atmega328p", "-Os"],
}
KINDS = pytest.mark.parametrize("kind", ["binary", "sparse"])


def compiler(name):
    command = COMPILERS[name]
    for program in [command[0], *["simavr"] * command[0].startswith("avr")]:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    return command


def encoder_of(features, constants=0, classes=("a", "b", "c")):
    columns = [feature.name for feature in features]
    return Encoder(
        [*columns, "label"], True, "label", Classes([*classes]), features, constants, {}, False
    )


def random_model(encoder, kind, conditions=4, per_class=6):
    """Thresholds are near the middle, so that votes vary, and some rules always or never fire."""
    rng = np.random.default_rng(0)
    shape = Architecture(len(encoder.classes.names), per_class, encoder.width, kind)
    weights = rng.choice(np.array([-1, 1], np.int8), shape.shape)
    if kind == "binary":
        return Model(Network(shape, weights), encoder)
    weights[rng.random(shape.shape) > conditions / encoder.width] = 0
    thresholds = weights.sum(axis=1) // 2 + rng.integers(0, 2, len(weights))
    thresholds[:2] = -10_000, 10_000
    return Model(Network(shape, weights, thresholds), encoder)


def transparent_model(encoder):
    """Each class has one rule with one condition, so the votes are the inputs."""
    encoder = replace(encoder, target=Classes([str(i) for i in range(encoder.width)]))
    shape = Architecture(encoder.width, 1, encoder.width, "sparse")
    weights = np.eye(encoder.width, dtype=np.int8)
    return Model(Network(shape, weights, np.ones(encoder.width, np.int64)), encoder)


def assert_agrees(model, table, build, numbers, texts=()):
    inputs = model.encoder.signs(table)
    header, command = c_header(model), compiler(build)
    found = boards.answers(header, numbers, texts, command)
    assert np.array_equal(found.votes, model.network.votes(inputs))
    assert np.array_equal(found.classes, model.network.classify(inputs))
    assert len(np.unique(found.votes, axis=0)) > 3
    assert boards.table_bytes(header, command) == size_in_bytes(model)


def run(source, header, build="unrolled"):
    program = f'#include <stdio.h>\n#include "bnn.h"\n{source}\n'
    with boards.built(header, program, [*compiler(build), *boards.STRICT]) as built:
        return boards.output(built)


FLOAT_CUTS = [
    -(2.0**31),
    -16777218.0,
    -2.5,
    -1.0,
    0.0,
    2.0**-140,
    float(np.float32(0.1)),
    7.0,
    2.0**24,
]
DOUBLE_CUTS = [-1e50, -16777217.5, -0.1, 0.0, 1e-42, 0.1, 7.0, 16777217.0, 2147483646.5, 1e300]


@pytest.mark.parametrize("cuts", [FLOAT_CUTS, DOUBLE_CUTS], ids=["floats", "doubles"])
@pytest.mark.parametrize(
    ("build", "dtype"),
    [
        *((build, t) for build in ("unrolled", "loops") for t in ("float64", "float32", "int32")),
        ("avr", "float32"),
        ("avr", "int32"),
    ],
)
def test_numbers_beside_a_cut_fall_on_the_side_that_predict_gives(cuts, build, dtype):
    model = transparent_model(encoder_of([Number("0", 1.0, 1.0, cuts, missing=True)]))
    if dtype == "int32":
        near = np.floor(cuts)[:, None] + np.arange(-2, 4)
        numbers = near.clip(-(2**31), 2**31 - 1).astype(dtype).ravel()
        values = np.where(numbers == -(2**31), np.nan, numbers)
    else:
        near = np.clip(cuts, np.finfo(dtype).min / 2, np.finfo(dtype).max / 2, dtype=float).astype(
            dtype
        )
        sides = [np.nextafter(near, side, dtype=dtype) for side in (-np.inf, np.inf)]
        values = numbers = np.concatenate([near, *sides, [-0.0, np.nan, -np.nan]], dtype=dtype)
    assert_agrees(model, table_of(values[:, None].astype(float)), build, numbers[:, None])


def mixed_rows(seed):
    rng = np.random.default_rng(seed)
    cities = ["Köln", "KÖLN", "Évry", "New York", "new york", "", "?"]
    rows = [["city", "price", "gene", "day", "grade", "age", "label"]]
    for _ in range(90):
        day = np.datetime64("2020-01-01") + rng.integers(900)
        age = rng.integers(18, 80) if rng.random() < 0.8 else ""
        gene, grade = "".join(rng.choice([*"ACGT"], 4)), rng.choice(["a", "A", "NA", "b", ""])
        price = f"${rng.integers(9999) / 100:.2f}"
        rows.append([rng.choice(cities), price, gene, day, grade, age, rng.choice([*"xyz"])])
    return rows


def c_arguments(encoder, table, rows):
    found = encoder.match(table)
    numbers, texts = [], []
    for feature in encoder.features:
        column = found[feature.name]
        if isinstance(feature, Category | Letters):
            texts.append([row[encoder.columns.index(feature.name)] or None for row in rows])
        else:
            values = column.numbers if isinstance(feature, Bit) else feature.values(table, column)
            numbers.append(values[column.codes])
    return np.reshape(numbers, (-1, len(table))).T, list(zip(*texts, strict=True))


@pytest.mark.parametrize(
    ("kind", "build"),
    [("transparent", "loops"), ("sparse", "unrolled"), ("binary", "c++"), ("sparse", "arduino")],
)
def test_every_kind_of_column_is_read_as_predict_reads_it(kind, build):
    training = read_table(write("train.csv", lines_of(mixed_rows(0), ",")))
    encoder = Examples.fit(training, Columns("label")).encoder
    header, *rows = mixed_rows(1)
    odd = [(0, cell) for cell in ("Oslo", " NEW  York. ", "köln", "N/A", "null", "Köl", "Kölner")]
    odd += [(2, "?"), (2, "acgN"), (2, "NULL"), (2, ""), (4, "B"), (4, "na"), (4, "?"), (4, "c")]
    for row, (column, cell) in zip(rows, odd, strict=False):
        row[column] = cell
    table = read_table(write("new.csv", lines_of([header, *rows], ",")))
    model = transparent_model(encoder) if kind == "transparent" else random_model(encoder, kind, 9)
    numbers, texts = c_arguments(encoder, table, rows)
    if build == "arduino":
        numbers = numbers.astype(np.float32)
    assert_agrees(model, table, build, numbers, texts)


@pytest.mark.parametrize("name", ["table", "letters", "bits"])
def test_a_model_of_version_0_2_0_keeps_its_meaning(name):
    folder = REPOSITORY / "tests" / "stored" / "0.2.0" / name
    model, (path,) = open_model(folder / "weights.txt").model, folder.glob("new.*")
    rows = [line.split(",") for line in path.read_text("utf-8").splitlines()[1:]]
    numbers, texts = c_arguments(model.encoder, read_table(path, None, model.encoder.hints), rows)
    found = boards.answers(c_header(model), numbers, texts, compiler("loops"))
    labels = [model.encoder.classes.names[number] for number in found.classes]
    assert labels == (folder / "predicted.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("width", "conditions", "build"),
    [
        (700, 0.5, "loops"),
        (700, 25, "avr"),
        (150, 100, "avr"),
        (400, 300, "avr"),
        (700, 600, "loops"),
    ],
)
def test_long_steps_and_long_rules(width, conditions, build):
    bits = np.random.default_rng(0).integers(2, size=(20, width), dtype=np.uint8)
    model = random_model(Encoder.for_bits(width, 3), "sparse", conditions)
    assert_agrees(model, table_of(bits), build, bits)


@pytest.mark.parametrize("width", [32, 64, 70])
@pytest.mark.parametrize("build", ["unrolled", "loops", "avr"])
def test_a_binary_network_breaks_ties_as_predict_does(width, build):
    bits = np.random.default_rng(0).integers(2, size=(60, width), dtype=np.uint8)
    assert_agrees(random_model(Encoder.for_bits(width, 3), "binary"), table_of(bits), build, bits)


def test_texts_and_letters_far_apart():
    rng = np.random.default_rng(0)
    features = [Category(str(i), ["u", "v"], {}) for i in range(40)]
    model = random_model(encoder_of([*features, Letters("40", ["ac"] * 90)]), "sparse", 0.5)
    rows = [[*rng.choice([*"uvw"], 40), "".join(rng.choice([*"acg"], 90))] for _ in range(30)]
    table = table_of(np.array(rows, object))
    assert_agrees(model, table, "loops", np.empty((30, 0)), rows)


@pytest.mark.parametrize(
    ("kind", "groups", "build"),
    [
        ("binary", None, "avr"),
        ("sparse", None, "unrolled"),
        ("binary", 40, "loops"),
        ("sparse", 150, "avr"),
    ],
)
def test_images_are_passed_as_their_pixels(kind, groups, build):
    images = np.random.default_rng(0).integers(256, size=(20, 18, 19), dtype=np.uint8)
    table = table_of(images, np.arange(20) % 3)
    encoder = Examples.fit(table, Columns(pixel_groups=groups), kind).encoder
    assert_agrees(random_model(encoder, kind), table, build, images.reshape(20, -1))


@KINDS
@pytest.mark.parametrize("texts_first", [False, True])
def test_packed_inputs_are_numbered_as_in_the_weights(kind, texts_first):
    features = [Number("x", 0.0, 1.0, [*map(float, range(40))]), Category("t", ["u", "v"], {})]
    model = random_model(encoder_of(features[:: 1 - 2 * texts_first], constants=2), kind)
    bits = np.random.default_rng(1).random((20, 64)) < 0.5
    bits[:, 45:] = False
    words = np.packbits(bits, axis=1, bitorder="little").view("<u4").tolist()
    rows = ", ".join(f"{{{low}u, {high}u}}" for low, high in words)
    source = f"""int main(void) {{
        const uint32_t rows[][BNN_WORDS] = {{{rows}}};
        for (int i = 0; i < 20; i++) printf("%d ", bnn_classify(rows[i]));
        for (double x = 0; x < 40; x++) {{
            const char *text = "v";
            uint32_t bits[BNN_WORDS];
            bnn_encode(&x, &text, bits);
            if (bnn_classify(bits) != bnn_predict(&x, &text)) return 1;
        }}
    }}"""
    expected = model.network.classify(np.where(bits[:, :45], 1, -1).astype(np.int8))
    assert run(source, c_header(model), "c++").split() == [*map(str, expected)]
    assert len(set(expected)) > 1


def test_a_network_with_no_conditions_compiles():
    shape = Architecture(2, 1, 3, "sparse")
    network = Network(shape, np.zeros(shape.shape, np.int8), np.array([1, 0]))
    source = 'int main(void) { printf("%d", bnn_predict(0, 0)); }'
    assert run(source, c_header(Model(network, Encoder.for_bits(3, 2)))) == "1"


@pytest.mark.parametrize("build", ["loops", "c++"])
def test_labels_and_column_names_stay_text(build):
    texts = ['"); oops("', "a\\", "*/ /* //", "??/", "a\n#error\r", "\x1b1É", "$labels", "bnn_x"]
    features = [Number(text, 0.0, 1.0, [0.5]) for text in texts]
    features += [Category(text + "!", [text], {}) for text in texts]
    header = c_header(random_model(encoder_of(features, classes=texts), "binary"), "m")
    source = """int main(void) {
        char buffer[20];
        for (int i = 0; i < 8; i++)
            printf("%s|%s|%s|", m_labels[i], m_number_columns[i], m_text_columns[i]);
        for (int i = 0; i < 8; i++) {
            printf("%s|", m_label(i, buffer, 20));
            printf("%s|", m_number_column(i, buffer, 20));
            printf("%s|", m_text_column(i, buffer, 20));
        }
        printf("%s", m_label(0, buffer, 3));
    }"""
    expected = "".join(f"{text}|{text}|{text}!|" for text in texts) * 2 + '")'
    assert run(source, header, build) == expected.replace("\r", "\n")


def test_two_models_share_a_program_only_with_a_prefix():
    first, second = (random_model(Encoder.for_bits(width, 2), "binary") for width in (5, 7))
    main = '\nint main(void) { printf("%d %d", BNN_INPUTS, OTHER_INPUTS); }'
    assert run(c_header(first) + c_header(second, "other") + main, c_header(first)) == "5 7"
    with pytest.raises(RuntimeError, match="another model has this prefix"):
        run(c_header(second) + "int main(void) {}", c_header(first))


@pytest.mark.parametrize("prefix", ["", "2nd", "a-b", "a b", "é", "x\n"])
def test_a_prefix_must_be_a_name(prefix):
    with pytest.raises(InputError, match="must be a name in C"):
        c_header(random_model(Encoder.for_bits(3, 2), "binary"), prefix)


def test_an_avr_keeps_the_tables_and_the_labels_out_of_its_ram():
    compiler("avr")
    encoder = encoder_of(
        [Number("x", 0.0, 1.0, [*map(float, range(300))])], classes=["é" * 90, "b"]
    )
    model = random_model(encoder, "binary", per_class=40)
    footprint = boards.footprint(c_header(model))
    assert size_in_bytes(model) > 4000
    assert footprint["flash"] < size_in_bytes(model) + 1500
    assert footprint["ram"] == 4


def test_the_order_of_the_columns_does_not_depend_on_the_weights():
    encoder = encoder_of([Number(name, 0.0, 1.0, [0.5]) for name in "xyz"], classes="ab")
    shape = Architecture(2, 1, 3, "sparse")
    network = Network(shape, np.array([[0, 0, 0], [0, 0, 1]], np.int8), np.array([1, 1]))
    model = Model(network, encoder)
    found = boards.answers(c_header(model), np.eye(3), compiler=compiler("loops"))
    assert found.classes.tolist() == [0, 0, 1]
    assert (
        size_in_bytes(model) == 4 + 4
    )  # One cut and its end; one condition, one rule and two classes.


def test_prices_add_up_to_the_size_of_a_small_network():
    features = [
        Number("x", 0.0, 1.0, FLOAT_CUTS, True),
        Category("t", ["", "uv", "w"], {}),
        Bit("b", None),
    ]
    weights = np.ones((3, 15), np.int8)
    weights[:, [0, 13]] = 0
    network = Network(Architecture(3, 1, 15, "sparse"), weights, np.array([1, 2, 3]))
    price = prices(encoder_of(features))
    total = price.inputs @ weights[0] + 3 * (price.per_class + price.perceptron + 13 * price.weight)
    assert total + 1 == size_in_bytes(Model(network, encoder_of(features)))


@pytest.mark.parametrize(
    ("low", "high", "size"),
    [
        (4, 5, 2),
        (5.1, 5.2, 2),
        (-0.32, -0.31, 2),
        (-1, 1, 2),
        (1984, 1985, 2),
        (0.1234, 0.1235, 4),
        (1e9 + 1, 1e9 + 2, 8),
        (0.1, np.nextafter(0.1, 1), 8),
    ],
)
def test_a_storable_cut_parts_its_neighbours_cheaply(low, high, size):
    cut = storable_cut(low, high)
    assert low <= cut < high
    assert cut_bytes([cut]) == size


def test_the_exported_header_predicts_as_the_command_does(cli, people):
    cli("anneal --rounds 2 --data people.csv --label plan")
    cli("export results/best.txt --format c-header --output model.h")
    rows = people_rows()[1:]
    numbers, texts = np.array([row[1:3] for row in rows]), [row[3:4] for row in rows]
    found = boards.answers(Path("model.h").read_text(), numbers, texts, compiler("loops"))
    names = open_model(Path("results/best.txt")).model.encoder.classes.names
    predicted = cli("predict results/best.txt --data people.csv").splitlines()
    assert [names[number] for number in found.classes] == predicted
