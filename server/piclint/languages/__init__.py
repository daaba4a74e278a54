"""Source text to asm statements and symbols, one package for each language."""

import os
from dataclasses import dataclass

from piclint.languages import dialects
from piclint.model.source import Files


@dataclass(frozen=True)
class Language:
    units: tuple[str, ...]  # the suffixes of files that are compiled
    fragments: tuple[str, ...] = ()  # the suffixes of files that are only included


C = Language(
    units=(".c", ".i", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".ii"),
    fragments=(".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".inc", ".inl", ".ipp", ".tcc"),
)
GAS = Language(units=(".S", ".sx", ".s"))
NASM = Language(units=(".asm", ".nasm", ".nas", ".ASM", ".NAS"))
PASCAL = Language(units=(".pas", ".pp", ".lpr", ".dpr", ".PAS"))

LANGUAGES = (C, GAS, NASM, PASCAL)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.units + language.fragments}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(os.path.splitext(path)[1])


def language_in(path: str, files: Files) -> Language:
    """For a file that is read on its own. Where languages share a suffix, its text decides."""
    language = language_of(path) or C
    if language is not NASM and not path.endswith((".inc", ".i", ".h", ".s")):
        return language
    text = files.read(path).text
    if language is NASM:
        return GAS if dialects.is_gas(text) and not dialects.is_nasm(text) else NASM
    if language is GAS:
        is_nasm = dialects.is_nasm(text) and not dialects.is_gas(text) and not dialects.other_assembler(text)
        return NASM if is_nasm else GAS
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
