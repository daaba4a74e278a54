"""A NASM or Yasm command line in a C compiler's words, so that one reader serves both."""

import re
from collections.abc import Iterator

ASSEMBLERS = re.compile(r"[ny]asm(\.exe)?")

_OPTION = re.compile(r"(--include|--oformat|-M[DFTQ]|-[DdUuIiPpfFolXZam])=?(.*)", re.DOTALL)
_SAME = {"-D": "-D", "-U": "-U", "-I": "-I", "-P": "-include", "--INCLUDE": "-include"}
_FORMATS = {
    "elf": "i386-linux",
    "elf32": "i386-linux",
    "elf64": "x86_64-linux",
    "elfx32": "x86_64-linux-gnux32",
}


def as_compiler_words(words: Iterator[str]) -> Iterator[str]:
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
