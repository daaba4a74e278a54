"""A long command's progress, and the user's wish to cancel it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

from lsprotocol import types

from piclint.lsp.server import Server


class _CancelledError(Exception):
    pass


@asynccontextmanager
async def progress(
    server: Server, title: str, cancellable: bool = False
) -> AsyncIterator[Callable[[int, int], None]]:
    """Gives a function for the working thread to call. Once the user has cancelled, that ends the block."""
    token, bars, loop = str(uuid4()), server.work_done_progress, asyncio.get_running_loop()
    is_shown = server.options.supports("window.work_done_progress")
    if is_shown:
        await bars.create_async(token)
        bars.begin(token, types.WorkDoneProgressBegin(title, cancellable=cancellable, percentage=0))
    wish, ended, shown = bars.tokens.get(token), False, -1

    def show(done: int, total: int) -> None:
        nonlocal shown
        # The total grows as headers turn up, but the bar must not go back.
        if is_shown and not ended and (percentage := 100 * done // total) > shown:
            shown = percentage
            bars.report(
                token, types.WorkDoneProgressReport(message=f"{done:,} of {total:,}", percentage=shown)
            )

    def advance(done: int, total: int) -> None:
        if ended or (wish and wish.cancelled()):
            raise _CancelledError
        loop.call_soon_threadsafe(show, done, total)

    try:
        with suppress(_CancelledError):
            yield advance
    finally:
        ended = True
        if is_shown:
            bars.end(token, types.WorkDoneProgressEnd())
