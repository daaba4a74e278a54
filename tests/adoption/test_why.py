import io
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.faults import absolute, relative
from support.tools import compiler, need, run

LINKERS = {"bfd": "ld.bfd", "gold": "ld.gold", "lld": "ld.lld-19", "mold": "mold"}
PLAIN = (
    "static int table[9];\nint total;\nint *first(void) { return table; }\nint sum(void) { return total; }\n"
)
OPERAND = 'int gain;\nint scale(int x) { __asm__("imull %1, %0" : "+r"(x) : "m"(gain)); return x; }\n'
LOCAL_EXEC = '__thread int n;\nint get(int x) { asm("movl %%fs:n@tpoff, %0" : "=r"(x)); return x; }\n'
# The target, the source, its flags, and the cause.
CASES = {
    "absolute": ("x86-64", absolute(), "-fPIC", "assembly"),
    "absolute-i386": ("i386", absolute(), "-fPIC -g", "assembly"),
    "preemptible": ("x86-64", relative(), "-fPIC", "assembly"),
    "local-exec": ("x86-64", LOCAL_EXEC, "-fPIC", "assembly"),
    "plain": ("x86-64", PLAIN, "-fno-pic", "not-pic"),
    "plain-i386": ("i386", PLAIN, "-fno-pic -g", "not-pic"),
    "default-pie": ("x86-64", PLAIN, "-fPIE", "not-pic"),
    "operand": ("x86-64", OPERAND, "-fPIE -g", "not-pic"),
    "plain-tls": ("x86-64", "__thread int depth;\nint get(void) { return depth; }\n", "-fPIE", "not-pic"),
}


@pytest.fixture
def gcc(tmp_path):
    """Runs gcc in the test's folder, with each linker to be had by -fuse-ld, and returns what it said."""

    def invoke(target, words, linker=None):
        command = compiler("gcc", target)
        if linker in ("lld", "mold"):
            (tmp_path / "bin").mkdir(exist_ok=True)
            os.symlink(need(LINKERS[linker]), tmp_path / "bin" / f"ld.{linker}")
        choice = [f"-B{tmp_path}/bin", f"-fuse-ld={linker}"] if linker else []
        return run(*command, "-O2", *choice, *words.split(), cwd=tmp_path, check=False).stderr

    return invoke


@pytest.fixture
def why(piclint, write):
    def ask(log):
        outcome = piclint("why", write("build.log", log), "--format", "json")
        assert outcome.status == 1, log + outcome.err
        return outcome.json["causes"]

    return ask


def places(cause):
    return [(finding["path"], finding["line"]) for finding in cause["findings"]]


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("case", CASES)
def test_each_linker_s_message_is_traced(gcc, why, write, case, linker):
    target, source, flags, expected = CASES[case]
    write("src/a.c", source)
    write("other/a.c", absolute("unrelated", "elsewhere"))
    gcc(target, f"{flags} -c src/a.c")
    (cause,) = why(gcc(target, "-shared -Wl,-z,text a.o", linker))
    assert cause["cause"] == expected
    assert places(cause) == ([("src/a.c", 2)] if expected == "assembly" else [])
    assert expected == "assembly" or cause["next"] == "compile src/a.c with -fPIC"


@pytest.mark.parametrize("linker", LINKERS)
def test_the_archive_member_is_named(gcc, why, write, tmp_path, linker):
    write("plain.c", PLAIN)
    write("unused.c", absolute())
    write("main.c", "int *first(void);\nint *use(void) { return first(); }\n")
    gcc("x86-64", "-fno-pic -c plain.c unused.c")
    run("ar", "rc", "libp.a", "unused.o", "plain.o", cwd=tmp_path)
    (cause,) = why(gcc("x86-64", "-shared -fPIC main.c libp.a", linker))
    assert cause["explanation"] == "libp.a(plain.o) was compiled without -fPIC"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_overflow_is_not_blamed_on_pic(gcc, why, write, linker):
    write("big.c", "char a[1UL << 30], b[1UL << 30], c[1UL << 30];\nint main(void) { return 0; }\n")
    write("z.c", "char z[9];\nint get(void) { return z[1]; }\n")
    gcc("x86-64", "-c big.c z.c")
    (cause,) = why("gcc -o huge big.o z.o\n" + gcc("x86-64", "-o huge big.o z.o", linker))
    assert cause["cause"] == "overflow" and "`piclint reach huge`" in cause["next"]


def test_mold_s_overflow(gcc, why, write):
    write("a.c", "char a[3UL << 30], b[3UL << 30];\nint main(void) { return a[1] + b[1]; }\n")
    (cause,) = why(gcc("x86-64", "-mcmodel=small a.c", "mold"))
    assert cause["cause"] == "overflow"


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize(
    ("source", "flag", "expected"), [(absolute(), "-fPIC", "assembly"), (PLAIN, "-fno-pic", "not-pic")]
)
def test_an_object_that_the_compiler_deleted(gcc, why, write, linker, source, flag, expected):
    write("a.c", source)
    words = f"-shared {flag} a.c"
    assert [cause["cause"] for cause in why(f"cc {words}\n" + gcc("x86-64", words, linker))] == [expected]


def test_a_unit_with_both_faults_gets_both_causes(gcc, why, write):
    write("a.c", absolute() + PLAIN)
    gcc("x86-64", "-fno-pic -c a.c")
    assert [cause["cause"] for cause in why(gcc("x86-64", "-shared a.o"))] == ["assembly", "not-pic"]


