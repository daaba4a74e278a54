import io
import os
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from sarif_pydantic import Sarif

import piclint as api
from piclint.languages import LANGUAGES
from support.faults import absolute
from support.tools import compiler, need, run

TOP = Path(__file__).parents[2]
ODD_NAME = "a, b: 100% [x](1)#.c"
I386 = ("--target", "i386")


def test_sarif_loads_and_its_fix_applies(write, piclint):
    text = absolute().replace("int scale", "/* \U0001f600 */ int scale")
    write(ODD_NAME, text)
    write("quiet.c", "// piclint: ignore-file[absolute-address]\n" + absolute())
    outcome = piclint("check", *I386, "--format", "sarif")
    (loaded,) = Sarif.model_validate_json(outcome.out).runs
    assert (outcome.status, [result.rule_id for result in loaded.results]) == (1, ["absolute-address"])
    (document,) = outcome.json["runs"]
    (result,) = document["results"]
    assert "```c" in document["tool"]["driver"]["rules"][result["ruleIndex"]]["help"]["markdown"]
    assert not re.search(r"(?<!\\)[\[\]]", result["message"]["text"])
    location = result["locations"][0]["physicalLocation"]
    uri, region = location["artifactLocation"]["uri"], location["region"]
    assert unquote(uri) == ODD_NAME and re.fullmatch(r"[\w%.]+", uri)
    lines = text.split("\n")
    assert lines[region["startLine"] - 1][region["startColumn"] - 1 : region["endColumn"] - 1] == "gain"
    for change in reversed(result["fixes"][0]["artifactChanges"][0]["replacements"]):
        row, start, end = (
            change["deletedRegion"][key] - 1 for key in ("startLine", "startColumn", "endColumn")
        )
        lines[row] = lines[row][:start] + change["insertedContent"]["text"] + lines[row][end:]
    piclint("check", *I386, "--fix")
    assert Path(ODD_NAME).read_text() == "\n".join(lines) != text


def test_sarif_of_a_binary_and_of_an_unreadable_file(write, piclint, tmp_path):
    write("a.c", absolute())
    run(*compiler("gcc", "i386"), "-c", "-fPIC", "a.c", cwd=tmp_path)
    outcome = piclint("elf", "a.o", "none.o", "--format", "sarif", "--show-code-model")
    (loaded,) = Sarif.model_validate_json(outcome.out).runs
    assert loaded.results[0].locations[0].physical_location.artifact_location.uri == "a.o"
    assert outcome.json["runs"][0]["invocations"][0]["executionSuccessful"] is False


def test_github_annotations_keep_users_text_as_text(write, piclint, tmp_path, monkeypatch):
    write(f"src/{ODD_NAME}", absolute())
    write("src/b\n::error::.c", absolute())
    monkeypatch.chdir(tmp_path / "src")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    first, second, summary = piclint("check", *I386, "--format", "github").out.splitlines()
    _, head, message = first.split("::", 2)
    assert head == (
        "error title=piclint (absolute-address),file=src/a%2C b%3A 100%25 [x](1)#.c"
        ",line=2,endLine=2,col=35,endColumn=39"
    )
    assert "100%25" in message and "%0Ahelp: " in message
    assert ",line=2," in second.split("::")[1] and summary.startswith("piclint: 2 errors")


def test_statistics(write, piclint):
    write("a.c", absolute() + absolute("bias", "shift") + "// piclint: ignore\n")
    outcome = piclint("check", *I386, "--statistics")
    rows = [line.split()[:2] for line in outcome.out.splitlines()[:2]]
    assert (outcome.status, rows) == (1, [["2", "absolute-address"], ["1", "unused-suppression"]])
    first = piclint("check", *I386, "--statistics", "--format", "json").json["statistics"][0]
    assert first == {"rule": "absolute-address", "count": 2, "errors": 2, "fixable": 2}
    assert piclint("check", "--statistics", "--format", "sarif").status == 2


