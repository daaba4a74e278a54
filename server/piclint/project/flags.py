"""What a compiler's command line says about the build."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from piclint.model.build import Build, CodeModel, Link, Macros, SearchPath
from piclint.project.command_words import ASSEMBLERS, as_compiler_words, without_launchers
from piclint.targets import TARGETS, find_target
from piclint.targets.foreign import is_foreign_word

# The value may be joined to these, or follow them.
_WITH_VALUE = ("-isystem", "-idirafter", "-iquote", "-include", "-imacros", "-I", "-D", "-U", "-x")
_WITH_SEPARATE_VALUE = ("-target", "-arch")  # `-target-cpu` is another flag
# Their values could be taken for flags, or differ for every file.
_SKIPPED_WITH_VALUE = {"-o", "-MF", "-MT", "-MQ", "-Xlinker", "-mllvm", "-include-pch"}
_PLAIN = ("-f", "-m", "-O", "-nostdinc", "-std=")
# Long forms, and those of `clang -cc1`, which Bear records too.
_SYNONYMS = {"--target": "-target", "-triple": "-target", "--sysroot": "--sysroot", "-isysroot": "--sysroot"}
_SYNONYMS |= {"--define-macro": "-D", "--undefine-macro": "-U", "--include": "-include"}
# Those of `clang -cc1` and `as` that take no value.
_EQUIVALENTS = {"-cc1": "-fno-pic", "-pic-level": "-fPIC", "-pic-is-pie": "-fPIE"}
_EQUIVALENTS |= {"--32": "-m32", "--64": "-m64", "--x32": "-mx32"}
_DEFSYM = re.compile(r"-defsym[=,]([^=,]+)=([-+]?)(?:(0[0-7]+)|(0[xX][0-9a-fA-F]+|0|[1-9][0-9]*))(?![^,])")
_C_VERSIONS = {
    "99": "199901L",
    "11": "201112L",
    "17": "201710L",
    "18": "201710L",
    "2x": "202000L",
    "23": "202311L",
}
_CXX_VERSIONS = {"98": "199711L", "03": "199711L", "11": "201103L", "0x": "201103L", "14": "201402L"}
_CXX_VERSIONS |= {"20": "202002L", "2a": "202002L", "23": "202302L", "2b": "202100L"}
_NOT_ELF = re.compile(r"mingw|cygwin|msys|windows|win32|msvc|darwin|apple|macos|\bios|^(clang-)?cl(\.exe)?$")
_LINKS = {
    **dict.fromkeys(["-fPIC", "-fpic"], Link.SHARED),
    **dict.fromkeys(["-fPIE", "-fpie"], Link.PIE),
    **dict.fromkeys(["-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE"], Link.EXE),
}
_LANGUAGES = {"c": "c", "c-header": "c", "c++": "c++", "c++-header": "c++"}
_LANGUAGES["assembler-with-cpp"] = "assembler-with-cpp"

_Flags = tuple[tuple[str, str], ...]


class UnsupportedBuildError(Exception):
    """The unit is built for a machine or object format that piclint does not judge, or its flags are lost."""


class OtherMachineError(UnsupportedBuildError):
    """Unlike the others, this leaves no doubt that the unit is none of piclint's business."""


def build_from(words: Sequence[str], folder: str) -> Build:
    """Raises `UnsupportedBuildError`."""
    program, *words = without_launchers(words) or ["cc"]
    compiler = re.split(r"[/\\]", program)[-1]
    # CMake's precompiled headers come as `-Xclang -include -Xclang file`.
    words = [word for word in words if word != "-Xclang"]
    words = list(as_compiler_words(iter(words))) if ASSEMBLERS.fullmatch(compiler) else words
    return _build(compiler, tuple(_flags(iter(words))), folder)


