"""Assembles one NASM file into a scratch folder."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

from piclint.model.source import decode
from piclint.model.wording import by_object
from piclint.toolchain.commands import CompileError

TIME_LIMIT_SECONDS = 30
MAX_MEMORY_BYTES = 2**30
MAX_MESSAGE_BYTES = 2**16
POLL_SECONDS = 0.02

_LISTING = "unit.lst"
_ERROR = re.compile(r"^.*\b(error|fatal|critical|panic): .*", re.MULTILINE)


class NoAssemblerError(CompileError):
    """nasm cannot be run on the file."""


def assemble(source: str, options: Sequence[str], scratch: str, placed: bool) -> str:
    """Returns the object's path. `placed` asks for line numbers and a listing. Raises `CompileError`."""
    nasm = shutil.which("nasm")
    if nasm is None or not os.path.isabs(nasm):  # a relative PATH entry could lead into the checked tree
        raise NoAssemblerError("nasm is not installed; install it")
    output = os.path.join(scratch, "unit.o")
    places = ["-g", "-Fdwarf", "-l", os.path.join(scratch, _LISTING)] if placed else []
    command = [nasm, *options, *places, "-w-all", "-o", output, source]
    with open(os.path.join(scratch, "messages"), "wb") as messages:
        status = _run(command, scratch, messages)
    said = _said(messages.name)
    if status:
        error = _ERROR.search(said)
        cause = error[0] if error else f"it exited with {status}"
        raise CompileError(f"nasm refuses it: {cause}; give the build's flags with -D, -I or -p")
    return output


def listing(scratch: str) -> Iterator[str]:
    """The lines of the listing that `assemble` left, with macros expanded."""
    with open(os.path.join(scratch, _LISTING), encoding="utf-8", errors="surrogateescape") as file:
        yield from file


def _run(command: list[str], folder: str, messages: BinaryIO) -> int:
    try:
        # The empty environment keeps out NASMENV, and `%!name` from reading the user's variables.
        process = subprocess.Popen(
            command, cwd=folder, env={}, stdin=subprocess.DEVNULL, stdout=messages, stderr=messages
        )
    except (OSError, ValueError) as error:
        raise CompileError(by_object(f"cannot run nasm: {error}")) from error
    try:
        if sys.platform == "linux":  # one short `times` line can ask for all the memory there is
            import resource

            for kind in (resource.RLIMIT_AS, resource.RLIMIT_FSIZE):
                limits = (limit for limit in resource.getrlimit(kind) if limit >= 0)
                resource.prlimit(process.pid, kind, (min([MAX_MEMORY_BYTES, *limits]),) * 2)
        return _wait(process, messages)
    finally:
        process.kill()
        process.wait()


def _wait(process: "subprocess.Popen[bytes]", messages: BinaryIO) -> int:
    """After its first error nasm goes on, and a macro that missed its condition may never end."""
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(POLL_SECONDS)
        if _ERROR.search(_said(messages.name)):
            return 1
    raise CompileError(by_object(f"nasm ran past the limit of {TIME_LIMIT_SECONDS} seconds"))


def _said(path: str) -> str:
    with open(path, "rb") as messages:
        return decode(messages.read(MAX_MESSAGE_BYTES))
