"""Images as input, and the contest's rows that are made of them."""

import gzip
import hashlib
import json
import os
import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import REPOSITORY, lines_of, write
from image_files import idx_bytes, strokes, write_idx
from sklearn.cluster import AgglomerativeClustering

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.encoding.images import pixel_code
from bnnsolve.encoding.pixel_groups import choose_threshold, ward_groups
from bnnsolve.errors import InputError
from bnnsolve.runs.store import open_model
from bnnsolve.tables import datasets, images
from bnnsolve.tables.frames import table_of
from bnnsolve.tables.read import read_table
from bnnsolve.tables.sources import Source

CONTEST = Columns(pixel_groups="contest")


def as_contest_file(table):
    cells = np.column_stack([column.numbers[column.codes] for column in table.columns])
    return lines_of(cells.astype(int).tolist())


def test_the_embedded_rows_are_the_contests_ten_class_file():
    text = as_contest_file(Source.open("mnist10class").read()).encode()
    assert len(text) == 8_256_668
    expected = "708093ff731cd90a18294c407718d6d4982c883c27b78b7d3309ee5e5a78e0a9"
    assert hashlib.sha256(text).hexdigest() == expected == Source.open("mnist10class").sha256


@pytest.mark.parametrize(
    ("name", "counts"), [(None, [5923, 54077]), (datasets.SMALL, [5923, 5923])]
)
def test_the_two_class_rows_set_zero_against_the_rest(name, counts):
    source = Source.open(name)
    examples = Examples.fit(source.read(), Columns())
    assert examples.encoder.is_contest
    assert np.bincount(examples.labels).tolist() == counts
    assert hashlib.sha256(as_contest_file(source.read()).encode()).hexdigest() == source.sha256


def test_the_embedded_groups_and_rows_agree_with_the_public_files(real_data):
    assert images.contest().groups == json.loads((real_data / "pixel_groups.json").read_text())
    embedded = set(as_contest_file(Source.open(None).read()).splitlines())
    assert set((real_data / "mnist2_train.txt").read_text().splitlines()) <= embedded


def test_the_script_derives_what_is_embedded(monkeypatch):
    if "BNNSOLVE_MNIST" not in os.environ:
        pytest.skip("BNNSOLVE_MNIST does not name the folder of MNIST's files")
    embedded = dict(np.load(images.CONTEST_FILE))
    monkeypatch.setattr(images, "CONTEST_FILE", Path("made.npz"))
    main = runpy.run_path(REPOSITORY / "data" / "make_contest_rows.py")["main"]
    main(Path(os.environ["BNNSOLVE_MNIST"], "train-images-idx3-ubyte"))
    np.testing.assert_equal(dict(np.load("made.npz")), embedded)


def test_the_default_rows_and_their_class_weight():
    for name in (None, "mnist2class", "sample", "embedded"):
        source = Source.open(name)
        assert (source.reference.source, source.notes) == ("embedded", [])
        assert source.class_weight(Columns()) == "balanced"
    assert Source.contest(10).class_weight(Columns()) is None
    assert Source.contest(10).class_weight(Columns(one_vs_rest="0")) == "balanced"
    with pytest.raises(InputError, match="for another digit"):
        Source.open(None).with_defaults(Columns(one_vs_rest="1"))


def test_a_users_file_comes_first_with_a_note_and_is_missed_when_it_goes():
    Path("data").mkdir()
    path = write("data/mnist2_train.txt", "1 -1 0\n-1 1 1\n")
    source = Source.open(None)
    assert source.path == path
    assert "`data=embedded`" in source.notes[0]
    assert len(Source.open("embedded").read()) == 60_000
    path.unlink()
    with pytest.raises(InputError, match="mnist2class, is missing"):
        Source.find(source.reference, Path("weights.txt"))


def test_a_run_on_the_old_sample_opens_but_is_no_submission(cli):
    shutil.copytree(REPOSITORY / "tests" / "stored" / "0.2.0" / "sample", "old")
    assert open_model(Path("old/weights.txt")).model.network.architecture.suits_the_judge
    assert "the sample of bnnsolve 0.2.0" in cli.error("verify old/weights.txt")
    assert "sample" in cli.error("export old/weights.txt --output main.py")
    assert not Path("main.py").exists()


