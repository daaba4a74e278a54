"""Source text to asm statements and symbols, one package for each language."""

import os
from dataclasses import dataclass
from importlib import import_module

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
LANGUAGES = (C, GAS)
_BY_SUFFIX = {
    suffix: language for language in reversed(LANGUAGES) for suffix in language.units + language.fragments
}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(os.path.splitext(path)[1])


def is_fragment(path: str) -> bool:
    language = language_of(path)
    return language is not None and path.endswith(language.fragments)
