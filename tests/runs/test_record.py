"""Records of every format open, and mangled ones are read rightly or refused."""

import json
import random
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from stored_runs import STORED, copy_stored

from bnnsolve.errors import InputError
from bnnsolve.runs.record import FORMAT
from bnnsolve.runs.store import open_model

TRAIN = {
    "bits": "anneal --rounds 1 --workers 1 --per-class 3 --data data.txt",
    "table": "anneal --rounds 1 --workers 1 --per-class 3 --data data.csv --label plan "
    "--holdout 0.25",
}
BEST = Path("results/best.txt")
ODD_VALUES = [None, True, -1, 0.5, 10**400, float("nan"), "", "\0", "\ud800", [], [[]], {}]


@pytest.mark.parametrize("name", TRAIN)
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_run_of_each_format_serves_every_command(cli, version, name):
    weights = copy_stored(name, version=version)
    record = json.loads(weights.with_suffix(".json").read_bytes())
    assert record["format"] == version
    assert open_model(weights).model.encoder.columns == record["encoder"]["columns"]
    correct = record["training"]["correct"]
    held_out = record["held_out"]["correct"] if record["held_out"] else 0
    assert cli.json("verify", weights)["correct"] == correct + held_out
    predicted = cli("predict", weights, "--data", record["data"]["file"])
    assert predicted == weights.with_name("predicted.txt").read_text("utf-8")
    assert cli.run("plot", weights) == (0, "wrote results/old/weights.png\n", "")

    poor = cli.json(
        TRAIN[name].replace("anneal", "cpsat"), "--start", "random", "--free", 1, "--rounds", 3
    )
    assert "an earlier run" in poor["best"]["holds"]
    for copy, original in (
        (BEST, weights),
        (BEST.with_suffix(".json"), weights.with_suffix(".json")),
    ):
        assert copy.read_bytes() == original.read_bytes()
    continued = cli.json(TRAIN[name], "--start", BEST)
    assert continued["search"]["history"][0]["correct"] == correct


def test_data_is_found_beside_weights_that_have_moved(cli):
    assert cli.json("verify", STORED / "1/bits/weights.txt")["training_data"]


def places(value, place=()):
    inner = enumerate(value) if isinstance(value, list) else ()
    for key, entry in value.items() if isinstance(value, dict) else inner:
        yield (*place, key)
        yield from places(entry, (*place, key))


def changed(text, place, *value):
    """With `value` at `place`, or with nothing there."""
    record = json.loads(text)
    parent = reduce(getitem, place[:-1], record)
    if value:
        parent[place[-1]] = value[0]
    else:
        del parent[place[-1]]
    return json.dumps(record).encode()


def scratched(text, rng):
    at, kind = rng.randrange(len(text)), rng.randrange(4)
    if kind == 0:
        return text[:at]
    if kind == 1:
        return text[:at] + text[at + rng.randrange(1, 40) :]
    letter = rng.choice(b'0123456789abc-.e"\\,:[]{}\xff\0')
    return text[:at] + bytes([letter]) + text[at + (kind == 2) :]


def mangled(text, rng):
    if rng.random() < 0.4:
        return scratched(text, rng)
    place = rng.choice([*places(json.loads(text))])
    return changed(text, place, *rng.sample(ODD_VALUES, rng.random() < 0.7))


@pytest.fixture
def weights():
    """With a record as this version writes it."""
    return copy_stored("table", version=FORMAT)


def refused(finished):
    if finished.status:
        assert finished.err.startswith("error: ")
        assert finished.err.count("\n") == 1
    return finished.status != 0


def test_a_mangled_record_gives_the_right_result_or_one_line(cli, weights):
    record, rng = weights.with_suffix(".json"), random.Random(0)
    lines = ["verify --data data.csv", "predict --data data.csv", "export --format c-header"]
    text, right = record.read_bytes(), [cli(line, weights) for line in lines]
    outcomes = set()
    for _ in range(80):
        record.write_bytes(mangled(text, rng))
        refused(cli.run("verify", weights))
        for line, expected in zip(lines, right, strict=True):
            finished = cli.run(line, weights)
            assert refused(finished) or finished.out == expected
            outcomes.add(finished.status)
    assert outcomes == {0, 1}


