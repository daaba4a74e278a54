"""`--format text`: each finding with its source line and a caret, coloured on a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TextIO

from termcolor import colored

from piclint.model.findings import Finding, Omission, Report, Severity
from piclint.model.source import Files, InputError, LimitError, Place, SourceFile
from piclint.reports.wording import finding_location, location, printable, summary

COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
TAB = "    "
# Generated code can put a whole file on one line.
CONTEXT_COLUMNS = 120
FINDINGS_AT_A_GLANCE = 10


class _RecentFiles:
    """Findings in one file come in a row, and it is read once for them."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._last: SourceFile | None = None

    def is_file(self, path: str) -> bool:
        return self._files.is_file(path)

    def read(self, path: str) -> SourceFile:
        if self._last is None or self._last.path != path:
            self._last = self._files.read(path)
        return self._last


def write(report: Report, files: Files, out: TextIO) -> None:
    findings = sorted(report.findings, key=lambda finding: finding.severity is not Severity.ERROR)
    write_findings([finding for finding in findings if finding.identity not in report.printed], files, out)
    if report.is_verbose:
        _write_omissions(report.skipped, "skipped", "blue", out)
    if report.is_verbose or len(report.unchecked) <= FINDINGS_AT_A_GLANCE:
        write_unchecked(report, out)
    if len(findings) > FINDINGS_AT_A_GLANCE:
        counts = Counter(finding.rule for finding in findings)
        print(f"By rule: {', '.join(f'{count:,} {rule}' for rule, count in counts.items())}.", file=out)
    for line in summary(report):
        print(printable(line), file=out)


def write_findings(findings: list[Finding], files: Files, out: TextIO) -> None:
    files = _RecentFiles(files)
    for finding in findings:
        out.write("\n".join(finding_lines(finding, files)) + "\n\n")


def write_unchecked(report: Report, out: TextIO) -> None:
    _write_omissions(report.unchecked, "unchecked", "magenta", out)


def _write_omissions(entries: Sequence[Omission], word: str, colour: str, out: TextIO) -> None:
    for entry in entries:
        lines = f"-{entry.end_line}" if entry.end_line != entry.line else ""
        print(
            bold(word, colour)
            + printable(f": {location(Place(entry.path, entry.line))}{lines}: {entry.reason}"),
            file=out,
        )
    if entries:
        print(file=out)


def finding_lines(finding: Finding, files: Files) -> Iterator[str]:
    colour = COLOURS[finding.severity]
    yield bold(f"{finding.severity}[{finding.rule}]", colour) + bold(f": {finding.message}")
    yield bold("  --> ", "blue") + printable(finding_location(finding))
    if finding.place is not None:
        yield from excerpt(finding.place, finding.label, colour, files)
    for condition in finding.conditions:
        yield _remark("note", f"a fault only if {condition}")
    for related in finding.related:
        yield _remark("note", f"{location(related.place)}: {related.message}")
    if finding.confirmation:
        reason = f": {finding.confirmation_reason}" if finding.confirmation_reason else ""
        yield _remark("compiler", f"{finding.confirmation}{reason}")
    if finding.help:
        yield _remark("help", finding.help)
    for fix in finding.fixes[:1]:
        yield _remark("fix" if fix.safe else "unsafe fix", fix.title)


def excerpt(place: Place, label: str | None, colour: str, files: Files) -> Iterator[str]:
    """The source line, with carets under the place if its columns are known."""
    source = _source(files, place.path)
    if source is None or place.line is None:
        return
    line = source.line(place.line)
    start = (place.column or 1) - 1
    end = place.end_column - 1 if place.end_column and place.end_line == place.line else len(line)
    before, marked, after = (
        printable(p.replace("\t", TAB)) for p in (line[:start], line[start:end], line[end:])
    )
    if len(before) > CONTEXT_COLUMNS:
        before = "..." + before[-CONTEXT_COLUMNS:]
    marked = marked[: 2 * CONTEXT_COLUMNS]
    margin = bold(" " * len(str(place.line)) + " |", "blue")
    yield margin
    yield f"{bold(f'{place.line} |', 'blue')} {before}{marked}{after[:CONTEXT_COLUMNS]}".rstrip()
    if place.column is not None:
        carets = "^" * max(_width(marked), 1) + (f" {label}" if label else "")
        yield f"{margin} {' ' * _width(before)}{bold(carets, colour)}"


def bold(text: str, colour: str | None = None) -> str:
    """termcolor colours only on a terminal, and honours NO_COLOR and FORCE_COLOR."""
    return colored(printable(text), colour, attrs=["bold"])


def _remark(kind: str, text: str) -> str:
    return f"{bold(kind, 'cyan')}: {printable(text)}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # slow to import, and seldom needed

    return int(wcswidth(text))


def _source(files: Files, path: str) -> SourceFile | None:
    with suppress(InputError, LimitError):
        return files.read(path)
    return None
