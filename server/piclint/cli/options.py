"""Options that several commands share."""

import argparse
from collections.abc import Iterable

from piclint.cli.outcome import UsageError
from piclint.model.build import CodeModel, Link


def add_link_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--link", type=Link, choices=list(Link), help="what the code is linked into (default: shared)"
    )
    parser.add_argument(
        "--symbolic",
        action=argparse.BooleanOptionalAction,
        help="the library binds its own symbols itself (-Bsymbolic, or a version script)",
    )
    parser.add_argument("--code-model", type=CodeModel, choices=list(CodeModel), help="as gcc's -mcmodel")


def add_output_options(parser: argparse.ArgumentParser, formats: Iterable[str]) -> None:
    parser.add_argument("--format", choices=list(formats), default="text", help="the output format")
    parser.add_argument(
        "--fail-on",
        action="append",
        default=[],
        choices=["error", "warning", "unchecked"],
        help="exit with 1 for these too; may be repeated",
    )


def add_statistics_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--statistics", action="store_true", help="count each rule's findings, and list none")


def check_statistics_option(arguments: argparse.Namespace) -> None:
    if arguments.statistics and arguments.format not in ("text", "concise", "json"):
        raise UsageError(f"--statistics cannot be written as {arguments.format}; use text or json")
