"""The Python package's modules form layers."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from harness import ROOT

MODULES = {
    f"sheafdb.{file.stem}".removesuffix(".__init__"): file
    for file in (ROOT / "python/sheafdb").glob("*.py")
}


def imports_of(file):
    """Includes the imports inside functions and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), "sheafdb")
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                yield submodule if submodule in MODULES else source


def test_the_modules_have_no_import_cycle():
    graph = {name: MODULES.keys() & imports_of(file) for name, file in MODULES.items()}
    order = list(TopologicalSorter(graph).static_order())  # It raises CycleError, naming the cycle.
    for entry_point in "__main__", "feast", "pytest_plugin", "testing":
        order.remove(f"sheafdb.{entry_point}")
    assert order[-1] == "sheafdb"
