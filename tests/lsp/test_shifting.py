"""An edit that is taken for harmless must give just what a new check gives."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from piclint.engine.session import Session
from piclint.project.settings import Settings

SOURCE = """\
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
int last(void) { return 0; }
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
    "\n#undef LOAD\n",
]
IN_PLAIN = SOURCE.index("int y")
FLAGS = Settings(targets=("i386",))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("shifting") / "a.c"
    path.write_text(SOURCE)
    return str(path)


def check(session, path, text):
    session.take_buffers({path: text})
    return session.check(path, FLAGS, False, lambda: None)


edits = st.tuples(st.integers(0, len(SOURCE)), st.sampled_from([0, 0, 0, 1, 3]), st.sampled_from(PIECES))


@settings(max_examples=100)
@given(st.lists(edits, min_size=1, max_size=3), st.sampled_from(["\n", "\r\n"]))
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


@pytest.mark.parametrize(("old", "new"), [("a comment */", "more\nwords */"), ("int y", "f(x, 1);\nint y")])
def test_a_harmless_edit_is_not_checked_again(path, old, new):
    session = Session()
    before = check(session, path, SOURCE)
    after = check(session, path, SOURCE.replace(old, new))
    assert after.jobs is before.jobs
    assert after.report.findings[-1].place.line == before.report.findings[-1].place.line + 1
