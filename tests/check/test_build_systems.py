"""Compile databases as CMake, Meson and Bear really write them, for a tree with awkward paths."""

import json
import os

import pytest

from support.tools import need, run

SOURCE = """\
#include "ops.h"
int gain, wrong;
#if LEVEL == 3 && defined FORCED && defined FOUND
void f(void) { __asm__(STEP "gain"); }
#else
void f(void) { __asm__("incl wrong"); }
#endif
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.16)
project(p C)
add_library(a SHARED "src/a b.c")
target_include_directories(a PRIVATE "src/in c")
target_compile_definitions(a PRIVATE LEVEL=3 "STEP=\\"incl \\"")
target_precompile_headers(a PRIVATE pch/forced.h)
"""
MESON = """\
project('p', 'c')
shared_library('a', 'src/a b.c', include_directories: 'src/in c', c_pch: 'pch/forced.h',
  c_args: ['-DLEVEL=3', '-DSTEP="incl "'])
"""
CROSS = """\
[binaries]
c = {}
[host_machine]
system = 'linux'
cpu_family = 'x86'
cpu = 'i686'
endian = 'little'
"""
COMPILERS = {"gcc": ["i686-linux-gnu-gcc"], "clang": ["clang-19", "--target=i686-linux-gnu"]}
FOUND = [("my pröj/src/a b.c", 4, "gain", "error", ["i386"], "confirmed")]


@pytest.fixture
def tree(write, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    write("my pröj/src/a b.c", SOURCE)
    write("my pröj/src/in c/ops.h", "#define FOUND\n")
    write("my pröj/pch/forced.h", "#define FORCED\n")
    write("my pröj/CMakeLists.txt", CMAKE)
    write("my pröj/meson.build", MESON)
    return tmp_path / "my pröj"


@pytest.fixture(params=COMPILERS)
def cc(request):
    name, *flags = COMPILERS[request.param]
    return [need(name), *flags]


@pytest.fixture
def check(piclint, tree):
    def findings(database):
        report = piclint("check", "--confirm", "--format", "json", "-p", database, tree).json
        assert (report["unchecked"], report["errors"]) == ([], [])
        keys = "path", "line", "symbol", "severity", "targets", "confirmation"
        return [tuple(finding[key] for key in keys) for finding in report["findings"]]

    return findings


def configure_with_meson(write, tree, cc, **variables):
    need("ninja")
    cross = write("cross.ini", CROSS.format([need("ccache"), *cc]))
    run(need("meson"), "setup", "--cross-file", cross, "../out", cwd=tree, env=os.environ | variables)


def test_cmake_before_anything_is_built(tree, check, cc):
    options = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=1", "-DCMAKE_C_USE_RESPONSE_FILE_FOR_INCLUDES=1"]
    run(need("cmake"), "-B", "../out", *options, cwd=tree, env=os.environ | {"CC": " ".join(cc)})
    assert check("out") == FOUND


def test_meson_before_anything_is_built(write, tree, check, cc):
    configure_with_meson(write, tree, cc)
    assert check("out") == FOUND


def test_flags_in_a_response_file_that_ninja_has_not_kept_are_not_guessed(piclint, write, tree):
    configure_with_meson(write, tree, [need("i686-linux-gnu-gcc")], MESON_RSP_THRESHOLD="0")
    report = piclint("check", "--format", "json", "-p", "out", tree).json
    assert report["findings"] == []
    assert [(entry["path"], ".rsp`" in entry["reason"]) for entry in report["unchecked"]] == [
        ("my pröj/src/a b.c", True)
    ]


def test_bear(write, tree, check, cc):
    write("my pröj/flags", "-I'in c' -DLEVEL=3\r\n'-DSTEP=\"incl \"'\r\n")
    # Since it links too, clang runs `clang -cc1`.
    command = [need("ccache"), *cc, "-fPIC", "@../flags", "-include", "../pch/forced.h", "a b.c"]
    run(need("bear"), "--", *command, "-shared", "-o", "a.so", cwd=tree / "src")
    assert check(tree / "src") == FOUND


@pytest.mark.parametrize(
    ("word", "complaint"),
    [
        ("@0", "limit of 1,000 response files"),
        ("@wide", "UTF-16"),
        ("'open", "No closing quotation"),
        ("-I\ud800", "entry 1"),
    ],
)
def test_a_command_that_cannot_be_read_gets_one_line(piclint, write, word, complaint):
    write("a.c", "")
    write("wide", "-Isrc".encode("utf-16"))
    for number in range(7):
        write(str(number), f"@{number + 1} " * 30)
    write("compile_commands.json", json.dumps([{"directory": ".", "file": "a.c", "command": f"cc {word}"}]))
    outcome = piclint("check")
    assert outcome.status == 2 and complaint in outcome.err and outcome.err.count("\n") == 1


def test_another_compiler_builds_for_the_databases_target(piclint, write):
    write("a.c", 'int g; void f(void) { __asm__("incl g"); }')
    entry = {"directory": ".", "file": "a.c", "command": "i686-linux-gnu-gcc -fPIC -c a.c"}
    write("compile_commands.json", json.dumps([entry]))
    report = piclint("check", "--confirm", "--cc", f"ccache {need('clang-19')}", "--format", "json").json
    assert [finding["confirmation"] for finding in report["findings"]] == ["confirmed"]
