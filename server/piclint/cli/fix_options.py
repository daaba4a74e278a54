"""The options of `piclint check` that change files."""

import argparse


def add_fix_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("fixing")
    action = group.add_mutually_exclusive_group()
    action.add_argument("--fix", action="store_true", help="apply the safe fixes, and report what is left")
    action.add_argument("--diff", action="store_true", help="print the fixes as a patch, and change no file")
    group.add_argument(
        "--unsafe-fixes", action="store_true", help="with --fix or --diff, take the unsafe fixes too"
    )
