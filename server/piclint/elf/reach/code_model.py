"""The code model of an x86-64 object, as its relocations and sections show it."""

from collections.abc import Iterator
from typing import NamedTuple

from piclint.elf.reach.fields import DIRECT, GOT_LOADS, R_32, R_32S, R_TLSGD, R_TLSLD, SHN_ABS
from piclint.elf.reach.image import RELA, RELOCATION_NAMES, Buffer, Image
from piclint.elf.reach.names import has_large_twin
from piclint.elf.reach.symbols import STT_SECTION, Symbols
from piclint.model.build import CodeModel
from piclint.model.findings import BinaryPlace, Finding, Severity
from piclint.model.layout import Content, Section
from piclint.model.reach import RULE, size_text

R_64, R_GOTOFF64 = 1, 25
ONLY_LARGE = frozenset({27, 28, 29, 30, 31})  # GOT64, GOTPCREL64, GOTPC64, GOTPLT64, PLTOFF64
NARROW = DIRECT | GOT_LOADS | {R_32, R_32S}
SHN_LARGE_COMMON, SHN_COMMON = 0xFF02, 0xFFF2
LARGE_DATA_THRESHOLD = 65536


class Reference(NamedTuple):
    """A relocation in code."""

    section: Section
    offset: int
    type: int
    symbol: int


def code_model(data: Buffer, path: str) -> CodeModel | None:
    """The least model that explains the object; None if it is the same in all, as a leaf function is."""
    return _Object(data, path).model


def held_back(data: Buffer, place: BinaryPlace, wanted: CodeModel) -> list[Finding]:
    """Why the object may break a link that relies on the `wanted` model. It is a warning, since only the
    final layout decides."""
    if wanted not in (CodeModel.MEDIUM, CodeModel.LARGE):
        return []
    unit = _Object(data, place.binary)
    narrow = unit.narrow if wanted is CodeModel.LARGE else unit.narrow_to_large_data()
    if narrow:
        first = narrow[0]
        symbol, relocation = unit.name(first.symbol), RELOCATION_NAMES.get(first.type)
        others = f" (and {len(narrow) - 1:,} more)" if len(narrow) > 1 else ""
        message = (
            f"{unit.description} reaches `{symbol}` through a 32-bit field{others}, "
            f"which the {wanted} model does not keep in range"
        )
        place = BinaryPlace(place.binary, place.member, first.section.name, first.offset)
    # The large model needs no large sections, and gcc before 14 makes none for it.
    elif wanted is CodeModel.MEDIUM and (variables := unit.large_variables_in_small_sections()):
        index = max(variables, key=unit.symbols.sizes.__getitem__)
        symbol, relocation = unit.name(index), None
        message = (
            f"`{symbol}` ({size_text(unit.symbols.sizes[index])}) is not in a large section, "
            f"so it takes from the 2 GiB that the {wanted} model keeps for small data"
        )
    else:
        return []
    finding = Finding(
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
    return [finding]


class _Object:
    def __init__(self, data: Buffer, path: str) -> None:
        self.image = Image(data, path)
        self.symbols = Symbols(self.image)
        with self.image.reading("a relocation section"):
            references = list(self._references())
        self.types = {reference.type for reference in references}
        self.narrow = [reference for reference in references if reference.type in NARROW]

    @property
    def model(self) -> CodeModel | None:
        sections = [section for section in self.image.sections if section and section.large]
        wide = bool(self.types & {R_64, R_GOTOFF64})
        if self.types & ONLY_LARGE or any(section.content is Content.CODE for section in sections):
            return CodeModel.LARGE
        large_data = bool(sections) or SHN_LARGE_COMMON in self.symbols.homes
        if wide and not self.narrow and not large_data:
            return CodeModel.LARGE
        if large_data or wide:
            return CodeModel.MEDIUM
        return CodeModel.SMALL if self.narrow else None

    @property
    def description(self) -> str:
        return "small-model code" if self.model is CodeModel.SMALL else "code"

    def name(self, index: int) -> str:
        section = self.symbols.section(index)
        return (
            section.name if section and self.symbols.type(index) == STT_SECTION else self.symbols.name(index)
        )

    def narrow_to_large_data(self) -> list[Reference]:
        def is_large_data(index: int) -> bool:
            section = self.symbols.section(index)
            if section is None:
                return self.symbols.homes[index] == SHN_LARGE_COMMON
            return section.large and section.content is not Content.CODE

        return [r for r in self.narrow if r.type not in GOT_LOADS and is_large_data(r.symbol)]

    def large_variables_in_small_sections(self) -> list[int]:
        def is_small(index: int) -> bool:
            section = self.symbols.section(index)
            return has_large_twin(section.name) if section else self.symbols.homes[index] == SHN_COMMON

        return [n for n, size in enumerate(self.symbols.sizes) if size > LARGE_DATA_THRESHOLD and is_small(n)]

    def _references(self) -> Iterator[Reference]:
        for table in self.image.relocation_tables:
            section = self.image.sections[table.info]
            if section is None or section.content is not Content.CODE:
                continue
            previous = None
            for chunk in self.image.chunks(table, RELA.size):
                for offset, kind, symbol, _ in RELA.iter_unpack(chunk):
                    # The call in a TLS sequence is the same in every model that clang has.
                    in_sequence = previous in (R_TLSGD, R_TLSLD) and kind in NARROW
                    if not in_sequence and self.symbols.homes[symbol] != SHN_ABS:
                        yield Reference(section, offset, kind, symbol)
                    previous = kind
