"""Clients that differ in what they say at start-up."""

import json

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidRequest

from support.editing import FAULT, FAULTY
from support.tools import compiler, need

pytestmark = pytest.mark.asyncio

NASM = "bits 32\nextern gain\nsection .text\nf: mov eax, [gain]\nret\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_ranges_and_edits_are_exact(idle_editor, encoding):
    editor = idle_editor
    assert (await editor.start(encoding)).capabilities.position_encoding == encoding
    awkward = "\f/* \u2028 \x85 */\n" + FAULTY.replace("    __asm__", "\f/* é€😀 */ __asm__")
    editor.open("a.c", awkward.replace("\n", "\r\n"))
    assert await editor.faults("a.c") == [FAULT]
    editor.replace("a.c", "__asm__", "/* 😀 */ __asm__")
    assert await editor.faults("a.c") == [FAULT]
    assert "R_386_32" in await editor.hover("a.c", "gain, %0")
    editor.apply((await editor.actions("a.c", "gain, %0"))[0])
    assert await editor.faults("a.c") == []
    for name, start in (("mark.c", "\ufeff"), ("cr.c", "\ufeff\r\n\n\r /* 😀 */ \r/* é€ */")):
        editor.open(name, start + FAULTY.replace("\n", " "))
        editor.replace(name, "__asm__", "/* € */ __asm__")
        assert await editor.faults(name) == [FAULT]
        assert "R_386_32" in await editor.hover(name, "gain, %0")


async def test_a_client_that_pulls_and_does_not_watch(idle_editor):
    editor = idle_editor

    async def pull():
        params = types.DocumentDiagnosticParams(editor.document("a.c"))
        return [each.code for each in (await editor.client.text_document_diagnostic_async(params)).items]

    assert (await editor.start(pulls=True, watches=False)).capabilities.diagnostic_provider
    editor.write("on.h", "#define ON 1\n")
    editor.open("a.c", f'#include "on.h"\n#if ON\n{FAULTY}#endif\n')
    assert await pull() == ["absolute-address"]
    editor.write("on.h", "#define ON (0)\n")
    editor.replace("a.c", "scale", "scaled")
    assert await pull() == []
    await editor.until(lambda: editor.client.diagnostic_refresh_count)
    assert not editor.published


async def test_fix_all_is_resolved_from_the_text_as_it_is_then(idle_editor):
    editor = idle_editor
    await editor.start(resolves=True)
    editor.open("a.c", FAULTY)
    action = (await editor.actions("a.c", "gain, %0"))[-1]
    assert (action.kind, action.edit) == ("source.fixAll.piclint", None)
    editor.replace("a.c", "static", "\nstatic")
    editor.apply(await editor.client.code_action_resolve_async(action))
    assert await editor.faults("a.c") == []


@pytest.mark.parametrize("trusted", [False, True])
async def test_only_confirming_in_a_trusted_workspace_runs_the_compiler(idle_editor, trusted):
    editor = idle_editor
    ran, wrapper = editor.root / "ran", editor.root / "i686-linux-gnu-gcc"
    wrapper.write_text(f'#!/bin/sh\ntouch "{ran}"\nexec {compiler("gcc", "i386")[0]} "$@"\n')
    wrapper.chmod(0o755)
    entry = {"directory": str(editor.root), "file": "a.c", "arguments": [str(wrapper), "-fPIC", "-c", "a.c"]}
    editor.write("compile_commands.json", json.dumps([entry]))
    await editor.start(trusted=trusted)
    editor.client.set_configuration(True, section="piclint.trusted")
    editor.open("a.c", FAULTY)
    assert ("save" if trusted else "trusted") in await editor.command(
        "piclint.confirmFile", editor.uri("a.c")
    )
    editor.save("a.c")
    commands = [each for each in await editor.actions("a.c", "gain, %0") if each.command]
    assert [(each.command, *each.arguments) for each in commands] == [
        ("piclint.confirmFile", editor.uri("a.c"))
    ] * trusted
    assert not any(each.command for each in await editor.actions("a.c", "gain, %0", ["source"]))
    assert ("URI" if trusted else "trusted") in await editor.command("piclint.confirmFile")
    await editor.command("piclint.checkWorkspace")
    assert not ran.exists()
    await editor.command("piclint.confirmFile", editor.uri("a.c"))
    [found] = await editor.diagnostics("a.c")
    assert ran.exists() == ("compiler: confirmed" in found.message) == trusted


async def test_a_comment_suppresses_what_only_the_compiler_shows(idle_editor):
    need("i686-linux-gnu-gcc")
    editor = idle_editor
    await editor.start(trusted=True)
    hidden = 'void f(void) { asm(".byte 0xa1\\n.reloc ., R_386_32, gain\\n.long 0"); }'
    for name, comment in (("a.c", ""), ("b.c", " // piclint: ignore[absolute-address]")):
        editor.write(name, f"{hidden}{comment}\n")
        editor.open(name)
        await editor.command("piclint.confirmFile", editor.uri(name))
        assert ("absolute-address" in dict(await editor.faults(name))) == (not comment)


async def test_unsaved_nasm_needs_no_assembler(idle_editor):
    editor = idle_editor
    await editor.start(trusted=False)
    editor.open("a.asm", NASM.replace("extern gain", "global f\nsection .data\ngain dd 1"))
    await editor.comes_to("a.asm", "absolute-address")
    assert "R_386_32" in await editor.hover("a.asm", "gain]")
    assert await editor.hover("a.asm", "section") is None
    assert await editor.definition("a.asm", "gain]") == [("a.asm", 3, "gain")]
    editor.apply((await editor.actions("a.asm", "gain]"))[0])
    assert "[PIC_REL(gain)]" in editor.text("a.asm")
    await editor.comes_to("a.asm")


@pytest.mark.parametrize("trusted", [False, True])
async def test_nasm_runs_on_save_in_a_trusted_workspace(idle_editor, trusted):
    need("nasm")
    editor = idle_editor
    await editor.start(trusted=trusted)
    editor.write("a.asm", "%use altreg\n" + NASM)
    editor.open("a.asm")
    await editor.comes_to("a.asm", "unchecked")
    editor.save("a.asm")
    await editor.until(lambda: len(editor.published[editor.uri("a.asm")]) > 1)
    await editor.comes_to("a.asm", "absolute-address" if trusted else "unchecked")
    if trusted:
        actions = await editor.actions("a.asm", "gain]", ["quickfix"])
        editor.apply(next(each for each in actions if each.title == "Suppress absolute-address here"))
        assert "\n; piclint: ignore[absolute-address]\nf: mov" in editor.text("a.asm")


async def test_a_request_after_shutdown_is_refused(idle_editor):
    editor = idle_editor
    await editor.start()
    editor.open("a.c", FAULTY)
    await editor.client.shutdown_async(None)
    with pytest.raises(JsonRpcInvalidRequest):
        await editor.hover("a.c", "gain")
