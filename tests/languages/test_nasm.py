import json
import time

import pytest

from support.tools import need


@pytest.fixture(autouse=True)
def installed():
    need("nasm")


@pytest.mark.parametrize("first", ["", "%use altreg"], ids=["read", "assembled"])
def test_findings_sit_where_the_symbol_is_spelt(expect, first):
    expect(
        f"""
        {first}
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
    write("a.asm", "ret\nmov eax, ebx, ecx\n")
    assert "a.asm:2: error" in reason(piclint)


def test_first_error_ends_the_run(piclint, write):
    write("a.asm", "nop\n%if UNSET\n%endif\n%rep 100000\n%rep 100000\n%assign i 1\n%endrep\n%endrep\n")
    assert "UNSET" in reason(piclint)


def test_without_nasm(piclint, write, monkeypatch, tmp_path):
    write("a.asm", "%use smartalign\nret\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert reason(piclint).endswith("nasm is not installed; install it")


def test_time_limit(piclint, write, monkeypatch):
    write("a.asm", "%use altreg\n%rep 100000\n%rep 100000\n%assign i 1\n%endrep\n%endrep\n")
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: 100 * clock())
    assert "limit" in reason(piclint)


def test_files_as_users_save_them(piclint, write):
    write("a.asm", "BITS 32\r\nx: MOV EAX, [x] ; é\r\n")
    findings = piclint("check", "--format=json").json["findings"]
    assert [(f["line"], f["column"], f["targets"]) for f in findings] == [(2, 14, ["i386"])]


I386 = "--target i386 --link shared"


@pytest.mark.parametrize("name", ["a.nas", "A.NAS"])
def test_other_suffixes(expect, name):
    expect("x: inc dword [x]\n//            ^ error absolute-address\n", I386, name=name)


def test_nearest_include_in_the_tree_is_taken(expect):
    expect(
        """
        %include "near.inc"
        %include "deep/far.inc"
        x: NEAR_ONE
        //- LICENSE
        //- a/near.inc
        %error too far
        //- lib/simd/amd64/near.inc
        %error another machine's
        //- lib/simd/nasm/near.inc
        %include "beside.inc"
        //- lib/simd/aside/beside.inc
        %error not beside its includer
        //- lib/simd/nasm/beside.inc
        %macro NEAR_ONE 0
            inc dword [x]
        //             ^ error absolute-address
        %endmacro
        //- tools/1/2/3/4/5/deep/far.inc
        %define FAR_ONE
        """,
        f"{I386} lib/simd/i386/a.asm lib/simd/nasm/beside.inc",
        name="lib/simd/i386/a.asm",
    )


def conditions(piclint, write, text, *options):
    """By line, the condition under which the fault is built."""
    write("a.asm", "\n".join(text.split("; ")) + "\nx:\n")
    report = piclint("check", "--format=json", *I386.split(), *options).json
    assert not report["unchecked"]
    assert all((f["severity"] == "warning") == bool(f["when"]) for f in report["findings"])
    return {f["line"]: f["when"] for f in report["findings"]}


BAD = "inc dword [x]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"%ifdef PIC; nop; %else; {BAD}; %endif; {BAD}", {4: "!defined(PIC)", 6: None}),
        (f"%ifdef A; {BAD}; %else; {BAD}; %endif", {2: "defined(A)", 4: "!defined(A)"}),
        (
            f"%ifdef A; %elifdef B; %ifndef C; {BAD}; %endif; %endif",
            {4: "!defined(A) && defined(B) && !defined(C)"},
        ),
        (f"%ifdef A; %ifdef B; {BAD}; %endif; %endif", {3: "defined(A) && defined(B)"}),
        (f"%macro M 0; %ifdef debug; {BAD}; %endif; %endmacro; M", {3: "defined(debug)"}),
        (
            "%ifndef PIC; %define AT(a) a; %else; %define AT(a) ebx; %endif; inc dword [AT(x)]",
            {6: "!defined(PIC)"},
        ),
        (
            f"%ifdef A; %define ON; %elifdef B; %define ON; %endif; %ifdef ON; {BAD}; %endif",
            {7: "defined(A) || defined(B)"},
        ),
        # The file settles these.
        (f"%ifndef GUARD; %define GUARD; {BAD}; %endif", {3: None}),
        (f"%undef PIC; %ifndef PIC; {BAD}; %endif", {3: None}),
        (f"%define PIC; %ifndef PIC; {BAD}; %endif", {}),
        (f"%ifdef MACHO; %define PIC; %endif; %ifndef PIC; {BAD}; %endif", {5: "!defined(PIC)"}),
        # What nasm refuses is no build.
        (f"%ifdef A; %error no; %else; {BAD}; %endif", {4: None}),
        (f"%ifndef A; %error no; %endif; %ifdef B; {BAD}; %endif; {BAD}", {5: "defined(B)", 7: None}),
        (f'%ifdef A; %include "absent.inc"; %endif; {BAD}', {4: None}),
    ],
)
def test_each_arm_is_assembled(piclint, write, text, expected):
    assert conditions(piclint, write, text) == expected


@pytest.mark.parametrize(
    ("name", "defined"),
    [
        *((name, True) for name in ("ELF", "OBJ_FORMAT_elf", "ARCH_X86_32", "__i386__", "__NASM_VER__")),
        *((name, False) for name in ("WIN32", "MACHO", "OBJ32", "PREFIX", "NEEDS_UNDERSCORE", "ELF64")),
        *((name, False) for name in ("ARCH_IS_X86_64", "__x86_64__", "__YASM_VER__")),
    ],
)
def test_macros_follow_the_target(piclint, write, name, defined):
    text = f"%ifdef {name}; {BAD}; %else; {BAD}; %endif"
    assert conditions(piclint, write, text) == {2 if defined else 4: None}


@pytest.mark.parametrize(("flag", "expected"), [("-DPIC", {}), ("-UPIC", {2: None})])
def test_flags_settle_a_switch(piclint, write, flag, expected):
    assert conditions(piclint, write, f"%ifndef PIC; {BAD}; %endif", flag) == expected


def test_database_settles_a_switch(piclint, write, tmp_path):
    entry = {"directory": str(tmp_path), "file": "a.asm", "command": "nasm -felf32 a.asm"}
    write("compile_commands.json", json.dumps([entry]))
    assert conditions(piclint, write, f"%ifndef PIC; {BAD}; %else; {BAD}; %endif") == {2: None}


def test_switches_past_the_limit_are_unchecked(piclint, write):
    write("a.asm", "".join(f"%ifdef S{n}\nnop\n%endif\n" for n in range(17)))
    unchecked = piclint("check", "--format=json", *I386.split()).json["unchecked"]
    assert [(entry["line"], "-D" in entry["reason"]) for entry in unchecked] == [(46, True), (49, True)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("%ifndef N\n%if HAVE_X == 1\n%define N 1\n%endif\n%endif\n", "-D"), ('%include "config.asm"\n', "-I")],
)
def test_what_only_the_build_supplies_is_seen_without_nasm(
    piclint, write, monkeypatch, tmp_path, text, wanted
):
    write("a.asm", '%include "base.mac"\nret\n')
    write("base.mac", text)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert wanted in reason(piclint)


@pytest.mark.parametrize(
    "text",
    [
        "N equ 1; %if N; %endif",
        "%macro SET 1; %define %1 1; %endmacro; SET N; %if N; %endif",
        "%idefine n 1; %if N; %endif",
        "%define ONE(a) 1; %if ONE(N); %endif",
        "%macro UNUSED 0; %if N; %endif; %endmacro",
        "%if __NASM_MAJOR__ < 1; %if N; %endif; %endif",
        '%if 0; %include "absent.inc"; %endif',
    ],
)
def test_what_assembles_is_not_given_up(piclint, write, text):
    assert list(conditions(piclint, write, f"{text}; {BAD}").values()) == [None]


@pytest.mark.parametrize(("text", "target"), [("bits 16\nx: mov ax, [x]\n", "i386"), ("ret\n", "aarch64")])
def test_what_is_rightly_not_judged_is_skipped(piclint, write, text, target):
    write("a.asm", text)
    report = piclint("check", "--format=json", "--target", target).json
    assert (report["findings"], report["unchecked"], len(report["skipped"])) == ([], [], 1)
