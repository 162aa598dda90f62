import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import REPOSITORY, binary_network, lines_of, write

from bnnsolve.analysis import prover, text
from bnnsolve.analysis.certify import certify
from bnnsolve.analysis.effort import Effort
from bnnsolve.analysis.explain import explain
from bnnsolve.analysis.overview import overview
from bnnsolve.analysis.picture import draw
from bnnsolve.analysis.results import read_certificates
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.features import Category, Number
from bnnsolve.encoding.fitting import Columns
from bnnsolve.encoding.labels import Classes
from bnnsolve.errors import VerificationError
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.progress import Stop
from bnnsolve.runs.store import open_model
from bnnsolve.tables.frames import table_of
from bnnsolve.tables.read import read_table

STORED = REPOSITORY / "tests" / "stored" / "0.2.0"
SHIPPED = REPOSITORY / "models" / "mnist2class.txt"


@pytest.fixture
def thyroid():
    """A row is ill if its TSH is above 6.1 and it is not on thyroxine. Its age does not matter."""
    features = [
        Number("TSH", 3, 5, [2.05, 6.1, 20.5]),
        Category("thyroxine", ["no", "yes"], {}),
        Number("age", 50, 9, [40.5], whole=True),
    ]
    columns = ["TSH", "thyroxine", "age", "state"]
    encoder = Encoder(columns, True, "state", Classes(["fine", "ill"]), features, 0, {}, False)
    weights = np.zeros((4, 7), np.int8)
    weights[2:, [1, 4]] = 1, -1
    network = Network(Architecture(2, 2, 7, "sparse"), weights, np.array([0, 1, 1, 1]))
    rows = [columns, [30, "no", 35, "ill"], [1.2, "yes", 70, "fine"], [4.0, "no", 50, "ill"]]
    return Model(network, encoder), read_table(write("thyroid.csv", lines_of(rows, ",")))


@pytest.fixture
def contest():
    rows = np.random.default_rng(0).choice([-1, 1], (40, 51))
    return open_model(SHIPPED).model, read_table(write("rows.txt", lines_of(rows)))


def test_an_explanation_is_in_the_users_columns_and_units(thyroid):
    first, second, _ = explain(*thyroid)
    assert sorted(each.text for each in first.conditions) == ["TSH is above 6.1", "thyroxine is no"]
    assert len(second.conditions) == 1
    assert text.nearest(second.nearest) == (
        "2 changes to ill: TSH from 1.2 to 6.2; thyroxine from yes to no"
    )


def test_the_distribution_and_the_certified_accuracy_are_counted_and_drawn(thyroid):
    result = certify(*thyroid)
    levels = [(n.flips, n.rows, n.certified, n.certified_accuracy) for n in result.distribution]
    assert levels == [(0, 0, 100, 66.67), (1, 2, 33.33, 33.33), (2, 1, 0, 0)]
    assert certify(*thyroid, flips=1).certified_accuracy == 33.33
    assert certify(*thyroid, flips=7, columns=["age"]).certified_accuracy == 66.67
    assert [bar.get_height() for bar in draw(result).axes[0].patches] == [2, 1]


def test_a_sparse_network_is_printed_as_rules_and_its_columns_are_ranked(thyroid):
    result = overview(*thyroid)
    assert [*text.outline(result)][2:9] == [
        "fine gets",
        "  1 vote always",
        "",
        "ill gets",
        "  2 votes if all of these 2 hold:",
        "      TSH is above 6.1",
        "      thyroxine is not yes",
    ]
    assert [each.column for each in result.columns] == ["TSH", "thyroxine", "age"]
    assert result.columns[1].changed > result.columns[2].changed == 0


