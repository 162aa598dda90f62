"""Downloads, from a server of the test's own on the loopback address."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import bit_rows, lines_of, write
from image_files import strokes, write_idx

from bnnsolve.files import read_bytes
from bnnsolve.tables.datasets import KNOWN, KnownFile

TRAIN, TEST = lines_of(bit_rows()), lines_of(bit_rows(40, seed=1))


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "served").mkdir()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(QuietHandler, directory=tmp_path / "served")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name, known in KNOWN.items():
            if known.address:
                monkeypatch.setitem(
                    KNOWN, name, replace(known, address=f"http://127.0.0.1:{server.server_port}/")
                )
        yield server
        server.shutdown()


def test_a_set_is_fetched_with_its_test_file_and_then_known_by_name(cli, server, monkeypatch):
    files = {"train": ("pendigits.tra", TRAIN), "test": ("pendigits.tes", TEST)}
    for name, text in files.values():
        write(f"served/{name}", text)
    known = {
        role: KnownFile(name, hashlib.sha256(text.encode()).hexdigest())
        for role, (name, text) in files.items()
    }
    monkeypatch.setitem(KNOWN, "pendigits", replace(KNOWN["pendigits"], **known))
    cli("download pendigits")
    assert Path("data/pendigits.tra").read_text() == TRAIN
    assert cli.json("anneal --rounds 1 --data pendigits")["held_out"]["rows"] == 40


def test_images_come_gzipped_from_a_mirror_and_only_once(cli, server, monkeypatch):
    Path("served/mirror").mkdir()
    for stem, count in (("train", 60), ("t10k", 30)):
        write_idx(f"served/mirror/{stem}", *strokes(count, seed=count), ".gz")
    train, test, *labels = (
        KnownFile(
            file.name, hashlib.sha256(read_bytes(Path(f"served/mirror/{file.name}.gz"))).hexdigest()
        )
        for file in KNOWN["mnist"].files
    )
    monkeypatch.setitem(
        KNOWN, "mnist", replace(KNOWN["mnist"], train=train, test=test, label_files=labels)
    )
    assert "run `bnnsolve download mnist`" in cli.error("anneal --data mnist")
    listed = cli("download mnist --mirror", f"http://127.0.0.1:{server.server_port}/mirror")
    assert sorted(listed.split()) == sorted(map(str, Path("data").iterdir()))
    assert cli("download mnist") == listed  # The server has nothing at its root.
    assert cli.json("anneal --rounds 1 --data mnist")["held_out"]["rows"] == 30


def test_a_damaged_gzip_file_has_the_wrong_checksum(cli, server):
    write("served/train-images-idx3-ubyte.gz", "<html>")
    assert "wrong checksum" in cli.error("download mnist")


def test_a_folder_that_cannot_be_written_is_named(cli, server):
    write("data", "a file")
    assert "cannot write to data" in cli.error("download mnist2class")


def test_a_wrong_checksum_leaves_no_file(cli, server):
    write("served/mnist2_train.txt", TRAIN)
    assert "wrong checksum" in cli.error("download mnist2class")
    assert not list(Path("data").iterdir())


def test_offline_it_says_where_to_get_the_file_and_where_to_put_it(cli, server):
    server.shutdown()
    server.server_close()
    message = cli.error("download mnist2class")
    assert "open.kattis.com/problems/mnist2class and put it in data" in message


@pytest.mark.parametrize("mirror", ["0", "-1", "nan", "http://127.0.0.1:99999"])
def test_a_mirror_that_is_no_address_gets_one_line(cli, server, mirror):
    assert mirror in cli.error("download mnist2class", f"--mirror={mirror}")


def test_an_unknown_name_lists_the_known_ones(cli, server):
    assert "mnist2class, mnist10class, mnist, pendigits" in cli.error("download nope")
