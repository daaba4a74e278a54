import json

import pytest

from piclint.toolchain import nasm
from support.tools import need, run


@pytest.fixture(autouse=True)
def installed():
    need("nasm")


def test_findings_sit_where_the_symbol_is_spelt(expect):
    expect(
        """
        %include "macros.inc"
        extern helper
        section .data
        fine: dq start
        section .rodata
        table: dq 0, start.loop
        //           ^^^^^^^^^^ error read-only-pointer
               times 3 dq fine
        //                ^^^^ error read-only-pointer
        section .text
        start: mov eax, [rel table]
        .loop: LOAD eax, table
        //               ^^^^^ error absolute-address
            mov eax, [table - 4 + rdi]
        //            ^^^^^ error absolute-address
            mov rax, .loop
        //           ^^^^^ error absolute-address
            call helper
        //       ^^^^^^ warning call-without-plt
            call helper wrt ..plt
        //- macros.inc
        %macro LOAD 2
            mov %1, [%2]
            add %1, [fine]
        //           ^^^^ error absolute-address
        %endmacro
        """,
        name="a.asm",
    )


HEAD = "extern other, helper\nglobal f:function\nsection .data\nown: dd 1\nsection .text\nf:\n"
GOT = "call .pc\n.pc: pop ebx\nadd ebx, _GLOBAL_OFFSET_TABLE_ + $$ - .pc wrt ..gotpc\n"


@pytest.mark.parametrize(
    ("target", "faulty", "advised", "repaired"),
    [
        ("x86-64", "mov eax, [own]", "[rel own]", "mov eax, {}"),
        ("x86-64", "mov eax, [own]", "default rel", "{}\nmov eax, [own]"),
        ("x86-64", "mov eax, [own + rdi]", "lea rax, [rel own]", "{}"),
        ("x86-64", "mov eax, [rel other]", "[rel other wrt ..got]", "mov rax, {}"),
        ("x86-64", "call helper", "helper wrt ..plt", "call {}"),
        ("x86-64", "dq own", "section .data.rel.ro progbits alloc write", "{}\ndq own"),
        ("x86-64", "dq own", "dd own - $", "{}"),
        ("i386", "mov eax, [own]", "[ebx + own wrt ..gotoff]", GOT + "mov eax, {}"),
        ("i386", "mov eax, [other]", "[ebx + other wrt ..got]", GOT + "mov eax, {}"),
        ("i386", "call helper", "helper wrt ..plt", GOT + "call {}"),
    ],
)
def test_advice_assembles_and_links(piclint, write, tmp_path, target, faulty, advised, repaired):
    wide = target == "x86-64"

    def links(code):
        write("a.asm", f"extern _GLOBAL_OFFSET_TABLE_\n{HEAD}{code}\n")
        run("nasm", "-felf64" if wide else "-felf32", "a.asm", cwd=tmp_path)
        linker = need("x86_64-linux-gnu-ld" if wide else "i686-linux-gnu-ld")
        return not run(linker, "-shared", "-ztext", "a.o", cwd=tmp_path, check=False).returncode

    assert not links(faulty)
    assert f"`{advised}`" in piclint("check", "--target", target).out
    assert links(repaired.format(advised))
    report = piclint("check", "--target", target, "--format=json").json
    assert (report["findings"], report["unchecked"]) == ([], [])


SWITCHED = "%if WIDE\nmov eax, [rel x]\n%else\nmov eax, [x]\n%endif\nx:\n"


def test_user_macros_and_folders(piclint, write):
    write("src/a.asm", '%include "part.mac"\n')
    write("else where/part.mac", SWITCHED)
    options = ["check", "--target=x86-64", "-I", "else where", "src/a.asm"]
    assert [piclint(*options, f"-DWIDE={value}").status for value in (0, 1)] == [1, 0]


def test_database_gives_format_and_preinclude(piclint, write, tmp_path):
    write("a.asm", SWITCHED)
    write("build/config.mac", "%define WIDE 0\n")
    command = "nasm -f elf32 -DPIC -Pconfig.mac -o a.o ../a.asm"
    entry = {"directory": str(tmp_path / "build"), "file": "../a.asm", "command": command}
    write("build/compile_commands.json", json.dumps([entry]))
    findings = piclint("check", "--format=json").json["findings"]
    assert [(f["line"], f["targets"], f["severity"]) for f in findings] == [(4, ["i386"], "error")]


def reason(piclint):
    outcome = piclint("check", "--format=json", "--target=x86-64")
    assert outcome.status == 0
    [entry] = outcome.json["unchecked"]
    return entry["reason"]


def test_file_that_does_not_assemble(piclint, write):
    write("a.asm", SWITCHED)
    assert "a.asm:1: error" in reason(piclint)


def test_first_error_ends_the_run(piclint, write):
    write("a.asm", "%if UNSET\n%endif\n%rep 100000\n%rep 100000\n%assign i 1\n%endrep\n%endrep\n")
    assert "UNSET" in reason(piclint)


def test_without_nasm(piclint, write, monkeypatch, tmp_path):
    write("a.asm", "ret\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert reason(piclint) == "nasm is not installed"


def test_time_limit(piclint, write, monkeypatch):
    write("a.asm", "%rep 100000\n%rep 100000\n%assign i 1\n%endrep\n%endrep\n")
    monkeypatch.setattr(nasm, "TIME_LIMIT_SECONDS", 0.2)
    assert "limit" in reason(piclint)


def test_files_as_users_save_them(piclint, write):
    write("a.asm", "BITS 32\r\nx: MOV EAX, [x] ; é\r\n")
    findings = piclint("check", "--format=json").json["findings"]
    assert [(f["line"], f["column"], f["targets"]) for f in findings] == [(2, 14, ["i386"])]
