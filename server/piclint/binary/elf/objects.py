"""A relocatable object: the references that a linker would have to resolve."""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from piclint.binary.elf import layout as elf
from piclint.binary.elf.extent import CorruptError, UnsupportedError
from piclint.binary.elf.image import Image, RelocationEntry, SectionHeader, SymbolEntry
from piclint.binary.elf.names import AddressNames, object_address
from piclint.model.build import Build, Link
from piclint.model.symbols import Binding, Kind, Relocation, Section, Symbol, Use

LTO_ONLY = (
    "an LTO object holds no machine code yet; build it with -ffat-lto-objects, or check the linked file"
)
# Every linker defines these, or its start files do, inside the module being linked.
_MODULE_SYMBOLS = frozenset(
    {
        "_GLOBAL_OFFSET_TABLE_",
        "_DYNAMIC",
        "_TLS_MODULE_BASE_",
        "__dso_handle",
        "__ehdr_start",
        "__global_pointer$",
    }
    | {f"__{array}_array_{edge}" for array in ("preinit", "init", "fini") for edge in ("start", "end")}
)
# Linkers define these too, but export them.
_LAYOUT_SYMBOLS = frozenset({"_end", "_edata", "_etext", "__bss_start", "__executable_start"})
_LEAST_KNOWN = Symbol("", Binding.EXTERN, weak=True)
_SECTION_EDGES = ("__start_", "__stop_")


class Reference(NamedTuple):
    relocation: Relocation
    symbol: Symbol
    section_index: int
    entry: RelocationEntry

    @property
    def address(self) -> int:
        return object_address(self.section_index, self.entry.offset)