def _flags(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    """The flags that matter, each with its value."""
    for word in words:
        if word in _SKIPPED_WITH_VALUE:
            next(words, None)
        elif word.startswith(_PLAIN):
            yield word, ""
        elif word in _WITH_SEPARATE_VALUE:
            yield word, next(words, "")
        elif word.startswith(_WITH_VALUE):
            flag = next(flag for flag in _WITH_VALUE if word.startswith(flag))
            yield flag, word[len(flag) :] or next(words, "")
        elif (synonym := _SYNONYMS.get(word.partition("=")[0])) is not None:
            yield synonym, word.partition("=")[2] or next(words, "")
        elif word in _EQUIVALENTS:
            yield _EQUIVALENTS[word], ""
        elif word.startswith("-Wa,") or word == "-Xassembler":
            yield "-Wa", word.partition(",")[2] or next(words, "")
        elif word.startswith(("--defsym", "-defsym")):
            yield "-Wa", word if "=" in word else f"{word},{next(words, '')}"
        elif word.startswith("-Wp,"):
            yield from _flags(iter(word.split(",")[1:]))
        elif word.startswith("@") and word.endswith(".rsp"):  # one that is there has been read by now
            raise UnsupportedBuildError(
                f"its flags are in `{word[1:]}`, which is not there; Ninja keeps such files with `-d keeprsp`"
            )


def _last(flags: _Flags, *prefixes: str) -> str:
    return next((flag + value for flag, value in reversed(flags) if flag.startswith(prefixes)), "")


@lru_cache(maxsize=1024)
def _build(compiler: str, flags: _Flags, folder: str) -> Build:
    last = partial(_last, flags)

    model = last("-mcmodel=").partition("=")[2]
    link = Link.EXE if model == CodeModel.KERNEL else _link([flag for flag, _ in flags])
    frame_pointer = last("-fomit-frame-pointer", "-fno-omit-frame-pointer")
    return Build(
        target=_target(compiler, flags),
        link=link or Link.PIE,
        assumed=frozenset(["link"] if link else ["link", "pic"]),
        code_model=CodeModel(model) if model in list(CodeModel) else CodeModel.SMALL,
        macros=_implied_macros(last("-std="), last("-O"))
        + tuple(macro for flag, value in flags for macro in macro_flag(flag, value)),
        assembler_constants=_assembler_constants(flags),
        search=_search_path(flags, folder),
        language=_LANGUAGES.get(last("-x")[2:], "c++" if "++" in compiler else None),
        configured=True,
        clang="clang" in compiler,
        optimised=last("-O") not in ("", "-O0"),
        frame_pointer=frame_pointer.startswith("-fno") if frame_pointer else None,
        hidden_by_default=last("-fvisibility=") not in ("", "-fvisibility=default"),
        machine_flags=tuple(flag for flag, _ in flags if flag.startswith("-m")),
    )


def _implied_macros(standard: str, optimisation: str) -> Macros:
    macros: dict[str, str | None] = {"__OPTIMIZE_SIZE__": "1"} if optimisation in ("-Os", "-Oz") else {}
    year = standard[-2:]
    if "++" in standard:
        macros |= {"__cplusplus": _CXX_VERSIONS[year]} if year in _CXX_VERSIONS else {}
    elif year in _C_VERSIONS or year in ("89", "90"):
        macros["__STDC_VERSION__"] = _C_VERSIONS.get(year)
    if standard and "gnu" not in standard:
        macros |= {"__STRICT_ANSI__": "1", "linux": None, "unix": None, "i386": None}
    return tuple(macros.items())


def _assembler_constants(flags: _Flags) -> tuple[tuple[str, int], ...]:
    """An option and its value may reach the assembler through separate flags."""
    found = _DEFSYM.findall(",".join(value for flag, value in flags if flag == "-Wa"))
    return tuple(
        (name, int(sign + octal, 8) if octal else int(sign + other, 0)) for name, sign, octal, other in found
    )


def macro_flag(flag: str, value: str) -> Macros:
    name, equals, replacement = value.partition("=")
    if flag == "-D":
        return ((name, replacement if equals else "1"),)
    return ((name, None),) if flag == "-U" else ()


def _link(flags: list[str]) -> Link | None:
    link = None
    for flag in filter(_LINKS.__contains__, flags):
        # Turning off PIE leaves an earlier -fPIC in force.
        if not (link is Link.SHARED and flag.lower() == "-fno-pie"):
            link = _LINKS[flag]
    return link


def _target(compiler: str, flags: _Flags) -> str:
    stated = _last(flags, "-target").removeprefix("-target")
    width = _last(flags, "-m32", "-m64", "-mx32", "-m16")
    prefix = re.match(r"(\w+)(-\w+)*-(gcc|g\+\+|cc|c\+\+|clang|as\b)", compiler)
    # One word may be a wrapper's name, as in musl-gcc, or a machine's, as in avr-gcc.
    triplet = stated or (compiler if prefix and (prefix[2] or is_foreign_word(prefix[1], "")) else "")
    triplet = triplet or ("wasm32" if compiler in ("emcc", "em++") else "")
    if _NOT_ELF.search(triplet or compiler) or any(flag == "-arch" for flag, _ in flags):
        raise UnsupportedBuildError("it is built for Windows or Darwin, and piclint judges ELF builds only")
    machine = triplet.partition("-")[0] or os.uname().machine
    target = find_target(machine)
    if target is None or width == "-mx32" or "gnux32" in triplet:
        raise OtherMachineError(
            f"it is built for {'x32' if target else machine}, which piclint does not support"
        )
    if width and "x86" in target.words:
        return TARGETS["x86-64" if width == "-m64" else "i386"].name
    return target.name


def _search_path(flags: _Flags, folder: str) -> SearchPath:
    def paths(*wanted: str) -> tuple[str, ...]:
        return tuple(os.path.realpath(os.path.join(folder, value)) for flag, value in flags if flag in wanted)

    # A forced file is looked for in the working folder, and then like any other include.
    forced = zip(
        paths("-include", "-imacros"), (v for f, v in flags if f in ("-include", "-imacros")), strict=True
    )
    return SearchPath(
        quoted=paths("-iquote"),
        user=paths("-I"),
        system=paths("-isystem")
        + tuple(f"{root}/usr/include" for root in paths("--sysroot")[-1:])
        + paths("-idirafter"),
        standard=("-nostdinc", "") not in flags,
        forced=tuple(path if os.path.isfile(path) else name for path, name in forced),
    )
