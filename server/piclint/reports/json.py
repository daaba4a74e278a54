"""`--format json`: one object, described in docs/command-line.md."""

import json
from itertools import islice
from typing import Any, TextIO

from piclint.model.findings import Finding, Fix, Omission, Report
from piclint.model.source import Files, Place
from piclint.project.files import shown_path

VERSION = 1


def write(report: Report, files: Files, out: TextIO) -> None:
    dump(document(report), out)


def dump(value: object, out: TextIO) -> None:
    pieces = json.JSONEncoder(indent=2).iterencode(value)
    while batch := "".join(islice(pieces, 10_000)):  # all at once would take far more memory than the report
        out.write(batch)
    out.write("\n")


def document(report: Report) -> dict[str, Any]:
    return {
        "version": VERSION,
        "findings": [_finding(finding, report) for finding in report.findings],
        "suppressed": [_finding(entry.finding, report) | {"by": entry.by} for entry in report.suppressed],
        "unchecked": [_omission(entry) for entry in report.unchecked],
        "skipped": [_omission(entry) for entry in report.skipped],
        "errors": [{"path": shown_path(error.path), "message": error.message} for error in report.errors],
        "summary": {"files": report.files, "statements": report.statements, "notes": report.notes},
    }


def _finding(finding: Finding, report: Report) -> dict[str, Any]:
    fields = {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.full_message,
        "help": finding.help,
        "symbol": finding.symbol,
        **_place(finding.place),
        "targets": finding.targets,
        "link": finding.link,
        "assumed": finding.assumed,
        "when": finding.when,
        "relocation": finding.relocation,
        "related": [_place(related.place) | {"message": related.message} for related in finding.related],
        "fixes": [_fix(fix) for fix in finding.fixes],
    }
    if finding.binary is not None:
        fields |= vars(finding.binary) | {"binary": shown_path(finding.binary.binary)}
    if report.confirmed:
        fields |= {"confirmation": finding.confirmation, "confirmation_reason": finding.confirmation_reason}
    return fields


def _omission(entry: Omission) -> dict[str, Any]:
    return {
        "path": shown_path(entry.path),
        "line": entry.line,
        "end_line": entry.end_line,
        "reason": entry.reason,
    }


def _place(place: Place | None) -> dict[str, Any]:
    if place is None:
        return dict.fromkeys(vars(Place("")))
    return vars(place) | {"path": shown_path(place.path)}


def _fix(fix: Fix) -> dict[str, Any]:
    edits = [vars(edit) | {"path": shown_path(edit.path)} for edit in fix.edits]
    return {"title": fix.title, "safe": fix.safe, "doubt": fix.doubt, "edits": edits}
