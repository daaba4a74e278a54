"""What `piclint check` and `piclint explain` print, and how they exit."""

import os
import subprocess
import sys

import pytest

SOURCE = 'extern int gain;\nasm("nop\\n"\n\t/* \u65e5\u672c */ "incl gain");\n'


def test_text_shows_the_line_a_caret_and_what_to_write(piclint, write):
    write("a.c", SOURCE)
    lines = piclint("check", "--target", "i386").out.splitlines()
    assert lines[:6] == [
        "error[absolute-address]: `gain` is addressed absolutely, which leaves a text relocation on i386",
        "  --> a.c:3:17",
        "  |",
        '3 |     /* \u65e5\u672c */ "incl gain");',
        "  |                      ^^^^ becomes `incl gain` (R_386_32)",
        "note: a.c:1:12: `gain` is declared here",
    ]
    assert "gain@GOT(%ebx)" in lines[6]
    assert "Checked 1 asm statement in 1 file: 1 error, 0 warnings." in lines
    assert "Built for i386, as a shared library (assumed; state it with --link)." in lines


def test_text_puts_errors_first_and_counts_a_long_report_by_rule(piclint, write):
    write("a.c", 'asm("call puts");\n' * 10 + 'asm("incl count");\n')
    out = piclint("check", "--target", "i386").out
    assert out.startswith("error[absolute-address]")
    assert "By rule: 1 absolute-address, 10 call-without-plt." in out.splitlines()


def test_concise_is_one_line_as_gcc_prints(piclint, write):
    write("a.c", SOURCE)
    (line,) = piclint("check", "--target", "i386", "--format", "concise").out.splitlines()
    assert line.startswith("a.c:3:17: error: `gain` ") and line.endswith(" [absolute-address]")


def test_json_holds_the_contract(piclint, write):
    write("a.c", SOURCE)
    report = piclint("check", "--target", "i386", "--format", "json").json
    place = {"path": "a.c", "line": 3, "column": 17, "end_line": 3, "end_column": 21}
    build = {"targets": ["i386"], "link": "shared", "assumed": ["link"]}
    assert report["findings"][0].items() >= (place | build | {"symbol": "gain", "severity": "error"}).items()
    assert report.items() >= {"version": 1, "suppressed": [], "unchecked": [], "errors": []}.items()
    assert report["summary"].items() >= {"files": 1, "statements": 1}.items()


@pytest.mark.parametrize(
    ("source", "fail_on", "status"),
    [
        ('asm("nop");', "warning", 0),
        ('asm("incl count");', "error", 1),
        ('asm("call puts");', "error", 0),
        ('asm("call puts");', "warning", 1),
        ("asm(UNKNOWN);", "warning", 0),
        ("asm(UNKNOWN);", "unchecked", 1),
    ],
)
def test_exit_status(piclint, write, source, fail_on, status):
    write("a.c", source)
    assert piclint("check", "--target", "i386", "--fail-on", fail_on).status == status


def test_unread_code_is_not_called_clean(piclint, write):
    write("a.c", "asm(UNKNOWN);")
    text = piclint("check").out
    assert "1 unchecked" in text and "no faults found" not in text.lower()


def test_source_text_cannot_drive_the_terminal(piclint, write):
    write("a\x1b[2J.c", '/* \x1b[31m \u202e */ asm("incl count");')
    out = piclint("check").out
    assert "incl count" in out and not {"\x1b", "\u202e"} & set(out)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(write, tmp_path, no_color, coloured):
    write("a.c", SOURCE)
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([sys.executable, "-m", "piclint", "check"], cwd=tmp_path, stdout=theirs, env=environment)
    shown = os.read(ours, 4096)
    assert b"absolute-address" in shown and (b"\x1b[" in shown) == coloured


def test_a_closed_pipe_ends_quietly(write, tmp_path):
    write("a.c", SOURCE)
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "piclint", "check"]
    result = subprocess.run(command, cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (141, b"")


def test_explain(piclint):
    assert "absolute-address" in piclint("explain").out
    assert "text relocation" in piclint("explain", "absolute-address").out
    misspelt = piclint("explain", "absolute-adress")
    assert misspelt.status == 2 and "`absolute-address`" in misspelt.err


def test_a_bad_call_exits_with_2(piclint):
    outcome = piclint("check", "--target", "vax")
    assert outcome.status == 2 and "unknown target 'vax'" in outcome.err
