"""A second run reuses results, and never one that a change has outdated."""

import os
from pathlib import Path

import pytest

from piclint.engine.checker import Checker


@pytest.fixture
def check(piclint, write, tmp_path, monkeypatch):
    """Returns the symbols reported, and the files that were really checked."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write("tree/second/ops.h", '#define NAME "old"\n')
    write("tree/a.c", '#include <ops.h>\n#ifndef SAFE\nasm("incl " NAME);\n#endif\n')
    write("tree/b.c", 'asm("incl own");\n')
    checked = []
    run = Checker.run
    monkeypatch.setattr(
        Checker, "run", lambda self, job, shelf: checked.append(Path(job.path).name) or run(self, job, shelf)
    )

    def symbols(*options):
        checked.clear()
        words = ["--format", "json", "--target", "i386", "-Itree/first", "-Itree/second", *options]
        report = piclint("check", *words, "tree/a.c", "tree/b.c").json
        return sorted(finding["symbol"] for finding in report["findings"]), sorted(checked)

    assert symbols() == (["old", "own"], ["a.c", "b.c"])
    return symbols


def test_nothing_is_checked_again_unless_asked(check):
    assert check() == (["old", "own"], [])
    assert check("--no-cache") == (["old", "own"], ["a.c", "b.c"])


def test_an_edited_unit_is_checked_alone_even_with_its_size_and_time_kept(check, write):
    before = os.stat("tree/b.c")
    os.utime(write("tree/b.c", 'asm("incl new");\n'), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert check() == (["new", "old"], ["b.c"])
    assert check() == (["new", "old"], [])


@pytest.mark.parametrize("header", ["tree/second/ops.h", "tree/first/ops.h"])
def test_a_header_that_changes_or_newly_appears(check, write, header):
    write(header, '#define NAME "new"\n')
    assert check()[0] == ["new", "own"]


def test_a_unit_that_another_includes(check, write):
    write("tree/a.c", '#include "b.c"\n')
    assert check()[0] == ["own"]
    write("tree/b.c", 'asm("incl new");\n')
    assert check()[0] == ["new"]


def test_flags_and_settings(check, write):
    assert check("-DSAFE")[0] == ["own"]
    write("tree/piclint.toml", 'link = "exe"\n')
    assert check()[0] == []


@pytest.mark.parametrize(
    "damage", [lambda data: data[:40], lambda data: data[:-9] + b"x" + data[-8:], lambda data: b""]
)
def test_a_damaged_cache_is_ignored(check, tmp_path, damage):
    (stored,) = (tmp_path / "cache/piclint/results").iterdir()
    stored.write_bytes(damage(stored.read_bytes()))
    assert check() == (["old", "own"], ["a.c", "b.c"])


def test_a_cache_that_cannot_be_written_is_no_error(check, write, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(write("not-a-folder", "")))
    assert check() == (["old", "own"], ["a.c", "b.c"])
