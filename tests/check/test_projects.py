"""Trees: compile databases, missing configuration, guessed targets, and which files are checked."""

import json
import os

import pytest

FAULT = 'asm("incl count");\n'


@pytest.fixture
def check(piclint):
    def findings(*options):
        report = piclint("check", "--format", "json", *options).json
        return [(f["path"], f["severity"], *f["targets"]) for f in report["findings"]]

    return findings


@pytest.fixture
def database(write, tmp_path):
    def save(commands, at="compile_commands.json"):
        entries = [
            {"directory": str(tmp_path), "file": file, "command": f"{c} -c {file}"} for file, c in commands
        ]
        write(at, json.dumps(entries))

    return save


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("i686-linux-gnu-gcc -fPIC", [("a.c", "error", "i386")]),
        ("ccache /usr/bin/x86_64-linux-gnu-gcc-12 -m32 -fpie", [("a.c", "error", "i386")]),
        ("clang --target=x86_64-linux-gnu -fPIC -fno-pie", []),
        ("clang --target=x86_64-linux-gnu -fno-pie -fPIC", [("a.c", "error", "x86-64")]),
        ("clang -target i386-pc-linux", [("a.c", "warning", "i386")]),
        ("i686-linux-gnu-gcc -fPIC -fno-pic", []),
        ("x86_64-linux-gnu-gcc -mcmodel=kernel", []),
        ("i686-linux-gnu-gcc -fPIC -D SAFE", []),
        ("i686-linux-gnu-gcc -fPIC -DSAFE -USAFE", [("a.c", "error", "i386")]),
        ("i686-linux-gnu-gcc -fPIC @flags.rsp", []),
        ("i686-linux-gnu-gcc -fPIC --define-macro=SAFE", []),
        ("clang -fPIC -Xclang -include-pch -Xclang a.pch -Xclang -include -Xclang 'sub dir/safe.h'", []),
        ("clang -cc1 -triple i386-pc-linux-gnu -pic-level 2", [("a.c", "error", "i386")]),
        ("sh libtool --tag=CC --mode=compile i686-linux-gnu-gcc -fPIC", [("a.c", "error", "i386")]),
        ("musl-gcc -m32 -fPIC", [("a.c", "error", "i386")]),
        ("avr-gcc -fPIC", []),
        ("emcc -fPIC", []),
        ("i686-linux-gnu-gcc -fPIC -include 'sub dir/safe.h'", []),
    ],
)
def test_the_database_gives_target_link_and_macros(check, write, database, command, expected):
    write("a.c", f"#ifndef SAFE\n{FAULT}#endif\n")
    write("flags.rsp", '"-DSAFE"')
    write("sub dir/safe.h", "#define SAFE\n")
    database([("a.c", command)])
    assert check() == expected


@pytest.mark.parametrize(
    ("at", "options"), [("build/compile_commands.json", []), ("out/compile_commands.json", ["-p", "out"])]
)
def test_files_that_the_build_does_not_use_are_skipped_unless_named(check, write, database, at, options):
    for name in ("src/used.c", "src/unused.c", "src/unused.h"):
        write(name, FAULT)
    database([("src/used.c", "i686-linux-gnu-gcc -fPIC")], at)
    assert check(*options, "src") == [("src/used.c", "error", "i386")]
    assert check(*options, "src/unused.c") == [("src/unused.c", "error", "i386")]


@pytest.mark.parametrize(
    ("flags", "condition"),
    [
        ("-std=c99", "__STDC_VERSION__ == 199901 && __STRICT_ANSI__ && !linux"),
        ("-xc++ -std=gnu++20", "__cplusplus == 202002"),
        ("-Os", "__OPTIMIZE_SIZE__"),
        ("-mno-sse2", "!__SSE2__"),
        ("--sysroot=root", "__has_include(<only_here.h>)"),
    ],
)
def test_other_flags_bear_on_conditions(check, write, database, flags, condition):
    write("root/usr/include/only_here.h", "")
    write("a.c", f"#if {condition}\n{FAULT}#endif\n")
    database([("a.c", "x86_64-linux-gnu-gcc -fPIC")])
    assert check() == []
    database([("a.c", f"x86_64-linux-gnu-gcc -fPIC {flags}")])
    assert check() == [("a.c", "error", "x86-64")]


