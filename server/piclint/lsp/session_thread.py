"""A session in a thread of its own, so that the server goes on reading while it works."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from piclint.lsp.documents import Documents
from piclint.lsp.session import Session

T = TypeVar("T")


class SessionThread:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._session = Session()
        self._thread = ThreadPoolExecutor(1)

    def ask(self, question: Callable[[Session], T]) -> asyncio.Future[T]:
        """Put a question to the session, about the text as it is now. Questions are answered in order."""
        buffers = self._documents.buffers()

        def answer() -> T:
            self._session.take_buffers(buffers)
            return question(self._session)

        return asyncio.get_running_loop().run_in_executor(self._thread, answer)
