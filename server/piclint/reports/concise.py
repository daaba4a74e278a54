"""`--format concise`: one line for each finding, as gcc prints, for editors and grep."""

import sys
from typing import TextIO

from piclint.model.findings import Report
from piclint.model.source import Files, Place
from piclint.reports.wording import finding_location, location, one_line_summary, printable


def write(report: Report, files: Files, out: TextIO) -> None:
    for finding in report.findings:
        confirmation = f" ({finding.confirmation})" if finding.confirmation else ""
        message = f"{finding.severity}: {finding.full_message}{confirmation} [{finding.rule}]"
        print(printable(f"{finding_location(finding)}: {message}"), file=out)
    for entry in report.unchecked:
        print(printable(f"{location(Place(entry.path, entry.line))}: unchecked: {entry.reason}"), file=out)
    # The summary goes elsewhere so that every line of the output names a place.
    out.flush()
    print(one_line_summary(report), file=sys.stderr)
