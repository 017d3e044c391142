"""Reads the sources, since Python allows a cycle of imports until their order changes."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sluice


def imported(source, modules):
    """Wherever the import stands, such as in a function or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), "sluice")
            names = (f"{origin}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else origin for name in names)


def refuse_cycles(sources):
    modules = {f"sluice.{name}".removesuffix(".__init__"): source for name, source in sources.items()}
    TopologicalSorter({name: set(imported(source, modules)) for name, source in modules.items()}).prepare()


def test_the_modules_import_each_other_one_way():
    sources = {file.stem: file.read_text() for file in Path(sluice.__file__).parent.glob("*.py")}
    assert "_scorer" in sources
    refuse_cycles(sources)


@pytest.mark.parametrize(
    "back",
    [
        "import sluice.a",
        "from sluice import a",
        "from sluice import A",
        "from . import a",
        "def later():\n    from .a import A",
        "if TYPE_CHECKING:\n    from sluice.a import A",
    ],
)
def test_a_cycle_is_found_however_it_is_written(back):
    with pytest.raises(CycleError):
        refuse_cycles({"__init__": "from sluice.a import A", "a": "from sluice import b", "b": back})
