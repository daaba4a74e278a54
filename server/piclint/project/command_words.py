"""From a recorded command to a C compiler's plain words, which need nothing that only a build leaves."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile
from pathlib import PureWindowsPath

from piclint.model.source import BOM, LimitError, decode
from piclint.project.compilers import is_compiler
from piclint.project.files import read_bytes

MAX_RESPONSE_DEPTH = 8
MAX_RESPONSE_FILES = 1_000

# These have options of their own, which are not told apart from the compiler's name by their spelling.
_LAUNCHER = re.compile(
    r"""(.*[/\\])?(s?ccache|buildcache|distcc|icecc|gomacc|rewrapper|env|nice|ionice|time|timeout|nohup|taskset
    |chrt|stdbuf|cmake|ctest|xcrun)(\.exe)?|\w+=.*""",
    re.DOTALL | re.VERBOSE,
)
_SHELL = re.compile(r"(.*/)?(ba|da|z)?sh")
_LIBTOOL_MODE = "--mode=compile"
_RESPONSE_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[^\s"'\\])+""", re.DOTALL)
_QUOTING = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?""", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)

_OPTION = re.compile(r"(--include|--oformat|-M[DFTQ]|-[DdUuIiPpfFolXZam])=?(.*)", re.DOTALL)
_SAME = {"-D": "-D", "-U": "-U", "-I": "-I", "-P": "-include", "--INCLUDE": "-include"}
_FORMATS = {
    "elf": "i386-linux",
    "elf32": "i386-linux",
    "elf64": "x86_64-linux",
    "elfx32": "x86_64-linux-gnux32",
}


def split(command: str, folder: str) -> list[str]:
    """As the system does on which a `folder` is so named. Raises `ValueError`."""
    if PureWindowsPath(folder).drive and not folder.startswith("/"):
        import mslex  # `piclint elf` runs without it

        return mslex.split(command, like_cmd=False)
    # shlex takes a millisecond for a long command, and most have nothing for it to do.
    return shlex.split(command) if any(mark in command for mark in "\"'\\") else command.split()


def with_responses(words: list[str], folder: str) -> list[str]:
    """Each `@file` gives way to its words. Raises `ValueError`, `LimitError` or `InputError`."""
    opened = 0

    def expanded(words: list[str], depth: int) -> Iterator[str]:
        nonlocal opened
        for word in words:
            # As for gcc, a response file that does not exist is an ordinary word.
            if not (word.startswith("@") and os.path.isfile(path := os.path.join(folder, word[1:]))):
                yield word
                continue
            opened += 1
            if depth == MAX_RESPONSE_DEPTH:
                raise LimitError(f"response files nest past the limit of {MAX_RESPONSE_DEPTH}")
            if opened > MAX_RESPONSE_FILES:
                raise LimitError(f"it is past the limit of {MAX_RESPONSE_FILES:,} response files")
            text = decode(read_bytes(path)).removeprefix(BOM)
            if "\0" in text:
                raise ValueError(f"{word[1:]} holds NUL bytes, so it is binary or UTF-16")
            yield from expanded(_response_words(text), depth + 1)

    return list(expanded(words, 0)) if "@" in "".join(words) else words


def _response_words(text: str) -> list[str]:
    """Unlike a shell, a compiler lets a backslash escape anything, in any quotes."""

    def unquoted(part: re.Match[str]) -> str:
        return part[1] or _ESCAPE.sub(r"\1", part[2] or part[3] or "")

    return [_QUOTING.sub(unquoted, word) for word in _RESPONSE_WORD.findall(text)]


def without_precompiled(words: list[str], folder: str, headers: Mapping[str, str]) -> list[str]:
    """Forces each precompiled header as text. `headers` has the source of each `.gch` and `.pch` file."""

    def source(*parts: str) -> str | None:
        return headers.get(os.path.normpath(os.path.join(folder, *parts)))

    if "-include" not in words and "-include-pch" not in words:
        return words
    words = list(words)
    for at in reversed([at for at, word in enumerate(words[:-1]) if word in ("-include", "-include-pch")]):
        flag, name = words[at : at + 2]
        if flag == "-include":  # gcc takes `name.gch` for `name`, and Meson leaves nothing else to be found
            folders = ["", *(word[2:] for word in words if word.startswith("-I"))] if headers else []
            words[at + 1] = next(filter(None, (source(each, f"{name}.gch") for each in folders)), name)
        elif header := source(name):
            words[at : at + 2] = "-include", header
        elif words[at + 3 : at + 5] == ["-Xclang", "-include"]:  # CMake forces the text as well
            del words[at - 1 : at + 3]
    return words


def without_launchers(words: Sequence[str]) -> list[str]:
    """The command from its compiler on. Empty if it names none."""
    if _LIBTOOL_MODE in words:
        words = [word for word in words[words.index(_LIBTOOL_MODE) + 1 :] if not word.startswith("--tag")]
    if len(words) == 3 and _SHELL.fullmatch(words[0]) and words[1] == "-c":
        with suppress(ValueError):
            return without_launchers(shlex.split(words[2]))
    is_launched = False
    for at, word in enumerate(words):
        if _LAUNCHER.fullmatch(word):
            is_launched = True
        elif word.startswith("-"):
            if not is_launched or word in ("-x", "-o"):  # it is an unknown compiler's own
                break
        elif is_compiler(word):
            return list(words[at:])
    return list(dropwhile(_LAUNCHER.fullmatch, words))


def as_compiler_words(words: Iterator[str]) -> Iterator[str]:
    """A NASM or Yasm command line in a C compiler's words, so that one reader serves both."""
    yield "-I."  # includes are looked for in the working folder first
    for word in words:
        if option := _OPTION.fullmatch(word):
            flag, value = option[1], option[2] or ("" if word == "-a" else next(words, ""))
            if flag in ("-f", "--oformat"):
                yield f"--target={_FORMATS.get(value, 'x86_64-windows')}"
            elif flag.upper() in _SAME:
                yield from (_SAME[flag.upper()], value)
            if flag.upper() == "-D" and value.partition("=")[0] == "PIC":
                yield "-fPIC"
