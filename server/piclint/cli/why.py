"""`piclint why`."""

import argparse
import sys
from contextlib import nullcontext

from piclint.cli.build_options import add_build_options, settings_from
from piclint.cli.outcome import EXIT_CLEAN, EXIT_FAULTS, UsageError
from piclint.model.source import InputError, decode
from piclint.project.files import DiskFiles
from piclint.reports import why
from piclint.why.tracing import explain_log

LONGEST_LINE = 2**20  # a longer one is read in pieces


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "log", nargs="?", default="-", metavar="LOG", help="a build's output (default: standard input)"
    )
    add_build_options(parser)
    parser.add_argument("--format", choices=["text", "json"], default="text", help="the output format")


def run(arguments: argparse.Namespace) -> int:
    if arguments.log == "-" and sys.stdin.isatty():
        raise UsageError("name a log, or pipe one in: make 2>&1 | piclint why")
    try:
        with nullcontext(sys.stdin.buffer) if arguments.log == "-" else open(arguments.log, "rb") as log:
            lines = iter(lambda: log.readline(LONGEST_LINE), b"")
            answers = explain_log(map(decode, lines), settings_from(arguments))
    except OSError as error:
        raise InputError.of(arguments.log, error) from error
    if arguments.format == "json":
        why.write_json(answers, sys.stdout)
    else:
        why.write(answers, DiskFiles(), sys.stdout)
    return EXIT_FAULTS if answers else EXIT_CLEAN
