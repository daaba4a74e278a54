"""The editor's long checks. Each has a checker of its own, so that typing need not wait for it."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from piclint.check.checker import Checker
from piclint.check.confirm import confirm_report
from piclint.check.sources import SourceCheck
from piclint.check.triage import triage_added
from piclint.check.workers import Workers
from piclint.model.findings import Report
from piclint.model.source import InputError
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings


def check_folder(
    folder: str, flags: Settings, buffers: Mapping[str, str], progress: Callable[[int, int], None]
) -> Report:
    """Runs no program."""
    files = DiskFiles(buffers)
    try:
        workers = Workers(Checker(files, runs_nasm=False), 1, progress)
        return SourceCheck([folder], flags, workers, proposes_fixes=False).run()
    except InputError as error:
        return Report(errors=[error])


def confirm_saved(path: str, flags: Settings) -> Report:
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
