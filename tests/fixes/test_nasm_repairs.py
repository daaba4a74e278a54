"""NASM's repairs and advice, judged by assembling and running them."""

import json
import re
from random import Random

import pytest

from support.nasm import HEAD, output_of, routine
from support.tools import need, run


@pytest.fixture
def fixed(piclint, write, tmp_path_factory):
    """Fixes a text, sees that it runs as before in each configuration, and returns the new text."""

    def fix(text, target, configurations=((),), options=None):
        source, scratch = write("a.asm", text), tmp_path_factory.mktemp("build")
        before = [output_of(source, target, scratch, False, *flags) for flags in configurations]
        options = ["--target", target] if options is None else options
        report = piclint("check", "--fix", "--format=json", *options).json
        assert [(each["line"], each["help"]) for each in report["findings"]] == []
        assert not report["unchecked"]
        assert [output_of(source, target, scratch, True, *flags) for flags in configurations] == before
        return source.read_bytes().decode("latin-1")

    return fix


def assembled(path, output):
    run(need("nasm"), "--reproducible", f"-f{output}", path.name, "-o", "other.o", cwd=path.parent)
    return (path.parent / "other.o").read_bytes()


@pytest.mark.parametrize("seed", range(2))
def test_composed_routines_run_as_before(fixed, write, seed):
    random = Random(seed)
    text = HEAD + "".join(routine(random, number) for number in range(25))
    source = write("a.asm", text)
    others = [assembled(source, output) for output in ("win32", "macho32")]
    fixed(text, "i386", [(), ("-DEXTRA",)])
    assert [assembled(source, output) for output in ("win32", "macho32")] == others


DATA = "extern outer, helper\nglobal f0\nsection .rodata\ntable: dd 3, 5, 7, 9, 11, 13\nsection .text\n"
LOOP = """f0:
    mov ecx, [esp + 8]
    xor eax, eax
    align 16
.again:
    add eax, [table + ecx*4]              ; each
    add eax, [esp + 4]
    dec ecx
    jnz .again
    ret
"""


def test_the_base_is_set_outside_the_loop(fixed):
    assert fixed(DATA + LOOP, "i386").endswith(
        "    PIC_BASE edx\n    align 16\n.again:\n    add eax, [PIC_REL(table) + ecx*4]     ; each\n"
        "    add eax, [esp + 4]\n    dec ecx\n    jnz .again\n    ret\n"
    )


def test_files_as_users_save_them(fixed):
    text = "; caf\xe9\n" + DATA + LOOP.upper().replace("F0", "f0").replace("TABLE", "table")
    new = fixed(text.replace("\n", "\r\n").encode("latin-1"), "i386")
    assert new.startswith("; caf\xe9\r\n")
    assert "PIC_BASE EDX\r\n" in new
    assert new.count("\n") == new.count("\r\n")


def test_calls_addresses_and_jump_tables_on_i386(fixed):
    fixed(
        DATA
        + """f0: push dword [esp + 4]
            call helper
            push table
            pop ecx
            add eax, [ecx]
            mov ecx, outer
            add eax, [ecx + 4]
            pop ecx
            and ecx, 1
            jmp [cases + ecx*4]
        even: add eax, [outer + ecx*4]
        odd: cdq
            ret
        section .rodata
        cases: dd even, odd
        """,
        "i386",
    )


def test_routines_that_macros_frame(fixed):
    macros = """%imacro proc 0
        %push proc
        push ebp
        mov ebp, esp
        %assign %$next 8
    %endmacro
    %imacro arg 0-1 4
        %00 equ %$next
        %assign %$next %$next + %1
    %endmacro
    """
    fixed(
        macros
        + DATA
        + "f0: PROC\n%$i arg\nmov eax, [ebp + %$i]\nmov eax, [table + eax*4]\nleave\nret\n%pop\n",
        "i386",
    )


WIDE = """f0: sub rsp, 8
    mov eax, [table + 4]
    mov rcx, table
    add eax, [rcx]
    mov ecx, table + 8
    add eax, [rcx]
.again:
    add eax, [table + rsi*4 + 4]
    dec rsi
    jnz .again
    add eax, [outer + rdi*4]
    add eax, [rel outer]
    mov edi, eax
    call helper
    add rsp, 8
    ret
"""


def test_a_file_for_elf_alone_needs_no_macros(fixed):
    new = fixed(DATA.replace("f0", "f0:function") + WIDE, "x86-64")
    assert "PIC" not in new
    for line in ("[rel table + 4]", "lea rcx, [rel table]", "r11, [rel table]\n.again", "helper wrt ..plt"):
        assert line in new


