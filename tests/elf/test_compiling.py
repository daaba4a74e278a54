"""The step that `--confirm`, `--fix` and the editor share: one unit in, its faults or a complaint out."""

import pytest

from piclint.model.build import Build
from piclint.model.findings import Finding, Related, Severity
from piclint.model.source import Place, SourceFile, Span
from piclint.model.statement import Form, Statement
from piclint.model.traced import Origin, Spelt
from piclint.toolchain import compiler as runner
from piclint.toolchain.commands import Command, CompileError
from piclint.toolchain.compiling import Compiled, Recipe
from piclint.toolchain.matching import Comparison
from support.tools import TRIPLETS, compiler, need

SOURCE = '#include "name.h"\nvoid f(void) {\n    __asm__("incl " NAME);\n}\n'
WRITING_FLAGS = {
    "gcc": """-MD -MF deps/a.d -MT a.o -MP -Wp,-MMD,wp.d -save-temps=cwd -gsplit-dwarf --coverage -flto
        -fprofile-note=a.gcno -fdump-tree-optimized=dump.txt -fopt-info-all=opt.txt -fstack-usage
        -aux-info aux.txt -dumpdir dumps- -Wa,-adhln=a.lst,--noexecstack -Wa,--MD,as.d -time=time.txt
        -ffile-prefix-map=/=/elsewhere/ -Xassembler -al=b.lst -fsave-optimization-record -g0 -Werror
        -Wmissing-prototypes""",
    "clang": """-MMD -MFa.d -MJ entry.json -save-temps -gsplit-dwarf --coverage -flto=thin -save-stats
        -ftime-trace=trace.json --serialize-diagnostics a.dia -foptimization-record-file=a.yaml
        -fdebug-compilation-dir . -Xclang -dependency-file -Xclang x.d -Xclang -MT -Xclang x
        -fproc-stat-report=stat.csv""",
}


def faults(recipe):
    with Compiled(recipe) as compiled:
        return [(fault.symbol, fault.place.path, fault.place.line) for fault in compiled.faults]


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


@pytest.fixture
def source(write):
    write("src/name.h", '#define NAME "counter"\n')
    return str(write("src/a.c", SOURCE))


@pytest.mark.parametrize("cc", WRITING_FLAGS)
def test_the_build_tree_is_not_touched(tmp_path, write, source, cc, monkeypatch):
    write("build/a.o", "the user's own object")
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("DEPENDENCIES_OUTPUT", str(tmp_path / "environment.d"))
    words = [need("ccache"), *compiler(cc, "i386"), "-fPIC", *WRITING_FLAGS[cc].split()]
    command = Command((*words, "-c", "../src/a.c", "-o", "a.o"), str(tmp_path / "build"))
    before = snapshot(tmp_path)
    with Compiled(Recipe(source, Build("i386"), command)) as compiled:
        assert [(fault.symbol, fault.place.path, fault.place.line) for fault in compiled.faults] == [
            ("counter", source, 3)
        ]
        assert "incl counter" in compiled.emitted[3]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_unsaved_text_keeps_the_files_name_and_headers(source, cc):
    recipe = Recipe(source, Build("i386"), cc=compiler(cc, "i386"), text="\ufeff\n" + SOURCE)
    assert faults(recipe) == [("counter", source, 4)]


@pytest.mark.parametrize(
    ("recipe", "reason"),
    [
        ({"text": "\nint x = ;\n"}, r"a\.c:2:\d+: error: expected expression"),
        ({"text": '__asm__("nonsense");'}, "no such instruction"),
        ({"cc": ["no-such-compiler"]}, "cannot run the compiler: no-such-compiler"),
        ({"cc": ["true"]}, "no output"),
        ({"command": Command(("x86_64-linux-gnu-gcc",), "/")}, "builds for x86-64, not i386"),
        ({"command": Command(("ccache",), "/")}, "names no compiler"),
    ],
)
def test_complaints(source, recipe, reason):
    compiler("gcc", "i386")
    with pytest.raises(CompileError, match=reason):
        faults(Recipe(source, Build("i386"), **recipe))


def test_a_compiler_that_hangs_is_stopped(source, write, monkeypatch):
    hanging = write("cc", "#!/bin/sh\nsleep 60\n")
    hanging.chmod(0o755)
    monkeypatch.setattr(runner, "TIME_LIMIT_SECONDS", 0.1)
    with pytest.raises(CompileError, match="past the limit"):
        faults(Recipe(source, Build("i386"), cc=[str(hanging)]))


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("target", TRIPLETS)
def test_an_assembly_file_for_each_target(write, target, cc):
    word = ".long" if target in ("i386", "arm") else ".quad"
    path = str(write("a.S", "#define NAME counter\nnop\n" + f"{word} NAME\n"))
    chosen = compiler(cc, target)[:1]
    [(symbol, where, _)] = faults(Recipe(path, Build(target), cc=chosen if cc == "clang" else ()))
    assert (symbol, where) == ("counter", path)


def test_another_languages_tool_is_not_run(write, tmp_path):
    command = Command(("nasm", "-l", "a.lst"), str(tmp_path))
    with pytest.raises(CompileError, match="only C"):
        faults(Recipe(str(write("a.asm", "nop\n")), Build("i386"), command))


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_findings_in_an_assembly_file_are_matched_by_line(write, cc):
    text = ".macro load\nincl table-4\n.endm\nload\nincl a\nleal a@GOTOFF(%ebx), %eax\nincl b\n"
    path = str(write("a.S", text + ".data\na: .long 0\ntable: .long 0\n"))
    whole = Spelt(Origin(Span(SourceFile(path, text), 0, len(text))))

    def claim(symbol, line, *uses):
        related = tuple(Related(Place(path, use), "through the macro") for use in uses)
        return Finding("absolute-address", Severity.ERROR, "", Place(path, line), symbol, related=related)

    recipe = Recipe(path, Build("i386"), cc=compiler(cc, "i386")[:1])
    claims = [claim("table", 2, 4), claim("a", 5), claim("a", 6)]
    compared = Comparison(recipe, [(Statement(Form.FILE, whole, whole), claims)]).run()
    assert [finding.confirmation for finding in compared.findings] == ["confirmed", "confirmed", "refuted"]
    assert [(fault.symbol, fault.place.line) for fault in compared.missed] == [("b", 7)]
