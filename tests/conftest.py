import gc
import json
from dataclasses import dataclass

import pytest
from hypothesis import settings

from piclint.__main__ import COLLECT_AFTER_OBJECTS
from piclint.cli.main import main
from support.snippets import reported, split_files, take_markers

gc.set_threshold(COLLECT_AFTER_OBJECTS)  # as the command does
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def piclint(tmp_path, monkeypatch, capsys):
    """Runs the command in the test's own folder: `piclint("check", "a.c")`."""
    monkeypatch.chdir(tmp_path)

    def invoke(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return invoke


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes under the test's folder, and returns the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def expect(piclint, write):
    """Checks a snippet's folder, asserts that exactly its markers are reported, and returns the JSON.

    `expect(snippet, "--target i386")`. With `rules`, the findings of other rules are left aside.
    """

    def check(snippet, options="", name="a.c", rules=None):
        expected = []
        for path, marked in split_files(snippet, name).items():
            text, markers = take_markers(path, marked)
            write(path, text)
            expected += markers
        outcome = piclint("check", "--format", "json", *options.split())
        assert outcome.status in (0, 1), outcome.err
        report = outcome.json
        relevant = [finding for finding in report["findings"] if rules is None or finding["rule"] in rules]
        assert sorted(reported(report | {"findings": relevant})) == sorted(expected), outcome.out
        return report

    return check


@pytest.fixture
def database(write, tmp_path):
    """States the flags with which a.c is compiled."""

    def state(flags, cc="gcc"):
        entry = {"directory": str(tmp_path), "file": "a.c", "command": f"{cc} {flags} -c a.c"}
        write("compile_commands.json", json.dumps([entry]))

    return state
