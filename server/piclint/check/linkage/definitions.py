"""Reads one unit for its definition of a symbol, in each variant that could change that."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from piclint.analysis.fit import Fit
from piclint.check.nasm.definitions import nasm_definitions
from piclint.check.units import Units
from piclint.check.views import View
from piclint.index.goals import Reach
from piclint.index.variants import Variants
from piclint.languages import GAS, NASM, PASCAL, language_in
from piclint.languages.c.lookup import UnitDeclarations
from piclint.languages.dialects import other_assembler
from piclint.languages.pascal.reader import pascal_definition
from piclint.model.assembly import Opaque
from piclint.model.build import Build
from piclint.model.findings import Unchecked
from piclint.model.source import InputError, LimitError
from piclint.model.symbols import Binding, Definition, Symbol
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import word_set
from piclint.preprocessor.walk import Walk

UNSURE = Definition(Binding.UNKNOWN)


class Reading(NamedTuple):
    definitions: frozenset[Definition | None]  # None for a variant that has none
    files: frozenset[str]  # those that it rests on


def read_definitions(
    library: Library, path: str, build: Build, name: str, in_asm: bool, runs_nasm: bool
) -> Reading:
    """With `in_asm`, the asm statements of a C unit are read too."""
    read = {path}
    try:
        language = language_in(path, library.files)
        if language is NASM:
            found = frozenset(nasm_definitions(library.files, path, build, name, runs_nasm, read))
        elif language is PASCAL:
            found = frozenset([pascal_definition(library.files, path, build, name, read)])
        elif language is GAS and other_assembler(library.files.read(path).text):
            found = frozenset([UNSURE])
        else:
            found = frozenset(_in_variants(Units(library, path, language), build, name, in_asm, read))
    except (InputError, LimitError, RecursionError):
        found = frozenset([UNSURE])
    return Reading(found, frozenset(read))


def _in_variants(
    units: Units, build: Build, name: str, in_asm: bool, read: set[str]
) -> Iterator[Definition | None]:
    if not units.is_preprocessed(build):
        view = units.view(build, ())
        read |= view.unit.included
        yield from _in_assembly(view, name)
        return
    found: list[Definition | None] = []
    variants = Variants(partial(units.walk, build), None if in_asm or units.is_assembly else frozenset())
    for goals in variants:
        walk = goals.doubts.walk
        read.update(file.path for file in walk.files)
        symbol = None
        if not units.is_assembly:
            symbol = _declared(name, walk)
        if units.is_assembly or (in_asm and not (symbol and symbol.defined)):
            view = units.view(build, walk.variant.assumptions, goals)
            read |= view.unit.included
            found += _in_assembly(view, name)
        else:
            found.append(_in_c(name, symbol, walk))
        variants.add(goals.variations(_reach(walk, name, symbol)), goals.doubts)
    if not variants.is_rejected:
        yield from found
        yield from [UNSURE] * any(isinstance(each, Unchecked) for each in variants.omissions)


def _declared(name: str, walk: Walk) -> Symbol | None:
    return UnitDeclarations(walk, "__cplusplus" in walk.initial, []).symbol(name)


def _reach(walk: Walk, name: str, symbol: Symbol | None) -> Reach:
    main = walk.inclusions[0]
    if main.file.assembly:
        return Reach(main, 0, 0, main.file.words, is_file=True)
    word = symbol.shown_name.rpartition(":")[2] if symbol else name
    return Reach(main, 0, 0, frozenset(), frozenset([word]), symbol.macros if symbol else frozenset())


def _in_c(name: str, symbol: Symbol | None, walk: Walk) -> Definition | None:
    if symbol is None or not symbol.defined or symbol.declaration is None:
        # An old-style definition goes unseen, as does one that an unknown macro makes.
        old_style = re.search(
            rf"{re.escape(name)}\s*\([\w\s,]+\)\s*\w+[\s*]+\w[^{{}}]*;\s*\{{", walk.main.text
        )
        return UNSURE if old_style or (symbol is None and walk.header_missing) else None
    if symbol.static:  # no other unit can reach it
        return None
    rests_on_default = symbol.binding is Binding.EXPORTED or walk.build.hidden_by_default
    is_open = (walk.header_missing and rests_on_default) or _may_be_anothers(symbol)
    main = _declared("main", walk) if "main" in walk.main.words else None
    binding = Binding.EXTERN if is_open else symbol.binding
    return Definition(binding, symbol.declaration.place, beside_main=main is not None and main.defined)


def _may_be_anothers(symbol: Symbol) -> bool:
    """Whether C++ may take its visibility from a class, or what was read is that of an overload."""
    if not symbol.name.startswith("_Z") or symbol.declaration is None:
        return False
    file, start, _ = symbol.declaration
    mentions = re.findall(rf"\b{re.escape(symbol.declaration.text)}\s*\(", file.text)
    return file.text[:start].endswith("::") or bool(symbol.function and mentions[1:])


def _in_assembly(view: View, name: str) -> Iterator[Definition | None]:
    """Nothing for another machine's file."""
    readings = [reading for _, reading in view.statements.values()]
    alien = Fit.FOREIGN if view.unit.header_missing else Fit.REFUSED  # as 32-bit code is by x86-64
    if readings and all(reading.fit in (Fit.FOREIGN, alien) for reading in readings):
        return
    items = (item for reading in readings for item in reading.listing.items)
    unread = (item.text.text for item in items if isinstance(item, Opaque) and item.reason)
    if any(word in name for text in unread for word in word_set(text) if len(word) > 3 or word == name):
        yield UNSURE
    elif readings and view.symbols.is_global(name):
        symbol = view.symbols.resolve(name)
        if symbol.binding is Binding.CONSTANT or not symbol.defined:  # a number, an alias or a mere mention
            yield UNSURE if name in readings[-1].listing.assignments else None
        else:
            label = view.symbols.label(name)
            place = label.text.origin.outermost.place if label else None
            yield Definition(symbol.binding, place, common=symbol.common)
    else:
        yield None
