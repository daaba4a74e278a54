"""The command that checks the workspace, and how long its findings stay."""

import asyncio

import pytest
from lsprotocol import types

from support.editing import FAULT, FAULTY

pytestmark = pytest.mark.asyncio

CHECK = "piclint.checkWorkspace"


async def test_each_root_has_its_settings(idle_editor):
    editor = idle_editor
    for name in ("lib/a.c", "lib/b.c", "lib/tool/a.c", "outside/a.c"):
        editor.write(name, FAULTY)
    await editor.start(folders=["lib", "lib/tool"])
    editor.client.set_configuration("exe", section="piclint.link", scope_uri=editor.uri("lib/tool"))
    assert "2 errors and 0 warnings" in await editor.command(CHECK)
    assert editor.listed() == {"lib/a.c", "lib/b.c"}
    [steps] = editor.client.progress_reports.values()
    assert [step.kind for step in (steps[0], steps[1], steps[-1])] == ["begin", "report", "end"]
    editor.write("lib/b.c", "")
    await editor.command(CHECK)
    await editor.comes_to("lib/b.c")
    for name, faults in {"lib/a.c": [FAULT], "lib/tool/a.c": [], "outside/a.c": [FAULT]}.items():
        editor.open(name)
        assert await editor.faults(name) == faults


async def test_findings_stay_until_they_may_be_out_of_date(idle_editor):
    editor = idle_editor
    left = {"a/read.c", "a/edited.c", "a/gone/x.c", "a/set/x.c", "b/x.c", "linked/x.c"}
    (editor.root / "real").mkdir()
    (editor.root / "linked").symlink_to("real")
    for name in left:
        editor.write(name, FAULTY)

    async def only_goes(name):
        left.remove(name)
        await editor.until(lambda: editor.listed() == left)

    await editor.start(folders=["a", "b", "linked"])
    await editor.command(CHECK)
    assert editor.listed() == left
    editor.open("a/read.c")
    editor.open("a/edited.c")
    editor.replace("a/edited.c", "static", "\nstatic")
    await editor.diagnostics("a/edited.c")
    editor.close("a/read.c")
    editor.close("a/edited.c")
    await only_goes("a/edited.c")
    editor.report(editor.remove("a/gone"))
    await only_goes("a/gone/x.c")
    editor.report(editor.write("a/set/piclint.toml", 'link = "exe"'))
    await only_goes("a/set/x.c")
    editor.client.set_configuration("exe", section="piclint.link", scope_uri=editor.uri("b"))
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(None))
    await only_goes("b/x.c")
    change = types.WorkspaceFoldersChangeEvent([], [types.WorkspaceFolder(editor.uri("linked"), "linked")])
    editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(change))
    await only_goes("linked/x.c")


async def test_a_finding_goes_when_the_header_with_its_definition_changes(idle_editor):
    editor = idle_editor
    editor.write("count.h", "int count;")
    editor.write("a.c", '#include "count.h"\nvoid f(void) { asm("incl count" ::: "memory"); }')
    editor.write("b.c", FAULTY)
    await editor.start()
    await editor.command(CHECK)
    assert editor.listed() == {"a.c", "b.c"}
    editor.report(editor.write("count.h", "extern int count;"))
    await editor.until(lambda: editor.listed() == {"b.c"})


async def test_a_check_that_is_under_way(idle_editor):
    editor = idle_editor
    names = {f"{number}.c" for number in range(300)}
    for name in names:
        editor.write(name, FAULTY)
    await editor.start()
    bars = editor.client.progress_reports

    async def begin():
        bars.clear()
        running = asyncio.ensure_future(
            editor.client.workspace_execute_command_async(types.ExecuteCommandParams(CHECK))
        )
        await editor.until(lambda: any(steps[1:] for steps in bars.values()))
        return running

    running = await begin()
    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(*bars))
    await running
    assert not editor.published
    assert [steps[-1].kind for steps in bars.values()] == ["end"]

    running = await begin()
    editor.report(editor.write("0.c", ""))
    assert "already" in await editor.command(CHECK)
    await running
    assert editor.listed() == names - {"0.c"}
