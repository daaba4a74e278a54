"""The files and folders of `cases/reading`, each of which says in a comment how it is checked.

A faulty case marks its line BAD, and one named `*_ok` is correct. With the rule `unchecked`, it must
be listed. In a compile database, @DIR@ stands for the case's folder.
"""

import re
from pathlib import Path

import pytest

from support.tools import need

CASES = sorted((Path(__file__).parent / "cases/reading").iterdir())
HEADER = re.compile(r"(?:target: (\S+); link: (\w+)|args:([^;\n]*)); rule: ([\w-]+)")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(piclint, write, tmp_path, case):
    if "nasm" in case.name:
        need("nasm")
    texts = {path.name: path.read_text() for path in (case.iterdir() if case.is_dir() else [case])}
    target, link, options, rule = HEADER.search("\n".join(texts.values())).groups()
    marked = set()
    for name, text in texts.items():
        write(name, text.replace("@DIR@", str(tmp_path)))
        marked |= {(name, n, rule) for n, line in enumerate(text.split("\n"), 1) if "/* BAD */" in line}
    words = ["--target", target, "--link", link] if target else options.split()
    report = piclint("check", "--format=json", *words, ".").json
    if rule == "unchecked":
        assert report["unchecked"] or report["skipped"]
        return
    assert report["unchecked"] == []
    serious = [each for each in report["findings"] if each["severity"] == "error" or each["rule"] == rule]
    assert {(each["path"], each["line"], each["rule"]) for each in serious} == marked
