"""The options that describe a build of source files."""

import argparse
import os

from piclint.cli.options import add_link_options
from piclint.model.build import Macros
from piclint.project.flags import macro_flag
from piclint.project.settings import Settings
from piclint.targets import TARGETS, find_target


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        type=_target,
        help=f"{', '.join(TARGETS)}; may be repeated (default: each that the code could be built for)",
    )
    add_link_options(parser)
    parser.add_argument(
        "--oldest-gcc", type=_major_version, metavar="VERSION", help="the oldest GCC that must build the code"
    )
    parser.add_argument(
        "-p", dest="database", metavar="BUILD_DIR", help="the folder of compile_commands.json"
    )
    parser.add_argument(
        "-D", type=_defined, metavar="NAME[=VALUE]", help="define a macro", dest="macros", action="append"
    )
    parser.add_argument(
        "-U", type=_undefined, metavar="NAME", help="undefine a macro", dest="macros", action="append"
    )
    parser.add_argument(
        "-I", dest="include", action="append", default=[], metavar="DIR", help="search for headers here"
    )
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out paths, written as in .gitignore",
    )


def settings_from(arguments: argparse.Namespace) -> Settings:
    return Settings(
        targets=tuple(dict.fromkeys(arguments.target)),
        link=arguments.link,
        symbolic=arguments.symbolic,
        code_model=arguments.code_model,
        oldest_gcc=arguments.oldest_gcc,
        macros=tuple(macro for macros in arguments.macros or () for macro in macros),
        include_folders=tuple(map(os.path.realpath, arguments.include)),
        database=arguments.database,
        excludes=tuple(pattern.removeprefix(os.getcwd()).removeprefix("./") for pattern in arguments.exclude),
    )


def _target(alias: str) -> str:
    target = find_target(alias)
    if target is None:
        raise argparse.ArgumentTypeError(f"unknown target {alias!r}; choose from {', '.join(TARGETS)}")
    return target.name


def _major_version(text: str) -> int:
    major = text.partition(".")[0]
    if not major.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a version, such as 5 or 4.8")
    return int(major)


def _defined(text: str) -> Macros:
    return macro_flag("-D", text)


def _undefined(text: str) -> Macros:
    return macro_flag("-U", text)
