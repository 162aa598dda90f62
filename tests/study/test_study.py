import json
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from conftest import REPOSITORY, lines_of, people_rows, write
from pypdf import PdfReader
from stored_runs import STORED

from bnnsolve.export.size import size_in_bytes
from bnnsolve.runs.store import open_model
from bnnsolve.study.conduct import Study
from bnnsolve.study.convergence import Run
from bnnsolve.study.protocol import Candidate
from bnnsolve.study.results import Results

NETWORKS = ["unregularised", "early_stopping", "weight_decay", "weight_elimination"]
SMALL = "study --hidden 4 --restarts 2 --runs 1 --binary-rounds 2 --out study"


def curve_rows(count=80, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 2))
    y = 100 + 10 * np.tanh(2 * x[:, 0]) + rng.normal(size=count)
    return [["a", "b", "y"], *np.column_stack([x, y]).round(3).tolist()]


def save(name, rows):
    return write(name, lines_of(rows, ","))


def report_text():
    pages = PdfReader("study/report.pdf").pages
    assert len(pages) <= 3
    return " ".join(" ".join(page.extract_text().split()) for page in pages)


def test_a_classification_study_writes_its_report_and_networks(cli):
    for name, seed in (("$[a^$.csv", 0), ("test.csv", 1)):
        text = (
            lines_of(people_rows(seed=seed), ",")
            .replace("plus", "$x^$ {nb} **5**$")
            .replace("basic", "Базовый ℊ")
        )
        write(name, text.replace("plan", "$\\plan[$" + "W" * 200))
    results = cli.json(SMALL, "--data", "$[a^$.csv", "--test", "test.csv", "--label", 4)
    assert results == json.loads(Path("study/results.json").read_text())
    assert list(results["networks"]) == NETWORKS
    assert list(results["baselines"]) == ["binary", "linear", "knn"]

    truth = np.array(
        [line.split(",")[-1] for line in Path("test.csv").read_text("utf-8").splitlines()[1:]]
    )
    blind_errors = len(truth) - np.unique(truth, return_counts=True)[1].max()
    files = {f"{name}.json": results["networks"][name] for name in NETWORKS}
    for file, model in (files | {"binary.txt": results["baselines"]["binary"]}).items():
        errors = (
            np.array(cli(f"predict study/{file} --data test.csv").splitlines()) != truth
        ).sum()
        assert model["test_error"] == errors / len(truth) < 0.25
        assert model["normalised_loss"] == errors / blind_errors

    assert results["baselines"]["binary"]["bytes"] == size_in_bytes(
        open_model(Path("study/binary.txt")).model
    )
    text = report_text()
    assert text.count("Plot ") == len(list(Path("study").glob("*.png"))) == 4
    for users_text in ("$x^$ {nb} **5**$", "Базовый ℊ", "$[a^$.csv", "$\\plan[$"):
        assert users_text in text


@pytest.mark.parametrize("more", [(), ("--folds", 3)])
def test_test_rows_change_no_weight_and_no_lambda(cli, more):
    save("train.csv", curve_rows())
    outcomes = []
    for seed in (1, 2):
        results = cli.json(
            SMALL, "--data", "train.csv", "--test", save("test.csv", curve_rows(seed=seed)), *more
        )
        networks = [Path(f"study/{name}.json").read_text() for name in NETWORKS]
        strengths = [results["networks"][name]["lambda"] for name in NETWORKS[2:]]
        outcomes.append(
            ((networks, strengths, results["chosen"]), results["networks"]["weight_decay"])
        )
    assert outcomes[0][0] == outcomes[1][0]
    assert outcomes[0][1]["test_error"] != outcomes[1][1]["test_error"]

    predicted = np.array(cli("predict study/weight_decay.json --data test.csv").split(), float)
    truth = np.array(curve_rows(seed=2)[1:])[:, 2]
    assert outcomes[1][1]["test_error"] == pytest.approx(np.mean((predicted - truth) ** 2))
    assert outcomes[1][1]["normalised_loss"] < 0.1


def test_a_small_sample_study_with_leave_one_out(cli):
    results = cli.json(
        SMALL, "--data", save("t.csv", curve_rows()), "--train-size", 14, "--folds", "loo"
    )
    assert [results["data"][f"{part}_rows"] for part in ("learning", "validation", "test")] == [
        7,
        7,
        66,
    ]
    assert "leave-one-out" in report_text()