def test_a_row_that_runs_out_of_time_gets_true_bounds_and_is_unproved(contest):
    exact, hurried = certify(*contest), certify(*contest, effort=Effort(time=1e-9))
    assert exact.unproved == 0 < hurried.unproved
    for truth, each in zip(exact.rows, hurried.rows, strict=True):
        assert each.lower <= truth.flips <= each.upper == len(each.witness.changes)
        assert each.proved == (each.lower == each.upper) == (each.flips is not None)
    assert "(unproved)" in "".join(text.summary(hurried))
    rushed = explain(*contest, rows=range(1, 9), effort=Effort(time=1e-9))
    assert not all(each.minimal for each in rushed)


def test_workers_do_not_change_the_certificates(contest):
    one, three = (certify(*contest, effort=Effort(workers=count)).rows for count in (1, 3))
    assert one == three


def test_a_stop_keeps_the_rows_that_are_done(contest):
    stop = Stop()

    def listener(event):
        if event.fraction >= 0.25:
            stop.set()

    result = certify(*contest, effort=Effort(workers=1), listener=listener, stop=stop)
    assert result.interrupted
    assert result.rows == certify(*contest).rows[:10]


def test_the_verifier_rejects_a_false_witness(contest, monkeypatch):
    monkeypatch.setattr(prover, "attack", lambda question, _: question.states[question.starts[:-1]])
    with pytest.raises(VerificationError, match="rejects a witness"):
        certify(*contest, flips=3, effort=Effort(workers=1))


