import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.faults import absolute, relative
from support.tools import compiler, run

STORED = Path(__file__).parent / "stored"
I386 = 'targets = ["i386"]\n'
FAULT = "a.c:2:absolute-address"


def test_the_nearest_file_decides_from_any_working_folder(write, found, tmp_path, monkeypatch):
    write("piclint.toml", I386)
    write("tools/piclint.toml", I386 + 'link = "exe"\nexclude = ["old.c"]')
    write("tools/old.c", '#error\nvoid f(void) { asm("frobnicate"); }')
    write("lib/a.c", absolute())
    write("tools/a.c", absolute())
    assert found() == ["lib/" + FAULT]
    monkeypatch.chdir(tmp_path / "lib")
    assert found() == found("a.c") == [FAULT]
    assert found("../tools") == []


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ('link = "exe"', "", []),
        ('link = "exe"', "--link shared", [FAULT]),
        ('link = "exe"', "--isolated", [FAULT]),
        ('ignore = ["absolute-address"]', "", []),
        ('ignore = ["absolute-address"]', "--select absolute-address", [FAULT]),
        ('ignore = ["absolute-address"]', "--extend-select absolute-address", [FAULT]),
        ('select = ["red-zone"]', "", []),
        ("select = []", "", []),
        ('select = ["all"]', "--ignore undeclared-memory,absolute-address", []),
        ("", "--select red-zone --select absolute-address", [FAULT]),
        ('define = ["gain=1", "OFF"]', "", []),
        ('define = ["OFF"]', "-UOFF", [FAULT]),
        ('exclude = ["./a.c"]', "", []),
        ('exclude = ["*.c", "!./a.c"]', "", [FAULT]),
        ('link = "EXE"', "", []),
        ('baseline = ""', "", [FAULT]),
        ('define = ["F(x)=x", "OFF="]', "", []),
        ('exclude = ["a.c"]', "a.c", [FAULT]),
        ('exclude = ["a.c"]', "a.c --force-exclude", []),
        ('[[overrides]]\npaths = ["a.c"]\nlink = "exe"', "", []),
        ('[[overrides]]\npaths = ["b.c"]\nlink = "exe"', "", [FAULT]),
        ('[[overrides]]\npaths = ["*.c"]\nlink = "exe"', "--link pie", [FAULT]),
        (
            '[[overrides]]\npaths = ["*"]\nlink = "exe"\n[[overrides]]\npaths = ["a.c"]\nlink = "pie"',
            "",
            [FAULT],
        ),
    ],
)
def test_layers(write, found, text, flags, expected):
    write("piclint.toml", "\ufeff" + (I386 + text).replace("\n", "\r\n"))
    write("a.c", "#ifndef OFF\n" + absolute().replace("\n", " ") + "\n#endif\n")
    assert found(flags) == expected


def test_a_flag_undoes_symbolic(write, found):
    write("piclint.toml", 'targets = ["amd64"]\nsymbolic = true')
    write("a.c", relative())
    assert found() == []
    assert found("--no-symbolic") == ["a.c:2:preemptible-reference"]


def test_an_override_for_a_header_holds_in_the_units_that_include_it(write, check):
    write("piclint.toml", I386 + '[[overrides]]\npaths = ["vendor/"]\nignore = ["absolute-address"]')
    write("vendor/v.h", absolute())
    write("a.c", '#include "vendor/v.h"\n' + absolute("other", "own"))
    report = check()
    assert [f["symbol"] for f in report["findings"]] == ["other"]
    assert [(f["symbol"], f["by"]) for f in report["suppressed"]] == [("gain", "override")]


def test_an_override_turns_a_rule_on_for_a_header_alone(write, check):
    write(
        "piclint.toml",
        I386 + 'select = []\n[[overrides]]\npaths = ["*.h"]\nextend-select = ["absolute-address"]',
    )
    write("v.h", absolute())
    write("a.c", '#include "v.h"\n' + absolute("other", "own"))
    report = check()
    assert ([f["symbol"] for f in report["findings"]], report["suppressed"]) == (["gain"], [])


def test_severity_decides_the_exit_status(write, check):
    write("a.c", absolute())
    write("piclint.toml", I386)
    assert check()["status"] == 1
    write("piclint.toml", I386 + '[severity]\nabsolute-address = "warning"')
    report = check()
    assert (report["status"], report["findings"][0]["severity"]) == (0, "warning")


