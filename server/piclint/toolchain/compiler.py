"""Compiles one unit into a scratch folder, and reads the faults in its object."""

import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import TypeVar

from piclint.binary.elf.extent import Extent, Reader
from piclint.binary.elf.image import Image
from piclint.binary.elf.objects import ObjectFile
from piclint.binary.sweep import BinaryOptions, check_binaries
from piclint.model.build import Build
from piclint.model.findings import Finding
from piclint.model.source import decode
from piclint.toolchain.commands import Command, CompileError, harmless_command

TIME_LIMIT_SECONDS = 600
MAX_OUTPUT_BYTES = 2**20
_WAKE_SECONDS = 0.2
# These make a compiler write to the file that they name.
_WRITING_VARIABLES = (
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "CC_PRINT_",
    "CC_LOG_",
    "GCC_COMPARE_DEBUG",
)
_ERROR = re.compile(r"(?im)^.*\berror: .*")
_LOCATION = re.compile(r"\s*\.loc\s+\d+\s+(\d+)")
_FUNCTION_END = (".LFE", ".Lfunc_end")
T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Recipe:
    """How to build one unit."""

    path: str
    build: Build
    command: Command | None = None  # its own, from the compile database
    cc: Sequence[str] = ()  # --cc, split into words
    is_strict: bool = False  # warnings stay errors, where its own command makes them so


class Compiled:
    """A unit's object, in a scratch folder."""

    def __init__(self, recipe: Recipe, command: Command, scratch: str) -> None:
        self._recipe = recipe
        self._command = command
        self._scratch = scratch
        self._object = _run(command, ["-c", recipe.path], os.path.join(scratch, "unit.o"))
        self.faults = self._read_faults()  # each with its source line, where the object has one

    @cached_property
    def emitted(self) -> dict[int, str]:
        """The assembly text of each source line. It costs a second run of the compiler."""
        return _emitted_text(self._command, self._recipe.path, self._scratch)

    @cached_property
    def defines(self) -> dict[str, bool]:
        """For each symbol that the object names, whether it defines it too."""
        with Reader(Extent.of_file(self._object)) as reader:
            return ObjectFile(Image(reader), self._recipe.build).definedness()

    def _read_faults(self) -> list[Finding]:
        build = self._recipe.build
        report = check_binaries([self._object], BinaryOptions(build))
        for complaint in [error.message for error in report.errors] + [u.reason for u in report.unchecked]:
            raise CompileError(f"the compiler's output could not be read: {complaint}")
        with Reader(Extent.of_file(self._object)) as reader:
            target = Image(reader).target
        if (name := target and target.name) != build.target:
            raise CompileError(f"{self._command.arguments[0]} builds for {name}, not {build.target}")
        return [replace(finding, binary=None) for finding in report.findings]  # it is about to be removed


@contextmanager
def compiled_unit(recipe: Recipe) -> Iterator[Compiled]:
    """Raises `CompileError`, with the compiler's complaint, if the unit fails."""
    command = harmless_command(recipe.path, recipe.build, recipe.command, recipe.cc)
    warnings = recipe.command.error_flags if recipe.is_strict and recipe.command else ["-w"]
    command = command._replace(arguments=(*command.arguments, *warnings))
    with TemporaryDirectory(prefix="piclint-") as scratch:
        yield Compiled(recipe, command, scratch)


@dataclass
class _Crew:
    """The compilers that the threads of one pool are waiting for."""

    running: set["subprocess.Popen[bytes]"] = field(default_factory=set)
    dismissed: bool = False


_crew: ContextVar[_Crew] = ContextVar("crew")


@contextmanager
def compiling_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """Leaving the block ends their compilers, so that Ctrl-C waits for nothing."""
    crew = _Crew()
    with ThreadPoolExecutor(max(count, 1), initializer=_crew.set, initargs=(crew,)) as pool:
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            crew.dismissed = True
            for process in list(crew.running):
                _stop(process)


def in_order(pool: ThreadPoolExecutor, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `pool.map`, whose wait is deaf to a signal that arrives just as it begins."""
    for future in [pool.submit(work, item) for item in items]:
        while not future.done():
            wait([future], _WAKE_SECONDS)
        yield future.result()


def _emitted_text(command: Command, source: str, scratch: str) -> dict[int, str]:
    """The assembly that the compiler writes for each source line. A line that it dropped has none."""
    verbatim = ["-fno-integrated-as"] if command.is_clang else []
    path = _run(command, [*verbatim, "-fno-verbose-asm", "-S", source], os.path.join(scratch, "unit.s"))
    texts = defaultdict(list)
    number = None
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        for line in file:
            if location := _LOCATION.match(line):
                number = int(location[1])
            elif line.startswith(_FUNCTION_END):
                number = None
            elif number is not None:
                texts[number].append(line)
    return {number: "".join(lines) for number, lines in texts.items()}


def _run(command: Command, words: list[str], output: str) -> str:
    scratch = os.path.dirname(output)
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(_WRITING_VARIABLES)
    }
    # ccache may also stand in for the compiler under the compiler's own name.
    environment |= {"TMPDIR": scratch, "LC_ALL": "C", "CCACHE_DISABLE": "1", "PWD": command.directory}
    with open(os.path.join(scratch, "messages"), "w+b") as messages:
        try:
            process = subprocess.Popen(
                [*command.arguments, "-g", *words, "-o", output],
                cwd=command.directory,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=messages,
                stderr=messages,
                process_group=0,
            )
        except (OSError, ValueError) as error:
            detail = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            raise CompileError(f"cannot run the compiler: {detail}") from error
        status = _wait(process)
        messages.seek(0)
        said = decode(messages.read(MAX_OUTPUT_BYTES))
    said = re.sub(rf"{re.escape(scratch)}/[^/\s]+\.s\b", "<generated assembly>", said)  # its name is random
    if status or not os.path.isfile(output):
        first = _ERROR.search(said)
        last = said.strip().rpartition("\n")[2]
        reason = first[0] if first else last or f"{command.arguments[0]} exited with {status} and no output"
        raise CompileError(reason.strip())
    return output


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """The driver leads a process group, so its children go with it. Windows has no such groups."""
    if sys.platform == "win32":
        process.kill()
    elif process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _wait(process: "subprocess.Popen[bytes]") -> int:
    crew = _crew.get(_Crew())
    crew.running.add(process)
    try:
        if crew.dismissed:  # while this one was starting
            _stop(process)
        return process.wait(TIME_LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        raise CompileError(f"the compiler ran past the limit of {TIME_LIMIT_SECONDS} seconds") from None
    finally:
        _stop(process)
        process.wait()
        crew.running.remove(process)
