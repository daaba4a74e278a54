"""Reads a Free Pascal unit, program or library."""

import os
import re
from contextlib import suppress
from functools import partial

from piclint.languages import is_fragment
from piclint.languages.pascal.names import Names
from piclint.languages.pascal.parser import Parser
from piclint.languages.pascal.scanner import DeadBranch, Scanner, include_names
from piclint.languages.pascal.scopes import Sort
from piclint.languages.pascal.symbols import Symbols
from piclint.languages.pascal.translator import translate
from piclint.languages.unit import KnownSymbols, Unit, Untaken, unchecked_at
from piclint.model.build import Assumptions, Build
from piclint.model.findings import Skipped
from piclint.model.source import Files, InputError, LimitError, SourceFile
from piclint.model.symbols import Binding, Definition
from piclint.preprocessor.includes import Includes
from piclint.targets import TARGETS
from piclint.targets.x86 import X86

MAX_ASM_TOKENS = 300_000

_ASM = re.compile(r"asm\b(?<!\wasm)")
_MAY_BEAR_ON_ASM = re.compile(r"\basm\b|\{\$(i|include|define)\s", re.IGNORECASE)
_UNSUPPORTED = "Pascal's asm is checked for i386 and x86-64 only; check the object with `piclint elf`"
_INCLUDE = re.compile(r"\$i(?:nclude)?\s+'?([^\s}'*%]+)", re.IGNORECASE)

_OTHER_SYSTEMS_UNIT = re.compile(r"\w*win(dows|types?|procs|base)|winapi\..*|go32|doscalls|os2def")
_OTHER_SYSTEMS_LIBRARY = re.compile(r".*\.(dll|drv)|(kernel|user|gdi|advapi|shell|ole)32|ntdll")
# As fpc names its targets, and trees their folders for them.
_OTHER_SYSTEMS_FOLDER = re.compile(
    r"win(16|32|64|ce|dows)?|nativent|(ms)?dos|go32v2|watcom|emx|os2\w*|netw(are|libc)"
)


def read_pascal(files: Files, path: str, build: Build, assumptions: Assumptions) -> Unit:
    source = files.read(path)
    search = _Search(files, build)
    if not search.may_reach_asm(source, set()):
        return Unit([], KnownSymbols())
    is_x86 = isinstance(TARGETS[build.target], X86)
    if not is_x86 and "target" in build.assumed:  # it counts only if no guess is x86
        return Unit([], KnownSymbols(), rejected=True)
    symbols = Symbols(build, assumptions)
    symbols.incomplete = is_fragment(path)  # whatever includes it may define anything first
    scanner = Scanner(symbols, search.open)
    module = Parser(scanner, source)
    if path.endswith(".pp") and not module.is_pascal:
        return Unit([], KnownSymbols())
    module.parse()
    names = Names(module, build, partial(search.interface, path))
    mentioned = frozenset(() if symbols.incomplete else scanner.mentioned)
    unit = Unit([], names, included=frozenset(scanner.included), mentioned=mentioned)
    bearing = (b for b in scanner.dead if b.in_block or _MAY_BEAR_ON_ASM.search(b.span.text))
    unit.untaken = [_untaken(branch) for branch in bearing]
    if not is_x86:
        unit.unchecked += [unchecked_at(block.keyword.traced, _UNSUPPORTED) for block in module.blocks]
        return unit
    unit.unchecked += scanner.unchecked
    unit.unchecked += scanner.missing if module.blocks else []
    portable = not _is_for_other_system(module, path, build.search.tree)
    room = MAX_ASM_TOKENS
    for block in module.blocks:
        if len(block.tokens) > room:
            reason = f"the unit's asm is past the limit of {MAX_ASM_TOKENS:,} tokens"
            unit.unchecked.append(unchecked_at(block.keyword.traced, reason))
            continue
        room -= len(block.tokens)
        unit.statements.append(translate(block, names, build.target, module.kind == "program", portable))
    return unit


def pascal_definition(files: Files, path: str, build: Build, name: str, read: set[str]) -> Definition | None:
    """By the name that it gives the linker. Adds to `read`. Raises `InputError` or `LimitError`."""
    scanner = Scanner(Symbols(build), _Search(files, build).open)
    module = Parser(scanner, files.read(path))
    module.parse()
    read.update(scanner.included)
    for entity in module.globals.values():
        if (span := entity.declaration) and name in [each or span.text for each in entity.public_as]:
            if (
                module.kind != "library"
            ):  # it depends on whether fpc links it, and on that library's `exports`
                return Definition(Binding.EXTERN, span.place, beside_main=module.kind == "program")
            is_exported = entity.exported and entity.sort is not Sort.ROUTINE
            return Definition(Binding.EXPORTED if is_exported else Binding.LOCAL, span.place)
    is_left_out = any(name in branch.span.text for branch in scanner.dead)
    return Definition(Binding.UNKNOWN) if is_left_out or scanner.missing else None


def _untaken(branch: DeadBranch) -> Untaken:
    place, values = branch.span.place, branch.values
    reason = f"no build that is checked takes `{branch.condition}`"
    omission = Skipped(place.path, place.line, reason, place.end_line)
    return Untaken(omission, None if values is None else tuple(sorted(values.items())))


class _Search:
    def __init__(self, files: Files, build: Build) -> None:
        self._files = files
        self._build = build
        self._includes = Includes(files, build.search, TARGETS[build.target])

    def open(self, name: str, asker: str) -> SourceFile | None:
        """fpc tries a name as written, then in lower case, then in upper case."""
        for spelling in dict.fromkeys((name, name.lower(), name.upper())):
            if path := self._includes.find(spelling, True, asker):
                return self._files.read(path)
        return None

    def may_reach_asm(self, source: SourceFile, seen: set[str]) -> bool:
        """Few modules have any, and this is far quicker than scanning them."""
        if source.path in seen:
            return False
        seen.add(source.path)
        if _ASM.search(source.text.lower()):
            return True
        for written in _INCLUDE.findall(source.text):
            for name in include_names(written):
                try:
                    if (found := self.open(name, source.path)) and self.may_reach_asm(found, seen):
                        return True
                except (InputError, LimitError):
                    return True  # the scanner will say what is wrong with it
        return False

    def interface(self, asker: str, name: str) -> Parser | None:
        with suppress(InputError, LimitError):
            if source := self.open(f"{name}.pp", asker) or self.open(f"{name}.pas", asker):
                unit = Parser(Scanner(Symbols(self._build), self.open), source, interface_only=True)
                unit.parse()
                return unit
        return None


def _is_for_other_system(module: Parser, path: str, top: str | None) -> bool:
    """Whether it is written for Windows, DOS, OS/2 or NetWare, where nothing needs PIC.

    Only the folders below `top` count, or without it the file's own.
    """
    folder = os.path.dirname(path)
    folders = os.path.relpath(folder, top or os.path.dirname(folder)).lower().split(os.sep)
    return (
        any(map(_OTHER_SYSTEMS_FOLDER.fullmatch, folders))
        or any(_OTHER_SYSTEMS_UNIT.fullmatch(name.lower()) for name in module.used_units)
        or any(map(_OTHER_SYSTEMS_LIBRARY.fullmatch, module.libraries))
    )
