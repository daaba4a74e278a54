"""Keeps each open document's check up to date.

There is no debounce. An edit starts a check at once, and edits that arrive meanwhile share the next one.
"""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from piclint.languages import is_fragment
from piclint.lsp.diagnostics import Publisher
from piclint.lsp.documents import Document, Documents, Fixes
from piclint.lsp.options import Options
from piclint.lsp.session import Checked, Outdated, Session
from piclint.model.findings import Report
from piclint.model.source import InputError

T = TypeVar("T")

# Documents that only depend on what changed wait for a pause, so that the edited one has the thread.
PAUSE_SECONDS = 0.25

# Editors ask unbidden at each keystroke and move of the cursor, to know whether to show a light bulb.
REWRITE_PAUSE_SECONDS = 0.5


class SessionThread:
    """A session in a thread of its own, so that the server goes on reading while it works."""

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


class _OutdatedError(Exception):
    pass


class Checks:
    def __init__(self, documents: Documents, options: Options, publisher: Publisher) -> None:
        self._documents = documents
        self._options = options
        self._publisher = publisher
        self.thread = SessionThread(documents)
        self._running: dict[Document, asyncio.Task[None]] = {}
        self._catching_up: asyncio.Task[None] | None = None

    async def current(self, document: Document) -> Checked | None:
        """The check of the document as it is now; None if it gets closed first."""
        while document.checked is None and self._is_open(document):
            await asyncio.shield(self._start(document))
        return document.checked

    def edited(self, document: Document) -> None:
        """It was opened, changed, saved or closed."""
        _outdate(document)
        if self._is_open(document):
            self._start(document)
        others = [each for each in self._documents if each.checked and document.path in each.checked.inputs]
        if others or (self._catching_up and not self._catching_up.done()):
            self._check_after_pause(others)

    def outdate_all(self) -> None:
        self._check_after_pause(self._documents)

    async def notice(self, came_or_went: Collection[str], written: Collection[str]) -> None:
        outdated = await self.thread.ask(lambda session: session.notice(came_or_went, written))
        if outdated is not Outdated.NONE:
            self._check_after_pause(
                d for d in self._documents if d.checked is None or outdated.covers(d.checked)
            )

    def _check_after_pause(self, documents: Iterable[Document]) -> None:
        for document in documents:
            _outdate(document)
        if self._catching_up is not None:
            self._catching_up.cancel()
        self._catching_up = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        """One at a time, so that a keystroke never waits behind all of them."""
        await asyncio.sleep(PAUSE_SECONDS)
        for document in self._documents:
            await self.current(document)
        self._publisher.ask_for_pulls()

    def _is_open(self, document: Document) -> bool:
        return self._documents.get(document.uri) is document

    def _start(self, document: Document) -> asyncio.Task[None]:
        if document not in self._running:
            self._running[document] = asyncio.create_task(self._bring_up_to_date(document))
        return self._running[document]

    async def _bring_up_to_date(self, document: Document) -> None:
        try:
            while document.checked is None and self._is_open(document):
                generation, before = document.generation, self._documents.buffers()
                with suppress(_OutdatedError):
                    checked = await self._check(document, generation)
                    now = self._documents.buffers()
                    same = all(before.get(p) is now.get(p) for p in checked.inputs & {*before, *now})
                    if same and generation == document.generation:
                        document.checked = checked
                        _remember(document, checked)
                        self._publisher.checked(document, checked)
        finally:
            del self._running[document]

    async def _check(self, document: Document, generation: int) -> Checked:
        path = document.path

        def give_up_if_outdated() -> None:
            if document.generation != generation:
                raise _OutdatedError

        try:
            flags = document.flags or await self._options.flags(document.uri, path)
            give_up_if_outdated()
            document.flags = flags
            runs_nasm = self._options.trusted and document.just_saved

            def check(session: Session) -> Checked | None:
                give_up_if_outdated()
                # Not every editor watches the disk, and none watches all of it.
                if session.notice() is Outdated.ALL:
                    return None
                return session.check(path, flags, runs_nasm, give_up_if_outdated)

            checked = await self.thread.ask(check)
        except _OutdatedError:
            raise
        except InputError as error:
            return Checked(path, Report(errors=[error]))
        except Exception as error:
            logging.exception("the check of %s failed", path)
            failure = InputError(path, f"piclint failed ({type(error).__name__}: {error}); please report it")
            return Checked(path, Report(errors=[failure]))
        if checked is None:
            self.outdate_all()
            raise _OutdatedError
        return checked


def _remember(document: Document, checked: Checked) -> None:
    """A half-typed statement suits no target, and then says nothing of which are meant."""
    if checked.variants or not document.targets:
        document.targets = tuple(dict.fromkeys(build.target for build in checked.builds))
    document.headers = tuple(sorted(path for path in checked.inputs if is_fragment(path)))


def _outdate(document: Document) -> None:
    document.checked = document.fixes = None
    document.generation += 1


class Rewrites:
    """Works out a document's rewrites when they are first asked for.

    That can take seconds, so it has a session of its own, and the next keystroke's check need not wait.
    """

    def __init__(self, documents: Documents) -> None:
        self._thread = SessionThread(documents)

    async def of(self, document: Document, after_pause: bool) -> Fixes | None:
        """For a document whose check is current. None if it no longer is by the end."""
        generation, path, flags = document.generation, document.path, document.flags
        if after_pause and document.fixes is None:
            await asyncio.sleep(REWRITE_PAUSE_SECONDS)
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
