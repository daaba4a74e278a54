import json
import shutil
from pathlib import Path

import pytest

from support.faults import absolute
from support.tools import compiler, run

I386 = "--target i386"
COMPARED = I386 + " --baseline known.json"
SAME_LINE = '  __asm__("imull gain, %0" : "+r"(x));\n'


@pytest.fixture
def accept(piclint):
    def write_baseline(options=I386, command="check"):
        outcome = piclint(command, *options.split(), "--write-baseline", "known.json")
        assert (outcome.status, outcome.out) == (0, "")

    return write_baseline


def test_only_a_new_fault_fails(write, accept, check, found):
    first, second = absolute(), absolute("bias", "shift")
    write("src/a.c", first + second)
    accept()
    moved = "\n/* new */\n" + second.replace("return x; }", "return x;   } // old") + "\t" + first
    write("src/a.c", moved.replace("\n", "\r\n"))
    report = check(COMPARED)
    assert (report["status"], [f["by"] for f in report["suppressed"]]) == (0, ["baseline"] * 2)
    write("src/a.c", absolute("gain", "fresh") + moved)
    write("src/more/a.c", first)
    assert found(COMPARED) == ["src/a.c:2:absolute-address", "src/more/a.c:2:absolute-address"]
    assert found(COMPARED + " src/more/a.c") == ["src/more/a.c:2:absolute-address"]


@pytest.mark.parametrize("position", range(4))
def test_a_copy_of_a_known_line_is_the_one_reported(write, accept, found, position):
    def function(name):
        return f'int {name}(int x) {{\n{SAME_LINE}  return x + sizeof "{name}";\n}}\n'

    functions = [function(name) for name in "abc"]
    write("a.c", "extern int gain;\n" + "".join(functions))
    accept()
    functions.insert(position, function("fresh"))
    write("a.c", "extern int gain;\n" + "".join(functions))
    assert found(COMPARED) == [f"a.c:{3 + 4 * position}:absolute-address"]


@pytest.mark.parametrize("is_repository", [False, True])
def test_the_checkout_may_move_and_be_checked_from_anywhere(
    write, accept, found, tmp_path, monkeypatch, is_repository
):
    write("one/src/a.c", absolute())
    if is_repository:
        write("one/.git/HEAD", "")
    accept(I386 + " one")
    assert str(tmp_path) not in (tmp_path / "known.json").read_text()
    shutil.move(tmp_path / "one", tmp_path / "two")
    for folder in (".", "two", "two/src"):
        monkeypatch.chdir(tmp_path / folder)
        assert found(f"{I386} --baseline {tmp_path}/known.json") == []
    assert found(I386) == ["a.c:2:absolute-address"]


def test_the_file_is_sorted_and_the_same_each_time(write, accept, tmp_path):
    write("piclint.toml", 'baseline = "known.json"')
    write("b.c", absolute("z", "f") + absolute("y", "g"))
    write("a.c", absolute() + absolute("quiet", "h").rstrip() + " // piclint: ignore[absolute-address]\n")
    accept()
    text = (tmp_path / "known.json").read_text()
    rows = [(row["path"], row["symbol"]) for row in json.loads(text)["findings"]]
    assert rows == [("a.c", "gain"), ("b.c", "y"), ("b.c", "z")]
    accept(I386 + " b.c a.c")
    assert (tmp_path / "known.json").read_text() == text


def test_settings_name_it_and_a_flag_sets_it_aside(write, accept, found):
    write("a.c", absolute())
    write("piclint.toml", 'baseline = "known.json"')
    accept()
    assert (found(I386), found(I386 + " --no-baseline")) == ([], ["a.c:2:absolute-address"])


def test_mended_faults_are_counted_only_where_piclint_looked(write, accept, check):
    write("a.c", absolute())
    write("b.c", absolute())
    accept()
    write("a.c", "")
    assert "1 of the baseline's findings" in check(COMPARED)["summary"]["notes"][-1]
    assert "baseline" not in " ".join(check(COMPARED + " b.c")["summary"]["notes"])


def test_an_unreadable_input_leaves_the_baseline_alone(write, piclint):
    path = write("known.json", "old")
    assert piclint("check", "none.c", "--write-baseline", path).status == 2
    assert path.read_text() == "old"
    assert piclint("check", "--write-baseline", "none/known.json").status == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not a baseline"),
        ("[]", "not a baseline"),
        ('{"version": 1, "findings": [{"rule": 1}]}', "not a baseline"),
        ('{"version": 2}', "needs a newer piclint"),
    ],
)
def test_a_broken_baseline_is_refused(write, piclint, text, said):
    write("a.c", absolute())
    write("known.json", text)
    outcome = piclint("check", *COMPARED.split())
    assert outcome.status == 2 and "known.json: " in outcome.err and said in outcome.err


@pytest.fixture
def build(write, tmp_path):
    def invoke(text, words):
        write("a.c", text)
        run(*compiler("gcc", "i386"), "-O2", "-fPIC", "a.c", *words.split(), cwd=tmp_path)

    return invoke


@pytest.mark.parametrize(
    ("words", "old", "new"), [("-c -o", "a.o", "a.o"), ("-shared -o", "liba.so.1.0", "liba.so.1.1")]
)
def test_binaries(build, accept, piclint, tmp_path, words, old, new):
    build(absolute(), f"-g {words} {old}")
    accept(old, "elf")
    (tmp_path / old).unlink()
    build("int pad(int x) { return x * 7; }\n" + absolute(), f"{words} {new}")
    assert piclint("elf", new, "--baseline", "known.json").status == 0
    build(absolute("gain", "fresh") + absolute(), f"{words} {new}")
    outcome = piclint("elf", new, "--baseline", "known.json", "--format", "json")
    assert (outcome.status, [f["function"] for f in outcome.json["findings"]]) == (1, ["fresh"])


def test_the_first_release_s_baseline_of_binaries_still_opens(build, piclint):
    build(absolute(), "-c")
    assert piclint("elf", "a.o").status == 1
    assert piclint("elf", "a.o", "--baseline", Path(__file__).parent / "stored/baseline-1.json").status == 0


def test_an_entry_that_holds_its_line_s_comment_still_matches(write, found):
    line = absolute().splitlines()[1] + " /* blue */"
    entry = {"path": "a.c", "rule": "absolute-address", "symbol": "gain", "code": line}
    write("a.c", f"extern int gain;\n{line}\n")
    write("known.json", json.dumps({"version": 1, "findings": [entry]}))
    assert found("--target i386") and not found("--target i386 --baseline known.json")
