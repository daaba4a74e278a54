"""`--format lintian`: the lines that lintian would print for its text relocation tag."""

import sys
from typing import TextIO

from piclint.binary.debian import TAG
from piclint.binary.sweep import BinaryReport
from piclint.project.paths import shown_path
from piclint.reports.wording import printable


def write(report: BinaryReport, out: TextIO) -> None:
    for tag in sorted(report.tags):
        if not tag.overridden:
            kind = " udeb" if tag.is_udeb else ""
            print(printable(f"E: {tag.package}{kind}: {TAG} [{tag.path}]"), file=out)
    out.flush()
    for entry in report.unchecked:
        print(printable(f"piclint: {shown_path(entry.path)}: unchecked: {entry.reason}"), file=sys.stderr)