@pytest.mark.parametrize("lines", [30, 150])
def test_bare_contest_weights_verify_on_the_embedded_rows(cli, lines):
    write("w.txt", lines_of(np.random.default_rng(0).choice([-1, 1], (lines, 51))))
    assert cli.json("verify w.txt")["rows"] == 60_000


@pytest.mark.parametrize("ending", ["", ".gz"])
@pytest.mark.parametrize("dtype", ["u1", ">i2", ">f4"])
def test_an_idx_file_is_read_with_the_labels_beside_it(ending, dtype):
    pixels, labels = strokes()
    table = read_table(write_idx("a", pixels.astype(dtype), labels, ending))
    assert np.array_equal(table.columns[0].by_row(), pixels)
    assert np.array_equal(Examples.fit(table, Columns()).labels, labels)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a-images-idx3-ubyte", idx_bytes(strokes()[0])[:-1], "does not hold its 60 x 8 x 8"),
        ("a-images-idx3-ubyte", idx_bytes(strokes()[0]) + b"x", "does not hold"),
        ("a-images-idx3-ubyte", b"\0\0\x08\x03\0", "damaged"),
        ("a-images-idx3-ubyte", b"\0\0\x08\x03" + b"\xff" * 12, "the limit is"),
        ("a-images-idx3-ubyte", idx_bytes(strokes()[1]), "give the file of images"),
        ("a-labels-idx1-ubyte", idx_bytes(strokes()[1][1:]), "59 labels"),
        ("a-labels-idx1-ubyte", b"1,2,3", "not an IDX file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_idx_file_gets_one_line(name, content, message):
    path = write_idx("a", *strokes())
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(path)


def test_images_without_labels_can_be_predicted_but_not_trained_on(cli):
    pixels, labels = strokes()
    np.savez("train.npz", X=pixels, y=labels)
    cli("anneal --rounds 2 --data train.npz")
    Path("new.gz").write_bytes(gzip.compress(idx_bytes(strokes(seed=1)[0])))
    predicted = cli("predict results/best.txt --data new.gz").split()
    assert np.mean(np.array(predicted, int) == strokes(seed=1)[1]) > 0.9
    assert "label" in cli.error("anneal --rounds 1 --data new.gz")


@pytest.mark.parametrize(
    "scale",
    [
        lambda x: x / 255,
        lambda x: (x / 127.5 - 1).astype(np.float32),
        lambda x: x > 127,
        lambda x: np.where(x > 127, 1, -1).astype(np.int8),
        lambda x: x.astype(np.uint16) * 200 + 5000,
        lambda x: x // 16 + 100,
    ],
)
def test_the_threshold_suits_any_range_of_values(scale):
    pixels, labels = strokes()
    examples = Examples.fit(table_of(scale(pixels), labels), Columns())
    on = pixels.reshape(len(pixels), -1) > 127
    assert np.array_equal(examples.inputs[:, :64] > 0, on)
    assert examples.encoder.constants > 0
    _, threshold = pixel_code(examples.encoder.features)
    assert np.array_equal(examples.images.reshape(on.shape) > threshold, on)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (strokes(side=9)[0], "9 x 9 pixels, but the network takes images of 8 x 8"),
        (strokes()[0] / strokes()[0].max(), "scale them alike"),
        (np.ones((3, 1)), "no images"),
    ],
)
def test_images_of_another_size_or_scale_are_refused(new, message):
    encoder = Examples.fit(table_of(*strokes()), Columns()).encoder
    with pytest.raises(InputError, match=message):
        encoder.signs(table_of(new))


