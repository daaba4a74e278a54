"""A database that no longer describes the tree must not make it look clean."""

import json

import pytest

FAULT = 'int count; asm("incl count");\n'


@pytest.fixture
def check(piclint, write):
    def run(files, *paths, folder=".", at="compile_commands.json"):
        entries = [{"directory": str(folder), "file": name, "command": "gcc -m32 -fPIC"} for name in files]
        write(at, json.dumps(entries))
        outcome = piclint("check", "--format", "json", *paths)
        report = outcome.json
        assert ("stale" in outcome.err) == (outcome.status == 2)
        is_noted = any("is stale" in note for note in report["summary"]["notes"])
        return outcome.status, [entry["path"] for entry in report["unchecked"]], is_noted

    return run


@pytest.mark.parametrize("files", [[], ["a.c"]])
def test_the_tree_has_moved(check, write, files):
    write("a.c", FAULT)
    assert check(files, folder="/moved") == (2, ["a.c", "compile_commands.json"], False)


def test_the_tree_was_copied_with_its_database(check, write):
    original = write("old/a.c", FAULT)
    write("new/a.c", FAULT)
    status, unchecked, _ = check(["a.c"], "new", folder=original.parent, at="new/compile_commands.json")
    assert status == 2 and "new/a.c" in unchecked


@pytest.mark.parametrize("now", ["src/renamed.c", "lib/a.c"])
def test_one_file_has_moved(check, write, now):
    write("src/kept.c", "")
    write(now, FAULT)
    assert check(["src/kept.c", "src/a.c"]) == (2, [now], False)


def test_a_deleted_file_that_hides_no_asm_is_only_noted(check, write):
    write("src/kept.c", "")
    write("tools/unbuilt.c", FAULT)
    assert check(["src/kept.c", "src/a.c"]) == (0, [], True)


def test_a_source_that_is_yet_to_be_generated_is_no_sign(check, write):
    write("kept.c", "")
    write("parser.c", FAULT)
    write("build/CMakeCache.txt", "")
    assert check(["../kept.c", "parser.c"], at="build/compile_commands.json") == (0, [], False)


def test_a_folder_that_the_build_does_not_use_is_no_sign(check, write):
    write("src/a.c", "")
    write("tools/b.c", FAULT)
    assert check(["src/a.c"], "tools") == (0, ["compile_commands.json"], False)


def test_a_named_file_is_checked_all_the_same(check, write):
    write("a.c", FAULT)
    assert check(["a.c"], "a.c", folder="/moved") == (1, [], True)
