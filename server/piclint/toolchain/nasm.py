"""Assembles one NASM file into a scratch folder."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from piclint.model.source import decode
from piclint.toolchain.commands import CompileError

TIME_LIMIT_SECONDS = 30
MAX_MEMORY_BYTES = 2**30
MAX_MESSAGE_BYTES = 2**16
POLL_SECONDS = 0.2

_ERROR = re.compile(r"^.*\b(error|fatal|critical|panic): .*", re.MULTILINE)


def assemble(source: str, options: Sequence[str], scratch: str) -> str:
    """Returns the path of the object, which has line numbers. Raises `CompileError`."""
    nasm = shutil.which("nasm")
    if nasm is None or not os.path.isabs(nasm):  # a relative PATH entry could lead into the checked tree
        raise CompileError("nasm is not installed")
    output = os.path.join(scratch, "unit.o")
    command = [nasm, *options, "-g", "-Fdwarf", "-w-all", "-o", output, source]
    with open(os.path.join(scratch, "messages"), "w+b") as messages:
        status = _run(command, scratch, messages.fileno())
        messages.seek(0)
        said = decode(messages.read(MAX_MESSAGE_BYTES))
    if status:
        error = _ERROR.search(said)
        raise CompileError(f"nasm refuses it: {error[0] if error else f'it exited with {status}'}", said)
    return output


def listing(source: str, options: Sequence[str], scratch: str) -> Iterator[str]:
    """The lines of NASM's listing, with macros expanded. Raises `CompileError`."""
    path = os.path.join(scratch, "unit.lst")
    assemble(source, [*options, "-l", path], scratch)
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        yield from file


def _run(command: list[str], folder: str, messages: int) -> int:
    try:
        # The empty environment keeps out NASMENV, and `%!name` from reading the user's variables.
        process = subprocess.Popen(
            command, cwd=folder, env={}, stdin=subprocess.DEVNULL, stdout=messages, stderr=messages
        )
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot run nasm: {error}") from error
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


def _wait(process: "subprocess.Popen[bytes]", messages: int) -> int:
    """After its first error nasm goes on, and a macro that missed its condition may never end."""
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(POLL_SECONDS)
        if _ERROR.search(decode(os.pread(messages, MAX_MESSAGE_BYTES, 0))):
            return 1
    raise CompileError(f"nasm ran past the limit of {TIME_LIMIT_SECONDS} seconds")
