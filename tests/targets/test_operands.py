"""An address passed with "i" or "S" is reported if, and only if, the compiler or the linker refuses it."""

import json

import pytest

from support.tools import compiler, run

VARIABLES = {"own": "static int own;", "open": "int open;", "each": "__thread int each;"}


@pytest.mark.parametrize("name", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("target", "constraint"),
    [("aarch64", "i"), ("aarch64", "S"), ("arm", "i"), ("riscv64", "i"), ("riscv64", "S")],
)
def test_the_compiler_decides_what_is_a_constant(piclint, write, tmp_path, target, constraint, name):
    commands, refused = [], set()
    for variable, declaration in VARIABLES.items():
        path = f"{variable}.c"
        write(path, f'{declaration} void f(void) {{ __asm__("/* %0 */" :: "{constraint}"(&{variable})); }}')
        words = [*compiler(name, target), "-O2", "-fPIC", "-S", path]
        commands.append({"directory": str(tmp_path), "file": path, "arguments": words})
        if run(*words, cwd=tmp_path, check=False).returncode:
            refused.add((path, "symbolic-immediate", "error"))
    write("compile_commands.json", json.dumps(commands))
    report = piclint("check", "--format", "json").json
    assert report["summary"]["statements"] == len(VARIABLES)
    assert {(f["path"], f["rule"], f["severity"]) for f in report["findings"]} == refused


def test_an_accepted_operand_is_judged_as_the_symbol(expect):
    expect(
        """
        int open;
        static int own;
        void f(void *p) {
            __asm__("adrp %0, %1; add %0, %0, :lo12:%1" : "=r"(p) : "S"(&own));
            __asm__("adrp %0, :got:%1; ldr %0, [%0, :got_lo12:%1]" : "=r"(p) : "S"(&open));
            __asm__("adrp %0, %1; add %0, %0, :lo12:%1" : "=r"(p) : "S"(&open));
            //                                                           ^^^^ error preemptible-reference
            __asm__("adrp %0, %c1" : "=r"(p) : "i"(&own));
            //                                    ^^^^^^ warning symbolic-immediate
        }
        """,
        "--target aarch64 --link shared",
    )


@pytest.mark.parametrize(("place", "symbols"), [("%l[out]", []), ("elsewhere", ["elsewhere"])])
def test_a_branch_target_in_quotes(piclint, write, place, symbols):
    write("a.c", f'void f(int x) {{ asm goto("bnez %0, \\"{place}\\"" :: "r"(x) :: out); out:; }}')
    report = piclint("check", "--format=json", "--target=riscv64").json
    assert ([finding["symbol"] for finding in report["findings"]], report["unchecked"]) == (symbols, [])


@pytest.mark.parametrize(("rest", "symbols"), [("", []), ("; .word table", ["table"])])
def test_an_operand_may_complete_a_private_name(piclint, write, rest, symbols):
    write("a.c", f'void f(int x) {{ asm("sext.w %0, %0; .short (.L_number_%0) << 5{rest}" : "+r"(x)); }}')
    report = piclint("check", "--format=json", "--target=riscv64").json
    assert ([finding["symbol"] for finding in report["findings"]], report["unchecked"]) == (symbols, [])
