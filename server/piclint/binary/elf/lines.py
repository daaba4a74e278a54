"""From an address to its source line and compilation unit, by DWARF."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from inspect import signature
from io import BytesIO
from operator import itemgetter
from typing import Any, NamedTuple

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo
from elftools.dwarf.ranges import BaseAddressEntry

from piclint.binary.elf.debug_sections import DebugSections, Origin, Unit
from piclint.binary.elf.image import Image, string_at
from piclint.model.source import Place, decode

_DW_LANG_ASSEMBLER = 0x8001
_SHARED_STRING_FORMS = ("DW_FORM_GNU_strp_alt", "DW_FORM_strp_sup")


class _Span(NamedTuple):
    start: int
    end: int
    value: Any


class _Spans:
    def __init__(self, spans: Iterator[_Span]) -> None:
        # A linker moves the code that it discards to address 0.
        self._spans = sorted((span for span in spans if 0 < span.start < span.end), key=itemgetter(0, 1))

    def at(self, address: int) -> Any:
        index = bisect_right(self._spans, address, key=itemgetter(0)) - 1
        return self._spans[index].value if index >= 0 and address < self._spans[index].end else None


class LineTable:
    """Only the units that are asked about are decoded. Damaged DWARF may raise any exception."""

    def __init__(self, image: Image, shared: Image | None = None) -> None:
        """`shared` is the file into which dwz moved the strings that several files have in common."""
        self._sections = DebugSections(image)
        self._shared_strings = DebugSections(shared).data.get("str", b"") if shared else b""
        given: dict[str, Any] = dict.fromkeys(signature(DWARFInfo).parameters)
        given["config"] = DwarfConfig(
            image.layout.order == "<", image.target.name if image.target else "", image.layout.word
        )
        for name, data in self._sections.data.items():
            given[f"debug_{name}_sec"] = DebugSectionDescriptor(BytesIO(data), name, 0, len(data), 0)
        self._dwarf: Any = DWARFInfo(**given)
        self._decoded = lru_cache(maxsize=8)(self._decode)

    def origin(self, address: int) -> Origin:
        address = self._sections.address(address)
        offset = self._listed_units.at(address)
        if offset is None:
            offset = self._unlisted_units.at(address)
        if offset is None:
            return Origin(None, None)
        unit, lines = self._decoded(offset)
        return Origin(lines.at(address), unit)

    @cached_property
    def only_unit(self) -> Unit | None:
        """In an object, the unit that its data comes from too, though no line table covers data."""
        units = list(self._dwarf.iter_CUs())
        return self._decoded(units[0].cu_offset)[0] if len(units) == 1 else None

    @cached_property
    def _aranges(self) -> list[Any]:
        aranges = self._dwarf.get_aranges()
        return aranges.entries if aranges else []

    @cached_property
    def _listed_units(self) -> _Spans:
        return _Spans(_Span(r.begin_addr, r.begin_addr + r.length, r.info_offset) for r in self._aranges)

    @cached_property
    def _unlisted_units(self) -> _Spans:
        """clang writes no `.debug_aranges`, so its units are asked one by one."""
        listed = {entry.info_offset for entry in self._aranges}
        units = (unit for unit in self._dwarf.iter_CUs() if unit.cu_offset not in listed)
        return _Spans(_Span(*span, unit.cu_offset) for unit in units for span in self._covered(unit))

    def _covered(self, unit: Any) -> Iterator[tuple[int, int]]:
        attributes = unit.get_top_DIE().attributes
        base = attributes["DW_AT_low_pc"].value if "DW_AT_low_pc" in attributes else 0
        if high := attributes.get("DW_AT_high_pc"):
            yield base, high.value if high.form.startswith("DW_FORM_addr") else base + high.value
        elif ranges := attributes.get("DW_AT_ranges"):
            for entry in self._dwarf.range_lists().get_range_list_at_offset(ranges.value, unit):
                if isinstance(entry, BaseAddressEntry):
                    base = entry.base_address
                else:
                    start = 0 if entry.is_absolute else base
                    yield start + entry.begin_offset, start + entry.end_offset

    def _decode(self, offset: int) -> tuple[Unit, _Spans]:
        compiled = self._dwarf.get_CU_at(offset)
        attributes = compiled.get_top_DIE().attributes
        folder, name = self._text(attributes, "DW_AT_comp_dir"), self._text(attributes, "DW_AT_name")
        language = attributes.get("DW_AT_language")
        unit = Unit(
            path=os.path.abspath(os.path.join(folder, name)) if name and name != "<artificial>" else None,
            producer=self._text(attributes, "DW_AT_producer"),
            is_assembly=language is not None and language.value == _DW_LANG_ASSEMBLER,
        )
        program = self._dwarf.line_program_for_CU(compiled)
        lines = _Spans(_lines(program, folder) if program else iter(()))
        getattr(self._dwarf, "_linetable_cache", {}).clear()  # or a newer pyelftools keeps every row
        return unit, lines

    def _text(self, attributes: Any, name: str) -> str:
        attribute = attributes.get(name)
        if attribute and attribute.form in _SHARED_STRING_FORMS:
            return string_at(self._shared_strings, attribute.raw_value) if self._shared_strings else ""
        return decode(attribute.value) if attribute and isinstance(attribute.value, bytes) else ""


def _lines(program: Any, folder: str) -> Iterator[_Span]:
    rows = [entry.state for entry in program.get_entries() if entry.state]
    paths = _paths(program.header, folder)
    previous = None
    discarded = False
    for row in rows:
        if previous is None:
            discarded = row.address == 0
        elif previous.line and previous.file in paths and not discarded:
            yield _Span(previous.address, row.address, Place(paths[previous.file], previous.line))
        previous = None if row.end_sequence else row


def _paths(header: Any, folder: str) -> dict[int, str]:
    """DWARF 5 counts files and folders from 0. Before, folder 0 was the unit's and files began at 1."""
    folders = [decode(name) for name in header.include_directory]
    if header.version < 5:
        folders.insert(0, folder)
    paths = {}
    for number, file in enumerate(header.file_entry, 0 if header.version >= 5 else 1):
        within = folders[file.dir_index] if file.dir_index else ""
        paths[number] = os.path.abspath(os.path.join(folders[0] or folder, within, decode(file.name)))
    return paths
