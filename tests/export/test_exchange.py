"""`encode` and `decode`, with solvers that bnnsolve does not depend on."""

import gzip
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import REPOSITORY, lines_of, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ortools.sat import cp_model_pb2
from ortools.sat.python import cp_model
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF
from subproblems import needs_clasp, random_rows, small_subproblems

from bnnsolve.errors import InputError
from bnnsolve.export.manifest import FORMAT, Manifest
from bnnsolve.runs.store import open_model
from bnnsolve.runs.weights import read_weights
from bnnsolve.solvers import CARDINALITY_ENCODINGS, Dialect
from bnnsolve.solvers.answers import BadAnswer, checked, read_answer
from bnnsolve.solvers.circuit import Circuit
from bnnsolve.solvers.formats import Wcnf

MODEL = "--data rows.txt --no-bias --per-class 2 --batch 30"
STORED_MODELS = REPOSITORY / "tests/stored/models"
ENGINES = "cpsat", "maxsat"


@pytest.fixture(autouse=True)
def rows():
    return write("rows.txt", lines_of(np.column_stack(random_rows(40, 5))))


def rc2_answer(path, style="digits"):
    with RC2(WCNF(from_file=str(path))) as rc2:
        model, cost = rc2.compute(), rc2.cost
    values = "".join("01"[n > 0] for n in model) if style == "digits" else " ".join(map(str, model))
    return f"c a comment\no {cost}\ns OPTIMUM FOUND\nv {values}\n"


def clasp_answer(path):
    return subprocess.run(["clasp", path], capture_output=True, text=True, check=False).stdout


def decoded(cli, model, answer):
    record = cli.json("decode", model, write("answer.txt", answer), "--output", "weights.txt")
    assert cli.json("verify weights.txt")["correct"] == record["training"]["correct"]
    return record


def optimum(cli, engine, model=MODEL):
    batch = cli.json(f"{engine} --plain --rounds 2 --workers 1 {model}")["search"]["batch"]
    assert batch["status"] == "optimal"
    return batch["objective"]


@needs_clasp
@pytest.mark.parametrize("more", ["--symmetry --seed 3", "--margin 2 --per-class 1"])
def test_clasp_finds_the_optimum_of_both_back_ends(cli, more):
    cli(f"encode {MODEL} {more} --old-header --output m.wcnf")
    cli(f"encode {MODEL} {more} --format opb --output m.opb")
    found = {
        decoded(cli, m, clasp_answer(m))["search"]["batch"]["objective"]
        for m in ("m.wcnf", "m.opb")
    }
    assert found == {optimum(cli, engine, f"{MODEL} {more}") for engine in ENGINES}
    assert len(found) == 1
    assert found.isdisjoint({0, 30})


@needs_clasp
def test_weights_for_all_the_rows_verify_to_the_solvers_count(cli):
    cli("encode --data rows.txt --no-bias --per-class 2 --output m.opb")
    answer = clasp_answer("m.opb")
    (proof,) = decoded(cli, "m.opb", answer)["search"]["proofs"]
    assert cli.json("verify weights.txt")["correct"] == 40 - read_answer(answer).cost < 40
    assert (proof["scope"], "not checked" in proof["statement"]) == ("data", True)


@pytest.mark.parametrize("cardinality", CARDINALITY_ENCODINGS)
@given(case=small_subproblems)
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_every_cardinality_encoding_has_the_optimum_of_brute_force(cardinality, case):
    circuit, true_costs = case[0].circuit(), case[1]
    formula = WCNF(from_string="".join(Wcnf(circuit, Dialect(cardinality)).content()))
    with RC2(formula) as rc2:
        assert true_costs[circuit.chosen_in(rc2.compute() or ())] == min(true_costs.values())


@pytest.mark.parametrize("style", ["digits", "literals"])
def test_the_first_variables_are_the_weights_in_order(cli, style):
    cli(f"encode {MODEL} --output m.wcnf")
    assert "p wcnf" not in Path("m.wcnf").read_text()
    answer = rc2_answer("m.wcnf", style)
    assert decoded(cli, "m.wcnf", answer)["search"]["batch"]["objective"] == optimum(cli, "cpsat")
    true = read_answer(answer).true
    expected = [[1 if 5 * p + i + 1 in true else -1 for i in range(5)] for p in range(4)]
    assert read_weights(Path("weights.txt")).tolist() == expected


