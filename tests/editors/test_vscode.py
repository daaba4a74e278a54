"""The packed extension in real VS Code, driven in Chromium by vscode.js.

To renew the README's pictures, set PICLINT_SCREENSHOTS to a folder, and copy from there to docs/images.
"""

import json
import os
import re
import signal
import subprocess
import venv
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.editing import EXTENSION, links_without_text_relocations
from support.tools import need, run

SOURCE = """\
#include <stdint.h>

static const uint64_t gain __attribute__((used)) = 0x0003000300030003;

void scale(int16_t *samples)
{
    __asm__ volatile(
        "movq    (%0), %%mm0   \\n"
        "pmullw  gain, %%mm0   \\n"
        "movq    %%mm0, (%0)   \\n"
        "emms"
        :
        : "r"(samples)
        : "mm0", "memory");
}
"""
USER_SETTINGS = {
    "chat.disableAIFeatures": True,
    "files.autoSave": "off",
    "editor.minimap.enabled": False,
    "security.workspace.trust.banner": "never",
    "security.workspace.trust.startupPrompt": "never",
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


@pytest.fixture
def drive(editors, write, tmp_path):
    """Runs one of vscode.js's scenarios on project/scale.c, and gives what it saw."""
    node, chromium = need(str(editors / "bin/node")), need("chromium")
    if not (EXTENSION / "piclint.vsix").exists():
        need("piclint.vsix, which .ci/editors builds,")
    venv.create(tmp_path / "python")  # it has no packages at all
    environment = {
        "HOME": str(tmp_path),
        "EXTENSIONS_GALLERY": "{}",
        "PATH": f"{tmp_path}/python/bin:/usr/bin:/bin",
    }
    # The launcher script would take the wrong node.
    code = [node, editors / "share/code-server/out/node/entry.js", f"--config={tmp_path}/config.yaml"]
    code += [f"--user-data-dir={tmp_path}/data", f"--extensions-dir={tmp_path}/extensions"]
    write("data/User/settings.json", json.dumps(USER_SETTINGS))
    source = write("project/scale.c", SOURCE)
    run(*code, "--install-extension", EXTENSION / "piclint.vsix", env=environment)

    def play(scenario, *options):
        pictures = os.environ.get("PICLINT_SCREENSHOTS", tmp_path)
        with serving([*code, *options], environment) as port:
            script = Path(__file__).with_name("vscode.js")
            played = run(node, script, scenario, chromium, port, source, pictures, timeout=300)
        return json.loads(played.stdout)

    return play


@contextmanager
def serving(code, environment):
    quiet = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"]
    command = [*code, "--bind-addr=127.0.0.1:0", "--auth=none", *quiet]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as server:
        try:
            lines = (re.search(r"listening on http://127\.0\.0\.1:(\d+)", line) for line in server.stdout)
            yield next(filter(None, lines))[1]
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_fixing_and_writing_in_an_untrusted_workspace(drive, write, tmp_path):
    # Neither the workspace's modules nor its choice of interpreter may run.
    ran = tmp_path / "ran"
    for module in ("lark", "json", "sitecustomize"):
        write(f"project/{module}.py", f"open({str(ran)!r}, 'w')\n")
    interpreter = write("project/python", f"#!/bin/sh\ntouch '{ran}'\n")
    interpreter.chmod(0o755)
    write("project/.vscode/settings.json", json.dumps({"piclint.interpreter": str(interpreter)}))
    assert not links_without_text_relocations(tmp_path / "project/scale.c")
    write("project/table.asm", "section .data\ntable: dd 1\nsection .text\nmov eax, [table]\n")
    seen = drive("fix")
    assert seen["restricted"]
    assert seen["guessed"] == "piclint: i386, x86-64? · shared?"
    assert seen["chosen"] == "piclint: i386 · shared?"
    assert "`gain` is addressed absolutely" in seen["problem"]
    assert len(set(seen["colours"])) == 3
    assert links_without_text_relocations(tmp_path / "project/scale.c")
    assert "(%0 samples)" in seen["hinted"].replace("%0samples", "%0 samples")
    assert seen["mnemonic"].startswith("prefetch")
    assert '"r"(samples)' in seen["operand"]
    assert "`table` is addressed absolutely" in seen["nasm"]
    assert not ran.exists()


def test_a_missing_python_is_explained_and_a_restart_recovers(drive, write):
    write("project/.vscode/settings.json", json.dumps({"piclint.interpreter": "./python"}))
    seen = drive("recover", "--disable-workspace-trust")
    assert "needs Python 3.11 or later" in seen["complaint"]
    assert seen["setting"] == "Interpreter"
    assert seen["again"] == seen["complaint"]
    assert seen["stale"] == 0
    assert re.search(r"\d+ errors? and \d+ warnings? in 1 file", seen["summary"])
