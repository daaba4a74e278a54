"""The output formats. Each is a module with `write(report, files, out)`."""

from importlib import import_module
from typing import TextIO

from piclint.model.findings import Report
from piclint.model.source import Files

FORMATS = {
    "text": "piclint.reports.text",
    "concise": "piclint.reports.concise",
    "json": "piclint.reports.json",
    "sarif": "piclint.reports.sarif",
    "github": "piclint.reports.github",
}


def write_report(name: str, report: Report, files: Files, out: TextIO) -> None:
    import_module(FORMATS[name]).write(report, files, out)


def write_statistics(name: str, report: Report, out: TextIO) -> None:
    import_module("piclint.reports.statistics").write(report, name == "json", out)