@pytest.mark.parametrize("name", ["m.pb", "m.pbtxt"])
def test_cp_sat_solves_its_own_file(cli, name):
    cli(f"encode {MODEL} --format cpsat --output {name}")
    content, model, solver = Path(name).read_bytes(), cp_model.CpModel(), cp_model.CpSolver()
    text = (
        content.decode()
        if name.endswith("txt")
        else str(cp_model_pb2.CpModelProto.FromString(content))
    )
    model.proto.parse_text_format(text)
    solver.solve(model)
    record = decoded(cli, name, str(solver.response_proto))
    assert (
        record["search"]["batch"]["objective"]
        == 30 - solver.objective_value
        == optimum(cli, "maxsat")
    )


def test_a_tables_weights_come_back_with_their_encoder(cli, people):
    cli(
        "encode --data people.csv --label plan --drop age,height --per-class 1 --batch 4 --output m"
    )
    people.rename("moved.csv")
    write("answer.txt", rc2_answer("m"))
    assert "is missing" in cli.error("decode m answer.txt --output w.txt")
    assert "(verified)" in cli("decode m answer.txt --output w.txt --data moved.csv")
    assert set(cli("predict w.txt --data moved.csv").split()) <= {"basic", "plus", "Élite"}
    assert json.loads(Path("w.json").read_text())["settings"]["drop"] == ["age,height"]


@pytest.mark.parametrize("style", ["digits", "literals"])
def test_an_answer_that_is_cut_short_or_foreign_is_refused(cli, style):
    for name, more in (("m", ""), ("batch", "--seed 1"), ("other", "--cardinality totalizer")):
        cli(f"encode {MODEL} --output {name} {more}")
    answer = rc2_answer("m", style)
    head, values = answer.split("v ")
    for text, cause in (
        (answer[:-9], "cut short"),
        (answer[: len(head) + 30], "cut short"),
        (head, "no v line"),
        ("s UNSATISFIABLE\n", "unsatisfiable"),
        (f"o 0\nv {values}", "claims the cost 0"),
        (rc2_answer("batch", style), "another model"),
        (rc2_answer("other", style), "another model"),
    ):
        assert cause in cli.error("decode m", write("a.txt", text), "--output", "w.txt")
    assert not Path("w.txt").exists()


def test_a_foreign_answer_of_the_right_length_and_with_no_cost_is_refused(cli):
    for seed in (0, 1):
        cli(f"encode {MODEL} --per-class 1 --batch 1 --output m{seed} --seed {seed}")
    values = rc2_answer("m1").splitlines()[-1]
    assert len(values) == len(rc2_answer("m0").splitlines()[-1])
    assert "another model" in cli.error("decode m0", write("a", values), "--output", "w.txt")


def test_files_as_they_come_back_from_elsewhere(cli):
    cli(f"encode {MODEL} --output m")
    answer = rc2_answer("m")
    Path("m.gz").write_bytes(gzip.compress(Path("m").read_bytes()))
    Path("a").write_bytes(b"\xef\xbb\xbf" + answer.replace("\n", "\r\n").encode() + b"c K\xf6ln")
    assert cli.json("decode m.gz a --output w.txt")["search"]["batch"]["gap"] == 0
    Path("a").write_bytes(answer.encode("utf-16"))
    assert "not UTF-8" in cli.error("decode m a --output w.txt")


def test_other_rows_are_not_taken_for_the_models(cli):
    cli(f"encode {MODEL} --output m")
    write("a.txt", rc2_answer("m"))
    write("rows.txt", lines_of(np.column_stack(random_rows(40, 5, seed=1))))
    assert "has changed" in cli.error("decode m a.txt --output w.txt")
    assert "other rows" in cli.error("decode m a.txt --output w.txt --data rows.txt")
    assert "not a model" in cli.error("decode a.txt m --output w.txt")


@pytest.mark.parametrize("model", sorted(STORED_MODELS.glob("*.opb")), ids=lambda path: path.stem)
def test_a_stored_model_still_decodes_and_predicts_the_same(cli, model):
    record = decoded(cli, model, model.with_suffix(".answer").read_text())
    assert record["search"]["batch"]["gap"] == 0
    predicted = cli("predict weights.txt --data", record["data"]["source"])
    assert predicted == model.with_suffix(".predicted").read_text()


