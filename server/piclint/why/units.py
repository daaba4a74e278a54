"""Finds the source file that an object was made from."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack

from piclint.binary.causes import ASSEMBLY_SUFFIXES
from piclint.binary.elf.objects import ObjectFile
from piclint.binary.inputs import Inputs
from piclint.binary.report import Binary, BinaryReport
from piclint.languages import language_of
from piclint.model.build import Build
from piclint.model.findings import Finding
from piclint.project.files import DiskFiles, read_or_empty
from piclint.why.evidence import Places, words_in_strings

_WORD = re.compile(r"\w+")
_LOCAL_EXEC = re.compile(r'tls_model(?:__)?\s*\(\s*"local-exec"')
_MANGLED_PART = re.compile(r"(?=([1-9]\d?)(\w+))")


def is_linked(fault: Finding) -> bool:
    return fault.rule == "text-relocation"


def member_of(fault: Finding) -> str | None:
    return fault.binary.member if fault.binary else None


def source_of(faults: Sequence[Finding], hint: str | None, places: Places) -> str | None:
    """`faults` are those of one unit, and `hint` is what the linker called its source."""
    binary = faults[0].binary
    assert binary is not None
    names = [hint] if hint else []
    names += [] if is_linked(faults[0]) else _recorded_sources(binary.binary, binary.member)
    paths = [fault.place.path for fault in faults if fault.place]
    if names:  # the line table may point into a header
        paths = [path for path in paths if os.path.basename(path) in map(os.path.basename, names)]
    for path in paths:
        if os.path.isfile(path) and language_of(path):
            return path
    # A file of the right name is the right file only if it spells the object's own names.
    stem = os.path.splitext(os.path.basename(binary.member or binary.binary))[0]
    wanted = {
        word for f in faults if f.binary for name in (f.binary.function, f.symbol) for word in _spelt(name)
    }
    for name in [*paths, *names] or [stem + suffix for suffix in ("", *ASSEMBLY_SUFFIXES)]:
        alike = filter(language_of, places.alike(name, near=binary.binary))
        scores = {path: len(wanted.intersection(_WORD.findall(_text(path)))) for path in alike}
        if scores and (max(scores.values()) or not wanted):
            return max(scores, key=scores.__getitem__)
    return None


def quoted_words(path: str) -> set[str]:
    """The words in a file's strings, in every branch. A template may hold any of them."""
    return words_in_strings(_text(path))


def asks_for_local_exec(path: str) -> bool:
    return _LOCAL_EXEC.search(_text(path)) is not None


def _spelt(symbol: str | None) -> list[str]:
    """How source may spell a symbol such as `f.part.0` or `_ZN1a1bE`."""
    name = (symbol or "").partition(".")[0]
    if name.startswith("_Z"):
        return [rest[: int(length)] for length, rest in _MANGLED_PART.findall(name)]
    return [name] if name else []


def _text(path: str) -> str:
    return read_or_empty(DiskFiles(), path).text


def _recorded_sources(path: str, member: str | None) -> list[str]:
    """The source files that an object's symbol table names."""
    report, names = BinaryReport(), list[str]()

    def take(binary: Binary) -> None:
        if binary.member == member:
            with report.guard(binary), binary.open() as image:
                names.extend(ObjectFile(image, Build("")).source_names)

    with ExitStack() as cleanup:
        Inputs(report, take, False, cleanup).visit([path], lambda done, total: None)
    return names