def test_a_response_file_that_names_itself_is_refused(piclint, write, database):
    write("a.c", FAULT)
    write("loop", "@loop " * 30)
    database([("a.c", "gcc @loop")])
    outcome = piclint("check")
    assert outcome.status == 2
    assert "limit of 8" in outcome.err + outcome.out


def test_flags_win_over_the_database(check, write, database):
    write("a.c", FAULT)
    database([("a.c", "i686-linux-gnu-gcc -fno-pic")])
    assert check("--link", "pie", "--target", "amd64") == [("a.c", "error", "x86-64")]


def test_hidden_visibility_by_flag_changes_definitions_only(check, write, database):
    write("a.c", 'int own;\nasm("incl own(%rip)");\n')
    write("b.c", 'extern int other;\nasm("incl other(%rip)");\n')
    database([(name, "x86_64-linux-gnu-gcc -fPIC -fvisibility=hidden") for name in ("a.c", "b.c")])
    assert check() == [("b.c", "warning", "x86-64")]


@pytest.mark.parametrize(
    ("compiler", "verdict"),
    [
        ("i686-w64-mingw32-gcc", "unchecked"),
        ("clang -arch i386", "unchecked"),
        ("cl.exe", "unchecked"),
        ("powerpc-linux-gnu-gcc", "skipped"),
    ],
)
def test_a_unit_built_for_something_else_is_listed(piclint, write, database, compiler, verdict):
    write("a.c", FAULT)
    database([("a.c", compiler)])
    report = piclint("check", "--format", "json").json
    listed = [
        (kind, entry["path"]) for kind in ("findings", "skipped", "unchecked") for entry in report[kind]
    ]
    assert listed == [(verdict, "a.c")]


@pytest.mark.parametrize("text", ["", "{}", "[1]", '[{"file": "a.c"}]', "[" * 100_000])
def test_a_broken_database_gets_one_line(piclint, write, text):
    write("a.c", FAULT)
    write("compile_commands.json", text)
    outcome = piclint("check")
    assert outcome.status == 2
    assert outcome.err.startswith("piclint: compile_commands.json: ") and outcome.err.count("\n") == 1


TEMPLATE = """
    //- src/main.c
    #define TABLE "table"
    //             ^^^^^ error absolute-address
    #include "ops_template.c"
    #include "../include/ops.h"
    //- src/ops_template.c
    asm("incl " TABLE);
    //- include/ops.h
    #ifndef TABLE
    asm("incl never");
    #endif
    """


@pytest.mark.parametrize("path", ["", "src/ops_template.c"])
def test_an_included_file_is_judged_in_its_context(expect, path):
    expect(TEMPLATE, f"--target i386 {path}")


@pytest.mark.parametrize("path", ["include", "include/ops.h"])
def test_includers_are_found_outside_what_was_named(expect, path):
    expect(TEMPLATE.replace("//             ^^^^^ error absolute-address", ""), f"--target i386 {path}")


def test_a_header_is_judged_alone_unless_only_a_dead_branch_includes_it(check, write):
    write("a.c", '#ifdef _WIN32\n#include "windows_only.h"\n#endif\n')
    write("windows_only.h", FAULT)
    write("lone.h", FAULT)
    assert check("--target", "i386") == [("lone.h", "error", "i386")]


def test_a_header_is_judged_in_each_context_that_matters(check, write):
    write("ops.h", '#pragma once\n#include "inner.h"\n')
    write("inner.h", f"#if FAST\n{FAULT}#endif\nstatic inline void f(void) {{ HOOK; }}\n")
    write("a.c", '#include "ops.h"\n')
    write("b.c", '#define FAST 1\n#include "ops.h"\n')
    write("c.c", '#define HOOK asm("decl count" ::: "memory")\n#include "ops.h"\n')
    assert [path for path, *_ in check("--target", "i386")] == ["c.c", "inner.h"]


def test_places_in_system_headers_are_not_reported(check, write, database):
    write("system/ops.h", f'{FAULT}#define BUMP(s) asm("incl count; incl " #s)\n')
    write("src/a.c", "#include <ops.h>\nBUMP(mine);\n")
    database([("src/a.c", "i686-linux-gnu-gcc -fPIC -isystem system")])
    assert check("src") == [("src/a.c", "error", "i386")]


