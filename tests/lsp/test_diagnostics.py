import json

import pytest
from lsprotocol import types

from support.editing import FAULT, FAULTY

pytestmark = pytest.mark.asyncio(loop_scope="module")

USES_MACRO = '#include "m.h"\nint gain;\nint f(int x) { __asm__(LOAD : "=r"(x)); return x; }\n'
BAD_MACRO, GOOD_MACRO = '#define LOAD "movl gain, %0"\n', '#define LOAD "movl $1, %0"\n'


async def test_open_change_and_close(editor):
    editor.write("a.c", "int nothing;\n")
    editor.open("a.c", FAULTY)
    assert await editor.faults("a.c") == [FAULT]
    [found] = await editor.diagnostics("a.c")
    assert (found.severity, found.source) == (types.DiagnosticSeverity.Error, "piclint")
    [related] = found.related_information
    assert (related.location.range.start.line, editor.covered("a.c", related.location.range)) == (0, "gain")
    editor.replace("a.c", "imull gain", "imull $3")
    assert await editor.faults("a.c") == []
    editor.replace("a.c", "$3", "gain")
    assert await editor.faults("a.c") == [FAULT]
    editor.close("a.c")
    await editor.comes_to("a.c")


@pytest.mark.parametrize("name", ["never saved é.c", "untitled:Untitled-1"])
async def test_a_buffer_without_a_file(editor, name):
    editor.open(name, FAULTY)
    assert await editor.faults(name) == [FAULT]


async def test_each_result_belongs_to_its_version(editor):
    editor.open("a.c", FAULTY)
    for _ in range(40):
        editor.replace("a.c", "static", "\nstatic")
    await editor.diagnostics("a.c")
    sent = editor.published[editor.uri("a.c")]
    assert [each.diagnostics[0].range.start.line for each in sent] == [each.version + 1 for each in sent]
    assert len(sent) < 41


async def test_nothing_is_published_after_closing(editor):
    editor.open("a.c", FAULTY)
    editor.close("a.c")
    editor.open("b.c", FAULTY)
    await editor.diagnostics("b.c")
    assert not editor.published[editor.uri("a.c")][-1].diagnostics


async def test_half_typed_code_neither_floods_nor_hides(editor):
    typed = 'int g(int y) { if (y) { asm volatile("addl %1, %0\\n" : "+r"(y) : [n] "i"(2)); } return y; }'
    editor.open("a.c", FAULTY + "\nHERE\n" + FAULTY.replace("gain", "bias").replace("scale", "shift"))
    before = "HERE"
    for length in range(6, len(typed) + 1):
        editor.replace("a.c", before, before := typed[:length])
        faults = await editor.faults("a.c")
        assert {FAULT, ("absolute-address", "bias")} <= set(faults), before
        assert len(faults) <= 3, before


async def test_an_unsaved_header_is_seen_by_its_includer(editor):
    editor.write("m.h", GOOD_MACRO)
    editor.write("a.c", USES_MACRO)
    editor.open("a.c")
    editor.open("m.h")
    await editor.comes_to("a.c")
    editor.replace("m.h", "$1", "gain")
    assert await editor.faults("m.h") == [FAULT]
    [use] = await editor.comes_to("a.c", "absolute-address")
    assert editor.covered("a.c", use.range) == "LOAD"
    assert use.related_information[0].location.uri == editor.uri("m.h")
    editor.close("m.h")
    await editor.comes_to("a.c")


async def test_a_header_that_comes_and_changes(editor):
    editor.open("a.c", USES_MACRO)
    await editor.comes_to("a.c", "unchecked")
    status = await editor.until(lambda: editor.statuses.get(editor.uri("a.c")))
    assert "LOAD" in status.unchecked[0]
    editor.report(editor.write("m.h", BAD_MACRO))
    await editor.comes_to("a.c", "absolute-address")
    editor.report(editor.write("m.h", GOOD_MACRO))
    await editor.comes_to("a.c")
    assert [each.method for each in editor.registered] == [types.WORKSPACE_DID_CHANGE_WATCHED_FILES]


