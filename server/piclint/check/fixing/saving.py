"""Puts fixed texts on the disk, so that a full disk or Ctrl-C leaves each repair either whole or undone."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from piclint.check.fixing.rounds import CHANGED_MEANWHILE, Fixed
from piclint.model.source import InputError, encode
from piclint.project.files import read_bytes, staged


def write_fixed(fixed: Fixed) -> tuple[set[str], list[InputError]]:
    """Returns the paths that were written, and why the others were not."""
    written, errors = set(), []
    for group in _groups(fixed):
        try:
            _write_together({path: (fixed.originals[path], fixed.texts[path]) for path in sorted(group)})
            written |= group
        except InputError as error:
            errors.append(error)
    return written, errors


def _groups(fixed: Fixed) -> list[set[str]]:
    """Files that share a repair change together or not at all."""
    groups: list[set[str]] = []
    for paths in {frozenset(repair.paths & fixed.texts.keys()) for repair in fixed.repairs}:
        joined = set(paths).union(*(group for group in groups if group & paths))
        groups = [*(group for group in groups if not group & paths), joined]
    return sorted(groups, key=sorted)


def _write_together(texts: dict[str, tuple[str, str]]) -> None:
    with contextlib.ExitStack() as cleanup:
        commits = {}
        for path, (_, new) in texts.items():
            with _reported(path):
                status = os.stat(path)
                if not status.st_mode & 0o222:
                    raise InputError(path, "it is read-only, so it was not fixed")
                if status.st_nlink > 1:  # writing in place could lose the text, and renaming parts the names
                    raise InputError(path, "it has another hard link, so it was not fixed; use --diff")
                commits[path] = cleanup.enter_context(staged(path, encode(new)))
        for path, versions in texts.items():
            # It has the new text already if a symbolic link gave it a second name.
            if read_bytes(path) not in map(encode, versions):
                raise InputError(path, CHANGED_MEANWHILE)
        # A signal interrupts the main thread alone, which then waits: all files are renamed, or none.
        cleanup.enter_context(ThreadPoolExecutor(1)).submit(_commit_all, commits).result()


def _commit_all(commits: Mapping[str, Callable[[], None]]) -> None:
    for path, commit in commits.items():
        with _reported(path):
            commit()


@contextlib.contextmanager
def _reported(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(path, f"could not be fixed: {error.strerror}") from error
