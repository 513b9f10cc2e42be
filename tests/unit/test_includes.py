"""Includes point one way, as docs/architecture.md says."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]

# Bottom first. A folder includes only itself and the folders before it.
LAYERS = [
    *("core/util", "core/os", "core/call", "core/stats", "policy/config", "policy"),
    *("shim/cuda", "shim/cpu", "shim/report", "shim/plan", "shim/model", "shim/vm"),
    *("shim/staging", "shim/host", "shim/runtime", "shim/pipeline", "shim/cache"),
    *("shim/backend", "shim/dispatch", "shim/entry", "shim/uncovered", "shim/cli"),
]


def includes():
    """Each (source, header) pair of the product, as paths from the root."""
    pairs = [
        (source.relative_to(ROOT), Path(header))
        for top in ("core", "policy", "shim")
        for source in (ROOT / top).rglob("*.[ch]")
        for header in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE)
    ]
    assert pairs
    return pairs


def layer_of(path):
    return LAYERS.index("/".join(path.parent.parts[:2]))


def test_a_folder_includes_only_those_beneath_it():
    upward = [
        f"{source} includes {header}"
        for source, header in includes()
        if layer_of(header) > layer_of(source)
    ]
    assert upward == []


def cycle_among(pairs):
    """A module is a source file with its header. Returns one cycle of modules, or None."""
    sorter = TopologicalSorter()
    for source, header in pairs:
        if source.with_suffix("") != header.with_suffix(""):
            sorter.add(str(source.with_suffix("")), str(header.with_suffix("")))
    try:
        sorter.prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_modules_include_each_other_even_within_a_folder():
    assert cycle_among(includes()) is None


def test_a_cycle_through_a_source_file_is_found():
    pairs = [(Path("f/a.c"), Path("f/b.h")), (Path("f/b.h"), Path("f/a.h"))]
    assert set(cycle_among(pairs)) == {"f/a", "f/b"}
