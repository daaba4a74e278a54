"""Whatever a session keeps from one edit to the next, it must give just what a new check gives."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from piclint.lsp.session import Session
from piclint.project.settings import Settings

SOURCE = """\
#include "ops.h"
#define USE_BIAS bias
#define CLOBBER asm("incl %%esi" ::: "cc")
#define LOAD(x) \\
    asm("movl " #x ", %%eax" ::: "eax") /* a comment */
static int bias = 2;
int plain(int x) {
    int y = x; // a comment
#if 1
    y++;
#endif
    return y;
}

int gain;
int loads(int x) {
    LOAD(gain);
    LOAD(bias);
    asm(MISSING);
    return x;
}
#define NAME "gain"
#include "part.c"
void crossing(void) {
    asm("incl " NAME
#ifdef __PIC__
        "; incl bias"
#endif
    );
    STORE(other); asm("label: nop");
}
int last(void) { asm("call label"); return 0; }
"""
PIECES = [
    "",
    *' \n;(){}"\\#x',
    "/*",
    "*/",
    "//",
    "/**/",
    "bias;",
    "USE_BIAS;",
    "CLOBBER;",
    "static ",
    "int other;",
    'asm("incl bias");',
    "// piclint: ignore[absolute-address] why",
    "\r",
    "\n#undef LOAD\n",
]
IN_PLAIN = SOURCE.index("int y")
FLAGS = Settings(targets=("i386",))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("shifting") / "a.c"
    path.write_text(SOURCE)
    path.with_name("ops.h").write_text('extern int other;\n#define STORE(x) asm("movl %eax, " #x)\n')
    path.with_name("part.c").write_text('void part(void) { asm("decl " NAME); }\n')
    return str(path)


def check(session, path, text):
    session.take_buffers({path: text})
    return session.check(path, FLAGS, False, lambda: None)


edits = st.tuples(st.integers(0, len(SOURCE)), st.sampled_from([0, 0, 0, 1, 3]), st.sampled_from(PIECES))


@settings(max_examples=100)
@given(st.lists(edits, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
@example([(IN_PLAIN, 0, "USE_BIAS;"), (IN_PLAIN, 1, "")], "\n")
@example([(IN_PLAIN, 0, "CLOBBER;")], "\n")
@example([(IN_PLAIN, 0, "\n#undef LOAD\n")], "\n")
def test_a_session_agrees_with_a_new_check(path, changes, line_end):
    session, text = Session(), SOURCE.replace("\n", line_end)
    check(session, path, text)
    for start, length, piece in changes:
        text = text[:start] + piece + text[start + length :]
        kept, new = check(session, path, text).report, check(Session(), path, text).report
        assert (kept.findings, kept.unchecked) == (new.findings, new.unchecked)


@pytest.mark.parametrize("name", ["inc/ops.h", "ops.def"])
def test_an_included_file_that_arrives_is_noticed(tmp_path, name):
    path, session, text = str(tmp_path / "a.c"), Session(), f'#include "{name}"\nasm(OP);\n'
    assert not check(session, path, text).report.findings
    (tmp_path / "inc").mkdir()
    (tmp_path / name).write_text('#define OP "incl gain"\n')
    session.notice(came_or_went=[str(tmp_path / name.partition("/")[0])])
    assert [finding.symbol for finding in check(session, path, text).report.findings] == ["gain"]


def test_fixes_are_given_up_when_no_longer_wanted(path):
    session = Session()
    session.take_buffers({path: SOURCE})
    assert not session.fixes(path, FLAGS, is_wanted=lambda: False)
    assert any(session.fixes(path, FLAGS, is_wanted=lambda: True).values())


def test_typing_a_macro_that_closes_a_block_is_checked_again(tmp_path):
    path, session = str(tmp_path / "a.c"), Session()
    text = '#define BEGIN {\n#define END }\nvoid f(void) {\n    BEGIN g();\n    ;\n}\n\nasm("once: nop");\n'
    assert check(session, path, text).report.findings
    assert not check(session, path, text.replace("    ;", "    END;")).report.findings
