"""A run that is stopped, or meets a full disk, ends with no traceback and loses nothing."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from support.faults import UNITS_FOR_TWO_WORKERS

FAULTY = 'int g;\nvoid f(void) { __asm__("incl g"); }\n'
MODES = pytest.mark.parametrize("mode", ["", "--fix", "--write-baseline known.json"])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def start(write, tmp_path):
    """Starts a check of `tree` in a session of its own. Its pipes close only when its workers have ended."""
    write("tree/a.c", FAULTY)
    write("tree/known.json", "old")
    (tmp_path / "scratch").mkdir()
    variables = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "TMPDIR": f"{tmp_path}/scratch"}

    def process(options, room=None, cache=None, **streams):
        def prepare():
            for number in (signal.SIGINT, signal.SIGHUP):  # `nohup` and a shell's `&` ignore these
                signal.signal(number, signal.SIG_DFL)
            if room is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        return subprocess.Popen(
            # Under a limit on file size, Python would save its bytecode cut short.
            [sys.executable, "-B", "-m", "piclint", "check", "--target", "i386", *options.split()],
            cwd=tmp_path / "tree",
            env=os.environ | variables | ({"XDG_CACHE_HOME": str(cache)} if cache else {}),
            preexec_fn=prepare,
            start_new_session=True,
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )

    return process


def finish(process):
    try:
        out, err = process.communicate(timeout=60)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    return process.returncode, out, err


@pytest.fixture
def midway(write):
    """Has a worker run a shell command halfway through the check, by standing in for nasm."""

    def arrange(command):
        for number in range(UNITS_FOR_TWO_WORKERS):
            write(f"tree/z{number}.c", 'asm("nop");\n')
        write("tree/m.asm", "%use altreg\nbits 32\n")
        script = f"#!/bin/sh\nread -r _ _ _ _ main _ < /proc/$$/stat\n{command}\nexit 1\n"
        write("bin/nasm", script).chmod(0o755)

    return arrange


@MODES
@pytest.mark.parametrize(
    ("command", "status"), [("kill -INT 0", 130), ("kill -TERM $main", 143), ("kill -KILL $main", -9)]
)
def test_a_signal(start, midway, tmp_path, mode, command, status):
    midway(command)
    before = contents(tmp_path / "tree")
    assert finish(start(f"-j2 {mode}")) == (status, "", "")
    assert contents(tmp_path / "tree") == before


@MODES
def test_a_killed_worker_is_an_error_and_is_not_remembered(start, midway, tmp_path, mode):
    midway("kill -KILL $PPID")
    status, _, err = finish(start(f"-j2 {mode}"))
    assert status == 2 and "a worker process was killed" in err and "Traceback" not in err
    assert (tmp_path / "tree/known.json").read_text() == "old"
    assert (tmp_path / "tree/a.c").read_text() == FAULTY
    midway("")
    assert finish(start("-j2"))[0] == 1


@pytest.mark.parametrize(("name", "status"), [("INT", 130), ("TERM", 143), ("HUP", 129)])
def test_a_signal_takes_the_compiler_and_its_folder_along(start, write, tmp_path, name, status):
    write("bin/slow", f"#!/bin/sh\nkill -{name} $PPID\nexec sleep 100\n").chmod(0o755)
    assert finish(start("--confirm --cc slow")) == (status, "", "")
    assert os.listdir(tmp_path / "scratch") == []


@pytest.mark.parametrize("mode", ["--fix", "--write-baseline known.json"])
def test_a_full_disk_leaves_each_file_as_it_was(start, tmp_path, mode):
    before = contents(tmp_path / "tree")
    status, _, err = finish(start(mode, room=20))
    assert status == 2 and err.endswith(": File too large\n") and err.count("\n") == 1
    assert contents(tmp_path / "tree") == before


@pytest.mark.parametrize("mode", ["", "--format json", "--diff"])
def test_a_report_that_does_not_fit_is_an_error(start, tmp_path, monkeypatch, mode):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open(tmp_path / "report", "w") as report:
        status, _, err = finish(start(mode, room=20, stdout=report))
    assert (status, err.splitlines()[-1]) == (2, "piclint: File too large")


def test_a_full_disk_under_the_cache_costs_only_time(start, tmp_path):
    first, second = (finish(start("", room, cache=tmp_path / "cache")) for room in (200, None))
    assert first == second and first[0] == 1 and first[2] == ""


def test_a_closed_pipe_does_not_undo_a_fix(start, tmp_path):
    process = start("--fix")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)
    assert "incl g" not in (tmp_path / "tree/a.c").read_text()


def test_runs_at_once_share_an_empty_cache(start, tmp_path):
    outcomes = [finish(each) for each in [start("", cache=tmp_path / "cache") for _ in range(3)]]
    assert {*outcomes, finish(start("", cache=tmp_path / "cache"))} == {finish(start("--no-cache"))}


def test_every_file_of_the_cache_may_be_damaged(start, tmp_path):
    sound = finish(start("", cache=tmp_path / "cache"))
    for path, data in contents(tmp_path / "cache").items():
        path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert finish(start("", cache=tmp_path / "cache")) == sound


def test_a_working_folder_that_is_gone(piclint, tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir("gone")
    (tmp_path / "gone").rmdir()
    outcome = piclint("check")
    assert (outcome.status, outcome.err) == (2, "piclint: the working folder: No such file or directory\n")


@pytest.mark.parametrize("rest", ["check a.c >&-", "check - <&-", "why <&-"])
def test_a_closed_stream_is_an_error(write, rest):
    write("a.c", FAULTY)
    done = subprocess.run(
        ["sh", "-c", f'"$0" -m piclint {rest}', sys.executable], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "Bad file descriptor" in done.stderr and "Traceback" not in done.stderr
