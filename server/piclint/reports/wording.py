"""Spellings that the output formats share."""

from dataclasses import replace

from piclint.model.findings import BinaryPlace, Finding, Report, Severity
from piclint.model.source import Place
from piclint.model.wording import counted
from piclint.project.files import shown_path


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
    parts = [counted(errors, "error"), counted(len(report.findings) - errors, "warning")]
    if not (report.findings or report.unchecked or report.errors):
        parts = ["no faults found"]
    others = ("unchecked", report.unchecked), ("skipped", report.skipped), ("suppressed", report.suppressed)
    return ", ".join([*parts, *(f"{len(entries):,} {word}" for word, entries in others if entries)])


def summary(report: Report) -> list[str]:
    verdict = tally(replace(report, skipped=[])).replace(f", {len(report.unchecked):,} unchecked", "")
    skipped, unchecked = len(report.skipped), len(report.unchecked)
    counts = f"{report.statements:,} checked, {skipped:,} skipped, {unchecked:,} unchecked"
    hint = "; --verbose lists the last two" if (skipped or unchecked) and not report.is_verbose else ""
    checked = f"Checked {counted(report.statements, 'asm statement')} in {counted(report.files, 'file')}"
    return [f"{checked}: {verdict}.", f"Asm: {counts}{hint}.", *report.notes]


def one_line_summary(report: Report) -> str:
    return printable(" ".join([f"piclint: {tally(report)}.", *report.notes]))
