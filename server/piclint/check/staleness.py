"""A compile database that no longer describes the tree must not make it look clean."""

import os
from collections.abc import Set

from piclint.check.plan import Plan
from piclint.languages import is_fragment
from piclint.model.findings import Report, Unchecked
from piclint.model.source import InputError
from piclint.model.wording import counted, sampled
from piclint.project.database import Database
from piclint.project.files import is_within, shown_path

_ADVICE = "make it again, or remove it"
_PASSED_OVER = "the compile database is stale, and may know this file by another path; make it again"


def report_staleness(report: Report, plan: Plan, read: Set[str]) -> None:
    """`read` has the files in scope that some build takes in."""
    for database in dict.fromkeys(filter(None, (each.project.database for each in plan.sources.values()))):
        _examine(database, report, plan, read)


def _examine(database: Database, report: Report, plan: Plan, read: Set[str]) -> None:
    own = {path for path, source in plan.sources.items() if source.project.database is database}
    unbuilt = own - read - database.commands.keys()
    missing = [path for path in database.commands if path not in own and not os.path.isfile(path)]
    gone = sorted(path for path in missing if not _may_be_generated(path, database))
    is_elsewhere = len(missing) == len(database.commands) or not _is_in_place(database)
    if is_elsewhere and own == unbuilt:
        problem, lost = "it names none of the files here", unbuilt
    elif gone:
        problem = (
            f"it names {counted(len(gone), 'file')} that cannot be found ({sampled(map(shown_path, gone))})"
        )
        lost = _successors(gone, unbuilt)
    else:
        return
    hidden = [each for each in report.skipped if each.line is None and each.path in lost]
    report.skipped = [each for each in report.skipped if each.line is not None or each.path not in lost]
    report.unchecked += [Unchecked(each.path, None, _PASSED_OVER) for each in hidden]
    report.unchecked.sort(key=lambda each: each.path)
    if hidden or own == lost:
        report.errors.append(InputError(database.path, f"this database is stale: {problem}; {_ADVICE}"))
    else:
        report.notes.append(f"{shown_path(database.path)} is stale: {problem}.")


def _is_in_place(database: Database) -> bool:
    """Not if it was copied along with its tree, and still speaks of the original."""
    home = os.path.realpath(os.path.dirname(database.path))
    folders = {commands[0].folder for commands in database.commands.values()}
    return any(is_within(path, home) for path in (*map(os.path.realpath, folders), *database.commands))


def _may_be_generated(path: str, database: Database) -> bool:
    """CMake and Meson name the sources that a build is yet to write into its own folder."""
    home = os.path.realpath(os.path.dirname(database.path))
    marks = (os.path.join(home, name) for name in ("CMakeCache.txt", "meson-info", "build.ninja"))
    is_apart = not any(os.path.isfile(os.path.join(home, name)) for name in ("CMakeLists.txt", "meson.build"))
    return is_within(path, home) and is_apart and any(map(os.path.exists, marks))


def _successors(gone: list[str], unbuilt: Set[str]) -> set[str]:
    """The files that those may have become, by a move or by a new name."""
    folders, names = (set(parts) for parts in zip(*map(os.path.split, gone), strict=True))
    units = (path for path in unbuilt if not is_fragment(path))
    return {path for path in units if os.path.dirname(path) in folders or os.path.basename(path) in names}