@pytest.mark.parametrize("groups", [None, 7])
def test_the_witness_of_an_image_is_an_image(groups):
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(30, 3, 5), dtype=np.uint8)
    table = table_of(images, np.arange(30) % 3)
    encoder = Examples.fit(table, Columns(pixel_groups=groups, bias=False)).encoder
    weights = rng.choice([-1, 1], (9, encoder.width)).astype(np.int8)
    model = Model(binary_network(weights, 3), encoder)
    rows = certify(model, table).rows
    changed = np.array([each.witness.cells for each in rows], dtype=np.uint8).reshape(images.shape)
    assert model.predict(table_of(changed)) == [each.witness.predicted for each in rows]
    flipped = (encoder.signs(table_of(changed)) != encoder.signs(table)).sum(axis=1)
    assert flipped.tolist() == [each.flips for each in rows]


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"{n * 7}",
        lambda n: f"{n / 7e9:.3e}",
        lambda n: f"{n * 1.111:.6g}".replace(".", ","),
        lambda n: f"{n * 1000.25:,.2f}".translate(str.maketrans(",.", ".,")) + " €",
        lambda n: f"${n * 1000.5:,.2f}",
        lambda n: f"{n / 2}%",
        lambda n: f"{n % 28 + 1:02}/{n // 28 + 1:02}/2021",
        lambda n: f"2021-03-04T10:{n // 60:02}:{n % 60:02}",
        lambda n: f"{n // 60 + 8}:{n % 60:02}",
    ],
)
def test_a_changed_number_reads_back_among_the_files_own_cells(spell):
    rows = [["x", "y"], *([spell(n), "ab"[n > 40]] for n in range(1, 100))]
    table = read_table(write("rows.csv", lines_of(rows, ";")))
    encoder = Examples.fit(table, Columns("y"), "sparse").encoder
    weights = np.zeros((2, encoder.width), np.int8)
    weights[1, encoder.width // 2] = 1
    shape = Architecture(2, 1, encoder.width, "sparse")
    model = Model(Network(shape, weights, np.ones(2, int)), encoder)
    witnesses = [each.witness for each in certify(model, table).rows]
    changed = write("new.csv", lines_of(rows + [[*each.cells, "a"] for each in witnesses], ";"))
    predicted = model.predict(read_table(changed, None, encoder.hints))
    assert predicted[99:] == [each.predicted for each in witnesses]
    assert len({each.cells[0] for each in witnesses}) == 2


@pytest.mark.parametrize("data", ["bits/new.txt", "table/new.csv", "letters/new.csv"])
def test_predict_confirms_the_witnesses_of_stored_models(cli, data):
    data = STORED / data
    result = cli.json("certify", data.parent, "--data", data)
    predicted = cli.json("predict", data.parent, "--data", data)["labels"]
    assert [row["class"] for row in result["rows"]] == predicted
    witnesses = [row["witness"] for row in result["rows"]]
    header = [result["columns"]] * (data.suffix == ".csv")
    quoted = [[f'"{cell}"' for cell in witness["cells"]] for witness in witnesses]
    write("changed.csv", lines_of(header + quoted, ","))
    changed = cli.json("predict", data.parent, "--data", "changed.csv")["labels"]
    assert changed == [witness["class"] for witness in witnesses]
    assert all(map(str.__ne__, changed, predicted))
    assert cli.json("explain", data.parent, "--data", data, "--row", "1-2")["rows"][1]["conditions"]


def test_bare_weights_are_certified_and_the_result_is_written(cli, contest):
    write("bare.txt", SHIPPED.read_text())
    finished = cli.run("certify bare.txt --data rows.txt --row 2,4-5 --output found.json")
    assert "rows: 3; 3 proved" in finished.out
    assert "no certified accuracy" in finished.err
    assert read_certificates(Path("found.json")).rows == certify(*contest, rows=[2, 4, 5]).rows
    assert "column is shuffled" in cli("explain bare.txt --data rows.txt")


def test_plot_draws_stored_certificates(cli):
    cli("plot", REPOSITORY / "tests" / "stored" / "certificates-1.json", "--output", "drawn.png")
    assert Path("drawn.png").read_bytes().startswith(b"\x89PNG")


def test_users_values_stay_text(cli):
    rows = [["=a()\x1b[2J", "y"], *[["\x1b[31mred", "@x()"], ["007 =b()", "\x1b[0m"]] * 20]
    write("odd.csv", lines_of(rows, ","))
    cli("anneal --data odd.csv --label y --rounds 2 --workers 1 --network binary")
    for command in ("certify results --row 1-2", "explain results --row 1", "explain results"):
        assert "\\x1b[2J" in (printed := cli(command))
        assert "\x1b" not in printed + cli(command, "--json")
    (change,) = cli.json("certify results")["rows"][0]["witness"]["changes"]
    assert (change["from"], change["to"]) == ("\x1b[31mred", "007 =b()")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain --row 0", "no row 0; its rows are numbered from 1 to"),
        ("explain --row 1-99999999999", "no row 99999999999"),
        ("certify --row 3-1", "--row takes a number"),
        ("certify --columns nothing", "no column 'nothing'"),
        ("certify --columns -1", "is the label, so --columns cannot name it"),
        ("certify --flips -1", "--flips cannot be negative"),
        ("certify --solver z3", "unknown --solver 'z3'"),
        ("certify --time 0", "--time must be above 0"),
        ("certify --output notes.txt", "holds no certificates"),
        ("certify --output nowhere/found.json", "there is no folder"),
        ("explain --solver cpsat", "add --row"),
    ],
)
def test_a_mistake_gets_one_line(cli, line, message):
    write("notes.txt", "mine")
    assert message in cli.error(line, STORED / "bits", "--data", STORED / "bits" / "data.txt")


@pytest.mark.parametrize("command", ["certify", "explain"])
def test_a_missing_model_gets_one_line(cli, command):
    assert cli.error(command, "absent.txt") == "error: absent.txt: No such file or directory"


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
def test_ctrl_c_prints_the_rows_that_are_done():
    script = (
        "import sys, bnnsolve.cli.progress as shown; shown.SECONDS_BETWEEN_LINES = 0\n"
        "from bnnsolve.cli import run; sys.exit(run(sys.argv[1:]))"
    )
    write("rows.txt", lines_of(np.random.default_rng(0).choice([-1, 1], (3000, 51))))
    options = ["--data", "rows.txt", "--solver", "maxsat", "--workers", "2", "--json"]
    command = [sys.executable, "-c", script, "certify", SHIPPED, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        assert any("rows certified" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, result["interrupted"]) == (130, True)
    assert 0 < len(result["rows"]) < 3000
