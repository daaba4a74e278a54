"""Names and kinds of file that real trees hold. None stops the check, in any language."""

import os

import pytest

FAULTS = {
    "a.c": '{}asm("incl g");\n',
    "b.S": "{}incl g\n",
    "c.pas": "library c; var g: byte; {} begin asm incb g end end.",
}
INCLUDES = {"a.c": '#include "{}"\n', "b.S": '.include "{}"\n', "c.pas": "{{$i {}}}"}


@pytest.fixture
def check(piclint):
    def paths(*options, status=1):
        outcome = piclint("check", "--format=json", "--target=i386", *options)
        assert outcome.status == status, outcome.err
        return [finding["path"] for finding in outcome.json["findings"]]

    return paths


@pytest.mark.parametrize("folder", ["sp ace", "\u65e5\u672c", "Latin-1 \udce9", 'a"b\\c\n$d', "-e"])
def test_any_name(check, piclint, write, folder):
    for name, text in FAULTS.items():
        write(f"{folder}/{name}", text.format(""))
    assert check() == check() == [f"{folder}/{name}" for name in FAULTS]  # the second is from the cache
    assert piclint("check", "--target=i386", "--write-baseline", "known.json").status == 0
    assert check("--baseline", "known.json", status=0) == []


@pytest.mark.parametrize("included", ["pipe.inc", "loop.inc", "here/here/round/x.inc"])
def test_fifos_and_loops_of_links(check, write, included):
    for name in ("pipe.c", "pipe.inc", ".gitignore", "compile_commands.json", "piclint.toml"):
        os.mkfifo(name)
    for name, target in [("loop.c", "loop.c"), ("loop.inc", "loop.inc"), ("here", "."), ("round", "round")]:
        os.symlink(target, name)
    for name, text in FAULTS.items():
        write(name, text.format(INCLUDES[name].format(included)))
    assert check("-Iround") == list(FAULTS)


def test_folders_past_the_limit(check, piclint, write):
    write("a.c", FAULTS["a.c"].format(""))
    write("d/" * 300 + "b.c", "")
    assert check(status=2) == ["a.c"]
    assert "limit of 256" in piclint("check").err
