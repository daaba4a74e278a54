"""`textDocument/definition`: from a symbol to its declaration, and from `%0` to its operand."""

from lsprotocol import types

from piclint.lsp.cursor import under_cursor
from piclint.lsp.inspection import Subject
from piclint.lsp.locator import Locator
from piclint.lsp.server import Server
from piclint.model.source import Place


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    async def definition(params: types.DefinitionParams) -> list[types.Location] | None:
        places = await under_cursor(server, params.text_document.uri, params.position, _places)
        return list(map(Locator(server.documents).location, places)) if places else None


def _places(subjects: list[Subject]) -> list[Place]:
    return list(dict.fromkeys(subject.definition.place for subject in subjects if subject.definition))
