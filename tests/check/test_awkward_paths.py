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


@pytest.mark.parametrize(
    ("kept", "in_repository", "expected"),
    [
        ("debian", False, "lib src"),
        ("debian", True, "lib src"),
        ("src", False, "lib src"),
        ("src", True, "src"),
    ],
)
def test_a_gitignore_for_packaging_hides_no_source(check, write, kept, in_repository, expected):
    for name in ("tree/lib/a.c", "tree/src/a.c", "tree/src/a.mod.c", "tree/build/a.c"):
        write(name, FAULTS["a.c"].format(""))
    write("tree/.gitignore", f"*.mod.c\n/*\n!/{kept}/\n")
    write("tree/build/.gitignore", "*\n")
    if in_repository:
        os.mkdir("tree/.git")
    assert check() == check("tree") == [f"tree/{folder}/a.c" for folder in expected.split()]


def test_a_folder_whose_sources_are_all_ignored_is_not_called_clean(piclint, write):
    write("tree/.gitignore", "*\n")
    assert piclint("check", "tree").status == 0
    write("tree/a.c", "")
    outcome = piclint("check", "tree")
    assert outcome.status == 2 and "tree: a .gitignore leaves out" in outcome.err
    assert piclint("check", "tree", "--exclude", "a.c").status == 0
