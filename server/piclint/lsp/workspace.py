"""The command `piclint.checkWorkspace`."""

import asyncio
from collections import Counter

from lsprotocol import types

from piclint.engine.merging import merge
from piclint.engine.one_off import check_folder
from piclint.lsp.documents import printable
from piclint.lsp.progress import progress
from piclint.lsp.server import Server
from piclint.model.findings import Report, Severity
from piclint.model.source import InputError


def register(server: Server) -> None:
    @server.command("piclint.checkWorkspace")
    async def check_workspace(*ignored: object) -> None:
        if not server.options.folders():
            server.say("no folder is open")
            return
        async with progress(server, "piclint: checking the workspace", cancellable=True) as advance:
            reports = []
            for folder, uri in server.options.folders().items():
                try:
                    flags = await server.options.flags(uri, folder)
                    buffers = server.documents.buffers()
                    reports.append(await asyncio.to_thread(check_folder, folder, flags, buffers, advance))
                except InputError as error:
                    reports.append(Report(errors=[error]))
            _tell(server, _together(reports))


def _together(reports: list[Report]) -> Report:
    """One folder may lie inside another."""
    return Report(
        findings=merge(finding for report in reports for finding in report.findings),
        unchecked=list(dict.fromkeys(entry for report in reports for entry in report.unchecked)),
        errors=[error for report in reports for error in report.errors],
        files=sum(report.files for report in reports),
    )


def _tell(server: Server, report: Report) -> None:
    server.publisher.workspace_checked(report)
    unread = [*map(str, report.errors), *(f"{u.path}:{u.line or 1}: {u.reason}" for u in report.unchecked)]
    for line in unread:
        server.window_log_message(
            types.LogMessageParams(types.MessageType.Info, printable(f"not checked: {line}"))
        )
    counts = Counter(finding.severity for finding in report.findings)
    found = " and ".join(_count(counts[severity], severity) for severity in Severity)
    rest = f"; {_count(len(unread), 'place')} not checked (see the log)" if unread else ""
    server.say(f"{found} in {_count(report.files, 'file')}{rest}")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
