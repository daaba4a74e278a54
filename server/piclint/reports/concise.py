"""`--format concise`: one line for each finding, as gcc prints, for editors and grep."""

import sys
from typing import TextIO

from piclint.model.findings import Finding, Report
from piclint.model.source import Files, Place
from piclint.reports.wording import finding_location, location, one_line_summary, printable


def write_findings(findings: list[Finding], files: Files, out: TextIO) -> None:
    for finding in findings:
        confirmation = f" ({finding.confirmation})" if finding.confirmation else ""
        message = f"{finding.severity}: {finding.full_message}{confirmation} [{finding.rule}]"
        print(printable(f"{finding_location(finding)}: {message}"), file=out)


def write(report: Report, files: Files, out: TextIO) -> None:
    write_findings(report.unprinted, files, out)
    for word, entries in (("skipped", report.skipped * report.is_verbose), ("unchecked", report.unchecked)):
        for entry in entries:
            print(printable(f"{location(Place(entry.path, entry.line))}: {word}: {entry.reason}"), file=out)
    # The summary goes elsewhere so that every line of the output names a place.
    out.flush()
    print(one_line_summary(report), file=sys.stderr)