def test_a_portable_file_stays_so(fixed, tmp_path):
    fixed(DATA + WIDE, "x86-64")
    assert assembled(tmp_path / "a.asm", "win64")


@pytest.mark.parametrize("size", ["qword", "strict dword"])
def test_a_size_is_left_out_of_the_address(fixed, size):
    text = fixed(f"{DATA}f0: mov rcx, {size} table\nmov eax, [rcx]\nret\n", "x86-64")
    assert "lea rcx, [rel table]" in text


def test_many_plain_addresses_get_default_rel(fixed):
    code = "f0: mov eax, [table]\nadd eax, [table + 4]\nadd eax, [table + 8]\nadd rax, rdi\nret\n"
    assert fixed(DATA + code, "x86-64") == "default rel\n" + DATA + code


BOTH = """%ifidn __OUTPUT_FORMAT__,elf64
%define AX rax
%define FIRST rdi
%else
%define AX eax
%define FIRST [esp + 4]
%endif
f0: mov AX, FIRST
    mov eax, [table + AX*4]
    add eax, [table]
    ret
"""


@pytest.mark.parametrize("target", ["i386", "x86-64"])
def test_one_text_for_both_widths(fixed, target):
    fixed(DATA + BOTH, target, options=[])


@pytest.mark.parametrize("switch", ["", "%ifdef PREFIX\n%endif\n"])
def test_plainly_32_bit_code_gets_no_repair_for_x86_64(fixed, switch):
    text = fixed(f"{switch}{DATA}f0: mov eax, [esp + 4]\nadd eax, [table]\nret\n", "i386", options=[])
    assert "[PIC_REL(table)]" in text and "default rel" not in text


def test_one_width_mended_after_the_other_draws_no_warning(fixed, tmp_path):
    text = fixed(f"default abs\n{DATA}f0: mov eax, [table]\nadd eax, [table + 4]\nret\n", "i386")
    fixed(text, "x86-64")
    for output in ("elf32", "elf64"):
        assert run(need("nasm"), "-Werror", f"-f{output}", "a.asm", cwd=tmp_path).returncode == 0


def test_a_caller_in_assembly_keeps_its_registers(fixed, write):
    write("other.s", "call f0\n")
    code = "f0: mov eax, [esp + 4]\nadd eax, [table]\nret\n"
    assert "PIC_PUSH" in fixed(DATA + code, "i386", options=["--target=i386", "a.asm"]).rpartition("f0:")[2]


@pytest.mark.parametrize("name", ["MORE", "__YASM_VER__"])
def test_a_branch_that_is_not_checked_keeps_its_registers(fixed, name):
    code = f"f0: mov eax, 1\nmov ecx, 2\nadd eax, [table]\n%ifdef {name}\nadd eax, ecx\n%endif\nret\n"
    fixed(DATA + code, "i386", [(), (f"-D{name}",)], ["--target=i386", "-UMORE"])


@pytest.mark.parametrize("has_database", [False, True])
def test_macros_are_defined_once_in_the_shared_include(piclint, write, tmp_path, has_database):
    write("LICENSE", "")
    write("base.inc", "bits 32\n")
    names = ["x86/a.asm", "x86/b.asm"]
    for name in names:
        write(name, '%include "base.inc"\n' + DATA + LOOP)
    if has_database:
        entries = [{"directory": str(tmp_path), "file": n, "command": f"nasm -felf -I./ {n}"} for n in names]
        write("compile_commands.json", json.dumps(entries))
    assert piclint("check", "--fix", "--confirm", "--target=i386").status == 0
    assert (tmp_path / "base.inc").read_text().count("%ifnmacro PIC_BASE") == 1
    assert "%macro" not in (tmp_path / names[0]).read_text()


def doubts(piclint, *paths):
    findings = piclint("check", "--format=json", "--target=i386", *paths).json["findings"]
    assert findings
    assert not any(fix["safe"] for each in findings for fix in each["fixes"])
    return " ".join(each["help"] for each in findings)


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        ("jz short .a\nmov eax, [table]\n" + "add eax, 70000\n" * 22 + ".a:", "no longer reach"),
        ("mov [esp - 4], ecx\nmov eax, [table]\nadd eax, [esp - 4]", "below `esp`"),
        ("mov eax, [table]\njmp $ + 2", "counts bytes"),
        ("db 0xeb, 5\nnop\nmov eax, [table]", "may be a jump"),
        ("mov eax, [outer + eax + ecx*4]", "no room"),
        ("mov dword [table], table", "two addresses"),
        ("%define PIC_BASE 1\nmov eax, [table]", "its own macros"),
        ("%if LEVEL > 2\nnop\n%endif\nmov eax, [table]", "another value"),
        ("%ifdef FAST\n%strlen N 'ab'\n%endif\nmov eax, [table]", "-DFAST=1"),
        ("o32 mov eax, [table]", "only nasm could read"),
        ("%strlen N 'ab'\nmov eax, [table]", "only nasm could read"),
    ],
)
def test_what_is_not_known_is_not_safe(piclint, write, code, doubt):
    need("nasm")
    write("a.asm", f"{DATA}f0:\n{code}\nret\n")
    assert doubt in doubts(piclint, "-DLEVEL=2", "-UFAST")


