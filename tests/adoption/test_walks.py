"""The walks of docs/walks.md, with the files, commands and output that the page gives."""

import os
import re
import runpy
import sys
from pathlib import Path

import pytest

from support.tools import compiler, need, run

TOP = Path(__file__).parents[2]
OPENING, PROGRAMMER, MAINTAINER, PACKAGER = (TOP / "docs/walks.md").read_text(encoding="utf-8").split("\n## ")


def blocks(section, language):
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


[SOURCE] = blocks(OPENING, "c")
[MENDED_LINE] = blocks(PROGRAMMER, "c")


def follow(section, folder):
    """Runs each command. It must print what the page shows, and succeed unless that reports a fault."""
    for step in re.split(r"^\$ ", "".join(blocks(section, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        result = run(need("sh"), "-c", command, cwd=folder, check=False)
        printed = result.stdout + result.stderr
        assert all(line in printed for line in shown), f"{command}\n{printed}"
        faulty = any(line.startswith(("cause:", "error[", "E:", "Would fix")) for line in shown)
        assert (result.returncode != 0) == faulty, f"{command}\n{printed}"


@pytest.fixture
def tree(write, monkeypatch):
    """The folder of `scale.c`, for a user who has piclint on the path and a name in Git."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LC_ALL", "C")
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    identity = write("gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(identity))
    return write("scale/scale.c", SOURCE).parent


@pytest.mark.asyncio
async def test_a_programmer_in_the_editor(tree):
    editor = runpy.run_path(str(TOP / "tests/lsp/conftest.py"))["Editor"](tree)
    editor.write("piclint.toml", *blocks(PROGRAMMER, "toml"))
    word, rule = re.search(r"`(\w+)` is underlined as `(.+?)`", PROGRAMMER).groups()
    await editor.start(settings={})
    try:
        editor.open("scale.c")
        assert await editor.faults("scale.c") == [(rule, word)]
        assert re.search(r"relocation, `(\w+)`", PROGRAMMER)[1] in await editor.hover("scale.c", f"{word}, ")
        fix, *_ = await editor.actions("scale.c", f"{word}, ")
        assert f'"{fix.title}"' in PROGRAMMER
        editor.apply(fix)
        assert await editor.faults("scale.c") == []
        assert MENDED_LINE in editor.text("scale.c")
    finally:
        await editor.client.shutdown_session()
        await editor.client.stop()


def test_a_maintainer_from_a_failed_link_to_a_merged_patch(tree):
    compiler("gcc", "i386")
    for words in ("init -b trunk", "add .", "commit -m Start"):
        run(need("git"), *words.split(), cwd=tree)
    follow(MAINTAINER, tree)
    assert MENDED_LINE in run("git", "show", "trunk:scale.c", cwd=tree).stdout


def test_a_packager_from_a_lintian_tag_to_the_line(tree, write, tmp_path):
    need("lintian")
    objcopy = need("i686-linux-gnu-objcopy")
    library = write("libscale1/usr/lib/i386-linux-gnu/libscale.so.1", "")
    debug = write("libscale1-dbgsym/usr/lib/debug/.build-id/01/23456789abcdef.debug", "")
    flags = ["-g", "-fPIC", "-shared", f"-ffile-prefix-map={tree}=."]
    flags += ["-Wl,-soname,libscale.so.1", "-Wl,--build-id=0x0123456789abcdef"]
    run(*compiler("gcc", "i386"), *flags, "scale.c", "-o", library, cwd=tree)
    run(objcopy, "--only-keep-debug", library, debug)
    run(objcopy, "--strip-unneeded", library)
    for name in ("libscale1", "libscale1-dbgsym"):
        fields = (
            "Version: 1\nArchitecture: i386\nMaintainer: test <test@example.invalid>\nDescription: Test\n"
        )
        write(f"{name}/DEBIAN/control", f"Package: {name}\n{fields}").parent.chmod(0o755)
        run(need("dpkg-deb"), "--build", "--root-owner-group", name, ".", cwd=tmp_path)
    (tree / "debian/patches").mkdir(parents=True)
    follow(PACKAGER, tree)
    run(need("patch"), "-p1", "-i", "debian/patches/pic.patch", cwd=tree)
    assert MENDED_LINE in (tree / "scale.c").read_text()
