"""The symbols, config files and traces of every release still work. See tests/releases."""

import json
import re
from collections import Counter

import pytest
from harness import ROOT, lines_of
from releases.record import exported_symbols, print_config, trace_lines

RELEASES = sorted(path.parent for path in (ROOT / "tests/releases").glob("*/symbols.txt"))
NAMED_VALUES = ("route", "reason", "engine", "obstacle")

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def settings_in(printed):
    """Each name, value and layer that a file or a variable set. Defaults may change."""
    return set(re.findall(r"^(\w+) += (\S+) +# (user|tuned|environment):", printed, re.MULTILINE))


def figures_in(line):
    return Counter(re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", line))


def type_of(value):
    if isinstance(value, list):
        return "array", *{type_of(item) for item in value}
    return type(value).__name__


def format_of(lines):
    """Each field with its type, the fields that every line has, and the names used as values."""
    records = [json.loads(line) for line in lines]
    fields = {(name, type_of(value)) for record in records for name, value in record.items()}
    always = {("always", name) for name in set.intersection(*map(set, records))}
    names = {(name, record[name]) for record in records for name in NAMED_VALUES if name in record}
    return fields | always | names


@each_release
def test_every_symbol_is_still_exported(build, release):
    symbols = set(lines_of(release / "symbols.txt"))
    assert "dgemm_" in symbols
    assert symbols - set(exported_symbols(build)) == set()


@each_release
@pytest.mark.parametrize("name", ["shipped", "every_key", "tuned"])
def test_config_files_give_the_same_values_and_no_warning(shim, release, name):
    expected = settings_in((release / f"{name}.txt").read_text())
    assert expected
    assert settings_in(print_config(shim, release / f"{name}.conf")) == expected


@each_release
def test_every_key_has_its_variable(shim, release):
    printed = (release / "every_key.txt").read_text()
    values = {name: value for name, value, _ in settings_in(printed)}
    assert len(values) == len(printed.splitlines()), "every_key.conf leaves a key unset"
    expected = {(name, value, "environment") for name, value in values.items()}
    assert settings_in(print_config(shim, **values)) == expected


@each_release
def test_a_stored_trace_is_read_whole_and_gives_the_same_figures(shim, release):
    trace, report = release / "trace.jsonl", lines_of(release / "report.txt")
    assert str(len(lines_of(trace))) in figures_in(report[0])
    today = [figures_in(line) for line in shim.command("report", trace).stdout.splitlines()]
    assert [line for line in report if not any(figures_in(line) <= x for x in today)] == []


@pytest.mark.uninstrumented
def test_a_new_trace_has_every_field_of_every_release(shim):
    shim.needs_fake()
    today = format_of(trace_lines(shim))
    assert RELEASES
    for release in RELEASES:
        assert format_of(lines_of(release / "trace.jsonl")) - today == set(), release.name
