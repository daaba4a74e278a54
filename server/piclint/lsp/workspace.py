"""The command `piclint.checkWorkspace`."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from lsprotocol import types

from piclint.check.merging import merge
from piclint.lsp.documents import encodable, innermost
from piclint.lsp.one_off import check_folder
from piclint.lsp.progress import progress
from piclint.lsp.server import Server
from piclint.model.findings import Report, Severity
from piclint.model.source import InputError
from piclint.model.wording import counted
from piclint.project.files import is_within


def register(server: Server) -> None:
    @server.command("piclint.checkWorkspace")
    async def check_workspace(*ignored: str) -> None:
        if not server.options.folders():
            server.say("no folder is open")
        elif server.closed_files.is_checking:
            server.say("the workspace is already being checked")
        else:
            with server.closed_files.checking():
                async with progress(server, "piclint: checking the workspace", cancellable=True) as advance:
                    reports = [
                        await _check(server, *each, advance) for each in server.options.folders().items()
                    ]
                    _tell(server, _together(reports))


async def withdraw_outdated(server: Server) -> None:
    """Drop the findings of folders that have left the workspace, or whose editor settings have changed."""
    folders = server.options.folders()
    for folder, before in list(server.closed_files.flags.items()):
        with suppress(InputError):
            if folder in folders and await server.options.flags(folders[folder], folder) == before:
                continue
        server.closed_files.flags.pop(folder, None)
        server.closed_files.changed(folder)


async def _check(server: Server, folder: str, uri: str, advance: Callable[[int, int], None]) -> Report:
    try:
        flags = server.closed_files.flags[folder] = await server.options.flags(uri, folder)
    except InputError as error:
        return Report(errors=[error])
    report = await asyncio.to_thread(check_folder, folder, flags, server.documents.buffers(), advance)
    # A workspace folder inside this one is checked with its own settings.
    inner = [each for each in server.options.folders() if each != folder and is_within(each, folder)]
    report.findings = [f for f in report.findings if not (f.place and innermost(f.place.path, inner))]
    return report


def _together(reports: list[Report]) -> Report:
    """Folders may share headers."""
    return Report(
        findings=merge(finding for report in reports for finding in report.findings),
        unchecked=list(dict.fromkeys(entry for report in reports for entry in report.unchecked)),
        errors=[error for report in reports for error in report.errors],
        files=sum(report.files for report in reports),
    )


def _tell(server: Server, report: Report) -> None:
    server.closed_files.take(report)
    unread = [*map(str, report.errors), *(f"{u.path}:{u.line or 1}: {u.reason}" for u in report.unchecked)]
    for line in unread:
        server.window_log_message(
            types.LogMessageParams(types.MessageType.Info, encodable(f"not checked: {line}"))
        )
    counts = Counter(finding.severity for finding in report.findings)
    found = " and ".join(counted(counts[severity], severity) for severity in Severity)
    rest = f"; {counted(len(unread), 'place')} not checked (see the log)" if unread else ""
    server.say(f"{found} in {counted(report.files, 'file')}{rest}")
