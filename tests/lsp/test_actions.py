import pytest

from support.editing import FAULTY, links_without_text_relocations

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_the_preferred_fix_links(editor):
    editor.write("a.c", FAULTY)
    assert not links_without_text_relocations(editor.root / "a.c")
    editor.open("a.c")
    actions = await editor.actions("a.c", "gain, %0")
    assert [action for action in actions if action.is_preferred] == [actions[0]]
    editor.apply(actions[0])
    assert await editor.faults("a.c") == []
    editor.save("a.c")
    assert links_without_text_relocations(editor.root / "a.c")


async def test_no_quick_fix_away_from_a_fault(editor):
    editor.open("a.c", FAULTY)
    assert not await editor.actions("a.c", "return")


async def test_a_fix_reaches_into_a_closed_header(editor):
    editor.write("m.h", '\ufeff/* é */ #define LOAD "movl gain, %0"\r\n')
    editor.write("a.c", '#include "m.h"\nint gain;\nint f(int x) { __asm__(LOAD : "=r"(x)); return x; }\n')
    editor.open("a.c")
    fix = (await editor.actions("a.c", "LOAD"))[0]
    assert {editor.name(each.text_document.uri) for each in fix.edit.document_changes} == {"a.c", "m.h"}
    editor.apply(fix)
    editor.save("a.c")
    await editor.comes_to("a.c")
    assert links_without_text_relocations(editor.root / "a.c")


@pytest.mark.parametrize("only", ["source.fixAll", "source.fixAll.piclint"])
async def test_fix_all(editor, only):
    editor.open("a.c", FAULTY + FAULTY.replace("gain", "bias").replace("scale", "shift"))
    [action] = await editor.actions("a.c", "static", [only])
    assert action.kind == "source.fixAll.piclint"
    editor.apply(action)
    assert await editor.faults("a.c") == []
    assert not await editor.actions("a.c", "static", [only])
    editor.save("a.c")
    assert links_without_text_relocations(editor.root / "a.c")


@pytest.mark.parametrize("where", ["here", "in this file"])
async def test_suppress(editor, where):
    editor.open("a.c", FAULTY)
    actions = await editor.actions("a.c", "gain, %0", ["quickfix"])
    editor.apply(next(each for each in actions if each.title == f"Suppress absolute-address {where}"))
    assert await editor.faults("a.c") == []
    assert "imull gain" in editor.text("a.c")
