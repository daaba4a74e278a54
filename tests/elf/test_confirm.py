import json

import pytest

from support.tools import compiler

KEEP = "__attribute__((used))"


@pytest.fixture(params=["gcc", "clang"])
def cc(request):
    return compiler(request.param, "i386")[0]


@pytest.fixture
def confirm(piclint, write):
    def invoke(source, *words, name="a.c", target="i386", keys="symbol confirmation"):
        compiler("gcc", target)
        write(name, source)
        report = piclint(
            "check", "--confirm", "--format", "json", "--target", target, "--link", "shared", *words, name
        ).json
        # The snippets do not trouble to list the registers that they use.
        found = (each for each in report["findings"] if not each["rule"].startswith("undeclared"))
        return sorted(tuple(finding[key] for key in keys.split()) for finding in found)

    return invoke


def test_confirmed_and_not_emitted(confirm, cc):
    source = """
int kept, dropped, unused;
#define BUMP(x) __asm__ volatile("nop\\n" \\
                                 "incl " #x)
static inline void never(void) { BUMP(unused); }
void f(void) { BUMP(kept); if (0) BUMP(dropped); }
"""
    expected = [("dropped", "not-emitted"), ("kept", "confirmed"), ("unused", "not-emitted")]
    assert confirm(source, "--cc", cc) == expected


def test_one_symbol_in_a_kept_and_a_dropped_statement(confirm, cc):
    source = (
        'int n;\nstatic inline void g(void) { __asm__("incl n"); }\nvoid f(void) { __asm__("decl n"); }\n'
    )
    assert confirm(source, "--cc", cc, keys="line confirmation") == [(2, "not-emitted"), (3, "confirmed")]


def test_refuted(confirm):
    """Only the assembler is told that the name is a number."""
    cc = f"{compiler('gcc', 'i386')[0]} -Wa,--defsym,size=4"
    assert confirm('void f(void) { __asm__("cmpl $size, %eax"); }', "--cc", cc) == [("size", "refuted")]


def test_a_fault_that_only_the_object_shows(confirm):
    source = '#ifdef SECRET\nvoid f(void) { __asm__("incl n"); }\n#endif\nvoid g(void) { __asm__("nop"); }\n'
    findings = confirm(
        source, "--cc", f"{compiler('gcc', 'i386')[0]} -DSECRET", keys="symbol path line confirmation"
    )
    assert findings == [("n", "a.c", 2, "confirmed")]


def test_not_built(confirm):
    [(confirmation, reason)] = confirm(
        'void f(void) { __asm__("incl n"); }\nint x = y;', keys="confirmation confirmation_reason"
    )
    assert confirmation == "not-built" and "a.c:2" in reason


def test_a_rule_that_no_object_can_show(confirm):
    source = 'void f(void) { __asm__ volatile("xorl %%ebx, %%ebx" ::: "ebx"); }'
    assert confirm(source, keys="rule confirmation") == [("pic-register", None)]


def test_a_dropped_static(confirm):
    source = 'static int n;\nvoid f(void) { __asm__("incl n"); }'
    assert ("dropped-static", "confirmed") in confirm(source, keys="rule confirmation")
    relative = source.replace("incl n", "incl n(%rip)")
    assert confirm(relative, target="x86-64", keys="rule confirmation") == [("dropped-static", "confirmed")]


def test_references_that_the_object_names_otherwise(confirm, cc):
    source = f"""
static int a[2] {KEEP} = {{1}}, table[2] {KEEP} = {{2}}, z[2] {KEEP} = {{3}};
void f(void) {{ __asm__ volatile("incl table-4(,%eax,4); incl table"); }}
void g(void) {{ __asm__ volatile("pushl $1f; ret; 1:"); }}
void h(void) {{ __asm__ volatile("2: .pushsection .rodata; .long 2b; .popsection"); }}
__asm__(".text; incl outside");
"""
    assert set(confirm(source, "--cc", cc)) == {
        (name, "confirmed") for name in ("table", "1f", "2b", "outside")
    }


def test_the_databases_own_command(piclint, write, tmp_path):
    write("src/a.c", 'void f(void) { __asm__("incl " NAME); }\n')
    words = [*compiler("gcc", "i386"), "-fPIC", '-DNAME="n"', "@more.rsp", "-c", "../src/a.c", "-o", "a.o"]
    write("build/more.rsp", "-MD -MF 'from response.d' -oother.o")
    entry = {"directory": str(tmp_path / "build"), "file": "../src/a.c", "arguments": words}
    write("build/compile_commands.json", json.dumps([entry]))
    report = piclint("check", "--confirm", "--format", "json", "-p", "build", "src").json
    assert [(finding["symbol"], finding["confirmation"]) for finding in report["findings"]] == [
        ("n", "confirmed")
    ]
    assert {path.name for path in (tmp_path / "build").iterdir()} == {"compile_commands.json", "more.rsp"}


@pytest.mark.parametrize(
    ("target", "instruction"),
    [
        ("i386", "incl S"),
        ("x86-64", "cmpl $0, S"),
        ("aarch64", "ldr x0, =S"),
        ("arm", "ldr r0, =S"),
        ("riscv64", "lui a0, %hi(S)"),
    ],
)
def test_each_target(confirm, target, instruction):
    assert confirm(f'void f(void) {{ __asm__("{instruction}"); }}\n', target=target) == [("S", "confirmed")]
