"""`piclint reach`: the room left before 32-bit relocations overflow."""

import argparse
import os
import re
import sys
from fractions import Fraction

from piclint.binary.reach.analysis import analyse, as_report
from piclint.cli.options import add_output_options
from piclint.cli.outcome import conclude, progress_bar
from piclint.model.findings import Report
from piclint.model.source import InputError
from piclint.project.files import DiskFiles
from piclint.reports import reach_json, reach_text, write_report

SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,20})?) ?(?:([KMGT])i?)?B?", re.IGNORECASE | re.ASCII)
MOST_LISTED = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="an x86-64 program or shared library, or a map from GNU ld, gold or lld"
    )
    parser.add_argument(
        "--min-headroom",
        type=size,
        metavar="SIZE",
        help="exit with 1 if less room is left: bytes, or a number with K, M or G (powers of 1024)",
    )
    parser.add_argument(
        "--map", metavar="MAP", help="the map of FILE's link, to name the inputs that fill it"
    )
    parser.add_argument("--all", action="store_true", help="list every pair of sections and every overflow")
    add_output_options(parser, ["text", "concise", "json"])


def size(text: str) -> int:
    match = SIZE.fullmatch(text.strip())
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 200M or 1.5G")
    return int(Fraction(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))


def run(arguments: argparse.Namespace) -> int:
    path = os.path.abspath(arguments.file)
    map_path = arguments.map and os.path.abspath(arguments.map)
    try:
        with progress_bar("") as progress:
            reach = analyse(
                path, map_path, arguments.min_headroom, None if arguments.all else MOST_LISTED, progress
            )
        report = as_report(reach)
    except InputError as error:
        reach, report = None, Report(errors=[error])
    if arguments.format == "json":
        reach_json.write(report, reach, sys.stdout)
    elif reach and arguments.format == "text":
        reach_text.write(reach, arguments.all, DiskFiles(), sys.stdout)
    elif reach:
        write_report(arguments.format, report, DiskFiles(), sys.stdout)
    return conclude(report, arguments.fail_on)