async def test_the_settings_file_is_followed(editor):
    editor.open("a.c", FAULTY)
    await editor.comes_to("a.c", "absolute-address")
    editor.report(editor.write("piclint.toml", 'ignore = ["absolute-address"]\n'))
    await editor.comes_to("a.c")
    editor.report(editor.write("piclint.toml", "ignroe = []\n"))
    [broken] = await editor.comes_to("a.c", "unchecked")
    assert "did you mean `ignore`" in broken.message
    assert broken.related_information[0].location.uri == editor.uri("piclint.toml")
    editor.report(editor.write("piclint.toml", ""))
    await editor.comes_to("a.c", "absolute-address")


async def test_the_baseline_is_followed(editor):
    def baseline(*entries):
        return editor.write("known.json", json.dumps({"version": 1, "findings": entries}))

    baseline()
    editor.write("piclint.toml", 'baseline = "known.json"\n')
    editor.write("a.c", FAULTY)
    editor.open("a.c")
    await editor.comes_to("a.c", "absolute-address")
    code = FAULTY.splitlines()[2]
    editor.report(baseline({"path": "a.c", "rule": "absolute-address", "symbol": "gain", "code": code}))
    await editor.comes_to("a.c")


async def test_the_database_is_followed(editor):
    def database(flag):
        entry = {"directory": str(editor.root), "file": "a.c", "command": f"gcc -m32 -fPIC {flag} -c a.c"}
        return editor.write("compile_commands.json", json.dumps([entry]))

    database("-DFAST=0")
    editor.open("a.c", f"#if FAST\n{FAULTY}#endif\n")
    await editor.comes_to("a.c")
    editor.report(database("-DFAST"))
    await editor.comes_to("a.c", "absolute-address")
    editor.report(editor.write("compile_commands.json", "[{"))
    await editor.comes_to("a.c", "unchecked")
    editor.report(database("-DFAST"))
    await editor.comes_to("a.c", "absolute-address")


async def test_the_editors_settings_are_followed(editor):
    def configure(**values):
        editor.client.set_configuration(values, section="piclint", scope_uri=editor.root.as_uri())
        editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(None))

    editor.open("a.c", FAULTY)
    await editor.comes_to("a.c", "absolute-address")
    configure(link="exe")
    await editor.comes_to("a.c")
    await editor.until(lambda: (status := editor.statuses.get(editor.uri("a.c"))) and status.links == ["exe"])
    configure(targets=["vax"])
    [broken] = await editor.comes_to("a.c", "unchecked")
    assert "vax" in broken.message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.S", ".text\nf: movl gain, %eax\nret\n"),
        (
            "a.pas",
            "unit a;\ninterface\nvar gain: longint;\nimplementation\n"
            "procedure f; assembler;\nasm\n  movl gain, %eax\nend;\nend.\n",
        ),
    ],
)
async def test_other_languages(editor, name, text):
    editor.open(name, text)
    assert await editor.faults(name) == [FAULT]


async def test_a_failed_request_is_logged_and_the_server_lives_on(editor):
    with pytest.raises(Exception, match="not defined"):
        await editor.command("piclint.noSuchCommand")
    await editor.until(lambda: any("noSuchCommand" in each.message for each in editor.client.log_messages))
    editor.open("a.c", FAULTY)
    assert await editor.faults("a.c") == [FAULT]


async def test_a_save_checks_again_only_what_it_may_affect(editor):
    editor.write("m.h", BAD_MACRO)
    editor.write("a.c", "")
    for name, text in (("other.c", FAULTY), ("m.h", BAD_MACRO), ("a.c", USES_MACRO)):
        editor.open(name, text)
        await editor.diagnostics(name)
    before = len(editor.published[editor.uri("other.c")])
    editor.save("a.c")
    await editor.comes_to("m.h", "absolute-address")
    assert len(editor.published[editor.uri("other.c")]) == before
