"""All asm under the given paths is checked, or listed as skipped or unchecked with its place and why."""

import json

import pytest

FAULT = 'asm(".long count");\n'
RUST = 'pub fn f() { unsafe { core::arch::asm!("nop") } }\n'


@pytest.fixture
def check(piclint):
    return lambda *options: piclint("check", "--format=json", "--target=i386", *options).json


def places(entries):
    return [(entry["path"], entry["line"], entry["end_line"]) for entry in entries]


SKIPPED = {
    "dead": ("a.c", f"#if 0\n{FAULT}#endif\n", (2, 2), "0"),
    "of several lines": ("a.c", '#if 0\nasm("nop\\n"\n    "nop"\n);\n#endif\n', (2, 4), "0"),
    "for another system": ("a.c", f"#ifdef _WIN32\n{FAULT}#endif\n", (2, 2), "_WIN32"),
    "for another target": ("a.c", f"#ifdef __aarch64__\n{FAULT}#endif\n", (2, 2), "__aarch64__"),
    "beside an error": ("a.c", f"#ifdef OLD\n#error gone\n{FAULT}#endif\n", (3, 3), "#error"),
    "an unused macro": (
        "a.h",
        'int n;\n#define BUMP(x) asm("incl " #x)\n',
        (2, 2),
        "macro that nothing uses",
    ),
    "a dropped argument": ("a.c", '#define DROP(x)\nDROP(asm("nop"));\n', (2, 2), "drops"),
    "another machine's file": ("ppc/a.S", "lis 3, n@ha\nlwz 3, n@l(3)\nblr\n", (None, None), "machine"),
    "Microsoft's block": ("a.c", "void f(void) {\n  __asm { mov eax, n }\n}\n", (2, 2), ""),
    "dead assembly": ("a.S", "nop\n#if 0\nincl n\ndecl n\n#endif\n", (2, 4), "0"),
    "a false .if": ("a.s", "nop\n.if 0\nincl n\ndecl n\n.endif\n", (3, 4), ".if"),
    "an unused .macro": ("a.s", "nop\n.macro bump\nincl n\ndecl n\n.endm\n", (3, 4), "macro"),
}


@pytest.mark.parametrize("case", SKIPPED)
def test_what_is_rightly_not_judged_is_skipped(check, write, case):
    path, text, lines, word = SKIPPED[case]
    write(path, text)
    report = check()
    assert (report["findings"], report["unchecked"]) == ([], [])
    assert places(report["skipped"]) == [(path, *lines)]
    assert word in report["skipped"][0]["reason"]


def test_another_machines_statement_is_skipped_when_no_target_is_stated(piclint, write):
    write("a.c", 'asm("lis 3, n@ha; lwz 3, n@l(3)");\n')
    report = piclint("check", "--format=json").json
    assert (report["findings"], report["unchecked"], places(report["skipped"])) == ([], [], [("a.c", 1, 1)])


def test_an_unused_macro_that_can_be_read_is_judged(check, write):
    write("a.h", f"#define BUMP {FAULT}")
    report = check()
    assert ([finding["severity"] for finding in report["findings"]], report["skipped"]) == (["warning"], [])


CHECKED = {
    "either arm": ("a.c", '#ifdef FAST\nasm("nop");\n#else\nasm("cld");\n#endif\n'),
    "a macro that one variant uses": ("a.c", '#define OP asm("nop");\n#ifdef FAST\nOP\n#endif\n'),
    "dead C": ("a.c", '#if 0\nint n;\n#endif\nasm("nop");\n'),
    "the word in a comment": ("a.c", '/* asm("nop") */ const char *s = "asm";\n'),
    "a name for the linker": ("a.c", 'extern int n __asm__("other");\n'),
    "a used .macro": ("a.s", ".macro idle\nnop\n.endm\nidle\n"),
    "both arms of an .if": ("a.s", ".macro m n\n.if \\n\nnop\n.else\ncld\n.endif\n.endm\nm 0\nm 1\n"),
    "equal strings": ("a.s", '.ifeqs "q,r", "q,r"\nnop\n.endif\n'),
    "a dead comment": ("a.S", "nop\n#if 0\n/* nothing */\n#endif\n"),
    "Rust without asm": ("a.rs", "pub fn f() {}\n"),
}


@pytest.mark.parametrize("case", CHECKED)
def test_nothing_else_is_listed(check, write, case):
    write(*CHECKED[case])
    report = check()
    assert (report["findings"], report["skipped"], report["unchecked"]) == ([], [], [])


