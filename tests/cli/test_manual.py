"""The manual's examples run, its links lead somewhere, and it names every option."""

import hashlib
import re
import shlex
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import typer
from conftest import REPOSITORY, bit_rows, lines_of, people_rows, write
from processes import alive
from test_download import server  # noqa: F401

from bnnsolve.cli import app
from bnnsolve.tables.datasets import KNOWN, KnownFile

PAGES = {
    str(path.relative_to(REPOSITORY)): path.read_text(encoding="utf-8")
    for pattern in ("*.md", "docs/*.md", "data/*.md", "models/*.md")
    for path in sorted(REPOSITORY.glob(pattern))
}
BRIEF = {"study": "--restarts 1 --runs 1 --hidden 3 --binary-rounds 1"} | dict.fromkeys(
    ("anneal", "cpsat", "maxsat", "crossval"), "--rounds 1"
)


def commands(page, programs="bnnsolve|clasp"):
    lines = re.findall(rf"(?m)^ {{4,}}((?:{programs}) .*)", PAGES[page])
    return [shlex.split(line, comments=True) for line in lines]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGES[page])


@pytest.fixture
def readers_folder(cli, server, monkeypatch):  # noqa: F811
    """Small stand-ins for the files that the examples name, and one earlier run."""
    write("customers.csv", lines_of(people_rows(), ","))
    write("new.csv", lines_of((row[:-1] for row in people_rows(5, seed=1)), ","))
    for name in ("mnist2class", "pendigits"):
        files = {}
        for seed, (role, file) in enumerate(
            zip(("train", "test"), KNOWN[name].files, strict=False)
        ):
            text = lines_of(bit_rows(150, 51, seed))
            write(f"served/{file.name}", text)
            files[role] = KnownFile(file.name, hashlib.sha256(text.encode()).hexdigest())
        monkeypatch.setitem(KNOWN, name, replace(KNOWN[name], **files))
        cli("download", name)
    cli("anneal --rounds 1")


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) or blocks(p, "python")])
def test_the_examples_run(cli, capsys, readers_folder, page):
    if any("clasp" in " ".join(words) for words in commands(page)) and not shutil.which("clasp"):
        pytest.skip("clasp is not installed")
    if "wine.csv" in PAGES[page]:
        exec(blocks("docs/tutorial.md", "python")[0], {})
    for program, *words in commands(page):
        if program == "bnnsolve":
            assert cli("", *words, *BRIEF.get(words[0], "").split())
        else:
            *arguments, _, output = words
            Path(output).write_bytes(
                subprocess.run([program, *arguments], capture_output=True).stdout
            )
    for block in blocks(page, "python"):
        exec(block, {})
        assert capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs a C compiler")
def test_the_c_example_prints_the_label_that_predict_does(cli, people):
    cli("anneal --rounds 1 --data people.csv --label plan")
    cli("", *commands("docs/embedding.md")[0][1:])
    include, _, body = blocks("docs/embedding.md", "c")[0].partition("\n")
    write("main.c", f"#include <stdio.h>\n{include}\nint main(void) {{ {body} puts(label); }}\n")
    subprocess.run(["gcc", "main.c", "-o", "main"], check=True)
    write("one.csv", "age,height,city\n42,1.81,Paris\n")
    printed = subprocess.run(["./main"], capture_output=True, encoding="utf-8").stdout
    assert printed == cli("predict results/best.txt --data one.csv")


def test_the_cluster_starts_as_shown(cli, bits):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    shown = [
        [w.replace("8786", port) for w in words] for words in commands("docs/clusters.md", "dask")
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started = [psutil.Popen([sys.executable, "-m", *words], **quiet) for words in shown]
    try:
        from distributed import Client

        with Client(f"tcp://127.0.0.1:{port}", timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        line = "crossval --data bits.txt --rounds 1 --folds 2"
        assert cli.json(line, "--scheduler", f"tcp://127.0.0.1:{port}") == cli.json(line)
    finally:
        for process in started:
            for member in alive([process, *process.children(recursive=True)]):
                member.kill()
            process.wait()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (REPOSITORY / page).parent / target if target else REPOSITORY / page
        assert path.exists()
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8")) if anchor else []
        slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in slugs, f"{target}#{anchor}"


def test_every_option_is_in_the_manual():
    named = set(re.findall(r"--[a-z-]+", "".join(PAGES.values())))
    offered = {
        name
        for command in typer.main.get_command(app).commands.values()
        for parameter in command.params
        for name in parameter.opts
        if name.startswith("--")
    }
    assert offered - named == set()


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs a C compiler")
def test_a_caller_needs_no_other_header_to_pass_null(cli):
    cli("export --output bnn.h", REPOSITORY / "tests/stored/2/bits")
    Path("main.c").write_text('#include "bnn.h"\nconst char *const *texts = NULL;\n')
    subprocess.run(["gcc", "-fsyntax-only", "main.c"], check=True)
