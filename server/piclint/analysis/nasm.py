"""The faulty references of a NASM file in one configuration."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from piclint.analysis.presumptions import Presumption
from piclint.analysis.site import Site
from piclint.analysis.symbols import Symbols
from piclint.languages.nasm.items import Written
from piclint.languages.nasm.reader import Reading
from piclint.languages.nasm.tokens import Token
from piclint.model.assembly import Immediate, Instruction, Name, Register, leaves
from piclint.model.build import Build
from piclint.model.references import Reference
from piclint.model.source import Span
from piclint.model.symbols import Binding, Kind, Linkage, Use
from piclint.targets import TARGETS
from piclint.targets.x86.widths import register_size


@dataclass(frozen=True, eq=False)
class Faulty:
    reference: Reference
    position: int  # of its item
    token: Token  # that names the symbol
    lines: tuple[Span, ...]  # its item's own, and each use of a macro on the way there

    @cached_property
    def spelt(self) -> Span:
        """A name that is pasted together in a `%define` is better shown where that is used."""
        trail = self.token.trail
        if trail and self.token.text.endswith(trail[0].text):
            return trail[0]
        return next((span for span in trail if self.level_of(span) is not None), self.lines[0])

    def level_of(self, span: Span) -> int | None:
        holders = (
            at
            for at, line in enumerate(self.lines)
            if line.file is span.file and line.start <= span.start < line.end
        )
        return next(holders, None)

    @property
    def name(self) -> str:
        """As it is written: each use of a macro gives its `%%label` another name."""
        return re.sub(r"^\.\.@.+?\.\d+\.", "%%", self.reference.symbol.name)

    @property
    def key(self) -> tuple[Span, str]:
        """The same for all that make one finding."""
        return self.spelt, self.name


class _NasmSite(Site):
    @cached_property
    def _as_made(self) -> list[Reference]:
        return [_as_nasm_makes(each, self) for each in super().references]

    @property
    def references(self) -> list[Reference]:
        return self._as_made


class Assembled:
    def __init__(self, reading: Reading, build: Build, linkage: Callable[[str], Linkage]) -> None:
        self.reading = reading
        symbols = Symbols([reading.listing], reading.declarations)
        target = TARGETS[build.target]
        self.site: Site = _NasmSite(
            reading.statement, reading.listing, build, target, symbols, linkage=linkage
        )
        self.items = reading.listing.items

    @cached_property
    def faults(self) -> list[Faulty]:
        return [self._faulty(each) for each, _ in self.site.verdicts]

    @property
    def presumed(self) -> list[tuple[Faulty, Presumption]]:
        return [(self._faulty(each), presumption) for each, presumption in self.site.presumed]

    def _faulty(self, reference: Reference) -> Faulty:
        text = reference.item.text
        assert isinstance(text, Written)
        names = [leaf for leaf in leaves(reference.field.value) if isinstance(leaf, Name)]
        name = next((each for each in names if each.text == reference.symbol.name), names[0])
        lines = (text.entry.line.span, *(each.use for each in text.entry.expansions))
        return Faulty(
            reference, self.site.listing.positions[reference.item], text.token_at(name.start), lines
        )


def _as_nasm_makes(reference: Reference, site: Site) -> Reference:
    """Unlike gas, it adds no PLT, widens a moved address, and counts the file's labels from their section."""
    relocation, item = reference.relocation, reference.item
    if site.target.pointer_size == 8 and reference.modifier is None and isinstance(item, Instruction):
        is_moved = item.mnemonic == "mov" and isinstance(reference.field.argument, Immediate)
        if relocation.use is Use.CALL:
            relocation = replace(relocation, name="R_X86_64_PC32", kind=Kind.PC_RELATIVE)
        elif is_moved and isinstance(to := item.arguments[-1], Register) and register_size(to) == 8:
            is_whole = "dword" not in item.text.text.lower().split()
            relocation = (
                replace(relocation, name="R_X86_64_64", kind=Kind.ABSOLUTE) if is_whole else relocation
            )
    symbol = reference.symbol
    if site.symbols.label(symbol.name):
        symbol = replace(symbol, binding=Binding.LOCAL)
    return replace(reference, symbol=symbol, relocation=relocation)