def test_an_assembly_file(gcc, why, write):
    write("a.s", ".globl f\nf:\n movl gain, %eax\n ret\n")
    gcc("x86-64", "-c a.s")
    (cause,) = why(gcc("x86-64", "-shared a.o"))
    assert (cause["cause"], places(cause)) == ("assembly", [("a.s", 3)])


def test_make_s_folders_are_followed_from_a_pipe(piclint, write, tmp_path, monkeypatch):
    for folder, source, flag in (("one", absolute(), "-fPIC"), ("two b", PLAIN, "-fno-pic")):
        write(f"{folder}/a.c", source)
        write(f"{folder}/Makefile", f"all:\n\t@$(CC) {flag} -c a.c\n\t@$(CC) -shared a.o\n")
    write("Makefile", "all:\n\t-@$(MAKE) -C one\n\t@$(MAKE) -C 'two b'\n")
    log = run(
        "sh", "-c", f"{need('make')} CC={compiler('gcc', 'x86-64')[0]} 2>&1", cwd=tmp_path, check=False
    ).stdout
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(log.replace("\n", "\r\n").encode())))
    out = piclint("why").out
    assert "--> one/a.c:2:" in out and "two b/a.o was compiled without -fPIC" in out
    assert '"m"(gain)' in out and out.endswith("Traced 2 of 2 problems.\n")


@pytest.mark.parametrize("name", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("target", "operands", "rule"),
    [
        ("x86-64", '"i"(&v)', "symbolic-immediate"),
        ("i386", ", ".join(f'"r"(p[{n}])' for n in range(8)), "register-shortage"),
    ],
)
def test_a_compiler_s_error(why, write, tmp_path, name, target, operands, rule):
    write(
        "a.c",
        f'extern int v;\nvoid f(int *p) {{\n __asm__("cmpl %0, %%eax"\n : : {operands} : "cc");\n}}\n',
    )
    log = run(
        *compiler(name, target), "-fdiagnostics-color=always", "-fPIC", "-c", "a.c", cwd=tmp_path, check=False
    )
    (cause,) = why(log.stderr)
    assert rule in [finding["rule"] for finding in cause["findings"]]


@pytest.mark.parametrize(
    "tag",
    [
        "E: liba1: specific-address-in-shared-library [usr/lib/i386-linux-gnu/liba.so.1]",
        "E: liba1: shlib-with-non-pic-code usr/lib/liba.so.1",
        "liba1.i686: E: shlib-with-non-pic-code /usr/lib/liba.so.1",
    ],
)
@pytest.mark.parametrize("flag", ["-g", "-s"])
def test_a_package_checker_s_tag(gcc, why, write, tag, flag):
    write("a.c", absolute())
    gcc("i386", f"-shared -fPIC {flag} a.c -o liba.so.1")
    (cause,) = why(tag)
    assert (cause["cause"], places(cause)) == ("assembly", [("a.c", 2)])


def test_what_cannot_be_traced_is_said(gcc, why, write, tmp_path):
    source = write("a.c", PLAIN)
    gcc("x86-64", "-fno-pic -c a.c")
    log = gcc("x86-64", "-shared a.o")
    source.unlink()
    (cause,) = why(log)
    assert cause["cause"] == "untraced" and "without its source" in cause["explanation"]
    (tmp_path / "a.o").unlink()
    assert [(c["cause"], c["explanation"]) for c in why(log)] == [("untraced", "a.o was not found")]


def test_other_errors_are_not_claimed(piclint, write):
    outcome = piclint(
        "why", write("log", "gcc -fPIC -c a.c\na.c:1:1: error: expected ';'\nundefined reference to `f'\n")
    )
    assert outcome.status == 0 and "no message" in outcome.out
    assert piclint("why", "none.log").status == 2


PIECES = [
    "recompile with -fPIC",
    "relocation overflow",
    "error: impossible constraint",
    "shlib-with-non-pic-code",
]
PIECES += [
    "creating DT_TEXTREL",
    "a.o",
    "a.c",
    ":",
    ": ",
    "1",
    "(",
    ")",
    " ",
    "\n",
    ">>> ",
    "gcc -o",
    "\x1b",
    "\0",
    "E: ",
]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_log_gets_an_answer(piclint, write, pieces):
    outcome = piclint("why", write("log", "".join(pieces)))
    assert outcome.status in (0, 1) and "\x1b" not in outcome.out


def test_assembly_in_a_branch_that_piclint_cannot_see_is_not_blamed_on_a_flag(gcc, why, write):
    write("a.c", f"#if FAST == 7\n{absolute()}#endif\n")
    gcc("x86-64", "-fPIC -DFAST=7 -c a.c")
    assert "not-pic" not in [cause["cause"] for cause in why(gcc("x86-64", "-shared a.o"))]


@pytest.mark.parametrize("target", ["aarch64", "arm", "riscv64"])
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_other_machines(gcc, why, write, target, linker):
    write("a.c", PLAIN.replace("int total", "extern int total"))
    gcc(target, "-fno-pic -c a.c")
    assert [cause["cause"] for cause in why(gcc(target, "-shared a.o", linker))] == ["not-pic"]


def test_a_pie_needs_only_fpie(gcc, why, write):
    write("a.c", PLAIN + "int main(void) { return 0; }\n")
    gcc("x86-64", "-fno-pic -c a.c")
    assert [cause["next"] for cause in why(gcc("x86-64", "-pie a.o"))] == ["compile a.c with -fPIE or -fPIC"]
