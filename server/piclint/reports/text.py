"""`--format text`: each finding with its source line and a caret, coloured on a terminal."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TextIO

from termcolor import colored

from piclint.model.findings import Finding, Omission, Report, Severity, Skipped
from piclint.model.source import Files, InputError, LimitError, Place, Read
from piclint.reports.wording import finding_location, location, printable, summary

COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
TAB = "    "
# Generated code can put a whole file on one line.
CONTEXT_COLUMNS = 120
FINDINGS_AT_A_GLANCE = 10
MIN_SHARING_A_CAUSE = 4
PLACES_OF_A_CAUSE = 8


def write(report: Report, files: Files, out: TextIO) -> None:
    findings = sorted(report.findings, key=lambda finding: finding.severity is not Severity.ERROR)
    unprinted = [finding for finding in findings if finding.identity not in report.printed]
    _write_groups([[each] for each in unprinted] if report.is_verbose else _by_cause(unprinted), files, out)
    if report.is_verbose:
        write_skipped(report.skipped, out)
    if report.is_verbose or len(report.unchecked) <= FINDINGS_AT_A_GLANCE:
        write_unchecked(report, out)
    if len(findings) > FINDINGS_AT_A_GLANCE:
        counts = Counter(finding.rule for finding in findings)
        print(f"By rule: {', '.join(f'{count:,} {rule}' for rule, count in counts.items())}.", file=out)
    for line in summary(report):
        print(printable(line), file=out)


def write_skipped(skipped: list[Skipped], out: TextIO) -> None:
    _write_omissions(skipped, "skipped", "blue", out)


def write_findings(findings: list[Finding], files: Files, out: TextIO) -> None:
    _write_groups([[each] for each in findings], files, out)


def _write_groups(groups: list[list[Finding]], files: Files, out: TextIO) -> None:
    read = lru_cache(maxsize=1)(files.read)  # findings in one file come in a row
    for group in groups:
        lines = _cause_lines(group, read) if group[1:] else finding_lines(group[0], read)
        out.write("\n".join(lines) + "\n\n")


def _by_cause(findings: list[Finding]) -> list[list[Finding]]:
    """Each group stands where its first finding would."""
    keys = [(f.cause, f.severity, f.confirmation) if f.cause else None for f in findings]
    counts = Counter(filter(None, keys))
    groups: dict[object, list[Finding]] = defaultdict(list)
    for number, (key, finding) in enumerate(zip(keys, findings, strict=True)):
        groups[key if key and counts[key] >= MIN_SHARING_A_CAUSE else number].append(finding)
    return list(groups.values())


def _cause_lines(group: list[Finding], read: Read) -> Iterator[str]:
    first, *others = group
    assert first.cause is not None
    yield from finding_lines(replace(first, help=None, fixes=()), read)
    places = ", ".join(map(finding_location, others[:PLACES_OF_A_CAUSE]))
    more = f" and {len(others) - PLACES_OF_A_CAUSE:,} more" if others[PLACES_OF_A_CAUSE:] else ""
    yield _remark("cause", f"{first.cause.fact}, which makes {len(group):,} {first.severity}s")
    yield _remark("note", f"the others are at {places}{more}; --verbose shows each with its own repair")
    yield _remark("help", first.cause.cure)


def write_unchecked(report: Report, out: TextIO) -> None:
    _write_omissions(report.unchecked, "unchecked", "magenta", out)


def _write_omissions(entries: Sequence[Omission], word: str, colour: str, out: TextIO) -> None:
    for entry in entries:
        lines = f"-{entry.end_line}" if entry.end_line != entry.line else ""
        where = location(Place(entry.path, entry.line)) + lines
        print(bold(word, colour) + printable(f": {where}: {entry.reason}"), file=out)
    if entries:
        print(file=out)


def finding_lines(finding: Finding, read: Read) -> Iterator[str]:
    colour = COLOURS[finding.severity]
    yield bold(f"{finding.severity}[{finding.rule}]", colour) + bold(f": {finding.message}")
    yield bold("  --> ", "blue") + printable(finding_location(finding))
    if finding.place is not None:
        yield from excerpt(finding.place, finding.label, colour, read)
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


def excerpt(place: Place, label: str | None, colour: str, read: Read) -> Iterator[str]:
    """The source line, with carets under the place if its columns are known."""
    if place.line is None:
        return
    try:
        line = read(place.path).line(place.line)
    except (InputError, LimitError):
        return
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
    """termcolor honours NO_COLOR, but Debian 12's would colour a pipe too."""
    is_wanted = sys.stdout.isatty() or "FORCE_COLOR" in os.environ
    return colored(printable(text), colour, attrs=["bold"]) if is_wanted else printable(text)


def _remark(kind: str, text: str) -> str:
    return f"{bold(kind, 'cyan')}: {printable(text)}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # slow to import, and seldom needed

    return int(wcswidth(text))