@pytest.mark.parametrize(
    ("path", "text", "word"),
    [
        ("a.rs", RUST, "Rust"),
        ("a.rs", 'core::arch::global_asm!("nop");\n', "Rust"),
        ("a_386.s", '#include "textflag.h"\nTEXT ·f(SB), NOSPLIT, $0-4\n\tMOVL x+0(FP), AX\n\tRET\n', "Go"),
        ("a.asm", ".386\n.model flat, c\n.code\nf PROC\n  mov eax, n\n  ret\nf ENDP\nEND\n", "MASM"),
    ],
)
def test_a_language_that_is_not_read_is_unchecked(check, write, path, text, word):
    write(path, text)
    report = check()
    [entry] = report["unchecked"]
    assert (entry["path"], report["skipped"]) == (path, [])
    assert word in entry["reason"] and "piclint elf" in entry["reason"]


def test_an_unchecked_statement_has_its_last_line(check, write):
    write("a.c", "int n;\nasm(\n    MISSING\n);\n")
    [(_, first, last)] = places(check()["unchecked"])
    assert 2 <= first <= 3 <= last <= 4


def test_what_a_flag_leaves_out_is_skipped(check, write):
    write("a.c", f"#ifdef FAST\n{FAULT}#endif\n")
    assert places(check("-UFAST")["skipped"]) == [("a.c", 2, 2)]
    assert check("-DFAST")["skipped"] == check()["skipped"] == []


def test_what_the_database_leaves_out_is_skipped(check, write, tmp_path):
    write("a.c", f"#ifdef FAST\n{FAULT}#endif\n")
    write("b.c", FAULT)
    write("plain.c", "int n;\n")
    entry = {"directory": str(tmp_path), "file": "a.c", "command": "gcc -m32 -fPIC -c a.c"}
    write("compile_commands.json", json.dumps([entry]))
    assert places(check()["skipped"]) == [("a.c", 2, 2), ("b.c", None, None)]


def test_a_header_counts_as_read_if_any_includer_reads_it(check, write):
    write("ops.h", '#if WIDE\nasm("nop");\n#endif\n#define OP asm("cld");\n')
    write("a.c", '#define WIDE 0\n#include "ops.h"\n')
    assert places(check()["skipped"]) == [("ops.h", 2, 2), ("ops.h", 4, 4)]
    write("b.c", '#define WIDE 1\n#include "ops.h"\nOP\n')
    assert check()["skipped"] == []


def test_only_the_given_paths_are_accounted_for(check, write):
    write("src/a.c", '#include "../other/ops.h"\nasm("nop");\n')
    write("other/ops.h", f"#if 0\n{FAULT}#endif\n")
    write("other/a.rs", RUST)
    for report in (check("src"), check("--exclude", "other")):
        assert (report["skipped"], report["unchecked"]) == ([], [])


def test_the_summary_counts_and_verbose_lists(piclint, write):
    write("a.c", 'asm("nop");\n' * 3 + f"#if 0\n{FAULT}{FAULT}#endif\n")
    write("b.rs", RUST)
    plain, verbose = (piclint("check", "--target=i386", *more).out for more in ([], ["--verbose"]))
    for text in (plain, verbose):
        assert "Asm: 3 checked, 2 skipped, 1 unchecked" in text
    assert "--verbose" in plain and "a.c:5" not in plain
    assert all(entry in verbose for entry in ("skipped: a.c:5", "skipped: a.c:6", "unchecked: b.rs"))


@pytest.mark.parametrize(
    ("name", "text", "is_clean"), [("b.c", f"#if 0\n{FAULT}#endif\n", 1), ("b.rs", RUST, 0)]
)
def test_only_unchecked_asm_keeps_a_tree_from_being_called_clean(piclint, write, name, text, is_clean):
    write("a.c", 'asm("nop");\n')
    write(name, text)
    outcome = piclint("check", "--target=i386", "--fail-on=unchecked")
    assert ("no faults found" in outcome.out.lower(), outcome.status) == (is_clean, 1 - is_clean)


def test_a_long_comment_does_not_hide_a_later_branch(check, write):
    write("a.S", "/*\n\n\n\n\n*/\nnop\n#if 0\nincl n\n#endif\n")
    assert places(check()["skipped"]) == [("a.S", 8, 9)]


@pytest.mark.parametrize("name", ["a.c.in", "a.y", "a.ino", "a.go"])
def test_asm_in_what_only_becomes_c_is_unchecked(check, write, name):
    write(name, 'void f(void) { __asm__("nop"); }\n')
    write(f"plain.{name}", "void f(void) {}\n")
    assert places(check()["unchecked"]) == [(name, None, None)]


def test_a_statement_that_does_not_parse_is_listed_with_all_its_lines(check, write):
    write("a.c", 'void f(void) {\n  asm("nop"\n\n    : 1 +\n  );\n}\n')
    assert places(check()["unchecked"]) == [("a.c", 2, 5)]


def test_an_unread_statement_is_listed_in_its_macro_too(check, write):
    write("a.c", '#define BAD asm("nop" : 1 +)\n\nvoid f(void) { BAD; }\n')
    assert places(check()["unchecked"]) == [("a.c", 1, 1), ("a.c", 3, 3)]
