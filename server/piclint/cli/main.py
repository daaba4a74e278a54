"""The `piclint` command: picks the subcommand, and ends cleanly whatever happens to it."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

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
# What a shell reports for a process ended by SIGINT and SIGPIPE.
EXIT_INTERRUPTED = 130
EXIT_PIPE_CLOSED = 141


def make_parser(commands: Sequence[str]) -> argparse.ArgumentParser:
    """The command line, with options for `commands` only, since importing a command takes time."""
    parser = argparse.ArgumentParser(
        prog="piclint", description="Find position-independent code (PIC) faults in assembly and ELF files."
    )
    parser.add_argument("--version", action="version", version=f"piclint {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        arguments = make_parser(words[:1]).parse_args(words)
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        complain(error)
        return EXIT_BAD_INPUT
    except UsageError as error:
        print(printable(f"piclint: {error}"), file=sys.stderr)
        return EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # Otherwise Python's own flush at exit fails on the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_PIPE_CLOSED
    return status
