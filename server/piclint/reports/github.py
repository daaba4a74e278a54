"""`--format github`: workflow commands, which GitHub Actions shows as annotations."""

import os
from typing import TextIO

from piclint.model.findings import Finding, Report
from piclint.model.source import Files, Place
from piclint.project.files import shown_path, slashed
from piclint.reports.wording import finding_location, location, one_line_summary, printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def write_findings(findings: list[Finding], files: Files, out: TextIO) -> None:
    for finding in findings:
        place = finding.place or (Place(finding.binary.binary) if finding.binary else None)
        lines = [f"{finding_location(finding)}: {finding.full_message}"]
        lines += [f"note: {location(related.place)}: {related.message}" for related in finding.related]
        lines += [f"compiler: {finding.confirmation}"] if finding.confirmation else []
        lines += [f"help: {finding.help}"] if finding.help else []
        print(_command(finding.severity, finding.rule, place, lines), file=out)


def write(report: Report, files: Files, out: TextIO) -> None:
    write_findings(report.unprinted, files, out)
    for entry in report.unchecked:
        place = Place(entry.path, entry.line)
        print(_command("notice", "unchecked", place, [f"{location(place)}: {entry.reason}"]), file=out)
    for error in report.errors:
        print(_command("error", "unreadable", Place(error.path), [error.message]), file=out)
    summary = one_line_summary(report)
    print(summary.replace("##[", "## ["), file=out)  # the runner obeys `##[command]` anywhere in a plain line


def _command(level: str, title: str, place: Place | None, lines: list[str]) -> str:
    properties: dict[str, object] = {"title": f"piclint ({title})"}
    if place is not None:
        properties |= {"file": _in_workspace(place.path), "line": place.line, "endLine": place.end_line}
        if place.end_line == place.line:  # GitHub takes columns only within one line
            properties |= {"col": place.column, "endColumn": place.end_column}
    listed = ",".join(
        f"{name}={printable(str(value)).translate(_IN_PROPERTY)}"
        for name, value in properties.items()
        if value
    )
    message = "\n".join(map(printable, lines))
    return f"::{level} {listed}::{message.translate(_IN_MESSAGE)}"


def _in_workspace(path: str) -> str:
    """Annotations count from the repository's top, whichever folder the step runs in."""
    top = os.path.join(os.path.realpath(os.environ.get("GITHUB_WORKSPACE", ".")), "")
    return slashed(shown_path(path.removeprefix(top)))
