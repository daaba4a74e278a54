"""The symbol, cause and advice that go with a relocation."""

import re
import sys

import pytest

from support.tools import compiler, run

SWITCH = """\
int a(void), b(void), c(void), d(void), e(void);
int pick(int n) {
    switch (n) { case 0: a(); case 1: b(); case 2: c(); case 3: d(); case 4: e(); case 5: a(); }
    return 0;
}
"""


@pytest.fixture
def gcc(tmp_path):
    return lambda words, target="i386": run(*compiler("gcc", target), "-O2", *words.split(), cwd=tmp_path)


@pytest.fixture
def findings(piclint):
    return lambda path: piclint("elf", path, "--format", "json").json["findings"]


@pytest.mark.parametrize(
    ("instruction", "symbol"),
    [
        ("movl table-4(,%eax,4), %eax", "table"),
        ("movl table-4(%ebx,%eax,4), %eax", "table"),
        ("movl first-8(,%eax,8), %eax", "first"),
        ("movl first(,%eax,4), %eax", "first"),
        ("movl first+8(,%eax,4), %eax", "first"),
        ("movl first+12, %eax", "first"),
        ("testb %al, first+15", "first"),
        ("movl $first+12, 400(%esp)", "first"),
    ],
)
def test_an_index_that_starts_one_element_early(gcc, write, findings, instruction, symbol):
    arrays = "".join(f"{name}: .skip 16\n.size {name}, 16\n" for name in ("first", "table"))
    write("a.s", f"{instruction}\n.data\n{arrays}")
    gcc("-c a.s")
    gcc("-shared a.o -o a.so")
    assert [finding["symbol"] for path in ("a.o", "a.so") for finding in findings(path)] == [symbol] * 2


def test_a_jump_table_has_the_cause_of_its_function(gcc, write, findings):
    write("a.c", SWITCH)
    gcc("-g -fno-pic -shared a.c -o a.so")
    table = [finding for finding in findings("a.so") if finding["section"] == ".rodata"]
    assert table
    assert all(finding["message"].endswith("a unit compiled without -fPIC") for finding in table)


@pytest.mark.parametrize(
    ("attribute", "flags", "cause"),
    [
        ('__attribute__((tls_model("local-exec")))', "-fPIC", "-ftls-model"),
        ("", "-fPIC -ftls-model=local-exec", "-ftls-model"),
        ("", "-fPIE", "without -fPIC"),
    ],
)
def test_who_chose_the_thread_local_model(gcc, write, findings, attribute, flags, cause):
    write("a.c", f"__thread int n {attribute};\nint get(void) {{\n    return n;\n}}\n")
    gcc(f"-g {flags} -c a.c", "x86-64")
    (finding,) = findings("a.o")
    assert finding["message"].endswith(cause)


def test_each_help_follows_its_own_faults(gcc, write, piclint):
    write("asm.c", 'int gain;\nvoid scale(void) { __asm__("incl gain"); }\n')
    write("plain.c", "int total;\nint sum(void) { return total; }\n")
    gcc("-g -fPIC -c asm.c")
    gcc("-g -fno-pic -shared asm.o plain.c -o a.so")
    out = piclint("elf", "a.so").out
    order = [out.index(text) for text in ("`gain`", "help: no compiler flag", "`total`", "help: compile")]
    assert order == sorted(order)


def test_with_nothing_to_explain_no_slow_module_is_imported(gcc, write, tmp_path):
    write("a.s", "ret\n")
    gcc("-shared a.s -o a.so")
    imports = run(sys.executable, "-X", "importtime", "-m", "piclint", "elf", "a.so", cwd=tmp_path).stderr
    assert "piclint.binary.elf.linked" in imports
    assert not re.findall(r"\b(?:lark|elftools|pygls|pycparser|piclint\.languages\.c)\b", imports)
