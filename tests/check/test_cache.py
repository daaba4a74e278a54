"""A second run reuses results, and never one that a change has outdated."""

import os

import pytest

from support.work import calls_made


@pytest.fixture
def run(piclint, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda *words: piclint("check", "-j1", "--format", "json", *words).json


@pytest.fixture
def check(run, write):
    """Returns the symbols reported. Its first run fills the cache."""
    write("tree/second/ops.h", '#define NAME "old"\n')
    write("tree/a.c", '#include <ops.h>\n#ifndef SAFE\nasm("incl " NAME);\n#endif\n')
    write("tree/b.c", 'asm("incl own");\n')

    def symbols(*options):
        report = run("--target", "i386", "-Itree/first", "-Itree/second", *options, "tree/a.c", "tree/b.c")
        return sorted(finding["symbol"] for finding in report["findings"])

    assert symbols() == ["old", "own"]
    return symbols


# Checking this takes most of a run's work, so the work shows whether its result was reused.
COSTLY = "".join(f'void f{n}(int x) {{ asm("addl ${n}, %0" : "+r"(x)); }}\n' for n in range(150))


def test_nothing_is_checked_again_unless_asked(check, write):
    write("tree/a.c", COSTLY)
    check()
    assert calls_made(check) < calls_made(lambda: check("--no-cache")) / 3


@pytest.mark.parametrize("edited", ["tree/b.c", "tree/own.h"])
def test_an_edit_leaves_the_units_that_did_not_read_the_file_alone(check, write, edited):
    write("tree/a.c", COSTLY)
    write("tree/b.c", '#include "own.h"\n')
    write("tree/own.h", 'asm("incl own");\n')
    check()
    write(edited, 'asm("incl new");\n')
    assert calls_made(check) < calls_made(lambda: check("--no-cache")) / 3
    assert check() == ["new"]


def test_an_edit_is_noticed_even_with_the_size_and_time_kept(check, write):
    before = os.stat("tree/b.c")
    os.utime(write("tree/b.c", 'asm("incl new");\n'), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert check() == check() == ["new", "old"]


@pytest.mark.parametrize("header", ["tree/second/ops.h", "tree/first/ops.h"])
def test_a_header_that_changes_or_newly_appears(check, write, header):
    write(header, '#define NAME "new"\n')
    assert check() == ["new", "own"]


def test_a_unit_that_another_includes(check, write):
    write("tree/a.c", '#include "b.c"\n')
    assert check() == ["own"]
    write("tree/b.c", 'asm("incl new");\n')
    assert check() == ["new"]


def test_flags_and_settings(check, write):
    assert check("-DSAFE") == ["own"]
    write("tree/piclint.toml", 'link = "exe"\n')
    assert check() == []


@pytest.mark.parametrize(
    "damage", [lambda data: data[:40], lambda data: data[:-9] + b"x" + data[-8:], lambda data: b""]
)
def test_a_damaged_cache_is_ignored(check, tmp_path, damage):
    (stored,) = (tmp_path / "cache/piclint/results").iterdir()
    stored.write_bytes(damage(stored.read_bytes()))
    assert check() == ["old", "own"]


def test_a_cache_that_cannot_be_written_is_no_error(check, write, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(write("not-a-folder", "")))
    assert check() == ["old", "own"]


def guarded(name, text=""):
    return f"#ifndef {name}\n#define {name}\n{text}\n#endif\n"


FAULT = 'asm("incl table(,%eax,4)");\n'
PASCAL = "unit {0};\n{{$asmmode att}}\ninterface\nuses data;\nimplementation\n"
PASCAL += "procedure f; assembler;\nasm\n  movl count,%eax\nend;\nend.\n"
# The files, the text of each of several units, and the edit. Every unit but the first finds the header read.
EDITS = {
    "nested": ({"o.h": '#include "x.h"\n', "x.h": ""}, ".c", '#include "o.h"\n', "x.h", FAULT),
    "among guarded headers": (
        {"o.h": "".join(f'#include "{n}.h"\n' for n in "vwxyz")} | {f"{n}.h": guarded(n) for n in "vwxyz"},
        ".c",
        '#include "o.h"\n',
        "x.h",
        FAULT,
    ),
    "emptied by its guard": (
        {"o.h": '#include "x.h"\n', "x.h": guarded("X")},
        ".c",
        '#define X\n#include "o.h"\n',
        "x.h",
        guarded("Y", FAULT),
    ),
    "within a function": ({"x.inc": ""}, ".c", 'void f(void) {\n#include "x.inc"\n}\n', "x.inc", FAULT),
    "for one target": ({"x.h": ""}, ".c", '#ifdef __i386__\n#include "x.h"\n#endif\n', "x.h", FAULT),
    "that rules a target out": (
        {"x.h": "#error no\n"},
        ".c",
        '#ifdef __i386__\n#include "x.h"\n#endif\n' + 'asm("incl table");\n',
        "x.h",
        "",
    ),
    "for a variant": (
        {"x.h": '#define OP "nop"\n'},
        ".c",
        '#ifdef PIC\n#include "x.h"\n#else\n#define OP "incl table"\n#endif\nasm(OP);\n',
        "x.h",
        '#define OP "incl table"\n',
    ),
    "by the assembler": ({"x.inc": "nop\n"}, ".s", '.include "x.inc"\n', "x.inc", "incl table\n"),
    "in assembly": ({"x.h": "#define OP nop\n"}, ".S", '#include "x.h"\nOP\n', "x.h", "#define OP incl n\n"),
    "a Pascal unit": (
        {"data.pas": "unit data;\ninterface\nconst count = 1;\nimplementation\nend.\n"},
        ".pas",
        PASCAL.format("user"),
        "data.pas",
        "unit data;\ninterface\nvar count: longint;\nimplementation\nend.\n",
    ),
}


@pytest.mark.parametrize("case", EDITS)
def test_an_edit_reaches_the_units_that_read_the_file(run, write, case):
    files, suffix, text, edited, new = EDITS[case]
    units = [f"u{number}{suffix}" for number in range(6)]
    for name, content in (files | dict.fromkeys(units, text) | {"other.c": "int n;\n"}).items():
        write(f"tree/{name}", content)
    before = run("tree")
    write(f"tree/{edited}", new)
    assert run("tree") == run("tree") == run("--no-cache", "tree") != before


def test_a_header_that_could_not_be_read(run, write):
    write("tree/o.h", '#include "x.h"\n')
    write("tree/x.h", FAULT.encode("utf-16"))
    for name in "ab":
        write(f"tree/{name}.c", '#include "o.h"\n')
    assert run("tree/a.c", "tree/b.c")["unchecked"]
    write("tree/x.h", FAULT)
    after = run("tree/a.c", "tree/b.c")
    assert (after["unchecked"], len(after["findings"])) == ([], 1)


def test_a_new_comment_in_a_file_without_asm_is_noticed(run, write):
    write("tree/a.c", "int n;\n")
    assert not run("tree")["findings"]
    write("tree/a.c", "int n; // piclint ignore[red-zone]\n")
    for _ in range(2):
        assert [finding["rule"] for finding in run("tree")["findings"]] == ["unused-suppression"]


def test_many_edits_do_not_make_it_grow_for_ever(run, write, tmp_path):
    write("tree/x.h", "".join(f'asm("incl n{number}");\n' for number in range(12)))
    units = [write(f"tree/u{number}.c", '#include "x.h"\n') for number in range(8)]
    first, sizes = run("--target=i386", "tree"), []
    (stored,) = (tmp_path / "cache/piclint/results").iterdir()
    for number, unit in enumerate(units * 2):
        unit.write_text(f'#include "x.h"\nint v{number};\n')
        assert run("--target=i386", "tree") == first
        sizes.append(stored.stat().st_size)
    assert max(sizes) < 1.1 * sizes[len(units) - 1]
