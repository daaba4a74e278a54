"""An open file follows the definitions in the rest of the tree."""

import pytest

pytestmark = pytest.mark.asyncio

RULE = "call-without-plt"
HIDDEN = '__attribute__((visibility("hidden"))) '


async def test_a_definition_in_another_file(idle_editor):
    editor = idle_editor
    editor.write("piclint.toml", "")
    editor.write("src/use.S", "call gain\n")
    editor.write("tables.c", "int gain;\n")
    editor.write("later.c", "\n")
    await editor.start()
    editor.open("src/use.S")
    [found] = await editor.comes_to("src/use.S", RULE)
    assert [each.location.uri for each in found.related_information] == [editor.uri("tables.c")]
    assert "defined in `tables.c`" in await editor.hover("src/use.S", "gain")
    editor.open("tables.c")
    editor.replace("tables.c", "int", HIDDEN + "int")
    await editor.comes_to("src/use.S")
    editor.replace("tables.c", "gain", "other")
    await editor.comes_to("src/use.S", RULE)
    editor.report(editor.write("later.c", HIDDEN + "int gain;\n"))
    await editor.comes_to("src/use.S")
