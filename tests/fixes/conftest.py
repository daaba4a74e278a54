from textwrap import dedent

import pytest

from support.snippets import split_files


@pytest.fixture
def fixed(piclint, write):
    """Runs --fix on a snippet, checks that a second run changes nothing, and returns the files' new texts.

    A snippet of one file gives a plain text.
    """

    def fix(snippet, options="--target i386", name="a.c"):
        paths = {path: write(path, text) for path, text in split_files(snippet, name).items()}
        runs = []
        for _ in range(2):
            outcome = piclint("check", "--fix", *options.split())
            assert outcome.status in (0, 1), outcome.err
            assert "took back" not in outcome.out
            runs.append({name: path.read_bytes().decode() for name, path in paths.items()})
        assert runs[0] == runs[1]
        return runs[0] if len(paths) > 1 else runs[0][name]

    return fix


@pytest.fixture
def rewrites_to(fixed):
    def check(before, after, *options, **named):
        assert fixed(before, *options, **named) == dedent(after).lstrip("\n")

    return check


@pytest.fixture
def findings(piclint, write):
    def check(snippet, options="--target i386", name="a.c"):
        for path, text in split_files(snippet, name).items():
            write(path, text)
        report = piclint("check", "--format", "json", *options.split()).json
        assert not report["unchecked"]
        return report["findings"]

    return check