@pytest.mark.parametrize(
    "script",
    [
        "{ global: api_*; local: *; };",
        "V1 { global: api_*; /* lib_a; */ };\nV2 { global: lib_b; # lib_a;\n local: *; } V1;",
        "{ global: *; local: api_b; lib_*; };",
        '{ global: extern "C" { api_a; "lib_a" }; local: *; };',
        "{ global: api_a; };",
    ],
)
def test_a_version_script_is_read_as_the_linker_reads_it(write, check, tmp_path, script):
    names = ["api_a", "api_b", "lib_a", "lib_b"]
    write("piclint.toml", 'targets = ["x86-64"]\nversion-script = "exports.map"')
    write("exports.map", script)
    write("a.c", "".join(relative(name, f"use_{name}") for name in names))
    write("plain.c", f"int {', '.join(names)};")
    run(*compiler("gcc", "x86-64"), "-shared", "-Wl,--version-script=exports.map", "plain.c", cwd=tmp_path)
    exported = run("nm", "-D", "a.out", cwd=tmp_path).stdout
    assert [f["symbol"] for f in check("a.c")["findings"]] == [name for name in names if name in exported]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('target = ["i386"]', "unknown key `target`; did you mean `targets`?"),
        ('cc = "gcc"', "unknown key `cc`"),
        ('ignore = ["absolute-adress"]', "did you mean `absolute-address`?"),
        ('[severity]\nred-zone = "fatal"', "not one of error, warning"),
        ('link = "static"', "`link`: 'static' is not one of shared, pie, exe"),
        ('targets = ["vax"]', "unknown target"),
        ("symbolic = 1", "true or false"),
        ("define = [1]", "list of strings"),
        ('define = ["-DFAST"]', 'write "NAME" or "NAME=VALUE"'),
        ('define = ["WIDTH = 8"]', "is not a macro"),
        ('exclude = ["../vendor"]', "cannot lead out"),
        ("exclude = ['vendor\\old']", "with `/` between"),
        ('[severity]\nred-zone = "off"', "list it under `ignore`"),
        ('[severity]\nlink = "exe"', "`link` does not belong in this table"),
        ('[[overrides]]\npaths = ["a"]\nexclude = ["b"]', "`exclude` does not belong in this table"),
        ("link =\n", "line 1"),
        ('version-script = "none.map"', "none.map: No such file"),
        ('[overrides]\npaths = ["a"]', "[[overrides]]"),
        ('[[overrides]]\nlink = "exe"', "override 1: it needs `paths`"),
        ('[[overrides]]\npath = ["a"]', "did you mean `paths`?"),
    ],
)
def test_a_mistake_is_named_with_its_file(write, piclint, text, said):
    write("lib/piclint.toml", text)
    write("lib/a.c", absolute())
    outcome = piclint("check")
    assert outcome.status == 2
    assert outcome.err.startswith("piclint: lib/piclint.toml: ") and said in outcome.err


def test_a_mistyped_rule_in_a_flag_gets_a_suggestion(piclint):
    outcome = piclint("check", "--ignore", "redzone")
    assert outcome.status == 2 and "did you mean `red-zone`?" in outcome.err


KEYS = [line.split()[0] for line in (STORED / "piclint.toml").read_text().splitlines() if " = " in line]
VALUES = st.recursive(
    st.booleans() | st.integers() | st.text("a*![/\\.\0", max_size=4), st.lists, max_leaves=3
)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([*KEYS, "severity", "overrides"]), VALUES)
def test_any_value_is_taken_or_refused(write, piclint, key, value):
    write("a.c", "")
    write("piclint.toml", f"{key} = {json.dumps(value)}")
    outcome = piclint("check")
    assert outcome.status == 0 or (outcome.status == 2 and outcome.err.startswith("piclint: "))


@pytest.fixture
def first_release(write, tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    write("exports.map", "{ global: api_*; local: *; };")
    write("a.c", absolute() + absolute("fresh", "other"))
    write("vendor/a.c", absolute())
    write("tools/a.c", absolute())
    write("tools/flags.json", json.dumps([{"directory": ".", "file": "a.c", "command": "gcc -DTOOL -c a.c"}]))


def test_the_first_release_s_files_still_open(first_release, check):
    report = check()
    assert [(f["symbol"], f["severity"]) for f in report["findings"]] == [("fresh", "warning")]
    assert [(f["path"], f["by"]) for f in report["suppressed"]] == [("a.c", "baseline")]


def test_show_settings_says_where_each_part_came_from(first_release, piclint):
    outcome = piclint("check", "--show-settings", "tools/a.c", "--oldest-gcc", "9")
    assert outcome.status == 0
    assert {
        "targets i386 (piclint.toml)",
        "link exe (piclint.toml, override 1)",
        "oldest-gcc 9 (command line)",
        "macros -DTOOL=1 (tools/flags.json)",
        "macros -DFAST=1 -DWIDTH=8 -USLOW (piclint.toml)",
        "include headers (piclint.toml)",
        "rules absolute-address pic-register unused-suppression (piclint.toml)",
    } <= {" ".join(line.split()) for line in outcome.out.splitlines()}


def test_show_settings_admits_its_guesses(write, piclint):
    write("a.c", "")
    parts = piclint("check", "--show-settings", "a.c", "--format", "json").json["builds"][0]
    assert [part["origin"] for part in parts[:2]] == ["guessed", "assumed"]
    assert piclint("check", "--show-settings", "none.c").status == 2


def test_an_excluded_folder_is_checked_when_it_is_named(write, found):
    write("piclint.toml", I386 + 'exclude = ["vendor/"]')
    write("vendor/deep/a.c", absolute())
    assert found() == found("vendor --force-exclude") == []
    assert found("vendor") == found("vendor/deep") == ["vendor/deep/" + FAULT]


def test_paths_may_be_absolute_or_start_at_home(write, found, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write("home/sdk/on.h", "#define ON 1\n")
    write("piclint.toml", I386 + f'include = ["~/sdk"]\nexclude = ["{tmp_path.resolve()}/vendor"]')
    write("a.c", "#include <on.h>\n#if ON\n" + absolute() + "#endif\n")
    write("vendor/a.c", absolute())
    assert found("--fail-on unchecked") == ["a.c:4:absolute-address"]


def test_show_settings_says_that_a_file_is_excluded(first_release, piclint):
    assert "\nexcluded " in piclint("check", "--show-settings", "vendor/a.c").out
    assert "\nexcluded " not in piclint("check", "--show-settings", "a.c").out
