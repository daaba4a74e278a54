"""The code actions that add a suppression comment, and take one out."""

import pytest

from support.suppressions import MARK, c_file
from support.tools import compiler, run

pytestmark = pytest.mark.asyncio(loop_scope="module")

FAULTY = {
    "a.c": c_file("\tASM"),
    "macro.c": c_file("SCALE;", "#define SCALE \\\n  x++; \\\n  ASM").replace("\n", "\r\n"),
    "raw.c": c_file('asm(R"(\nnop\nimull gain, %0\n)" : "+r"(x));', "/* caf\xe9 */"),
    "first.c": '\ufeffextern int gain; int f(int x) { asm("imull gain, %0" : "+r"(x)); return x; }',
    "a.s": "f:\n\tmovl gain, %eax\n",
}


async def offered(editor, name, title):
    """The actions with such a title at the file's one diagnostic."""
    [found] = await editor.diagnostics(name)
    actions = await editor.actions(name, editor.text(name)[editor.offset(name, found.range.start) :])
    return [each for each in actions if each.title.startswith(title)]


@pytest.mark.parametrize("where", ["here", "in this file"])
@pytest.mark.parametrize("name", FAULTY)
async def test_the_edit_suppresses_and_changes_no_code(editor, name, where):
    def built():
        editor.write(name, editor.text(name))
        run(*compiler("gcc", "i386"), "-c", name, "-o", "a.o", cwd=editor.root)
        return (editor.root / "a.o").read_bytes()

    editor.open(name, FAULTY[name])
    before = built()
    editor.apply(*await offered(editor, name, f"Suppress absolute-address {where}"))
    assert await editor.faults(name) == []
    assert built() == before


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("CLEAN // MARK café", "CLEAN"),
        ("  /* MARK reason */\n  CLEAN", "  CLEAN"),
        ("  /* MARK */ CLEAN", "  CLEAN"),
        ("#define M \\\n  /* MARK */ \\\n  CLEAN\nM", "#define M \\\n  CLEAN\nM"),
        ("#define M x++; \\\n  /* MARK */\nCLEAN", "#define M x++; \\\n\nCLEAN"),
        ("ASM // piclint: ignore[redzone, absolute-address] old", "ASM // MARK old"),
        ("ASM // piclint: ignore[absolute-address, redzone] old", "ASM // MARK old"),
        ("CLEAN // Squares it. MARK", None),
        ("/* MARK\n * Squares it. */\nCLEAN", None),
        ("int/* MARK */y; CLEAN", None),
    ],
)
async def test_an_unused_suppression_is_removed_and_nothing_else(editor, before, after, ending):
    editor.write("piclint.toml", 'ignore = ["undeclared-clobber"]')
    editor.open("a.c", c_file(before).replace("\n", ending))
    actions = await offered(editor, "a.c", "Remove the suppression")
    assert len(actions) == (after is not None)
    for action in actions:
        editor.apply(action)
        assert editor.text("a.c") == c_file(after).replace("\n", ending)


async def test_the_edit_uses_pascal_s_comments(editor):
    top = "unit a;\ninterface\nvar gain: longint;\nimplementation\nprocedure f; assembler;\nasm\n"
    editor.open("a.pas", top + "  movl gain, %eax\nend;\nend.\n")
    editor.apply(*await offered(editor, "a.pas", "Suppress absolute-address here"))
    assert editor.text("a.pas").startswith(f"{top}  {{ {MARK} }}\n  movl")
