"""The package keeps the shape that the manual describes."""

import ast
import re
from graphlib import TopologicalSorter

from conftest import REPOSITORY

MODULES = {
    ".".join(path.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(path.read_text(encoding="utf-8"))
    )
    for path in sorted((REPOSITORY / "bnnsolve").rglob("*.py"))
}


def imports(nodes):
    found = set()
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {name if name in MODULES else node.module for name in names}
    return found & MODULES.keys()


def test_no_modules_import_each_other():
    order = [
        *TopologicalSorter({n: imports(tree.body) for n, tree in MODULES.items()}).static_order()
    ]
    assert len(order) == len(MODULES)


def test_the_verifier_the_network_and_the_solvers_stand_alone():
    def needed(prefix):
        trees = [tree for name, tree in MODULES.items() if name.startswith(f"bnnsolve.{prefix}")]
        return {name.split(".")[1] for tree in trees for name in imports(ast.walk(tree))}

    assert needed("verify") == set()
    assert needed("network") == {"verify", "arrays"}
    assert needed("solvers") <= {"solvers", "errors"}


def test_only_the_command_line_spells_a_flag():
    spelled = {
        name: node.value
        for name, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and re.search(r"(^|\s)--[a-z]", str(node.value))
    }
    assert "bnnsolve.cli.options" in spelled
    assert {n: text for n, text in spelled.items() if not n.startswith("bnnsolve.cli")} == {}


def test_every_public_name_has_a_docstring():
    def lacking(node, name):
        if not ast.get_docstring(node):
            yield name
        for inner in node.body if isinstance(node, ast.Module | ast.ClassDef) else ():
            if isinstance(inner, ast.FunctionDef | ast.ClassDef) and inner.name[0] != "_":
                yield from lacking(inner, f"{name}.{inner.name}")

    assert [found for name, tree in MODULES.items() for found in lacking(tree, name)] == []
