"""What hover and go-to-definition both start from."""

from collections.abc import Callable
from typing import TypeVar

from lsprotocol import types

from piclint.lsp.inspection import Subject, subjects_at
from piclint.lsp.server import Server
from piclint.lsp.session import Session

T = TypeVar("T")


async def under_cursor(
    server: Server, uri: str, position: types.Position, describe: Callable[[list[Subject]], T]
) -> T | None:
    """`describe` runs in the session's thread, and only if something stands there."""
    document = server.documents.get(uri)
    if document is None:
        return None
    file = document.file
    checked = await server.checks.current(document)
    if checked is None or document.file is not file:
        return None
    offset = server.documents.positions.offset(file, position)

    def answer(session: Session) -> T | None:
        subjects = subjects_at(session.checker, checked, offset)
        return describe(subjects) if subjects else None

    described = await server.checks.thread.ask(answer)
    return described if document.file is file else None