@pytest.mark.parametrize(
    "words", ["--stdin-filename lib/a.c", "- --stdin-filename lib/a.c", "--stdin-filename lib/new.c"]
)
def test_standard_input_takes_the_named_file_s_headers_and_settings(write, check, monkeypatch, words):
    write("lib/piclint.toml", 'targets = ["i386"]')
    write("lib/a.h", '#define NAME "gain"\nextern int gain;\n')
    write("lib/a.c", "")
    write("b.c", absolute())
    text = b'#include "a.h" /* \xe9 */\nint f(int x) { asm("imull " NAME ", %0" : "+r"(x)); return x; }\n'
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    assert [(f["symbol"], f["targets"]) for f in check(words)["findings"]] == [("gain", ["i386"])]


@pytest.mark.parametrize("words", ["- b.c", "- --fix", "--stdin-filename a.c --confirm"])
def test_standard_input_is_refused_where_it_makes_no_sense(piclint, words):
    outcome = piclint("check", *words.split())
    assert outcome.status == 2 and "standard input" in outcome.err


def test_the_api(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (finding,) = api.check_text(absolute(), targets="i386").findings
    assert isinstance(finding, api.Finding)
    assert (finding.rule, finding.severity, finding.place.line) == ("absolute-address", api.Severity.ERROR, 2)
    assert not api.check_text(absolute(), targets=["i386"], link="exe").findings
    report = api.check_paths([write("a.c", absolute()), "none.c"], targets=["i386"])
    assert (len(report.findings), [type(error) for error in report.errors]) == (1, [api.InputError])
    run(*compiler("gcc", "i386"), "-c", "-fPIC", "a.c")
    assert [finding.symbol for finding in api.check_elf("a.o").findings] == ["gain"]
    assert not api.check_elf("a.o", link="exe").findings
    with pytest.raises(ValueError, match="did you mean"):
        api.check_text("", select=["redzone"])
    with pytest.raises(TypeError, match="target"):
        api.check_text("", target="i386")


def test_the_api_manual_s_example_runs(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, printed = re.findall(r"```\w*\n(.*?)```", (TOP / "docs/api.md").read_text(), re.DOTALL)[:2]
    exec(code, {})
    assert capsys.readouterr().out == printed


def test_pre_commit_takes_the_suffixes_that_check_does():
    listed = re.search(r"files: '\\\.\((.*)\)\$'", (TOP / ".pre-commit-hooks.yaml").read_text())[1]
    known = {suffix[1:] for each in LANGUAGES for suffix in each.units + each.fragments}
    assert set(listed.replace("\\", "").split("|")) == known


def test_pre_commit_runs_the_hook_from_a_clone(write, tmp_path):
    """pre-commit installs the hook with pip, so this needs the package index."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHON"))
    }
    environment["PRE_COMMIT_HOME"] = str(tmp_path / "store")

    def git(folder, *words):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        return run(need("git"), *identity, *words, cwd=tmp_path / folder, env=environment).stdout.strip()

    def hook():
        git("project", "add", ".")
        return run(
            sys.executable, "-m", "pre_commit", "run", cwd=tmp_path / "project", env=environment, check=False
        )

    for name in ("server", "grammars", "debhelper"):
        shutil.copytree(TOP / name, tmp_path / "clone" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml", "docs/piclint.1"):
        write(f"clone/{name}", (TOP / name).read_bytes())
    git("clone", "init")
    git("clone", "add", ".")
    git("clone", "commit", "-m", "Release")
    entry = f"{{repo: {tmp_path}/clone, rev: '{git('clone', 'rev-parse', 'HEAD')}', hooks: [id: piclint]}}"
    write("project/.pre-commit-config.yaml", f"repos: [{entry}]")
    write("project/piclint.toml", 'targets = ["i386"]\nexclude = ["vendor/"]')
    write("project/vendor/v.c", absolute())
    write("project/a.c", absolute())
    git("project", "init")
    failed = hook()
    assert failed.returncode == 1 and "a.c:2:" in failed.stdout and "vendor" not in failed.stdout, (
        failed.stdout
    )
    write("project/a.c", "int mended;\n")
    passed = hook()
    assert passed.returncode == 0 and "Passed" in passed.stdout


def test_a_fix_that_cannot_be_written_counts_as_left(write, piclint):
    write("a.c", absolute()).chmod(0o444)
    outcome = piclint("check", "--target", "i386", "--fix", "a.c")
    assert outcome.status == 2 and "Fixed 0 findings in 0 files; 1 left." in outcome.out
