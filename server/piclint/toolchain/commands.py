"""Compile commands that write nothing but the output which they are later given."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from piclint.model.build import Build, CodeModel, Link, SearchPath
from piclint.preprocessor.includes import is_standard_header
from piclint.project import database
from piclint.project.command_words import without_launchers
from piclint.project.compilers import host_machine, program_named
from piclint.targets import TARGETS

_OTHER_LANGUAGES = (".asm", ".nasm", ".nas", ".pas", ".pp", ".lpr", ".dpr")
_PIC_FLAGS = {Link.SHARED: "-fPIC", Link.PIE: "-fPIE", Link.EXE: "-fno-pic"}
PIC_FLAG = re.compile(r"-f(no-)?(pic|PIC|pie|PIE)")
_HEADER_LANGUAGES = {".h": "c", ".inc": "c"} | dict.fromkeys((".hh", ".hpp", ".hxx", ".H"), "c++")
_INPUT = re.compile(r"[^-].*\.(c|cc|cp|cpp|cxx|c\+\+|C|h|hh|hpp|i|ii|m|mm|s|S|sx|o|a|so)", re.DOTALL)
_NAMES_A_FILE = re.compile(r"-(include|imacros|include-pch|[DUI]|i[a-z]+|Xclang|Xlinker|Xpreprocessor)")

# Options that choose another stage, write files of their own, or hide code or its place.
_UNWANTED_WITH_VALUE = re.compile(
    r"""-o | --output | -M[FTQJ] | -aux-info | -dump(dir|base|base-ext) | --?serialize-diagnostics
    | -index-(store|unit-output)-path | -gen-cdb-fragment-path | -f(debug|file)-compilation-dir
    | -dependency-(file|dot) | -header-include-file | -split-dwarf-(file|output) | --MD""",
    re.VERBOSE,
)
_UNWANTED = re.compile(
    r"""-o.+ | --output=.* | -[cSEPv] | --(compile|assemble|preprocess) | -fsyntax-only | -\#\#\# | -M.*
    | --(write-)?(user-)?dependencies | -fdeps-.* | --?save-(temps|stats).* | -aux-info=.*
    | -g(?!cc-).* | -f(debug|file)-(prefix-map|compilation-dir)=.*
    | --?coverage | -ftest-coverage | -fprofile-note=.*
    | -flto.* | -f(no-)?fat-lto-objects | -fthin.* | -fwhole-program-vtables
    | -emit-(llvm|ast) | -fembed-bitcode.*
    | -fdump-.* | -fopt-info.* | -fstack-usage | -fcallgraph-info.* | -fcompare-debug.*
    | -f(save-)?optimization-record.* | -ftime-trace.* | -time.* | -fproc-stat-report.*
    | -fmodule-output.* | -fmodules-cache-path=.* | -fcrash-diagnostics.*
    | -f(no-)?diagnostics-.* | -fcolor-diagnostics | -Werror.* | -pedantic-errors""",
    re.VERBOSE | re.DOTALL,
)
_ASSEMBLER_OUTPUT = re.compile(r"-a[cdghilmns]*(=.*)?|--MD=.*|--fatal-warnings|-g.*|--g(stabs|dwarf).*")


class CompileError(Exception):
    """A unit that could not be built. The message is one line."""


class Command(NamedTuple):
    arguments: tuple[str, ...]
    directory: str

    @classmethod
    def of(cls, recorded: database.Command | None) -> "Command | None":
        return cls(tuple(recorded.words), recorded.folder) if recorded else None

    @property
    def error_flags(self) -> list[str]:
        """Those that say which warnings are errors."""
        return [
            each for each in self.arguments if each.startswith(("-Werror", "-Wno-error", "-pedantic-errors"))
        ]

    @property
    def is_clang(self) -> bool:
        program = self.arguments[0]
        return "clang" in os.path.basename(os.path.realpath(shutil.which(program) or program))


def harmless_command(source: str, build: Build, recorded: Command | None, cc: Sequence[str] = ()) -> Command:
    """The command for a unit, without its input, its output and its stage.

    `recorded` is the unit's own, from a compile database, with its response files read. `cc` takes the
    place of its compiler.
    """
    if source.lower().endswith(_OTHER_LANGUAGES):  # their tools have other options that write files
        raise CompileError("only C, C++ and GNU assembler files are put to a compiler")
    if not build.is_elf:
        raise CompileError("only ELF objects are read")
    if recorded is None and not build.compiler.is_gnu_linux:
        raise CompileError("its system's compiler is not known; give a compile database")
    if recorded is None:
        folder, words = (
            os.path.dirname(source),
            [_gcc_for(build.target), *_flags(build), *_guessed(source, build.search)],
        )
    else:
        folder, words = recorded.directory, without_launchers(recorded.arguments)
    compiler = without_launchers(cc or words[:1])
    if not compiler:
        raise CompileError("its command names no compiler")
    if cc or recorded is None:  # otherwise the recorded command, or its compiler's name, gives the target
        compiler[1:1] = _target_flags(build, Command(tuple(compiler), folder).is_clang)
    words[:1] = compiler
    if "-fmodules-ts" in words:
        raise CompileError("-fmodules-ts would write to the build tree")
    flags = list(_harmless(words[1:]))
    if program_named(words[0]).driver == "as":  # it knows neither -fPIC nor -x
        return Command((words[0], *flags), folder)
    # A command that is silent about PIC is followed, unless the link is piclint's own guess.
    if (recorded is None or "link" in build.assumed) and not any(map(PIC_FLAG.fullmatch, flags)):
        flags.append(_PIC_FLAGS[build.link])
    if language := build.language or _HEADER_LANGUAGES.get(os.path.splitext(source)[1]):
        flags += ["-x", language.removesuffix("-header")]
    return Command((words[0], *flags), folder)


def _gcc_for(target: str) -> str:
    name = f"{TARGETS[target].triplet}-gcc"
    is_host = host_machine().startswith(TARGETS[target].hosts)
    return "gcc" if is_host and not shutil.which(name) else name


def _target_flags(build: Build, is_clang: bool) -> list[str]:
    target = TARGETS[build.target]
    return [f"--target={target.triplet}"] if is_clang else list(target.gcc_flags)


def _flags(build: Build) -> Iterator[str]:
    yield "-O0" if build.optimised is False else "-O2"
    yield from build.machine_flags
    yield from (flag for flag in build.compiler.flags if flag.startswith("-std=") and flag != "-std=ansi")
    if build.code_model is not CodeModel.SMALL:
        yield f"-mcmodel={build.code_model}"
    if build.hidden_by_default:
        yield "-fvisibility=hidden"
    if build.frame_pointer is not None:
        yield "-fno-omit-frame-pointer" if build.frame_pointer else "-fomit-frame-pointer"
    for name, value in build.macros:
        yield f"-U{name}" if value is None else f"-D{name}={value}"
    search = build.search
    given = {
        "-iquote": search.quoted,
        "-I": search.user,
        "-isystem": search.system,
        "-idirafter": search.after,
        "-include": search.forced,
    }
    for flag, paths in given.items():
        for path in paths:
            yield from (flag, path)
    if search.root:
        yield f"--sysroot={search.root}"
    if not search.standard:
        yield "-nostdinc"


def _guessed(source: str, search: SearchPath) -> Iterator[str]:
    """The folders in which piclint looks for headers. None may hide a standard header, as time.h would."""
    above = [each for parent in Path(source).parents[:-1] for each in (parent, parent / "include")]
    for folder in filter(os.path.isdir, dict.fromkeys([*above, *map(Path, search.guessed)])):
        if search.tree is not None:
            is_own = folder.is_relative_to(search.tree)
            hides = is_own and any(is_standard_header(each.name) for each in folder.glob("*.h"))
            yield from ("-I" if is_own and not hides else "-idirafter", str(folder))


def _harmless(words: list[str]) -> Iterator[str]:
    rest = iter(words)
    passed: dict[str, list[str]] = {"-Xpreprocessor": [], "-Xassembler": [], "-Xclang": []}
    for word in rest:
        if word.startswith(("-Wp,", "-Wa,")):
            passed["-Xpreprocessor" if word[2] == "p" else "-Xassembler"] += word.split(",")[1:]
        elif word in passed:
            passed[word].append(next(rest, ""))
        elif _UNWANTED_WITH_VALUE.fullmatch(word):
            next(rest, None)
        elif _NAMES_A_FILE.fullmatch(word) or word == "-mllvm":
            yield from (word, next(rest, ""))
        elif not _UNWANTED.fullmatch(word) and not _INPUT.fullmatch(word):
            yield word
    for flag, options in passed.items():
        for option in _harmless_for_tool(flag, options):
            yield from (flag, option)


def _harmless_for_tool(flag: str, options: list[str]) -> Iterator[str]:
    rest = iter(options)
    for option in rest:
        # To the preprocessor itself, -MD is followed by a file.
        if _UNWANTED_WITH_VALUE.fullmatch(option) or option in ("-MD", "-MMD"):
            next(rest, None)
        elif not (_ASSEMBLER_OUTPUT if flag == "-Xassembler" else _UNWANTED).fullmatch(option):
            yield option
