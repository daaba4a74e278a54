"""Source text to asm statements and symbols, one package for each language."""

import os
from dataclasses import dataclass
from importlib import import_module

from piclint.languages import dialects
from piclint.model.source import Files
from piclint.model.unit import Reader


@dataclass(frozen=True)
class Language:
    module: str  # has `make_reader(files) -> Reader`; imported when first needed
    units: tuple[str, ...]  # the suffixes of files that are compiled
    fragments: tuple[str, ...] = ()  # the suffixes of files that are only included

    def make_reader(self, files: Files) -> Reader:
        reader: Reader = import_module(self.module).make_reader(files)
        return reader


C = Language(
    "piclint.languages.c.reader",
    units=(".c", ".i", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".ii"),
    fragments=(".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".inc", ".inl", ".ipp", ".tcc"),
)
GAS = Language("piclint.languages.gas.reader", units=(".S", ".sx", ".s"))
NASM = Language("", units=(".asm", ".nasm", ".nas", ".ASM", ".NAS"))  # it has no reader: nasm is run
PASCAL = Language("piclint.languages.pascal.reader", units=(".pas", ".pp", ".lpr", ".dpr", ".PAS"))
LANGUAGES = (C, GAS, NASM, PASCAL)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.units + language.fragments}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(os.path.splitext(path)[1])


def language_in(path: str, files: Files) -> Language:
    """For a file that is read on its own. Where languages share a suffix, its text decides."""
    language = language_of(path) or C
    if language is not NASM and not path.endswith((".inc", ".i", ".h")):
        return language
    text = files.read(path).text
    if language is NASM:
        return GAS if dialects.is_gas(text) and not dialects.is_nasm(text) else NASM
    if path.endswith(".inc") and dialects.is_pascal(text):
        return PASCAL
    if dialects.has_inline_asm(text):
        return C
    if path.endswith(".inc") and dialects.is_nasm(text) and not dialects.is_gas(text):
        return NASM
    # A header may serve C and assembly alike, and then it says so.
    return GAS if dialects.is_gas(text) and "__ASSEMBL" not in text else C


def is_fragment(path: str) -> bool:
    language = language_of(path)
    return language is not None and path.endswith(language.fragments)
