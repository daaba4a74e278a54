"""A database that describes some other tree must not make this one look clean."""

import json

import pytest


@pytest.mark.parametrize("entries", [[], [{"directory": "/moved", "file": "a.c", "command": "gcc -c a.c"}]])
def test_a_database_that_names_no_file_here_is_unchecked(piclint, write, entries):
    write("a.c", 'asm("incl count");\n')
    write("compile_commands.json", json.dumps(entries))
    report = piclint("check", "--format", "json").json
    assert [entry["path"] for entry in report["unchecked"]] == ["compile_commands.json"]
