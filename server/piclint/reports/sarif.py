"""`--format sarif`: SARIF 2.1.0, for code scanning."""

import os
from collections import defaultdict
from functools import cache
from inspect import cleandoc
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from piclint import __version__
from piclint.model.findings import Finding, Fix, Report
from piclint.model.source import Files, Place, Read
from piclint.project.files import shown_path, slashed
from piclint.reports.json import dump
from piclint.reports.reference import rule_markdown
from piclint.reports.wording import printable
from piclint.rules import RULES
from piclint.rules.base import Rule

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
ROOT = "%SRCROOT%"
# In a message, `[text](1)` is a link. Braces are placeholders only where it has arguments, and none does.
_LITERAL = str.maketrans({"[": "\\[", "]": "\\]"})
_RULE_INDEX = {name: index for index, name in enumerate(RULES)}

Json = dict[str, Any]


def write(report: Report, files: Files, out: TextIO) -> None:
    read = cache(files.read)
    # GitHub ignores `suppressions`, and would open an alert for each suppressed finding.
    results = [_result(finding, read) for finding in report.findings]
    notifications = [
        *(_notification("error", error.message, Place(error.path)) for error in report.errors),
        *(
            _notification("warning", f"unchecked: {u.reason}", Place(u.path, u.line))
            for u in report.unchecked
        ),
        *({"level": "note", "message": _message(note)} for note in report.notes),
    ]
    run = {
        "tool": {
            "driver": {"name": "piclint", "version": __version__, "rules": list(map(_rule, RULES.values()))}
        },
        "invocations": [
            {"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}
        ],
        "originalUriBaseIds": {ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    dump({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, out)


def _rule(rule: Rule) -> Json:
    explanation = cleandoc(rule.explanation)
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(explanation.partition("\n\n")[0].split())},
        "help": {"text": explanation, "markdown": rule_markdown(rule)},
        "defaultConfiguration": {"enabled": True},
    }


def _result(finding: Finding, read: Read) -> Json:
    binary = finding.binary
    place = finding.place or (binary and Place(binary.binary))
    properties = {"symbol": finding.symbol, "targets": finding.targets, "link": finding.link}
    properties |= {"relocation": finding.relocation, "confirmation": finding.confirmation}
    details = vars(binary) | {"binary": shown_path(binary.binary)} if binary else {}
    return {
        "ruleId": finding.rule,
        "ruleIndex": _RULE_INDEX[finding.rule],
        "level": finding.severity,
        "message": _message(finding.full_message + (f". Help: {finding.help}" if finding.help else "")),
        "locations": [_location(place)] if place else [],
        "relatedLocations": [
            _location(related.place) | {"id": number, "message": _message(related.message)}
            for number, related in enumerate(finding.related)
        ],
        "fixes": [_fix(fix, read) for fix in finding.fixes],
        "properties": {name: value for name, value in (properties | details).items() if value is not None},
    }


def _fix(fix: Fix, read: Read) -> Json:
    replacements = defaultdict(list)
    for edit in sorted(fix.edits, key=lambda edit: (edit.path, edit.start, edit.end)):
        region = _region(edit.place_in(read(edit.path)))
        replacements[edit.path].append({"deletedRegion": region, "insertedContent": {"text": edit.text}})
    return {
        "description": _message(fix.title),
        "artifactChanges": [
            {"artifactLocation": _artifact(path), "replacements": each} for path, each in replacements.items()
        ],
        "properties": {"safe": fix.safe},
    }


def _notification(level: str, text: str, place: Place) -> Json:
    return {"level": level, "message": _message(text), "locations": [_location(place)]}


def _location(place: Place) -> Json:
    """GitHub requires a region, even in a binary."""
    region = {"startLine": 1} | _region(place)
    return {"physicalLocation": {"artifactLocation": _artifact(place.path), "region": region}}


def _region(place: Place) -> Json:
    names = "startLine", "startColumn", "endLine", "endColumn"
    numbers = place.line, place.column, place.end_line, place.end_column
    return {name: number for name, number in zip(names, numbers, strict=True) if number}


def _artifact(path: str) -> Json:
    shown = shown_path(path)
    if os.path.isabs(shown):
        return {"uri": Path(shown).as_uri()}
    return {"uri": quote(os.fsencode(slashed(shown))), "uriBaseId": ROOT}


def _message(text: str) -> Json:
    return {"text": printable(text).translate(_LITERAL)}
