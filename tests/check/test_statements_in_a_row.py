"""The assembler reads a function's statements as one text, so each goes on where the last left it."""

import pytest

from support.tools import compiler, run

INTEL, ATT = ".intel_syntax noprefix", ".att_syntax"


def unit(*lines):
    body = " ".join(line if line.endswith(";") else f'asm("{line}");' for line in lines)
    return f"int g;\nvoid f(void) {{ {body} }}\n"


@pytest.mark.parametrize(
    ("lines", "symbols"),
    [
        ((INTEL, "mov rax, [rsp+8]", "movsd xmm0, [rsp]", ATT), []),
        ((INTEL, "nop", "inc dword ptr [g]", ATT), ["g"]),
        ((INTEL, "nop", ATT, "incl rax"), ["rax"]),
        ((".data", ".quad g", ".previous", ".quad f"), ["f"]),
        ((".pushsection .data", ".quad g", ".popsection", "g++;"), []),
        ((".section .rodata", ".quad g", ".text"), ["g"]),
    ],
)
def test_the_linker_agrees(piclint, write, tmp_path, lines, symbols):
    write("a.c", unit(*lines))
    findings = piclint("check", "--format", "json", "--target", "x86-64", "--link", "shared").json["findings"]
    assert [each["symbol"] for each in findings if each["severity"] == "error"] == symbols
    link = run(
        *compiler("gcc", "x86-64"), "-fPIC", "-shared", "-Wl,-z,text", "a.c", cwd=tmp_path, check=False
    )
    assert bool(link.returncode) == bool(symbols)


def test_c_between_ends_it(piclint, write):
    write("a.c", unit(f"{INTEL}; nop", "g++;", "incl rax"))
    findings = piclint("check", "--format", "json", "--target", "x86-64").json["findings"]
    assert [each["symbol"] for each in findings] == ["rax"]


@pytest.mark.parametrize(
    ("lines", "is_edited"),
    [
        ((INTEL, "inc dword ptr [g]", ATT), False),
        ((".INTEL_SYNTAX noprefix", "inc dword ptr [g]", ".ATT_SYNTAX"), False),
        ((".section .text.hot", "incl g", ".previous"), False),
        ((".data; .long 0; .previous", "incl g"), True),
    ],
)
def test_no_fix_puts_the_compilers_code_among_them(piclint, write, lines, is_edited):
    path = write("a.c", unit(*lines))
    piclint("check", "--fix", "--target", "x86-64")
    assert (path.read_text() != unit(*lines)) is is_edited