def test_the_present_format_has_a_stored_example():
    assert FORMAT in {Manifest.read(path).format for path in STORED_MODELS.glob("*.opb")}


@pytest.mark.parametrize("more", ["--price 0.5", "--symmetry --max-bytes 7"])
def test_a_sparse_model_decodes_to_the_optimum_of_both_back_ends(cli, more):
    model = f"--data rows.txt --network sparse --per-class 1 --batch 12 {more}"
    cli(f"encode {model} --output m.wcnf")
    answer = rc2_answer("m.wcnf")
    record = decoded(cli, "m.wcnf", answer)
    batch = record["search"]["batch"]
    assert {batch["objective"], batch["bound"]} == {optimum(cli, e, model) for e in ENGINES}
    assert record["weights"]["bytes"] <= (7 if "bytes" in more else 99)

    true, network = read_answer(answer).true, open_model(Path("weights.txt")).model.network
    values = np.reshape([number in true for number in range(1, 33)], (2, 16)).astype(int)
    assert network.weights.any()
    assert (network.weights == values[:, :5] - values[:, 5:10]).all()
    assert (network.needs == values[:, 10:].sum(axis=1)).all()


def test_no_input_is_overwritten(cli):
    assert "would overwrite" in cli.error(f"encode {MODEL} --output rows.txt")
    cli(f"encode {MODEL} --output m")
    write("a.json", rc2_answer("m"))
    write("mine.json", "{}")
    for output in ("m", "a.txt", "rows.txt", "mine.txt"):
        assert "would overwrite" in cli.error("decode m a.json --output", output)


def majority():
    circuit = Circuit(choices=3)
    circuit.reward(circuit.at_least(2, [1, 2, 3]), 7)
    return circuit


@pytest.mark.parametrize(
    "text",
    [
        "v 1101",
        "o 7\r\nv 0000\r\no 0\r\ns OPTIMUM FOUND\r\nv 11\r\nv 01\r\n",
        "v 1 2 -3 4 0",
        "v 4 -3\n\nv 2 1\nc done",
        "v x1 x2 -x3 x4",
        "status: OPTIMAL\nsolution: [1, 1,\n 0, 1]\n",
    ],
)
def test_each_style_of_answer_reads_alike(text):
    assert checked(read_answer(text), majority(), 4).chosen == (True, True, False)


def test_an_answer_that_breaks_a_constraint_is_refused():
    with pytest.raises(BadAnswer, match="breaks a constraint"):
        checked(read_answer("v 1001"), majority(), 4)


PIECES = [*"vosx-01234 \n\r\t[]٣", "OPTIMUM FOUND", "status: OPTIMAL\n", "solution: ", "9" * 5000]


@given(st.integers(0, 30), st.integers(0, 4), st.lists(st.sampled_from(PIECES), max_size=8))
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_mangled_answer_is_refused_or_holds(start, length, pieces):
    text = "o 0\ns OPTIMUM FOUND\nv 1 2 -3 4\n"
    try:
        solution = checked(
            read_answer(text[:start] + "".join(pieces) + text[start + length :]), majority(), 4
        )
    except BadAnswer:
        return
    assert solution.status != "optimal" or solution.bound == (0 if sum(solution.chosen) > 1 else 7)


def test_a_mangled_manifest_is_refused_or_gives_the_same_weights(cli):
    cli("encode --data rows.txt --no-bias --per-class 1 --batch 8 --output m")
    text, rng = Path("m").read_text(), np.random.default_rng(0)
    decoded(cli, "m", rc2_answer("m"))
    weights, refused = Path("weights.txt").read_text(), 0
    for at in rng.integers(text.index("bnnsolve:"), text.rindex(";"), 40):
        write("m", text[:at] + rng.choice([*"Aw5;\n", ""]) + text[at + 1 :])
        finished = cli.run("decode m answer.txt --output weights.txt")
        refused += finished.status
        assert len(finished.err.splitlines()) == finished.status
        assert Path("weights.txt").read_text() == weights
    assert refused > 20
    with pytest.raises(InputError, match="newer"):
        Manifest.read(write("m", "bnnsolve:eyJmb3JtYXQiOiA5OX0=;"))
