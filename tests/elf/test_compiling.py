"""How `--confirm` runs the compiler."""

import json
import re
import subprocess

import pytest

from support.tools import TRIPLETS, compiler, need

SOURCE = '#include "name.h"\nvoid f(void) {\n    __asm__("incl " NAME);\n}\n'
OUTCOME = "confirmation confirmation_reason"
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


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


@pytest.fixture
def source(write):
    write("src/name.h", '#define NAME "counter"\n')
    return str(write("src/a.c", SOURCE))


@pytest.fixture
def record(write, tmp_path):
    def state(*words, file="../src/a.c"):
        entry = {"directory": str(tmp_path / "build"), "file": file, "arguments": [*words, "-c", file]}
        write("build/compile_commands.json", json.dumps([entry]))

    return state


@pytest.fixture
def confirm(piclint):
    def invoke(*words, keys="symbol path line confirmation", target="i386"):
        options = ["--format", "json", "--target", target, "--link", "shared"]
        report = piclint("check", "--confirm", *options, *words).json
        return [tuple(finding[key] for key in keys.split()) for finding in report["findings"]]

    return invoke


@pytest.mark.parametrize("cc", WRITING_FLAGS)
def test_the_build_tree_is_not_touched(tmp_path, write, source, record, confirm, cc, monkeypatch):
    write("build/a.o", "the user's own object")
    # For a dropped statement the compiler runs a second time, to show its assembly.
    write("src/a.c", SOURCE + 'static inline void g(void) { __asm__("incl other"); }\n')
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("DEPENDENCIES_OUTPUT", str(tmp_path / "environment.d"))
    record(need("ccache"), *compiler(cc, "i386"), "-fPIC", *WRITING_FLAGS[cc].split(), "-o", "a.o")
    before = snapshot(tmp_path)
    found = confirm("-p", "build", source, keys="symbol confirmation")
    assert sorted(found) == [("counter", "confirmed"), ("other", "not-emitted")]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("more", "cc", "reason"),
    [
        ("int x = ;\n", "i686-linux-gnu-gcc", r"a\.c:5:\d+: error: expected expression"),
        ('__asm__("nonsense");', "i686-linux-gnu-gcc", "no such instruction"),
        ("", "no-such-compiler", "cannot run the compiler: no-such-compiler"),
        ("", "true", "no output"),
        ("", "ccache", "names no compiler"),
    ],
)
def test_complaints(write, source, record, confirm, more, cc, reason):
    compiler("gcc", "i386")
    write("src/a.c", SOURCE + more)
    record("gcc", "-m32", "-fPIC")
    [(confirmation, said)] = confirm("-p", "build", "--cc", cc, source, keys=OUTCOME)
    assert confirmation == "not-built" and re.search(reason, said)


def test_a_compiler_for_another_target(source, write, confirm):
    wrapper = write("cc", f'#!/bin/sh\nexec {compiler("gcc", "x86-64")[0]} "$@" -m64\n')
    wrapper.chmod(0o755)
    [(confirmation, said)] = confirm("--cc", wrapper, source, keys=OUTCOME)
    assert confirmation == "not-built" and "builds for x86-64, not i386" in said


def test_a_compiler_that_hangs_is_stopped(source, write, confirm, monkeypatch):
    hanging = write("cc", "#!/bin/sh\nsleep 60\n")
    hanging.chmod(0o755)
    wait = subprocess.Popen.wait
    monkeypatch.setattr(
        subprocess.Popen, "wait", lambda process, timeout=None: wait(process, timeout and 0.1)
    )
    [(confirmation, said)] = confirm("--cc", hanging, source, keys=OUTCOME)
    assert confirmation == "not-built" and "past the limit of 600 seconds" in said


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("target", TRIPLETS)
def test_an_assembly_file_for_each_target(write, confirm, target, cc):
    word = ".long" if target in ("i386", "arm") else ".quad"
    write("a.S", "#define NAME counter\nnop\n" + f"{word} NAME\n")
    chosen = compiler(cc, target)[0]
    words = ["--cc", chosen] if cc == "clang" else []
    assert confirm(*words, "a.S", target=target, keys="symbol confirmation") == [("counter", "confirmed")]


def test_another_languages_tool_is_not_run(write, record, confirm, tmp_path):
    tool = write("fpc", f'#!/bin/sh\ntouch "{tmp_path}/ran"\n')
    tool.chmod(0o755)
    write("src/a.pas", "library a; var g: byte; begin asm movb g, %al end end.")
    record(str(tool), file="../src/a.pas")
    assert confirm("-p", "build", "--cc", tool, "src/a.pas", keys="symbol confirmation") == [("g", None)]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_findings_in_an_assembly_file_are_matched_by_line(write, confirm, cc):
    """The compiler gets another header than piclint, which mends one fault and makes another."""
    write("seen/m.h", "#define AT(x) x\n#define OTHER %eax\n")
    real = write("real/m.h", "#define AT(x) x@GOTOFF(%ebx)\n#define OTHER b\n").parent
    text = "#include <m.h>\n.macro load\nincl table-4\n.endm\nload\nincl a\nleal AT(a), %eax\nincl OTHER\n"
    write("a.S", text + ".data\na: .long 0\ntable: .long 0\n")
    words = ["-I", "seen", "--cc", f"{compiler(cc, 'i386')[0]} -I{real}", "a.S"]
    assert confirm(*words, keys="symbol line confirmation") == [
        ("table", 3, "confirmed"),
        ("a", 6, "confirmed"),
        ("a", 7, "refuted"),
        ("b", 8, "confirmed"),
    ]