def test_macros_of_a_missing_header_are_unknown_and_every_possible_branch_is_checked(expect):
    expect(
        """
        #ifdef HAVE_CONFIG_H
        #include "config.h"
        #endif
        #if HAVE_MMX && ARCH_X86
        asm("incl first");
        //        ^^^^^ warning absolute-address
        #elif WORD_SIZE == 32
        asm("incl second");
        //        ^^^^^^ warning absolute-address
        #endif
        #ifdef OLD_NAMES
        #define NAME "third"
        //            ^^^^^ warning absolute-address
        #else
        #define NAME "(%eax)"
        #endif
        asm("incl " EXTERN_PREFIX NAME);
        #if ARCH_X86_64 || ARCH_ARM || defined(_WIN32) || (HAVE_SSE && !HAVE_SSE)
        asm("incl never");
        #endif
        #if ARCH_X86_32
        int declared;
        asm("incl declared; addl $maybe_a_macro, %eax");
        //        ^^^^^^^^ error absolute-address
        //                        ^^^^^^^^^^^^^ warning absolute-address
        #endif
        """,
        "--target i386",
    )


@pytest.mark.parametrize(
    "source",
    [
        f"#define REAL {FAULT}#ifdef ODD\n#define RUN REAL\n#else\n#define RUN\n#endif\nRUN",
        "#ifdef ODD\n#define MODE 2\n#else\n#define MODE 1\n#endif\n"
        "#if MODE == 2\n#define FAST 1\n#else\n#define FAST 0\n#endif\n"
        f"#if FAST\n{FAULT}#endif",
    ],
)
def test_guesses_are_followed_through_the_macros_that_they_define(check, write, source):
    write("a.c", f'#include "config.h"\n{source}\n')
    assert check("--target", "i386") == [("a.c", "warning", "i386")]


def test_an_assembly_file_skips_the_c_of_a_header_that_serves_both(expect):
    expect(
        '//- a.S\n#include "a.h"\nnop\n//- a.h\n#ifndef __ASSEMBLY__\nint count;\n#endif\n', "--target i386"
    )


def test_an_everyday_word_names_no_machine_inside_a_targets_folder(check, write):
    for path in ("arch/x86/power/a.c", "arch/x86/ia32/empty.c", "arch/power/a.c"):
        write(path, "" if "empty" in path else FAULT)
    assert check("--target", "i386") == [("arch/x86/power/a.c", "error", "i386")]


def test_a_guessed_target_that_reads_only_some_lines_is_dropped(expect):
    expect('void f(long a) { asm("mov %1, %0; lea (%1,%0), %0" : "=&r"(a) : "r"(8L)); }')


@pytest.mark.parametrize("target", ["x86-64", "i386"])
def test_an_option_that_names_a_machine_follows_the_target_with_no_header_missing(expect, target):
    source = "#ifdef CONFIG_X86_64\npushq %rdx\n#else\npushl %edx\n#endif\n"
    assert expect(source, f"--target {target} --link shared", name="a.S")["summary"]["statements"] == 1


def test_an_undefined_macro_is_unknown_with_no_header_missing(check, write):
    write("a.c", f"#include <stdio.h>\n#include <vector>\n#if HAVE_MMX\n{FAULT}#endif\n")
    assert check("--target", "i386") == [("a.c", "warning", "i386")]
    assert check("--target", "i386", "-DHAVE_MMX") == [("a.c", "error", "i386")]


