"""The picture of a run."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from conftest import binary_network, bit_rows, lines_of, write
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text
from stored_runs import copy_stored

from bnnsolve import verify
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.model import Model
from bnnsolve.report.lettering import Lettering
from bnnsolve.report.votes import Votes
from bnnsolve.runs.store import open_model
from bnnsolve.runs.weights import digest, format_weights

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a missing glyph, a failed layout


@pytest.fixture
def plot(cli, monkeypatch):
    """Runs the command, and returns all the text in its picture."""
    figures, save = [], Figure.savefig

    def save_and_keep(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    def run(*arguments):
        written = cli("plot", *arguments).removeprefix("wrote ").rstrip("\n")
        assert imread(written).std() > 0
        return "\n".join(text.get_text() for text in figures[-1].findobj(Text))

    monkeypatch.setattr(Figure, "savefig", save_and_keep)
    return run


def edit(weights, /, **parts):
    path = weights.with_suffix(".json")
    record = json.loads(path.read_bytes())
    for key, part in parts.items():
        record[key] = record[key] | part if isinstance(part, dict) else part
    path.write_text(json.dumps(record))


def test_a_run_goes_by_any_of_its_names(cli):
    weights = copy_stored("bits")
    assert "such as results/old" in cli.error("plot results")
    assert cli("plot", weights.parent) == "wrote results/old/weights.png\n"
    assert "nowhere.json" in cli.error("plot nowhere.json")


def test_the_picture_shows_the_stages_and_says_which_rows_it_scores(cli, plot):
    weights = copy_stored("bits")
    shown, verified = plot(weights), cli.json("verify", weights)
    for words in ("start: ", "anneal: ", "cpsat: ", f"correct: {verified['correct']}"):
        assert words in shown
    assert "of 40 training rows" in shown
    other = write("other.txt", lines_of(bit_rows(30, 7, seed=1)))
    assert "correct of 30 rows" in plot(weights, "--data", other)


def test_a_holdout_run_is_split_as_it_was_or_else_called_mixed(plot):
    weights = copy_stored("table")
    shown, record = plot(weights), open_model(weights).record
    for part, rows in ((record.training, "training"), (record.held_out, "held-out")):
        assert f"{part.accuracy:.2f}% correct of {part.rows} {rows} rows" in shown
    edit(weights, training={"rows_seen": ["unknown"]})
    assert "held-out" not in plot(weights)
    edit(weights, settings={"seed": 1})
    assert "48 training and held-out rows, mixed" in plot(weights)


def test_what_is_left_of_a_run_is_drawn(cli, plot):
    weights = copy_stored("bits")
    first = {"stage": "start", "seconds": 0, "objective": 9, "correct": 20}
    edit(weights, status="running", search={"history": [first], "stages": []})
    Path("data.txt").rename("moved.txt")
    shown = plot(weights)
    assert "last checkpoint" in shown
    assert "data.txt, is missing" in shown
    assert "Vote margins" not in shown
    assert "gone.txt" in cli.error("plot --data gone.txt", weights)

    weights.with_suffix(".json").unlink()
    assert "--data" in cli.error("plot --per-class 3", weights)
    shown = plot(weights, "--data", "moved.txt", "--per-class", 3)
    assert "Vote margins" in shown
    assert "The search" not in shown


def test_labels_and_file_names_stay_text(plot):
    names = [r"$\frac$", "_under", "bell\a", "猫", "\U000e0041", "long " * 50]
    weights = copy_stored("bits", "$^$")
    many = format_weights(binary_network(np.tile(np.loadtxt(weights, np.int8), (3, 1)), 3))
    weights.write_text(many)
    edit(
        weights,
        encoder={"target": {"names": [name.strip() for name in names]}},
        weights={"classes": 6, "sha256": digest(many)},
    )
    rows = [[*row[:-1], names[number % 6]] for number, row in enumerate(bit_rows(30, 7))]
    data = write("$_^$\t.csv", lines_of(rows, ","))
    shown = plot(weights, "--data", data, "--no-header")
    for words in (r"$\frac$", "_under", r"bell\x07", r"\U000e0041", "…", r"$_^$\t.csv", "$^$"):
        assert words in shown


def test_labels_that_would_look_alike_are_numbered():
    lettering = Lettering([], lacking={"猫"})
    assert lettering.labels(["猫", "dog"], 9) == [r"\u732b", "dog"]
    assert lettering.labels(["aaaa1aaaa", "aaaa2aaaa"], 5) == ["0: aa…aa", "1: aa…aa"]


def test_no_input_is_overwritten(cli):
    weights = copy_stored("bits")
    os.link("data.txt", "data.png")
    other = write("other.png", lines_of(bit_rows(30, 7, seed=1)))
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    for output in (weights, weights.with_suffix(".json"), "data.txt", "data.png", other):
        assert "would overwrite" in cli.error("plot", weights, "--data", other, "--output", output)
    assert ".png" in cli.error("plot", weights, "--output", "results/best.txt")
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_the_votes_agree_with_the_verifier_and_with_their_definition(monkeypatch):
    monkeypatch.setattr(verify, "NUMBERS_AT_ONCE", 100)
    rng, encoder = np.random.default_rng(0), Encoder.for_bits(6, 4)
    weights, inputs = (rng.choice(np.int8([-1, 1]), (rows, 6)) for rows in (12, 200))
    network = Model(binary_network(weights, 3), encoder)
    examples = Examples(inputs, rng.integers(0, 4, 200), encoder)
    votes = Votes.count(network, examples, "rows")
    assert (votes.matrix == network.confusion_matrix(examples)).all()
    ayes = (inputs @ weights.T > 0).reshape(200, 4, 3).sum(axis=2)
    leads = [
        row[label] - max(row[rival] + (rival < label) for rival in range(4) if rival != label)
        for row, label in zip(ayes, examples.labels, strict=True)
    ]
    assert np.repeat(votes.leads, votes.counts).tolist() == sorted(leads)
    assert votes.counts[votes.leads >= 0].sum() == votes.accuracy.correct


def test_a_sparse_network_and_one_for_images_are_drawn(cli, plot, bits):
    cli("anneal --network sparse --rounds 1 --data", bits)
    assert "non-zero weights" in plot("results")
    images = np.random.default_rng(0).integers(256, size=(60, 6, 6), dtype=np.uint8)
    np.savez("images.npz", X=images, y=images[:, :3].mean(axis=(1, 2)) > 127)
    cli("anneal --data images.npz --rounds 1 --holdout 0.25 --out images")
    assert "held-out rows" in plot("images")
