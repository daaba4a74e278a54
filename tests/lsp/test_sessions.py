"""Clients that differ in what they say at start-up."""

import json

import pytest
from lsprotocol import types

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


async def test_each_root_has_its_settings_and_the_workspace_is_checked(idle_editor):
    editor = idle_editor
    for name in ("lib/a.c", "lib/b.c", "tool/a.c", "outside/a.c"):
        editor.write(name, FAULTY)
    await editor.start(folders=["lib", "tool"])
    editor.client.set_configuration("exe", section="piclint.link", scope_uri=editor.uri("tool"))
    assert "2 errors and 0 warnings in 3 files" in await editor.command("piclint.checkWorkspace")
    assert {editor.name(uri) for uri in editor.published} == {"lib/a.c", "lib/b.c"}
    [steps] = editor.client.progress_reports.values()
    assert [step.kind for step in (steps[0], steps[1], steps[-1])] == ["begin", "report", "end"]
    editor.write("lib/b.c", "")
    await editor.command("piclint.checkWorkspace")
    await editor.comes_to("lib/b.c")
    for name, faults in {"lib/a.c": [FAULT], "tool/a.c": [], "outside/a.c": [FAULT]}.items():
        editor.open(name)
        assert await editor.faults(name) == faults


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
    await editor.actions("a.c", "gain, %0")
    await editor.command("piclint.checkWorkspace")
    assert not ran.exists()
    await editor.command("piclint.confirmFile", editor.uri("a.c"))
    [found] = await editor.diagnostics("a.c")
    assert ran.exists() == ("compiler: confirmed" in found.message) == trusted


@pytest.mark.parametrize("trusted", [False, True])
async def test_nasm_runs_on_save_in_a_trusted_workspace(idle_editor, trusted):
    need("nasm")
    editor = idle_editor
    await editor.start(trusted=trusted)
    editor.write("a.asm", NASM)
    editor.open("a.asm")
    await editor.comes_to("a.asm", "unchecked")
    editor.save("a.asm")
    await editor.until(lambda: len(editor.published[editor.uri("a.asm")]) > 1)
    await editor.comes_to("a.asm", "absolute-address" if trusted else "unchecked")
