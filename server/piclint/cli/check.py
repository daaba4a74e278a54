"""`piclint check`."""

import argparse
import os
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from piclint.check.assumed import assumed_builds
from piclint.check.cache import CachingWorkers
from piclint.check.checker import Checker
from piclint.check.confirm import confirm_report
from piclint.check.sources import SourceCheck
from piclint.check.triage import triage_added
from piclint.check.workers import Workers
from piclint.cli import fix
from piclint.cli.baseline import add_baseline_options, save_baseline
from piclint.cli.build_options import add_build_options, add_selection_options, settings_from, with_selection
from piclint.cli.fix import add_fix_options
from piclint.cli.options import add_output_options, add_statistics_option, check_statistics_option
from piclint.cli.outcome import EXIT_CLEAN, UsageError, conclude, progress_bar
from piclint.model.source import Files, InputError, decode
from piclint.preprocessor.includes import canonical
from piclint.project.command_words import split
from piclint.project.files import MAX_FILE_BYTES, DiskFiles
from piclint.project.settings import Settings
from piclint.reports import FORMATS, SHOWING_FIXES, write_early, write_report
from piclint.reports.settings import write_settings
from piclint.reports.statistics import write_statistics

STANDARD_INPUT = "-"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files and folders (default: .), or - for standard input"
    )
    parser.add_argument("--stdin-filename", metavar="FILE", help="check standard input as if it were FILE")
    parser.add_argument(
        "--show-settings",
        metavar="FILE",
        help="print the build assumed for FILE, and where each part came from",
    )
    add_build_options(parser)
    add_selection_options(parser)
    add_output_options(parser, FORMATS)
    parser.add_argument(
        "-v",
        "--verbose",
        action="store_true",
        help="list all asm that was skipped or unchecked, with the reason",
    )
    add_statistics_option(parser)
    add_baseline_options(parser)
    add_fix_options(parser)
    parser.add_argument(
        "--confirm", action="store_true", help="compile each affected unit, and compare its object"
    )
    parser.add_argument(
        "--cc",
        type=lambda command: split(command, os.getcwd()),
        default=[],
        metavar="COMMAND",
        help="the compiler for --confirm",
    )
    parser.add_argument("--no-cache", action="store_true", help="neither use nor store earlier results")
    parser.add_argument(
        "-j",
        "--jobs",
        type=int,
        default=os.cpu_count() or 1,
        metavar="N",
        help="worker processes (default: one a core)",
    )


def run(arguments: argparse.Namespace) -> int:
    check_statistics_option(arguments)
    if arguments.diff and arguments.write_baseline:
        raise UsageError("--diff changes no file, so it cannot go with --write-baseline")
    settings = replace(
        with_selection(settings_from(arguments), arguments),
        baseline="" if arguments.write_baseline else arguments.baseline,
    )
    if arguments.show_settings:
        return _show_settings(arguments, settings)
    files = DiskFiles(_take_standard_input(arguments))
    with progress_bar("file") as progress:
        if arguments.diff:
            return fix.diff(arguments, settings, progress)
        if arguments.fix:
            check = fix.fix(arguments, settings, progress)
        else:
            with closing(_workers(arguments, files, progress)) as workers:
                check = _check(arguments, settings, workers)
        if arguments.confirm and not arguments.fix:  # --fix --confirm compiles by itself
            earlier = list(check.report.findings)
            confirm_report(check, Checker(files), arguments.cc, arguments.jobs, progress)
            triage_added(check.report, earlier, check.plan, files)
    return _report(arguments, check, files)


def _check(arguments: argparse.Namespace, settings: Settings, workers: Workers) -> SourceCheck:
    lists_findings = not (arguments.statistics or arguments.write_baseline)
    shows_fixes = arguments.statistics or (lists_findings and arguments.format in SHOWING_FIXES)
    check = SourceCheck(arguments.paths, settings, workers, proposes_fixes=shows_fixes)
    show = partial(write_early, arguments.format, check.report, workers.checker.files, sys.stdout)
    check.run(show if lists_findings and not arguments.confirm else None)
    return check


def _workers(
    arguments: argparse.Namespace, files: DiskFiles, progress: Callable[[int, int], None]
) -> Workers:
    if arguments.no_cache or files.unsaved:
        return Workers(Checker(files), arguments.jobs, progress)
    return CachingWorkers(arguments.paths, arguments.jobs, progress)


def _report(arguments: argparse.Namespace, check: SourceCheck, files: Files) -> int:
    check.report.is_verbose = arguments.verbose
    if arguments.write_baseline:
        return save_baseline(arguments, check.report, files)
    if arguments.statistics:
        write_statistics(check.report, arguments.format == "json", sys.stdout)
    else:
        write_report(arguments.format, check.report, files, sys.stdout)
    return conclude(check.report, arguments.fail_on)


def _take_standard_input(arguments: argparse.Namespace) -> dict[str, str]:
    """Settles `arguments.paths`, and returns standard input's text by its name if that is to be checked."""
    if arguments.stdin_filename is None and STANDARD_INPUT not in arguments.paths:
        arguments.paths = arguments.paths or ["."]
        return {}
    if set(arguments.paths) - {STANDARD_INPUT}:
        raise UsageError("standard input cannot be checked together with other paths")
    if arguments.fix or arguments.diff or arguments.confirm:
        raise UsageError("--fix, --diff and --confirm work on saved files, not on standard input")
    path = canonical(os.path.abspath(arguments.stdin_filename or "stdin.c"))
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES or b"\0" in data[:1024]:
        raise InputError(path, f"standard input is binary, UTF-16, or over {MAX_FILE_BYTES >> 20} MiB")
    if os.path.isdir(path):
        raise InputError(path, "--stdin-filename must name a file")
    arguments.paths = [path]
    return {path: decode(data)}


def _show_settings(arguments: argparse.Namespace, settings: Settings) -> int:
    builds = assumed_builds(arguments.show_settings, settings, DiskFiles())
    write_settings(builds, arguments.format == "json", sys.stdout)
    return EXIT_CLEAN
