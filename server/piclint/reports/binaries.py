"""The output of `piclint elf`. Its text is grouped by file, symbol and line, so that it stays short."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TextIO

from piclint.binary.debian import TAG
from piclint.binary.report import BinaryReport
from piclint.model.findings import Finding
from piclint.model.source import Files
from piclint.model.wording import counted
from piclint.project.files import shown_path
from piclint.reports.json import document, dump
from piclint.reports.text import COLOURS, bold, excerpt, write_skipped, write_unchecked
from piclint.reports.wording import binary_name, location, printable, tally

MAX_MEMBERS = 10  # of an archive or package; the others get one line each
MAX_SYMBOLS = 10  # for each file
MAX_PLACES = 3  # for each symbol


def write(report: BinaryReport, files: Files, out: TextIO) -> None:
    write_code_models(report, out)
    shortened = False
    members: Counter[str] = Counter()
    for findings in _grouped(report.findings, _file):
        groups = sorted(_grouped(findings, _fault), key=lambda group: (group[0].severity, -len(group)))
        lines = _file_lines(findings, groups, files)
        assert findings[0].binary is not None
        container = findings[0].binary.binary
        members[container] += 1
        is_brief = members[container] > MAX_MEMBERS
        print(*([next(lines)] if is_brief else [*lines, ""]), sep="\n", file=out)
        shortened |= is_brief or len(groups) > MAX_SYMBOLS
    write_skipped(report.skipped, out)
    write_unchecked(report, out)
    kinds = [(report.linked, "linked file"), (report.objects, "object")]
    checked = " and ".join(counted(count, noun) for count, noun in kinds if count) or "0 files"
    print(f"Checked {checked}: {tally(report)}.", file=out)
    for note in report.notes + ["--format concise or json lists every relocation."] * shortened:
        print(printable(note), file=out)


def write_code_models(report: BinaryReport, out: TextIO) -> None:
    for place, model in report.code_models or ():
        print(printable(f"{binary_name(place)}: {model or 'unknown'} code model"), file=out)


def write_json(report: BinaryReport, out: TextIO) -> None:
    """The common document, and the objects' code models if they were asked for."""
    fields = document(report)
    if report.code_models is not None:
        fields["objects"] = [
            {"binary": shown_path(place.binary), "member": place.member, "code_model": model or "unknown"}
            for place, model in report.code_models
        ]
    dump(fields, out)


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[key(finding)].append(finding)
    return list(groups.values())


def _file(finding: Finding) -> Hashable:
    assert finding.binary is not None
    return finding.binary.binary, finding.binary.member


def _fault(finding: Finding) -> Hashable:
    return finding.rule, finding.severity, finding.message


def _place(finding: Finding) -> Hashable:
    assert finding.binary is not None
    return finding.place, finding.binary.function


def _file_lines(findings: list[Finding], groups: list[list[Finding]], files: Files) -> Iterator[str]:
    count = sum(finding.relocation is not None for finding in findings)
    noun = "text relocation" if findings[0].rule == "text-relocation" else "faulty relocation"
    facts = [*findings[0].targets, *([counted(count, noun)] if count else [])]
    assert findings[0].binary is not None
    yield f"{bold(binary_name(findings[0].binary))}: {', '.join(facts)}"
    shown, rest = groups[:MAX_SYMBOLS], groups[MAX_SYMBOLS:]
    for advice in dict.fromkeys(group[0].help for group in shown):
        for group in shown:
            if group[0].help == advice:
                yield from _group_lines(group, files)
        if advice:
            yield f"{bold('help', 'cyan')}: {printable(advice)}"
    if rest:
        names = list(dict.fromkeys(group[0].symbol for group in rest if group[0].symbol))
        listed = f", for {', '.join(names[:MAX_SYMBOLS])}" if names else ""
        more = f" and {counted(len(names) - MAX_SYMBOLS, 'other symbol')}" if names[MAX_SYMBOLS:] else ""
        yield printable(f"... and {sum(map(len, rest)):,} more{listed}{more}")


def _group_lines(group: list[Finding], files: Files) -> Iterator[str]:
    first = group[0]
    colour = COLOURS[first.severity]
    yield bold(f"{first.severity}[{first.rule}]", colour) + bold(f": {first.message}")
    places = _grouped(group, _place)
    for findings in places[:MAX_PLACES] if first.relocation else []:
        yield bold("  --> ", "blue") + printable(_describe(findings))
        if findings[0].place is not None:
            yield from excerpt(findings[0].place, None, colour, files.read)
    if rest := places[MAX_PLACES:]:
        yield f"      and {sum(map(len, rest)):,} more in {counted(len(rest), 'other place')}"
    for condition in first.conditions:
        yield f"{bold('note', 'cyan')}: a fault only if {printable(condition)}"


def _describe(findings: list[Finding]) -> str:
    """Such as `a.c:7 in scale: 2 of R_386_32, from .text+0x1c`."""
    place, binary = findings[0].place, findings[0].binary
    assert binary is not None and binary.offset is not None
    is_linked = findings[0].rule == "text-relocation"
    offset = f"{binary.offset:#x}" if is_linked else f"{binary.section}+{binary.offset:#x}"
    types = " and ".join(dict.fromkeys(finding.relocation or "" for finding in findings))
    detail = f"{len(findings):,} of {types}, from {offset}" if findings[1:] else f"{types} at {offset}"
    where = [*([location(place)] if place else []), *([f"in {binary.function}"] if binary.function else [])]
    return f"{' '.join(where)}: {detail}" if where else detail


def write_lintian(report: BinaryReport, out: TextIO) -> None:
    """The lines that lintian would print for its text relocation tag."""
    for tag in sorted(report.tags):
        if not tag.overridden:
            kind = " udeb" if tag.is_udeb else ""
            print(printable(f"E: {tag.package}{kind}: {TAG} [{tag.path}]"), file=out)
    out.flush()
    for entry in report.unchecked:
        print(printable(f"piclint: {shown_path(entry.path)}: unchecked: {entry.reason}"), file=sys.stderr)
