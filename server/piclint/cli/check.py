"""`piclint check`."""

import argparse
import gc
import os
import shlex
import sys
from contextlib import closing

from piclint.cli.build_options import add_build_options, settings_from
from piclint.cli.options import add_output_options
from piclint.cli.outcome import conclude
from piclint.cli.progress import progress_bar
from piclint.engine.checker import Checker
from piclint.engine.sources import SourceCheck
from piclint.engine.workers import Workers
from piclint.project.files import DiskFiles
from piclint.reports import FORMATS, write_report

# Tokens are made by the million and hold few cycles, so Python's default wastes a third of a run.
COLLECT_AFTER_OBJECTS = 200_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", default=["."], metavar="PATH", help="files and folders (default: .)"
    )
    add_build_options(parser)
    add_output_options(parser, FORMATS)
    parser.add_argument(
        "--confirm", action="store_true", help="compile each affected unit, and compare its object"
    )
    parser.add_argument(
        "--cc", type=shlex.split, default=[], metavar="COMMAND", help="the compiler for --confirm"
    )
    parser.add_argument(
        "-j",
        "--jobs",
        type=int,
        default=os.cpu_count() or 1,
        metavar="N",
        help="worker processes (default: one a core)",
    )


def run(arguments: argparse.Namespace) -> int:
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    files = DiskFiles()
    with (
        progress_bar("file") as progress,
        closing(Workers(Checker(files), arguments.jobs, progress)) as workers,
    ):
        check = SourceCheck(arguments.paths, settings_from(arguments), files, workers)
        report = check.run()
        if arguments.confirm:
            from piclint.engine.confirm import confirm_report  # slow to import

            confirm_report(check, Checker(files), arguments.cc, arguments.jobs, progress)
    write_report(arguments.format, report, files, sys.stdout)
    return conclude(report, arguments.fail_on)
