"""The options that describe a build of source files."""

import argparse
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from piclint.cli.options import add_link_options
from piclint.project.files import DiskFiles
from piclint.project.flags import macro_flag
from piclint.project.settings import Settings, major_version, rule_names, target_name
from piclint.project.version_script import read_patterns
from piclint.reports.wording import printable
from piclint.targets import TARGETS

T = TypeVar("T")


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        type=_argument(target_name),
        help=f"{', '.join(TARGETS)}, or a triple such as arm64-apple-ios; may be repeated "
        "(default: each that the code could be built for)",
    )
    add_link_options(parser)
    parser.add_argument(
        "--version-script",
        type=_argument(lambda path: read_patterns(DiskFiles(), os.path.abspath(path))),
        metavar="FILE",
        help="the version script that the library is linked with",
    )
    parser.add_argument(
        "--oldest-gcc",
        type=_argument(major_version),
        metavar="VERSION",
        help="the oldest GCC that must build the code",
    )
    parser.add_argument(
        "-p", dest="database", metavar="BUILD_DIR", help="the folder of compile_commands.json"
    )
    for flag, form, effect in (("-D", "NAME[=VALUE]", "define a macro"), ("-U", "NAME", "undefine a macro")):
        read = partial(macro_flag, flag)
        parser.add_argument(flag, type=read, metavar=form, help=effect, dest="macros", action="append")
    parser.add_argument(
        "-I", dest="include", action="append", default=[], metavar="DIR", help="search for headers here"
    )
    parser.add_argument("--isolated", action="store_true", help="read no piclint.toml")


def add_selection_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out paths, written as in .gitignore",
    )
    parser.add_argument(
        "--force-exclude", action="store_true", help="leave out excluded files even when they are named"
    )
    for flag, effect in (
        ("--select", "run only these rules, given with commas between; `all` adds formal faults"),
        ("--extend-select", "run these rules too"),
        ("--ignore", "do not run these rules"),
    ):
        parser.add_argument(flag, type=_argument(_rules), action="extend", metavar="RULES", help=effect)


def settings_from(arguments: argparse.Namespace) -> Settings:
    return Settings(
        targets=tuple(dict.fromkeys(arguments.target)),
        link=arguments.link,
        symbolic=arguments.symbolic,
        local_symbols=arguments.version_script or (),
        code_model=arguments.code_model,
        oldest_gcc=arguments.oldest_gcc,
        macros=tuple(macro for macros in arguments.macros or () for macro in macros),
        include_folders=tuple(map(os.path.realpath, arguments.include)),
        database=arguments.database,
        isolated=arguments.isolated,
    )


def with_selection(settings: Settings, arguments: argparse.Namespace) -> Settings:
    return replace(
        settings,
        excludes=tuple(pattern.removeprefix(os.getcwd()).removeprefix("./") for pattern in arguments.exclude),
        rules=arguments.select and tuple(arguments.select),
        more_rules=tuple(arguments.extend_select or ()),
        ignored_rules=tuple(arguments.ignore or ()),
        force_exclude=arguments.force_exclude,
    )


def _argument(read: Callable[[str], T]) -> Callable[[str], T]:
    """argparse shows only its own kind of error to the user."""

    def checked(text: str) -> T:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(printable(str(error))) from error

    return checked


def _rules(text: str) -> tuple[str, ...]:
    return rule_names(text.replace(",", " ").split() or [text])
