"""The `piclint` command: picks the subcommand, and ends cleanly whatever happens to it."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import TextIO

from piclint import __version__
from piclint.cli.outcome import EXIT_BAD_INPUT, UsageError, complain
from piclint.model.source import InputError
from piclint.reports.wording import printable

# Each is a module of this package, with `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "check": "check source files and trees",
    "elf": "check objects, archives, libraries, programs and packages",
    "reach": "measure the room left before relocations overflow",
    "why": "trace a compiler's or linker's error to its cause",
    "explain": "print a rule's explanation, or list the rules",
    "server": "run the language server on standard input and output",
}
EXIT_SIGNALLED = 128  # plus the signal's number, as a shell reports it
SIGPIPE = 13  # Windows has no such signal


def make_parser(commands: Sequence[str]) -> argparse.ArgumentParser:
    """The command line, with options for `commands` only, since importing a command takes time."""
    parser = argparse.ArgumentParser(
        prog="piclint", description="Find position-independent code (PIC) faults in assembly and ELF files."
    )
    parser.add_argument("--version", action="version", version=f"piclint {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in [name for name in COMMANDS if name in commands] or COMMANDS:
        job = COMMANDS[name]
        subparser = subparsers.add_parser(
            name, help=job, description=job.capitalize() + ".", allow_abbrev=False
        )
        if name in commands:
            module = import_module(f"piclint.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    _stand_in_for_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        arguments = make_parser(words[:1]).parse_args(words)
        # The server waits in threads that no exception reaches.
        with nullcontext() if arguments.command == "server" else _unwinding_on_signals():
            status: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return EXIT_SIGNALLED + signal.SIGINT
    except BrokenPipeError:
        _drop_output(sys.stdout, sys.stderr)
        return EXIT_SIGNALLED + SIGPIPE
    except (InputError, UsageError, OSError, MemoryError) as error:
        try:
            _explain(error)
        except OSError:
            _drop_output(sys.stderr)
        return EXIT_BAD_INPUT
    return status


def _stand_in_for_closed_streams() -> None:
    """Python leaves those as None. One that is opened the wrong way round fails as any bad file does."""
    for name, mode, flags in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))


def _explain(error: Exception) -> None:
    if isinstance(error, InputError):
        complain(error)
        return
    message = "out of memory" if isinstance(error, MemoryError) else str(error)
    if isinstance(error, OSError):  # mostly a full disk, under the report or the temporary folder
        # Of all that can be missing, only the working folder comes without a name.
        name = error.filename or ("the working folder" if isinstance(error, FileNotFoundError) else None)
        message = ": ".join(str(part) for part in (name, error.strerror or error) if part)
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output(sys.stdout)
    print(printable(f"piclint: {message}"), file=sys.stderr)


def _drop_output(*streams: TextIO) -> None:
    """Otherwise Python's own flush at exit fails in the same way."""
    for stream in streams:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """`kill` and a closed terminal then act as Ctrl-C does: workers, compilers and scratch files go too."""
    endings = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
    numbers = [each for each in endings if signal.getsignal(each) == signal.SIG_DFL]

    def handle_with(handler: Callable[[int, object], None] | signal.Handlers) -> None:
        for number in numbers:
            signal.signal(number, handler)

    def stop(number: int, frame: object) -> None:
        handle_with(signal.SIG_IGN)  # `timeout` sends its signal twice
        sys.exit(EXIT_SIGNALLED + number)

    handle_with(stop)
    try:
        yield
    finally:
        handle_with(signal.SIG_DFL)
