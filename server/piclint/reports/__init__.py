"""The output formats. Each is a module with `write(report, files, out)`."""

from importlib import import_module
from typing import TextIO

from piclint.model.findings import Finding, Report, Severity
from piclint.model.source import Files

FORMATS = {
    "text": "piclint.reports.text",
    "concise": "piclint.reports.concise",
    "json": "piclint.reports.json",
    "sarif": "piclint.reports.sarif",
    "github": "piclint.reports.github",
}
SHOWING_FIXES = ("text", "json", "sarif")


def write_early(name: str, report: Report, files: Files, out: TextIO, findings: list[Finding]) -> None:
    """Prints findings while the check goes on, in a format that has `write_findings`."""
    if write_findings := getattr(import_module(FORMATS[name]), "write_findings", None):
        # Old code draws warnings by the hundred, and in text the errors must not drown in them.
        # Those with a cause wait for the others that have it.
        early = [f for f in findings if name != "text" or (f.severity is Severity.ERROR and not f.cause)]
        write_findings(early, files, out)
        report.printed.update(finding.identity for finding in early)
        out.flush()


def write_report(name: str, report: Report, files: Files, out: TextIO) -> None:
    import_module(FORMATS[name]).write(report, files, out)
