"""Reports as diagnostics, and their way to the client."""

import os
from collections.abc import Iterable, Iterator

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from piclint.lsp.documents import Document, Documents, encodable
from piclint.lsp.locator import Locator
from piclint.lsp.options import Options
from piclint.lsp.session import Checked
from piclint.lsp.settings_marks import slip_in
from piclint.model.findings import MACRO_USE, Finding, Related, Report, Severity
from piclint.model.source import Place
from piclint.project.settings_file import FILE_NAME as SETTINGS_NAME

SOURCE = "piclint"
UNCHECKED = "unchecked"
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
}

STATUS = "piclint/status"


def shown_in(path: str, report: Report) -> Iterator[tuple[Finding, Place]]:
    """A fault that is spelt in another file's macro shows where this file uses the macro."""
    for finding in report.findings:
        uses = (related.place for related in finding.related if related.message.startswith(MACRO_USE))
        place = next((place for place in (finding.place, *uses) if place and place.path == path), None)
        if place is not None:
            yield finding, place


def diagnostic(finding: Finding, place: Place, locator: Locator) -> types.Diagnostic:
    related = [each for each in finding.related if each.place != place]
    if finding.place and finding.place != place:
        related.insert(0, Related(finding.place, "the fault is spelt here"))
    verdict = ": ".join(filter(None, (finding.confirmation, finding.confirmation_reason)))
    lines = (
        finding.full_message,
        finding.help and f"help: {finding.help}",
        verdict and f"compiler: {verdict}",
    )
    return types.Diagnostic(
        locator.range(place),
        encodable("\n".join(filter(None, lines))),
        _SEVERITIES[finding.severity],
        code=finding.rule,
        source=SOURCE,
        related_information=[
            types.DiagnosticRelatedInformation(locator.location(each.place), encodable(each.message))
            for each in related
        ],
    )


def diagnostics(path: str, report: Report, locator: Locator) -> list[types.Diagnostic]:
    def unread(
        line: int | None, reason: str, severity: types.DiagnosticSeverity, cause: str = path
    ) -> types.Diagnostic:
        found = types.Diagnostic(
            locator.range(Place(path, line)),
            encodable(f"not checked: {reason}"),
            severity,
            UNCHECKED,
            source=SOURCE,
        )
        if cause != path and os.path.isfile(cause):
            link = types.DiagnosticRelatedInformation(
                locator.location(Place(cause)), "the cause is in this file"
            )
            found.related_information = [link]
        return found

    levels = types.DiagnosticSeverity
    return [
        *(diagnostic(finding, place, locator) for finding, place in shown_in(path, report)),
        *(unread(None, str(error), levels.Warning, error.path) for error in report.errors),
        *(
            unread(entry.line, entry.reason, levels.Hint if entry.line else levels.Information)
            for entry in report.unchecked
            if entry.path == path
        ),
    ]


class Publisher:
    def __init__(self, server: LanguageServer, documents: Documents, options: Options) -> None:
        self._server = server
        self._documents = documents
        self._options = options

    @property
    def client_pulls(self) -> bool:
        return self._options.supports("text_document.diagnostic")

    def checked(self, document: Document, checked: Checked) -> None:
        if not self.client_pulls:
            found = diagnostics(document.path, checked.report, Locator(self._documents))
            self.push(document.uri, found, document.version)
        self.mark_settings(error.path for error in checked.report.errors)
        if self._options.wants_status:
            self._server.protocol.notify(STATUS, status(document.uri, checked))

    def mark_settings(self, paths: Iterable[str]) -> None:
        """Those that are settings files get a mark on what is wrong in them, or lose it."""
        for path in {each for each in paths if os.path.basename(each) == SETTINGS_NAME}:
            marks = []
            if slip := slip_in(path):
                extent = self._documents.positions.range(slip.file, slip.start, slip.end)
                severity = types.DiagnosticSeverity.Error
                marks.append(types.Diagnostic(extent, encodable(slip.message), severity, source=SOURCE))
            self.push(Locator(self._documents).uri(path), marks)

    def ask_for_pulls(self) -> None:
        if self.client_pulls and self._options.supports("workspace.diagnostics.refresh_support"):
            self._server.workspace_diagnostic_refresh(None)

    def push(self, uri: str, found: list[types.Diagnostic], version: int | None = None) -> None:
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, version))


def status(uri: str, checked: Checked) -> dict[str, object]:
    """`piclint/status`: the build that was assumed for a document, and how much of it went unchecked."""
    report, builds = checked.report, checked.builds
    own = (entry for entry in report.unchecked if entry.path == checked.path)
    unchecked = [f"line {entry.line}: {entry.reason}" if entry.line else entry.reason for entry in own]
    return {
        "uri": uri,
        "targets": list(dict.fromkeys(build.target for build in builds)),
        "targetFrom": encodable(checked.target_origin),
        "links": sorted({build.link.value for build in builds}),
        "assumed": sorted({part for build in builds for part in build.assumed} - {"pic"}),
        "configured": any(build.configured for build in builds),
        "statements": report.statements,
        "unchecked": [encodable(reason) for reason in (*map(str, report.errors), *unchecked)],
    }
