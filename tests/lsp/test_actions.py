import asyncio

import pytest
from lsprotocol import types

from support.editing import FAULT, FAULTY, links_without_text_relocations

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


async def test_an_unused_suppression_is_removed(editor):
    editor.open("a.c", "int x; // piclint: ignore[red-zone] old\n")
    [action] = await editor.actions("a.c", "red-zone")
    editor.apply(action)
    assert editor.text("a.c") == "int x;\n"


async def test_an_automatic_request_gives_way_to_typing(editor):
    automatic = types.CodeActionTriggerKind.Automatic
    editor.open("a.c", FAULTY)
    await editor.diagnostics("a.c")
    overtaken = asyncio.ensure_future(editor.actions("a.c", "gain, %0", trigger=automatic))
    await editor.hover("a.c", "static")  # by its answer, the server has the first request too
    await editor.hover("a.c", "static")
    editor.replace("a.c", "static", "\nstatic")
    assert all(each.edit.document_changes[0].text_document.version == 2 for each in await overtaken)
    editor.apply((await editor.actions("a.c", "gain, %0", trigger=automatic))[0])
    assert await editor.faults("a.c") == []


async def test_fixes_follow_a_header_on_the_disk(editor):
    editor.write("m.h", '#define LOAD "movl gain, %0"\n')
    editor.open("a.c", '#include "m.h"\nint gain, bias;\nint f(int x) { asm(LOAD : "=r"(x)); return x; }\n')
    assert "`gain`" in (await editor.actions("a.c", "LOAD"))[0].title
    editor.report(editor.write("m.h", '#define LOAD "movl  bias, %0"\n'))
    await editor.until(lambda: "bias" in editor.published[editor.uri("a.c")][-1].diagnostics[0].message)
    titles = [each.title for each in await editor.actions("a.c", "LOAD")]
    assert "`bias`" in titles[0]
    assert "Fix all that piclint safely can" not in titles  # it would edit no other file


async def test_a_file_that_is_open_under_two_names(editor):
    editor.write("real/a.c", FAULTY)
    (editor.root / "link").symlink_to("real")
    editor.open("real/a.c")
    editor.open("link/a.c", "\n\n" + FAULTY)
    for name in ("real/a.c", "link/a.c"):
        assert await editor.faults(name) == [FAULT]
        editor.apply((await editor.actions(name, "gain, %0"))[0])
        assert await editor.faults(name) == []