@pytest.mark.parametrize("code", ["mov ecx, table\nadd ecx, 4", "lea ecx, [table]"])
def test_an_address_that_is_used_as_32_bits_is_not_widened(piclint, write, code):
    write("a.asm", DATA + f"f0: {code}\nmov eax, [rcx]\nret\n")
    [finding] = piclint("check", "--format=json", "--target=x86-64").json["findings"]
    assert "only 32 bits" in finding["help"]


def test_another_includer_must_agree(piclint, write):
    write("base.inc", "%macro FETCH 1\nmov eax, [%1]\n%endmacro\n")
    write("a.asm", '%include "base.inc"\n' + DATA + "f0: FETCH table\nret\n")
    write("b.asm", '%include "base.inc"\nglobal g\ng: FETCH esp + 4\nret\n')
    assert "b.asm" in doubts(piclint, "a.asm")


# The last steps of each show that no other register has changed.
ADVISED = {
    "i386": (
        "mov eax, [esp + 4]\nmov ecx, [esp + 8]\n{}\nadd eax, ecx\nret",
        [
            "add eax, [table + 8]",
            "add eax, [table + ecx*4 + 4]",
            "add eax, [table + eax + ecx*4]",
            "add eax, [table + ecx*5 - 4]",
            "add eax, [outer + ecx*4 + 4]",
            "mov edx, table + 4|add eax, [edx]",
            "push eax|call helper|pop ecx",
        ],
    ),
    "x86-64": (
        "push rbx\nmov eax, edi\nmov r11, rsi\n{}\nadd eax, r11d\npop rbx\nret",
        [
            "add eax, [table + 8]",
            "add eax, [table + rsi*4 + 4]",
            "add eax, [table + rdi + r11*4]",
            "add eax, [rel outer + 8]",
            "add eax, [outer + rsi*4 - 4]",
            "mov edx, table + 4|add eax, [rdx]",
            "call helper|mov r11d, 1",
        ],
    ),
}


def advised(line, help):
    """The lines that the help asks for, in their order."""
    if help.endswith("wrt ..plt`"):
        return [f"{line} wrt ..plt"]
    steps, _, fetch = help.partition(";")[0].partition(" (")
    lines = re.findall("`(.*?)`", fetch.partition("no safe fix")[0]) + re.findall("`(.*?)`", steps)
    saved = re.findall(r"save (\w+) first", help)
    return [*(f"push {each}" for each in saved), *lines, *(f"pop {each}" for each in saved)]


@pytest.mark.parametrize("target", ADVISED)
def test_advice_runs_as_the_fault_did(piclint, write, tmp_path_factory, target):
    frame, cases = ADVISED[target]
    routines = (f"global f{n}\nf{n}:\n{frame.format(each)}\n" for n, each in enumerate(cases))
    lines = (DATA + "".join(routines)).replace("|", "\n").splitlines()
    source, scratch = write("a.asm", "\n".join(lines)), tmp_path_factory.mktemp("build")
    before = output_of(source, target, scratch, False)
    findings = piclint("check", "--format=json", "--target", target).json["findings"]
    assert len(findings) == len(cases)
    for each in findings:
        help = each["help"].partition(" (no safe fix")[0]
        lines[each["line"] - 1] = "\n".join(advised(lines[each["line"] - 1], help))
    assert output_of(write("a.asm", "\n".join(lines)), target, scratch, True) == before


def test_a_high_byte_gets_no_numbered_register(piclint, write):
    code = "f0: mov edx, esi\nmov ecx, esi\nxor eax, eax\nmov ah, [table + rdi*4]\n"
    code += "add eax, edx\nadd eax, ecx\nret\n"
    source = write("a.asm", DATA + code)
    piclint("check", "--fix", "--target", "x86-64")
    assert assembled(source, "elf64")
