"""The command that checks the workspace, and how long its findings stay."""

import asyncio

import pytest
from lsprotocol import types

from support.editing import FAULT, FAULTY
from support.tools import compiler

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


async def test_findings_stay_and_are_kept_up_to_date(idle_editor):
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
    await editor.comes_to("a/edited.c", FAULT[0])
    editor.open("a/edited.c")
    editor.replace("a/edited.c", "static", "\nstatic")
    editor.save("a/edited.c")
    editor.close("a/edited.c")
    sent = editor.published[editor.uri("a/edited.c")]
    await editor.until(
        lambda: sent[-1].version is None and [d.range.start.line for d in sent[-1].diagnostics] == [3]
    )
    editor.report(editor.write("a/edited.c", ""))
    await only_goes("a/edited.c")
    editor.report(editor.remove("a/gone"))
    await only_goes("a/gone/x.c")
    editor.report(editor.write("a/set/piclint.toml", 'ignore = ["absolute-address"]'))
    await only_goes("a/set/x.c")
    editor.report(editor.write("a/set/piclint.toml", ""))
    left.add("a/set/x.c")
    await editor.comes_to("a/set/x.c", FAULT[0])
    editor.client.set_configuration("exe", section="piclint.link", scope_uri=editor.uri("b"))
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(None))
    await only_goes("b/x.c")
    change = types.WorkspaceFoldersChangeEvent([], [types.WorkspaceFolder(editor.uri("linked"), "linked")])
    editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(change))
    await only_goes("linked/x.c")


async def test_a_finding_is_renewed_when_the_header_with_its_definition_changes(idle_editor):
    editor = idle_editor
    editor.write("count.h", "int count;")
    editor.write("a.c", '#include "count.h"\nvoid f(void) { asm("incl count" ::: "memory"); }')
    editor.write("b.c", FAULTY)
    await editor.start()
    await editor.command(CHECK)
    assert editor.listed() == {"a.c", "b.c"}
    editor.report(editor.write("count.h", "#define asm(...)"))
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
    await editor.until(lambda: editor.listed() == names - {"0.c"})


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ('# targts\nlink = "exe"\ntargts = ["i386"]', (2, "targts")),
        ('\ufefflink = "sharde"', (0, "link")),
        ('link = "exe"\r\n[[overrides]]\r\npaths = "a"\r\n  link = 3', (3, "link")),
        ('link = "exe"\ntargets = i386', (1, "targets = i386")),
    ],
)
async def test_a_slip_in_the_settings_is_marked_there(idle_editor, text, marked):
    editor = idle_editor
    editor.write("a.c", FAULTY)
    editor.write("piclint.toml", text)
    await editor.start()
    assert "nothing was checked" in await editor.command(CHECK)
    [mark] = await editor.comes_to("piclint.toml", None)
    assert (mark.range.start.line, editor.covered("piclint.toml", mark.range)) == marked
    editor.report(editor.write("piclint.toml", ""))
    await editor.comes_to("piclint.toml")


async def test_the_status_tells_what_chose_the_target(idle_editor):
    editor = idle_editor
    editor.write("piclint.toml", 'targets = ["arm"]')
    await editor.start()
    editor.open("a.c", FAULTY)
    status = await editor.until(lambda: editor.statuses.get(editor.uri("a.c")))
    assert status.targetFrom == f"the setting piclint.targets, which overrides {editor.root}/piclint.toml"


async def test_confirming_looks_for_headers_where_the_check_did(idle_editor):
    editor = idle_editor
    compiler("gcc", "i386")
    editor.write(".git/HEAD", "")
    editor.write("util/gain.h", "#include <time.h>\ntypedef time_t moment;")
    editor.write("src/time.h", "#error not the standard one")
    editor.write("src/x86/a.c", f'#include "util/gain.h"\n{FAULTY}')
    editor.write("src/b.c", f'#include "absent.h"\n{FAULTY}')
    await editor.start(trusted=True)
    editor.open("src/x86/a.c")
    editor.open("src/b.c")
    assert "1 finding confirmed" in await editor.command("piclint.confirmFile", editor.uri("src/x86/a.c"))
    said = await editor.command("piclint.confirmFile", editor.uri("src/b.c"))
    assert "absent.h" in said
    assert "compile_commands.json" in said
