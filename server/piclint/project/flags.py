"""What a compiler's command line says about the build."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache

from piclint.model.build import Build, CodeModel, Link, Macros
from piclint.model.compiler import Compiler, last_of, value_of
from piclint.platforms.systems import is_pic_by_default
from piclint.project.command_words import as_compiler_words, without_launchers
from piclint.project.compilers import OtherPlatformError, Program, program_named, target_for
from piclint.project.options import INPUT, Option, options_in
from piclint.project.search_path import search_path

_DEFSYM = re.compile(r"-defsym[=,]([^=,]+)=([-+]?)(?:(0[0-7]+)|(0[xX][0-9a-fA-F]+|0|[1-9][0-9]*))(?![^,])")
_LINKS = {
    **dict.fromkeys(["-fPIC", "-fpic"], Link.SHARED),
    **dict.fromkeys(["-fPIE", "-fpie"], Link.PIE),
    **dict.fromkeys(["-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE"], Link.EXE),
}
_LANGUAGES = {"c": "c", "c-header": "c", "c++": "c++", "c++-header": "c++"}
_LANGUAGES |= {name: name for name in ("assembler", "assembler-with-cpp")}
_NASM = ("nasm", "yasm")
_ASSEMBLY_SUFFIXES = (".s", ".S", ".sx")
# The flags for `Compiler.flags`. The others are dropped, so that more units have equal builds.
_APPLE_ONLY = re.compile(
    r"^-m(macosx?|ios|iphoneos)[\w-]*-version-min=|^(-isysroot|--sysroot).*/(MacOSX|iPhone)"
)
_FIXED = "-ffixed-"
_KEPT = re.compile(
    r"""-O.* | -std=.* | -pthread | -undef | -Wcast-qual
    | -f(no-)?(pi[ce]|PI[CE]|lto(=.*)?|whole-program|visibility=.*
    |cf-protection.*|stack-protector.*|sanitize=.*|openmp.*|freestanding|hosted|.*math.*|signed-zeros
    |(un)?signed-char|short-wchar|gnu89-inline|gnuc-version=.*|leading-underscore|.*unwind-tables|.*cfi-asm)""",
    re.VERBOSE,
)


def build_from(words: Sequence[str], folder: str, path: str) -> Build:
    """`path` is the file that the command compiles. Raises `UnsupportedBuildError`."""
    name, *words = without_launchers(words) or ["cc"]
    program = program_named(name)
    if program.driver in _NASM:
        words = list(as_compiler_words(iter(words)))
    elif program.driver == "as":  # its -D takes no value, and means nothing
        words = ["-xassembler", *(word for word in words if word != "-D")]
    options = options_in(words)
    relevant = tuple(each for each in options if each.flag != INPUT)
    return _build(program, relevant, _language(program, options, path), folder)


def _language(program: Program, options: list[Option], path: str) -> str | None:
    """`-x` holds for the inputs that follow it."""
    stated, name = "", os.path.basename(path)
    for flag, value in options:
        if flag == INPUT and os.path.basename(value) == name:
            break
        stated = value if flag == "-x" else stated
    is_cxx = "++" in program.driver or program.driver.startswith("icp") or ("--driver-mode", "g++") in options
    return _LANGUAGES.get(stated, "c++" if is_cxx and not path.endswith(_ASSEMBLY_SUFFIXES) else None)


@lru_cache(maxsize=1024)
def _build(program: Program, options: tuple[Option, ...], language: str | None, folder: str) -> Build:
    flags, given = [flag for flag, _ in options], dict(options)
    machine_flags = tuple(flag for flag in flags if flag.startswith("-m"))
    triple = _triple(program, options)
    machine, *system = triple.split("-")
    compiler = Compiler(machine, tuple(system), program.version, tuple(filter(_KEPT.fullmatch, flags)))
    model = value_of(flags, "-mcmodel=")
    link = _LINKS.get(last_of(flags, *_LINKS))
    if model == CodeModel.KERNEL or not (link or is_pic_by_default(compiler)):
        link = Link.EXE
    frame_pointer = last_of(flags, "-fomit-frame-pointer", "-fno-omit-frame-pointer")
    build = Build(
        target=target_for(triple, machine_flags),
        link=link or Link.PIE,
        assumed=frozenset(["link"] if link else ["link", "pic"]),
        code_model=CodeModel(model) if model in list(CodeModel) else CodeModel.SMALL,
        macros=tuple(macro for option in options for macro in macro_flag(*option)),
        assembler_constants=_assembler_constants(options),
        search=search_path(options, folder),
        language=language,
        configured=True,
        compiler=compiler,
        clang=program.is_clang or ("-target" in given and program.driver not in _NASM),
        optimised=value_of(flags, "-O").strip("0") != "",
        frame_pointer=frame_pointer.startswith("-fno") if frame_pointer else None,
        hidden_by_default=value_of(flags, "-fvisibility=") not in ("", "default"),
        fixed_registers=tuple(flag[len(_FIXED) :] for flag in flags if flag.startswith(_FIXED)),
        machine_flags=machine_flags,
    )
    return build.on(compiler)


def _triple(program: Program, options: tuple[Option, ...]) -> str:
    given = dict(options)
    if program.driver in ("cl", "clang-cl") or given.get("--driver-mode") == "cl":
        raise OtherPlatformError(
            "it is built for Windows with MSVC's flags, which are not read; state --target"
        )
    triple = given.get("-target", program.triple)
    # Apple's own compiler has no triple in its name.
    is_apples = "-arch" in given or any(_APPLE_ONLY.search(flag + value) for flag, value in options)
    if is_apples and ("-arch" in given or not triple):
        return f"{given.get('-arch', '')}-{triple.partition('-')[2] or 'apple-darwin'}"
    return triple


def _assembler_constants(options: Sequence[Option]) -> tuple[tuple[str, int], ...]:
    """An option and its value may reach the assembler through separate flags."""
    found = _DEFSYM.findall(",".join(value for flag, value in options if flag == "-Wa"))
    return tuple(
        (name, int(sign + octal, 8) if octal else int(sign + other, 0)) for name, sign, octal, other in found
    )


def macro_flag(flag: str, value: str) -> Macros:
    name, equals, replacement = value.partition("\n")[0].partition("=")
    if flag == "-D":
        return ((name, replacement if equals else "1"),)
    return ((name, None),) if flag == "-U" else ()
