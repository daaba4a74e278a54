"""`textDocument/diagnostic`, for the clients that prefer to ask."""

from lsprotocol import types

from piclint.lsp.diagnostics import SOURCE, diagnostics
from piclint.lsp.locator import Locator
from piclint.lsp.server import Server


def register(server: Server) -> None:
    options = types.DiagnosticOptions(
        inter_file_dependencies=True, workspace_diagnostics=False, identifier=SOURCE
    )

    @server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, options)
    async def pull(params: types.DocumentDiagnosticParams) -> types.RelatedFullDocumentDiagnosticReport:
        document = server.documents.get(params.text_document.uri)
        checked = await server.checks.current(document) if document else None
        found = diagnostics(checked.path, checked.report, Locator(server.documents)) if checked else []
        return types.RelatedFullDocumentDiagnosticReport(found)
