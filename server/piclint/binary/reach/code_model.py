"""The code model of an x86-64 object, as its relocations and sections show it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from piclint.binary.elf import layout as elf
from piclint.binary.elf.image import Image, SymbolEntry
from piclint.binary.elf.names import AddressNames, object_address
from piclint.binary.reach.fields import ABSOLUTE, DIRECT, GOT_LOADS, R_TLSGD, R_TLSLD
from piclint.binary.reach.sections import describe, has_large_twin
from piclint.model.build import CodeModel
from piclint.model.findings import BinaryPlace, Finding, Severity
from piclint.model.layout import Content
from piclint.model.reach import LARGE_DATA_THRESHOLD, RULE, size_text
from piclint.targets.x86 import X86_64

WIDE = frozenset({1, 25})  # 64, GOTOFF64
ONLY_LARGE = frozenset({27, 28, 29, 30, 31})  # GOT64, GOTPCREL64, GOTPC64, GOTPLT64, PLTOFF64
NARROW = DIRECT | GOT_LOADS | ABSOLUTE.keys()
SHN_LARGE_COMMON, SHN_COMMON = 0xFF02, 0xFFF2


class Use(NamedTuple):
    """A relocation in code."""

    section: int
    offset: int
    type: int
    symbol: int


def code_model(image: Image) -> CodeModel | None:
    """The least model that explains the object; None if it is the same in all, as a leaf function is."""
    return _Object(image).model()


def held_back(image: Image, place: BinaryPlace, wanted: CodeModel) -> list[Finding]:
    """Why the object may break a link that relies on the `wanted` model. Only the final layout decides."""
    if wanted not in (CodeModel.MEDIUM, CodeModel.LARGE):
        return []
    unit = _Object(image)
    if narrow := unit.narrow if wanted is CodeModel.LARGE else unit.narrow_to_large_data():
        first = narrow[0]
        name = unit.name(unit.symbols[first.symbol])
        others = f" (and has {len(narrow) - 1:,} more)" if len(narrow) > 1 else ""
        message = (
            f"{'small-model code' if unit.model() is CodeModel.SMALL else 'code'} reaches `{name}` through a "
            f"32-bit field{others}, which the {wanted} model does not keep in range"
        )
        function = AddressNames(image, unit.symbols).function_at(object_address(first.section, first.offset))
        place = replace(
            place, section=unit.sections[first.section].name, offset=first.offset, function=function
        )
        return [_warning(message, name, wanted, place, X86_64.relocations.name(first.type))]
    # The large model needs no large sections, and gcc 12 makes none for it.
    if wanted is CodeModel.MEDIUM and (variable := unit.largest_misplaced_variable()):
        name = unit.name(variable)
        message = (
            f"`{name}` ({size_text(variable.size)}) is not in a large section, "
            "so it takes from the 2 GiB that the medium model keeps for code and small data"
        )
        return [_warning(message, name, wanted, place, None)]
    return []


def _warning(
    message: str, symbol: str, wanted: CodeModel, place: BinaryPlace, relocation: str | None
) -> Finding:
    return Finding(
        RULE,
        Severity.WARNING,
        message,
        None,
        symbol,
        ("x86-64",),
        help=f"compile it with -mcmodel={wanted}; in assembly, use 64-bit addresses",
        conditions=("the linked file spans more than 2 GiB",),
        relocation=relocation,
        binary=place,
    )


class _Object:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.symbols = image.symbols()
        self.sections = {n: s for n, header in enumerate(image.sections) if (s := describe(image, header))}
        uses = list(self._uses())
        self.types = {use.type for use in uses}
        self.wide = [use for use in uses if use.type in WIDE]
        self.narrow = [use for use in uses if use.type in NARROW]

    def model(self) -> CodeModel | None:
        large = [section for section in self.sections.values() if section.large and section.size]
        if self.types & ONLY_LARGE or any(section.content is Content.CODE for section in large):
            return CodeModel.LARGE
        # The medium model would reach code and small data with 32 bits.
        homes = (self.sections.get(self.symbols[use.symbol].section) for use in self.wide)
        if not self.narrow and any(home and not home.large for home in homes):
            return CodeModel.LARGE
        if large or any(symbol.section == -SHN_LARGE_COMMON for symbol in self.symbols):
            return CodeModel.MEDIUM
        if self.wide:
            return CodeModel.MEDIUM if self.narrow else CodeModel.LARGE
        return CodeModel.SMALL if self.narrow else None

    def name(self, symbol: SymbolEntry) -> str:
        section = self.sections.get(symbol.section)
        return section.name if section and symbol.type == elf.STT_SECTION else self.symbols.name(symbol)

    def narrow_to_large_data(self) -> list[Use]:
        def is_large_data(symbol: SymbolEntry) -> bool:
            if section := self.sections.get(symbol.section):
                return section.large and section.content is not Content.CODE
            return symbol.section == -SHN_LARGE_COMMON

        return [
            use
            for use in self.narrow
            if use.type not in GOT_LOADS and is_large_data(self.symbols[use.symbol])
        ]

    def largest_misplaced_variable(self) -> SymbolEntry | None:
        def is_small_data(symbol: SymbolEntry) -> bool:
            section = self.sections.get(symbol.section)
            return has_large_twin(section.name) if section else symbol.section == -SHN_COMMON

        found = [s for s in self.symbols if s.size > LARGE_DATA_THRESHOLD and is_small_data(s)]
        return max(found, key=lambda symbol: symbol.size, default=None)

    def _uses(self) -> Iterator[Use]:
        for table in self.image.sections:
            section = self.sections.get(table.info) if table.type in (elf.SHT_RELA, elf.SHT_CREL) else None
            if section is None or section.content is not Content.CODE:
                continue
            previous = None
            for offset, kind, symbol, _ in map(
                self.image.relocation, self.image.section_relocation_rows(table)
            ):
                # The call in a TLS sequence is part of it, and may be the same in every model.
                if not (previous in (R_TLSGD, R_TLSLD) and kind in NARROW):
                    yield Use(table.info, offset, kind, symbol)
                previous = kind