@pytest.mark.parametrize(
    ("pixels", "groups", "message"),
    [
        (np.zeros((60, 4, 4)), None, "blank"),
        (np.full((60, 4, 4), np.nan), None, "row 1: a pixel is not a finite number"),
        (strokes()[0], 65, "from 1 to the 64 pixels"),
        (strokes()[0], 0, "from 1 to the 64 pixels"),
        (strokes(side=65)[0], 9, "at most 4,096 pixels"),
        (strokes()[0], "contest", "take 28 x 28"),
        (strokes(side=28)[0] * 3.0, "contest", "take 0 to 255"),
        (strokes()[0][:, 0], 3, "holds no images"),
    ],
)
def test_what_cannot_be_encoded_gets_one_line(pixels, groups, message):
    with pytest.raises(InputError, match=message):
        Examples.fit(table_of(pixels, strokes()[1]), Columns(pixel_groups=groups))


def test_grey_strokes_are_thickened_on_a_dark_or_a_light_background():
    pixels = np.repeat(np.array([0, 90, 255], np.uint8), [85, 3, 12]).reshape(1, 10, 10)
    assert 3 < choose_threshold(pixels) < 90
    assert choose_threshold(255 - pixels) == pytest.approx(255 - choose_threshold(pixels))
    assert choose_threshold(pixels // 255 * 255) == 127.5


def test_groups_are_those_of_scikit_learn():
    pixels = np.random.default_rng(0).random((5000, 4, 5)).cumsum(axis=2)
    found = AgglomerativeClustering(7).fit_predict((pixels > 1).reshape(5000, -1).T)
    assert ward_groups(pixels, 1, 7) == images.groups_of(found)


def test_groups_and_warps_come_from_the_training_rows_only():
    pixels, labels = strokes()
    kept, columns = np.arange(0, 60, 2), Columns(pixel_groups=6)
    part = Examples.fit(table_of(pixels, labels).take(kept), columns)
    assert part.encoder == Examples.fit(table_of(pixels[kept], labels[kept]), columns).encoder
    assert np.array_equal(part.images, pixels[kept])
    assert np.array_equal(pickle.loads(pickle.dumps(part)).images, pixels[kept])


def test_a_model_on_the_contests_groups_reads_images_and_bits_alike(cli):
    pixels, labels = strokes(side=28)
    on = pixels.reshape(60, -1) > 50
    bits = [np.where(on[:, group].mean(axis=1) > 0.5, 1, -1) for group in images.contest().groups]
    write("bits.txt", lines_of(np.column_stack([*bits, labels > 0])))
    path = write_idx("a", pixels, labels)
    cli("anneal --rounds 1 --pixel-groups contest --one-vs-rest 0 --data", path)
    from_images = cli("predict results/best.txt --data", path)
    assert from_images == cli("predict results/best.txt --data bits.txt")
    assert set(from_images.split()) == {"0", "1"}
    correct = cli.json("verify results/best.txt")["correct"]
    assert cli.json("verify results/best.txt --data bits.txt")["correct"] == correct
    cli("export results/best.txt --output main.py")
    shutil.copy("results/best.txt", "bare.txt")
    assert cli("predict bare.txt --data", path) == from_images


def test_the_judges_images_never_go_through_the_contests_groups(cli, monkeypatch):
    hidden, labels = strokes(side=28, seed=1)
    monkeypatch.setattr(images, "JUDGES_IMAGES", {hashlib.sha256(hidden[0]).hexdigest()})
    Path("data").mkdir()
    write_idx("data/train", *strokes(side=28))
    test = write_idx("data/t10k", hidden, labels)
    assert cli.json("anneal --rounds 1 --data mnist --out plain")["held_out"]["rows"] == 60
    contest = "anneal --rounds 1 --data mnist --pixel-groups contest"
    assert not cli.json(contest).get("held_out")
    for line in (f"{contest} --test", "predict results --data", "verify results --data"):
        assert "probably the judge's" in cli.error(line, test)
    with pytest.raises(InputError, match="probably the judge's"):
        Examples.fit(table_of(hidden[::-1] / 255, labels), CONTEST)


def test_a_model_that_took_a_column_for_each_pixel_still_reads_images():
    pixels, labels = strokes()
    flat = Examples.fit(table_of(pixels.reshape(60, -1), labels), Columns())
    assert np.array_equal(flat.encoder.signs(table_of(pixels)), flat.inputs)
