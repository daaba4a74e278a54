"""Source snippets with markers under the faulty text.

    __asm__("movl gain, %eax");
    //            ^^^^ error absolute-address

A marker line is `//`, carets, then `error RULE`, `warning RULE` or `unchecked`. It speaks of the nearest
line above that is no marker. A snippet with no marker must be silent. `//- path` starts another file.
"""

import re
from textwrap import dedent

MARKER = re.compile(r"\s*//\s*(\^+) (unchecked|(?:error|warning) [\w-]+)")
HEADING = re.compile(r"^//- (\S+)\n", re.MULTILINE)


def split_files(snippet, name):
    first, *rest = HEADING.split(dedent(snippet).lstrip("\n"))
    return ({name: first} if first.strip() else {}) | dict(zip(rest[::2], rest[1::2], strict=True))


def take_markers(path, text):
    """The text without its marker lines, and what they expect."""
    lines, expected = [], []
    for line in text.split("\n"):
        marker = MARKER.fullmatch(line)
        if marker is None:
            lines.append(line)
        elif marker[2] == "unchecked":
            expected.append(f"{path}:{len(lines)}: unchecked")
        else:
            expected.append(f"{path}:{len(lines)}:{marker.start(1) + 1}-{marker.end(1) + 1}: {marker[2]}")
    return "\n".join(lines), expected


def reported(report):
    """A JSON report in the words of `take_markers`."""
    findings = [
        f"{f['path']}:{f['line']}:{f['column']}-{f['end_column']}: {f['severity']} {f['rule']}"
        for f in report["findings"]
    ]
    return findings + [f"{entry['path']}:{entry['line']}: unchecked" for entry in report["unchecked"]]
