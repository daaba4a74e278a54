import pytest

pytestmark = pytest.mark.asyncio(loop_scope="module")

SOURCE = """\
#include "vars.h"
#define LOAD(what) "movl " #what ", %k[out]\\n"
int f(int x, int y) {
    __asm__(LOAD(gain)
            "1: addl %2, %0; jnz 1b\\n"
            "movl table@GOT(%%ebx), %0" : [out] "=&r"(x) : "r"(x), "rm"(y + '`'));
    return x;
}
"""


@pytest.fixture
def opened(editor):
    editor.write("vars.h", 'extern int table[];\nint gain __attribute__((visibility("hidden")));\n')
    editor.open("a.c", SOURCE)
    return editor


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("gain)", ["`gain` is local", "i386: `movl gain, %k0` makes `R_386_32`: **absolute-address**"]),
        ("table@", ["defined in none of", "may bind to another module", "R_386_GOT32"]),
        ("GOT(", ["the GOT slot that holds", "R_386_GOT32"]),
        ("%2", ["Operand 2, an input: `` \"rm\"(y + '`') ``", "`r`: a general register", "`m`: memory"]),
        ("%k[out]", ["Operand 0, an output", "32-bit register"]),
        ("&r", ["`=`: written", "`&`: written before all inputs are read"]),
    ],
)
async def test_hover(opened, word, expected):
    said = await opened.hover("a.c", word)
    assert [part for part in expected if part not in said] == []


@pytest.mark.parametrize("word", ["return", "addl", "ebx", "int x"])
async def test_silent_elsewhere(opened, word):
    assert await opened.hover("a.c", word) is None
    assert await opened.definition("a.c", word) == []


@pytest.mark.parametrize(
    ("word", "expected"),
    [("gain)", ("vars.h", 1, "gain")), ("%2", ("a.c", 5, "(y + '`')")), ("1b", ("a.c", 4, "1"))],
)
async def test_definition(opened, word, expected):
    assert await opened.definition("a.c", word) == [expected]


async def test_each_target_has_its_relocation(editor):
    editor.client.set_configuration(
        ["i386", "amd64"], section="piclint.targets", scope_uri=editor.root.as_uri()
    )
    editor.open("a.c", 'int gain;\nvoid f(void) { __asm__("incl gain" ::: "memory"); }\n')
    said = await editor.hover("a.c", 'gain"')
    assert "i386: `incl gain` makes `R_386_32`" in said
    assert "x86-64: `incl gain` makes `R_X86_64_32S`" in said


async def test_in_an_assembly_file(editor):
    editor.open("a.S", ".data\ngain: .long 1\n.text\nf: movl gain, %eax\nret\n")
    assert "R_386_32" in await editor.hover("a.S", "gain,")
    assert await editor.definition("a.S", "gain,") == [("a.S", 1, "gain")]
