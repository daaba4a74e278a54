"""Works out a document's rewrites when they are first asked for.

That can take seconds, so it has a session of its own, and the next keystroke's check need not wait for it.
"""

import asyncio
from collections.abc import Collection

from piclint.lsp.documents import Document, Documents, Fixes
from piclint.lsp.session import Session
from piclint.lsp.session_thread import SessionThread

# Editors ask unbidden at each keystroke and move of the cursor, to know whether to show a light bulb.
PAUSE_SECONDS = 0.5


class Rewrites:
    def __init__(self, documents: Documents) -> None:
        self._thread = SessionThread(documents)

    async def of(self, document: Document, after_pause: bool) -> Fixes | None:
        """For a document whose check is current. None if it no longer is by the end."""
        generation, path, flags = document.generation, document.path, document.flags
        if after_pause and document.fixes is None:
            await asyncio.sleep(PAUSE_SECONDS)
        if document.generation != generation or flags is None:
            return None

        def work_out(session: Session) -> Fixes:
            session.notice()
            return session.fixes(path, flags, is_wanted=lambda: document.generation == generation)

        document.fixes = document.fixes or self._thread.ask(work_out)
        # A request that is cancelled leaves the work to the next one.
        fixes = await asyncio.shield(document.fixes)
        return fixes if document.generation == generation else None

    async def notice(self, came_or_went: Collection[str], written: Collection[str]) -> None:
        await self._thread.ask(lambda session: session.notice(came_or_went, written))
