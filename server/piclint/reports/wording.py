"""Spellings that the output formats share."""

from piclint.model.findings import BinaryPlace, Finding, Report, Severity
from piclint.model.source import Place
from piclint.model.wording import counted
from piclint.project.paths import shown_path


def printable(text: str) -> str:
    """Keep users' text from acting on a terminal: escapes and undecodable bytes become U+FFFD."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\xa0" else " " if c.isspace() else "\ufffd" for c in text)


def location(place: Place) -> str:
    """`file:line:column`, with as much as is known."""
    numbers = [str(number) for number in (place.line, place.column) if number is not None]
    return ":".join([shown_path(place.path), *numbers])


def finding_location(finding: Finding) -> str:
    """The source place, or failing that the binary."""
    if finding.place is not None:
        return location(finding.place)
    return binary_name(finding.binary) if finding.binary else "piclint"


def binary_name(place: BinaryPlace) -> str:
    return shown_path(place.binary) + (f"({place.member})" if place.member else "")


def tally(report: Report) -> str:
    """Such as `2 errors, 1 warning, 3 unchecked`."""
    errors = sum(finding.severity is Severity.ERROR for finding in report.findings)
    warnings = len(report.findings) - errors
    parts = [counted(errors, "error"), counted(warnings, "warning")]
    if not report.findings:
        complete = not report.unchecked and not report.errors
        parts = ["no faults found" if complete else "no faults found in what could be read"]
    if report.unchecked:
        parts.append(f"{len(report.unchecked):,} unchecked")
    if report.suppressed:
        parts.append(f"{len(report.suppressed):,} suppressed")
    return ", ".join(parts)


def summary(report: Report) -> list[str]:
    checked = f"Checked {counted(report.statements, 'asm statement')} in {counted(report.files, 'file')}"
    return [f"{checked}: {tally(report)}.", *report.notes]


def one_line_summary(report: Report) -> str:
    return printable(" ".join([f"piclint: {tally(report)}.", *report.notes]))
