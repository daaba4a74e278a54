"""Puts fixed texts on the disk, so that a full disk or Ctrl-C leaves each repair either whole or undone."""

import contextlib
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator

from piclint.engine.fixing import CHANGED_MEANWHILE, Fixed
from piclint.model.source import InputError, encode
from piclint.project.files import read_bytes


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
        copies = {path: cleanup.enter_context(_copy_beside(path, new)) for path, (_, new) in texts.items()}
        for path, versions in texts.items():
            # It has the new text already if a symbolic link gave it a second name.
            if read_bytes(path) not in map(encode, versions):
                raise InputError(path, CHANGED_MEANWHILE)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        for path, copy in copies.items():
            with _reported(path):
                os.replace(copy, os.path.realpath(path))


@contextlib.contextmanager
def _copy_beside(path: str, text: str) -> Iterator[str]:
    real = os.path.realpath(path)
    with _reported(path):
        status = os.stat(real)
        if not status.st_mode & 0o222:
            raise InputError(path, "it is read-only, so it was not fixed")
        descriptor, copy = tempfile.mkstemp(prefix=".piclint-", dir=os.path.dirname(real))
    try:
        with _reported(path), open(descriptor, "wb") as file:
            file.write(encode(text))
            file.flush()
            os.fsync(descriptor)
            with contextlib.suppress(PermissionError):
                os.fchown(descriptor, status.st_uid, status.st_gid)
            shutil.copymode(real, copy)
        yield copy
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(copy)


@contextlib.contextmanager
def _reported(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(path, f"could not be fixed: {error.strerror}") from error
