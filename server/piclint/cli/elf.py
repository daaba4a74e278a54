"""`piclint elf`: check objects, archives, libraries, programs and packages."""

import argparse
import os
import sys
from dataclasses import replace

from piclint.binary.report import BinaryReport
from piclint.binary.sweep import BinaryOptions, check_binaries
from piclint.cli.baseline import add_baseline_options, save_baseline
from piclint.cli.options import (
    add_link_options,
    add_output_options,
    add_statistics_option,
    check_statistics_option,
)
from piclint.cli.outcome import UsageError, complain, conclude, progress_bar
from piclint.model.build import Build, CodeModel, Link
from piclint.project.baseline import apply_baseline
from piclint.project.files import DiskFiles, ancestors
from piclint.reports import FORMATS, binaries, write_report
from piclint.reports.statistics import write_statistics

LINTIAN_FAILED = 1
LINTIAN_TAGGED = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="an ELF file, an archive, a package (.deb, .udeb, .changes, .rpm, .apk, zip) or a folder",
    )
    add_link_options(parser)
    parser.add_argument("--isolated", action="store_true", help="read no piclint.toml")
    parser.add_argument("--linked-only", action="store_true", help="skip objects and archives")
    parser.add_argument("--show-code-model", action="store_true", help="list each object's code model")
    parser.add_argument(
        "--debug-dir",
        action="append",
        default=[],
        type=_folder,
        metavar="DIR",
        help="look here too for separate debug files; may be repeated",
    )
    add_output_options(parser, [*FORMATS, "lintian"])
    add_statistics_option(parser)
    add_baseline_options(parser)
    parser.set_defaults(ignored_rules=None, severities=None)  # only piclint.toml says these


def run(arguments: argparse.Namespace) -> int:
    as_lintian = arguments.format == "lintian"
    check_statistics_option(arguments)
    if as_lintian and (arguments.baseline or arguments.write_baseline):
        raise UsageError("--format lintian takes lintian's overrides, and no baseline")
    files = DiskFiles()
    if not (arguments.isolated or as_lintian):
        _heed_settings(arguments, files)
    options = BinaryOptions(
        _build(arguments),
        linked_only=arguments.linked_only or as_lintian,
        debug_folders=tuple(arguments.debug_dir),
        show_code_models=arguments.show_code_model,
        tags_only=as_lintian,
    )
    with progress_bar("file") as progress:
        report = check_binaries(arguments.paths, options, files, progress)
    if as_lintian:
        return _conclude_as_lintian(report)
    severities = dict(arguments.severities or ())
    wanted = (each for each in report.findings if each.rule not in (arguments.ignored_rules or ()))
    report.findings = [replace(each, severity=severities.get(each.rule, each.severity)) for each in wanted]
    if arguments.write_baseline:
        return save_baseline(arguments, report, files)
    if arguments.baseline:
        apply_baseline(report, arguments.baseline, files)
    if arguments.statistics:
        write_statistics(report, arguments.format == "json", sys.stdout)
    elif arguments.format == "text":
        binaries.write(report, files, sys.stdout)
    elif arguments.format == "json":
        binaries.write_json(report, sys.stdout)
    else:
        binaries.write_code_models(report, sys.stdout if arguments.format == "concise" else sys.stderr)
        write_report(arguments.format, report, files, sys.stdout)
    return conclude(report, arguments.fail_on)


def _heed_settings(arguments: argparse.Namespace, files: DiskFiles) -> None:
    """The nearest piclint.toml says what no flag does."""
    paths = (os.path.join(folder, "piclint.toml") for folder in ancestors(os.getcwd()))
    if path := next(filter(os.path.isfile, paths), None):
        from piclint.project.settings_file import SettingsFile  # it would double the time to start

        settings = SettingsFile(path, files).settings
        for name in ("link", "symbolic", "code_model", "baseline", "ignored_rules", "severities"):
            if getattr(arguments, name) is None:
                setattr(arguments, name, getattr(settings, name))


def _build(arguments: argparse.Namespace) -> Build:
    link = arguments.link or (Link.EXE if arguments.code_model is CodeModel.KERNEL else None)
    return Build(
        target="",
        link=link or Link.SHARED,
        assumed=frozenset() if link else frozenset({"link"}),
        symbolic=bool(arguments.symbolic),
        code_model=arguments.code_model or CodeModel.SMALL,
    )


def _folder(path: str) -> str:
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{path!r} is not a folder")
    return os.path.abspath(path)


def _conclude_as_lintian(report: BinaryReport) -> int:
    binaries.write_lintian(report, sys.stdout)
    for error in report.errors:
        complain(error)
    if report.errors:
        return LINTIAN_FAILED
    return LINTIAN_TAGGED if any(not tag.overridden for tag in report.tags) else 0