def test_headers_are_found_in_an_unconfigured_tree(expect):
    expect(
        """
        //- lib/deep/a.c
        #include "util/mangle.h"
        #include <api.h>
        #include "machine.h"
        asm(OP MANGLE(count) SUFFIX);
        //            ^^^^^ error absolute-address
        //- util/mangle.h
        #define MANGLE(s) #s
        //- include/api.h
        #define OP "incl "
        //- arch/i386/machine.h
        #define SUFFIX "+4"
        //- arch/arm/machine.h
        #define SUFFIX "@GOTOFF"
        """,
        "--target i386",
    )


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.c", FAULT, [("error", "i386", "x86-64")]),
        ("a.c", 'asm("movq count, %rax");', [("error", "x86-64")]),
        ("a.c", 'asm("pushl count; popl %eax");', [("error", "i386")]),
        ("a.c", f"#ifdef __i386__\n{FAULT}#endif", [("error", "i386")]),
        ("a.c", f"#ifndef __x86_64__\n#error no\n#endif\n{FAULT}", [("error", "x86-64")]),
        ("a.c", 'asm("count: incl count"\n#ifdef __x86_64__\n"(%rip)"\n#endif\n);', [("warning", "i386")]),
        ("a.c", 'asm("xorq %rax, %rax");\nasm("call puts");', []),
        ("a.c", 'void f(void) { asm("incl (%rip)" :); }', [("error", "x86-64")]),
        ("amd64/a.c", FAULT, [("error", "x86-64")]),
        ("ppc/a.c", FAULT, []),
        ("x86-darwin/a.c", FAULT, []),
        ("a.c", 'void f(int n) { asm("lis %0, count@ha; lwz %0, count@l(%0)" : "=r"(n)); }', []),
        ("a.c", 'void f(int n) { asm("lw %0, 0($sp)" : "=r"(n)); }', []),
    ],
)
def test_with_no_target_each_that_fits_is_checked(check, write, path, source, expected):
    write(path, source + "\n")
    assert check() == [(path, *finding) for finding in expected]


def test_ignored_and_excluded_paths(check, write, tmp_path):
    for name in ("a.c", "build/b.c", "gen.c", "sub/keep.c", "sub/skip.c", "vendor/c.c", "notes.txt"):
        write(name, FAULT)
    write(".gitignore", "/build\r\ngen.c\r\n")
    write("sub/.gitignore", "*.c\n!keep.c\n")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.c")
    assert [path for path, *_ in check("--exclude", "vendor")] == ["a.c", "sub/keep.c"]
    assert [path for path, *_ in check("gen.c", "build")] == ["build/b.c", "gen.c"]


def test_a_bad_path_gets_one_line_and_the_rest_is_still_checked(piclint, write):
    write("a.c", FAULT)
    write("wide.c", FAULT.encode("utf-16"))
    outcome = piclint("check", "--format", "json", "gone.c", "wide.c", "a.c")
    assert outcome.status == 2
    assert [line.split(": ")[1] for line in outcome.err.splitlines()] == ["gone.c", "wide.c"]
    assert [finding["path"] for finding in outcome.json["findings"]] == ["a.c"]


def test_workers_find_what_one_process_finds(piclint, write):
    write("ops.h", '#define BUMP(s) asm("incl " #s)\n' + FAULT)
    for number in range(60):
        write(f"u{number}.c", f'#include "ops.h"\nBUMP(count_{number});\n')
    alone, together = (piclint("check", "--format", "json", "--target", "i386", "-j", n).json for n in "12")
    assert len(alone["findings"]) == 61
    assert together == alone


def test_a_unity_build_outside_the_named_folder(piclint, write):
    write("src/a.c", 'asm("incl gain");\n')
    write("src/unused.c", 'asm("incl other");\n')
    write("out/unity.c", '#include "../src/a.c"\n')
    entry = {"directory": ".", "file": "unity.c", "command": "cc -m32 -fPIC -c unity.c"}
    write("out/compile_commands.json", json.dumps([entry]))
    report = piclint("check", "--format", "json", "-p", "out", "src").json
    assert [(finding["path"], finding["symbol"]) for finding in report["findings"]] == [("src/a.c", "gain")]


def test_a_symbol_from_the_command_line_is_shown_at_its_macro(expect):
    snippet = """
        __asm__("incl " NAME);
        //              ^^^^ error absolute-address
    """
    expect(snippet, '--target i386 -DNAME="gain"')


@pytest.mark.parametrize(
    ("markers", "targets"),
    [
        ([], ["x86-64"]),
        (["libc/COPYING", "libc/x86_64/configure"], ["x86-64"]),
        (["libc/x86_64/COPYING"], ["i386", "x86-64"]),
    ],
)
def test_the_named_folder_s_own_name_gives_the_target(
    piclint, write, tmp_path, monkeypatch, markers, targets
):
    folder = write("libc/x86_64/a.c", 'asm("incl count");\n').parent
    for marker in markers:
        write(marker, "")
    for here in (tmp_path, folder, "/"):
        monkeypatch.chdir(here)
        findings = piclint("check", "--format", "json", folder).json["findings"]
        assert sorted(target for finding in findings for target in finding["targets"]) == targets
