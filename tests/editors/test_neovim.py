import os
import re
import sys
from pathlib import Path

from support.editing import EXTENSION, FAULT, FAULTY, links_without_text_relocations
from support.tools import need, run


def test_the_documented_lines_get_the_diagnostic_and_its_fix(editors, write, tmp_path):
    nvim = need(str(editors / "bin/nvim"))
    source = write("a.c", FAULTY.replace("__asm__", "/* é😀 */ __asm__"))
    write("piclint.toml", 'targets = ["i386"]\n')
    documented = re.search(
        r"```lua\n(.*?)```", (EXTENSION.parent / "docs/editors.md").read_text(), re.DOTALL
    )[1]
    script = write("script.lua", documented + Path(__file__).with_name("neovim.lua").read_text())
    environment = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    said = run(
        nvim, "--clean", "-n", "--headless", "-l", script, source, env=os.environ | environment, timeout=150
    )
    assert tuple(said.stdout.split()) == FAULT
    assert links_without_text_relocations(source)
