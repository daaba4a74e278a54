"""Whatever a session keeps from one edit to the next, it must give just what a new check gives."""

from random import Random

import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio(loop_scope="module")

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
HEADERS = {
    "ops.h": 'extern int other;\n#define STORE(x) asm("movl %eax, " #x)\n',
    "part.c": 'void part(void) { asm("decl " NAME); }\n',
}
CHOSEN = [
    [(IN_PLAIN, 0, "USE_BIAS;"), (IN_PLAIN, 1, "")],
    [(IN_PLAIN, 0, "CLOBBER;")],
    [(IN_PLAIN, 0, "\n#undef LOAD\n")],
]


def random_edits(random):
    return [
        (random.randrange(len(SOURCE)), random.choice([0, 0, 0, 1, 3]), random.choice(PIECES))
        for _ in range(random.randint(1, 4))
    ]


async def opened(editor, folder, text):
    """In a folder of its own, so that the server has nothing to reuse."""
    for name, header in HEADERS.items():
        editor.write(f"{folder}/{name}", header)
    editor.open(f"{folder}/a.c", text)
    return await shown(editor, f"{folder}/a.c")


async def shown(editor, name):
    return [(each.range, each.code, each.severity, each.message) for each in await editor.diagnostics(name)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
async def test_a_session_agrees_with_a_new_check(editor, line_end):
    random = Random(line_end)
    for number, edits in enumerate(CHOSEN + [random_edits(random) for _ in range(25)]):
        text, name = SOURCE.replace("\n", line_end), f"kept{number}/a.c"
        assert await opened(editor, f"kept{number}", text)
        for step, (start, length, piece) in enumerate(edits):
            text = text[:start] + piece + text[start + length :]
            editor.replace(name, editor.text(name), text)
            kept = await shown(editor, name)
            assert kept == await opened(editor, f"new{number}-{step}", text), text
            editor.close(f"new{number}-{step}/a.c")
        editor.close(name)


@pytest.mark.parametrize("name", ["inc/ops.h", "ops.def"])
async def test_an_included_file_that_arrives_is_noticed(editor, name):
    editor.open("a.c", f'#include "{name}"\nasm(OP);\n')
    assert "absolute-address" not in dict(await editor.faults("a.c"))
    editor.write(name, '#define OP "incl gain"\n')
    # Of a new folder, editors report only the folder.
    editor.report(types.FileEvent(editor.uri(name.partition("/")[0]), types.FileChangeType.Created))
    await editor.comes_to("a.c", "absolute-address")


async def test_typing_a_macro_that_closes_a_block_is_checked_again(editor):
    text = "static void f(void);\nvoid g(void) { f(); f(); }\n#define BEGIN {\n#define END }\n"
    text += 'static inline void f(void) {\n    BEGIN h();\n    ;\n}\n\nasm("once: nop");\n'
    editor.open("a.c", text)
    assert await editor.faults("a.c")
    editor.replace("a.c", "    ;", "    END;")
    assert await editor.faults("a.c") == []