def test_a_mangled_record_upsets_neither_plot_nor_training(cli, weights):
    record, rng = weights.with_suffix(".json"), random.Random(1)
    text, outcomes = record.read_bytes(), set()
    for _ in range(12):
        record.write_bytes(mangled(text, rng))
        outcomes.add(refused(cli.run("plot", weights)))
        refused(cli.run(TRAIN["table"], "--start", weights, "--out", "elsewhere"))
        shutil.copy(weights, BEST)
        shutil.copy(record, BEST.with_suffix(".json"))
        cli(TRAIN["table"])
        assert open_model(BEST).record
    assert outcomes == {False, True}


@pytest.mark.parametrize("name", TRAIN)
def test_a_record_without_a_seal_is_refused_if_any_part_of_its_encoder_is_gone_or_odd(name):
    weights, rng = copy_stored(name), random.Random(2)
    record = weights.with_suffix(".json")
    text = record.read_bytes()
    for place in places(json.loads(text)["encoder"], ("encoder",)):
        # These only explain the encoding, or name a column that it leaves out.
        harmless = {"left_out", "spellings"} & set(place[:-1]) or place[1:] == ("columns", 0)
        for value in ((), (rng.choice([[[]], {"": []}, float("inf")]),)):
            record.write_bytes(changed(text, place, *value))
            if value or not harmless:
                with pytest.raises(InputError, match="is damaged"):
                    open_model(weights)


@pytest.mark.parametrize(
    "change",
    [
        (("weights", "sha256"), "0" * 64),
        (("encoder", "target", "names"), ["plus", "basic", "Élite"]),
        (("encoder", "features", 0, "thresholds", 0), 1.0),
    ],
)
def test_a_plausible_change_breaks_the_seal(cli, weights, change):
    record = weights.with_suffix(".json")
    record.write_bytes(changed(record.read_bytes(), *change))
    assert "checksum" in cli.error("predict --data data.csv", weights)


def test_a_record_that_another_tool_has_laid_out_still_opens(weights):
    record, before = weights.with_suffix(".json"), open_model(weights).record
    content = json.loads(record.read_text("utf-8").replace(".0,\n", ",\n"))
    record.write_text(json.dumps(content, sort_keys=True))
    assert open_model(weights).record == before


@pytest.mark.parametrize(
    "text", ["", "[]", "null", "[" * 10**5, "9" * 10**4, '{"format": true}'], ids=lambda t: t[:9]
)
def test_json_that_is_no_record_is_refused(cli, weights, text):
    weights.with_suffix(".json").write_text(text)
    assert "weights.json" in cli.error("verify", weights)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_saved_model_is_one_file_that_every_command_takes(cli, version):
    weights = copy_stored("table", version=version)
    expected = weights.with_name("predicted.txt").read_text("utf-8")
    assert cli("predict --data data.csv", weights.with_suffix(".json")) == expected
    open_model(weights.parent).save(Path("my.model"))
    shutil.rmtree("results")
    assert cli("predict my.model --data data.csv") == expected
    for line in ("verify", "plot", "export --output m.h", f"{TRAIN['table']} --start"):
        cli(line, "my.model")


def test_a_sparse_network_is_never_read_as_the_judges(cli, bits):
    cli("anneal --rounds 2 --network sparse --data bits.txt")
    lines = BEST.read_text().splitlines()
    assert len(lines) > 2
    assert not any(line.replace("-", "").replace(" ", "").isdecimal() for line in lines)
    right = cli("verify", BEST)
    BEST.write_bytes(BEST.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("verify", BEST) == right
    BEST.with_suffix(".json").rename("model.json")
    assert cli("verify model.json") == right
    assert "only lists a sparse network" in cli.error("verify --data bits.txt", BEST)


def test_a_run_on_the_sample_of_0_2_0_opens_but_cannot_be_submitted(cli):
    weights = STORED / "0.2.0/sample"
    assert "cannot be submitted" in cli("verify --data embedded-small", weights)
    assert "cannot be submitted" in cli.error("export --output main.py", weights)
    assert not Path("main.py").exists()