class ObjectFile:
    def __init__(self, image: Image, build: Build) -> None:
        if image.target is None:
            bits = 8 * image.layout.word
            raise UnsupportedError(
                f"an object for a machine that is no target ({bits}-bit, number {image.machine})"
            )
        if not image.sections:
            raise CorruptError("corrupt: an object without sections")
        self.image = image
        self.target = image.target
        self.build = replace(build, target=image.target.name)
        self.unknown_types: set[int] = set()  # filled as `references` meets them
        self.symbols = image.symbols()
        if self.symbols.may_name("__gnu_lto_slim") and any(self.global_symbols({"__gnu_lto_slim"})):
            raise UnsupportedError(LTO_ONLY)

    def references(self, wanted: Callable[[Relocation, Symbol], object]) -> Iterator[Reference]:
        """The references from loaded sections that `wanted` picks.

        A type that it passes over for a weak extern, of which least is known, is passed over for all.
        """
        tables = [s for s in self.image.sections if s.type in elf.RELOCATION_SECTIONS]
        if sum(table.size for table in tables) > self.image.reader.size:
            raise CorruptError("truncated or corrupt: the relocation tables are larger than the file")
        for table in tables:
            flags = self.image.section(table.info).flags
            if flags & elf.SHF_ALLOC and not flags & elf.SHF_EXCLUDE:
                yield from self._references_in(table, wanted)

    def global_symbols(self, names: Container[str] | None = None) -> Iterator[Symbol]:
        for entry in self.symbols:
            if entry.binding != elf.STB_LOCAL and (names is None or self.symbols.name(entry) in names):
                yield self._symbol(entry)

    def definedness(self) -> dict[str, bool]:
        """For each symbol that it names, whether it defines it too."""
        return {self.symbols.name(each): each.section != elf.SHN_UNDEF for each in self.symbols}

    def referent(self, reference: Reference) -> tuple[str | None, str]:
        """The name of the symbol meant, if it has one, and a description that serves when it has not.

        Assemblers write a reference to a static as an offset from its section, or from an anchor.
        """
        entry = self.symbols[reference.entry.symbol]
        name = reference.symbol.name
        if entry.section <= 0 or not (entry.type == elf.STT_SECTION or name.startswith(".L")):
            return name, name
        offset = entry.value + self._addend(reference)
        section = self.image.section_name(self.image.section(entry.section))
        meant = self.names.symbol_at(object_address(entry.section, offset), self._stride(reference))
        return meant or name or None, f"{section}{offset:+#x}"

    @cached_property
    def names(self) -> AddressNames:
        return AddressNames(self.image, self.symbols)

    @cached_property
    def source_names(self) -> list[str]:
        """The files that were compiled: one, unless the object was merged from several or stripped."""
        return [self.symbols.name(entry) for entry in self.symbols if entry.type == elf.STT_FILE]

    def has(self, *kinds: Kind) -> bool:
        return any(self.references(lambda relocation, _: relocation.kind in kinds))

    def _references_in(
        self, table: SectionHeader, wanted: Callable[[Relocation, Symbol], object]
    ) -> Iterator[Reference]:
        header = self.image.section(table.info)
        section = Section(self.image.section_name(header), writable=bool(header.flags & elf.SHF_WRITE))
        is_code = header.flags & elf.SHF_EXECINSTR
        refinements = self.target.relocations.refinements if is_code else {}
        code = self.image.contents(header) if refinements else b""
        shift = self.image.layout.symbol_shift

        def describe(number: int, before: bytes) -> Relocation | None:
            known = self.target.relocations.types.get(number)
            if known and before:
                known = refinements[number](known, before)
            if known is None or known.kind is None:
                self.unknown_types.add(number)
                return None
            relocation = Relocation(known.name, known.kind, known.use if is_code else Use.DATA, section)
            return relocation if wanted(relocation, _LEAST_KNOWN) else None

        described: dict[tuple[int, bytes], Relocation | None] = {}
        for row in self.image.section_relocation_rows(table):
            offset, index = row[0], row[1] >> shift
            number = row[1] - (index << shift)
            sort = number, code[max(offset - 2, 0) : offset] if number in refinements else b""
            if sort not in described:
                described[sort] = describe(*sort)
            if (relocation := described[sort]) and wanted(relocation, symbol := self._symbol_at(index)):
                if offset >= header.size:
                    raise CorruptError(f"corrupt: a relocation lies outside its section, {section.name}")
                yield Reference(relocation, symbol, table.info, self.image.relocation(row))

    def _symbol_at(self, index: int) -> Symbol:
        return self._symbol(self.symbols[index]) if index else Symbol("", Binding.CONSTANT)

    def _symbol(self, entry: SymbolEntry) -> Symbol:
        name = self.symbols.name(entry)
        defined = entry.section != elf.SHN_UNDEF or name in _LAYOUT_SYMBOLS
        is_private = entry.binding == elf.STB_LOCAL or not entry.has_default_visibility
        # Another module can replace even a number, if a library exports it.
        can_be_replaced = not is_private and self.build.link is Link.SHARED and not self.build.symbolic
        if entry.section == -elf.SHN_ABS and not can_be_replaced:
            binding = Binding.CONSTANT
        elif is_private or name in _MODULE_SYMBOLS or (not defined and name.startswith(_SECTION_EDGES)):
            binding = Binding.LOCAL
        else:
            binding = Binding.EXPORTED if defined else Binding.EXTERN
        typed = entry.type != elf.STT_NOTYPE
        return Symbol(
            name,
            binding,
            defined,
            weak=entry.binding == elf.STB_WEAK,
            function=entry.type in (elf.STT_FUNC, elf.STT_GNU_IFUNC) if typed else None,
            thread_local=entry.type == elf.STT_TLS if typed else None,
        )

    def _stride(self, reference: Reference) -> int:
        header, offset = self.image.section(reference.section_index), reference.entry.offset
        if offset < 2 or not header.flags & elf.SHF_EXECINSTR:
            return 0
        return self.target.index_stride(self.image.reader.read(header.offset + offset - 2, 2, "a section"))

    def _addend(self, reference: Reference) -> int:
        entry = reference.entry
        if entry.addend is not None:
            return entry.addend
        field = self.target.relocations.fields.get(entry.type)
        if field is None or field.bits is None:
            return 0  # assemblers keep the symbol itself for a field inside an instruction word
        at = self.image.section(reference.section_index).offset + entry.offset
        return self.image.number(self.image.reader.read(at, field.bits // 8, "a section"), signed=True)
