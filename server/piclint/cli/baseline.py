"""`--baseline` and `--write-baseline`, for `check` and `elf`."""

import argparse
import os
import sys

from piclint.cli.outcome import conclude
from piclint.model.findings import Report
from piclint.model.source import Files
from piclint.model.wording import counted
from piclint.project.baseline import write_baseline
from piclint.reports.wording import printable


def add_baseline_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("baselines").add_mutually_exclusive_group()
    group.add_argument(
        "--baseline",
        type=os.path.abspath,
        metavar="FILE",
        help="report only the findings that FILE does not list",
    )
    group.add_argument(
        "--no-baseline",
        dest="baseline",
        action="store_const",
        const="",
        help="use none, whatever piclint.toml says",
    )
    group.add_argument(
        "--write-baseline", metavar="FILE", help="list today's findings in FILE, and exit with 0"
    )


def save_baseline(arguments: argparse.Namespace, report: Report, files: Files) -> int:
    """Leaves the file alone if some input could not be read, since its findings would be lost."""
    if not report.errors:
        write_baseline(arguments.write_baseline, report.findings, arguments.paths, files)
        unchecked = f"; {len(report.unchecked):,} unchecked" if report.unchecked else ""
        written = (
            f"Wrote {counted(len(report.findings), 'finding')} to {arguments.write_baseline}{unchecked}."
        )
        print(printable(" ".join([written, *report.notes])), file=sys.stderr)
    return conclude(Report(errors=report.errors), [])
