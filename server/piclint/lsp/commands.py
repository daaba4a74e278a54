"""The commands: check the workspace, and confirm a file."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from uuid import uuid4

from lsprotocol import types

from piclint.check.checker import Checker
from piclint.check.confirm import HOW_TO_BUILD, NOT_BUILT, confirm_report
from piclint.check.sources import SourceCheck
from piclint.check.triage import triage_added
from piclint.check.workers import Workers
from piclint.lsp.documents import Document, encodable
from piclint.lsp.server import Server
from piclint.model.findings import Report, Severity
from piclint.model.source import InputError
from piclint.model.wording import counted
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings

CONFIRM = "piclint.confirmFile"  # the only command that runs anything from the project
CONFIRM_TITLE = "Confirm this file with the compiler"
_WARNING = types.MessageType.Warning


async def _confirm_if_allowed(server: Server, uris: Sequence[str]) -> None:
    document = server.documents.get(uris[0]) if uris else None
    if not server.options.trusted:
        server.say("confirming runs the project's compiler, so it needs a trusted workspace", _WARNING)
    elif not uris:
        server.say("this command needs a file's URI; use the code action on a finding instead", _WARNING)
    elif document is None:
        server.say("open a file that piclint reads, and confirm that", _WARNING)
    elif not document.is_saved():
        server.say("the compiler reads the saved file, so save this one first", _WARNING)
    else:
        async with _progress(server, "piclint: compiling"):
            await _confirm(server, document)


async def _confirm(server: Server, document: Document) -> None:
    file = document.file
    flags = await server.options.flags(document.uri, file.path)
    report = await asyncio.to_thread(_confirm_saved, file.path, flags)
    checked = await server.checks.current(document)
    if report.errors:
        server.say(str(report.errors[0]), _WARNING)
    elif checked is None or document.file is not file:
        server.say("the file changed while it was being compiled", _WARNING)
    else:
        document.checked = replace(checked, report=report)
        server.publisher.checked(document, document.checked)
        server.publisher.ask_for_pulls()
        unbuilt = [each.reason for each in report.unchecked if each.reason.startswith(NOT_BUILT)]
        if unbuilt:
            server.say(f"{unbuilt[0]}. {HOW_TO_BUILD}", _WARNING)
        else:
            server.say(report.notes[-1])


def register(server: Server) -> None:
    @server.command("piclint.checkWorkspace")
    async def check_workspace(*ignored: str) -> None:
        if not server.options.folders():
            server.say("no folder is open")
        elif server.workspace_check.is_checking:
            server.say("the workspace is already being checked")
        else:
            async with _progress(server, "piclint: checking the workspace", cancellable=True) as advance:
                _tell(server, await server.workspace_check.check(advance))

    @server.command(CONFIRM)
    async def confirm_file(*uris: str) -> None:
        await _confirm_if_allowed(server, uris)


def _tell(server: Server, report: Report) -> None:
    unread = [*map(str, report.errors), *(f"{u.path}:{u.line or 1}: {u.reason}" for u in report.unchecked)]
    for line in unread:
        server.window_log_message(
            types.LogMessageParams(types.MessageType.Info, encodable(f"not checked: {line}"))
        )
    if report.errors and not report.files:
        server.say(f"nothing was checked: {report.errors[0]}", _WARNING)
        return
    counts = Counter(finding.severity for finding in report.findings)
    found = " and ".join(counted(counts[severity], severity) for severity in Severity)
    rest = f"; {counted(len(unread), 'place')} not checked (see the log)" if unread else ""
    server.say(f"{found} in {counted(report.files, 'file')}{rest}")


def _confirm_saved(path: str, flags: Settings) -> Report:
    """Runs the project's compiler on the file as it is on the disk."""
    files = DiskFiles()
    try:
        check = SourceCheck(
            [path], replace(flags, force_exclude=False), Workers(Checker(files)), proposes_fixes=False
        )
        earlier = list(check.run().findings)
        confirm_report(check, Checker(files))
        triage_added(check.report, earlier, check.plan, files)
    except InputError as error:
        return Report(errors=[error])
    return check.report


class _CancelledError(Exception):
    pass


@asynccontextmanager
async def _progress(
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