def test_the_report_says_when_nothing_overfits(cli):
    save("t.csv", [["x", "y"], *([x / 7, x / 3] for x in range(200))])
    assert "--hidden 8" in cli(SMALL, "--data", "t.csv")
    assert "no overfitting shows" in report_text()


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (curve_rows(), "--rate 50", "diverged"),
        ([[i, 2.5] for i in range(40)], "--task regression", "constant"),
        ([[i, 2.5] for i in range(40)], "", "single class"),
        ([[i, i * 1e200] for i in range(40)], "", "out of range"),
        (curve_rows(8), "", "too few rows"),
        (curve_rows(), "--train-size 500", "too many"),
        (curve_rows(), "--output softmax", "softmax"),
        (curve_rows(), "--folds some", "folds"),
        (curve_rows(), "--folds 1000000000", "too few rows"),
        (curve_rows(), "--hidden 1000000000", "--hidden must be"),
        (curve_rows(), "--hidden 0", "--hidden"),
        (curve_rows(), "--restarts 1000000000", "restarts must be"),
        (curve_rows(), "--runs 1000000000", "runs must be"),
        (curve_rows(), f"--patience {10**30}", "patience must be"),
        (curve_rows(), f"--batch {10**30}", "batch must be"),
        (curve_rows(), f"--seed {10**30}", "seed must be"),
        (curve_rows(), "--binary-rounds 1000000000", "--binary-rounds must be"),
        (curve_rows(), "--workers 1000000000", "workers must be"),
        (curve_rows(), "--rate nan", "rate must be"),
        (curve_rows(), "--rate 1e300", "diverged"),
        (curve_rows(), "--momentum -1", "momentum must be"),
        (curve_rows(), "--test-size nan", "--test-size"),
        (np.random.default_rng(0).normal(size=(40, 30)), "--hidden 10000 --runs 1000", "GB"),
        ([[i, i % 2] for i in range(40)], "--test one.csv", "one class only"),
    ],
)
def test_a_study_that_cannot_be_done_says_why(cli, rows, options, cause):
    save("one.csv", [[i, 1] for i in range(5)])
    assert cause in cli.error(f"{SMALL} {options} --data", save("t.csv", rows))
    assert not Path("study/report.pdf").exists()


@pytest.mark.parametrize("name", NETWORKS)
def test_a_stored_network_scores_as_its_results_say(cli, real_data, name):
    example, test = REPOSITORY / "results" / "example-study", real_data / "optdigits.tes"
    predicted = np.array(cli("predict", example / f"{name}.json", "--data", test).split(), int)
    error = np.mean(predicted != np.loadtxt(test, delimiter=",")[:, -1])
    stored = json.loads((example / "results.json").read_text())["networks"][name]
    assert error == pytest.approx(stored["test_error"])


def test_one_lucky_restart_does_not_choose_the_regulariser():
    def candidate(*errors):
        return Candidate.best_of([Run(e, None, 1, np.array([[0, e]])) for e in errors])

    candidates = {"lucky": candidate(0.9, 0.1, 0.8), "steady": candidate(0.4, 0.3, 0.5)}
    study = Study(None, None, candidates, {}, None, {})
    assert (study.chosen, candidates[study.chosen].layers) == ("steady", 0.3)


@pytest.mark.parametrize("name", ["classes", "quantity"])
def test_a_released_study_opens_whole_and_predicts_the_same(cli, name):
    folder = STORED / "study-1" / name
    predicted = cli("predict", folder / "weight_decay.json", "--data", folder / "new.csv").split()
    expected = (folder / "predicted.txt").read_text().split()
    if name == "quantity":  # Processors round a sum of products differently.
        predicted, expected = [*map(float, predicted)], pytest.approx([*map(float, expected)])
    assert predicted == expected
    content = (folder / "results.json").read_bytes()
    assert msgspec.to_builtins(msgspec.json.decode(content, type=Results)) == json.loads(content)


def test_a_network_of_the_study_predicts_without_the_compiler():
    script = (
        "import sys, pathlib; from bnnsolve.study.network import RealNetwork; "
        "network = RealNetwork.open(pathlib.Path(sys.argv[1])); "
        "network.answers(network.layers.to_hidden[:-1].T); assert 'numba' not in sys.modules"
    )
    network = STORED / "study-1/classes/weight_decay.json"
    subprocess.run([sys.executable, "-c", script, network], check=True)


def test_a_damaged_network_is_refused_in_one_line(cli):
    folder = STORED / "study-1" / "classes"
    text = (folder / "weight_decay.json").read_text("utf-8")
    stored = json.loads(text)
    odd = [None, -1, 10**400, float("nan"), "", [], [[]], [[1e300]], {}]
    changes = [{key: value} for key in stored for value in odd if (key, value) != ("format", -1)]
    changes += [{key: stored[key][1:]} for key in ("to_hidden", "to_output")]
    changes += [{key: [line[1:] for line in stored[key]]} for key in ("to_hidden", "to_output")]
    for content in [text[:-9], text[:9], *(json.dumps(stored | change) for change in changes)]:
        message = cli.error("predict", write("network.json", content), "--data", folder / "new.csv")
        assert message.startswith("error: network.json")
