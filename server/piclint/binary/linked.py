"""Text relocations in shared libraries, plugins and programs."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

from piclint.binary.causes import Cause, Causes, Site, assembly_remedy
from piclint.binary.debian import staged_package
from piclint.binary.elf import layout as elf
from piclint.binary.elf.debug_files import DebugFiles
from piclint.binary.elf.debug_sections import Unit, has_line_table
from piclint.binary.elf.image import Image, RelocationEntry, SectionHeader
from piclint.binary.elf.linked import RELR_TYPE, LinkedFile
from piclint.binary.elf.names import AddressNames
from piclint.binary.elf.origin import Origins
from piclint.binary.report import Binary, BinaryReport, Tag
from piclint.model.build import Link
from piclint.model.findings import BinaryPlace, Finding, Severity, Suppressed
from piclint.model.symbols import Kind
from piclint.targets.base import Target

RULE = "text-relocation"
_NO_LINES = "Some files have no line numbers; build with -g, or give their debug package or --debug-dir."


@dataclass
class _Suspect:
    binary: Binary
    target: Target | None
    lintian_tags_it: bool
    overridden: bool = False


class LinkedChecker:
    def __init__(self, report: BinaryReport, debug_files: DebugFiles, causes: Causes) -> None:
        self._report = report
        self._debug_files = debug_files
        self._causes = causes
        self._suspects: list[_Suspect] = []

    def add(self, binary: Binary, image: Image) -> None:
        file = LinkedFile(image)
        if elf.marks_text_relocations(file.tags) or any(file.text_relocations()):
            tagged = elf.DT_SONAME in file.tags and elf.DT_TEXTREL in file.tags
            self._suspects.append(_Suspect(binary, image.target, tagged))
        self._report.linked += 1

    def tag(self) -> None:
        """Put each suspect to its package's overrides, which may come after it in the package."""
        for suspect in self._suspects:
            binary = suspect.binary
            with self._report.guard(binary):
                package, path = binary.package, binary.installed
                if package is None:
                    package, path = staged_package(binary.path, binary.given)
                suspect.overridden = package.overrides(path, suspect.target)
                if suspect.lintian_tags_it:
                    self._report.tags.append(Tag(package.name, package.is_udeb, path, suspect.overridden))

    def explain(self) -> None:
        for suspect in self._suspects:
            with self._report.guard(suspect.binary), suspect.binary.open() as image, ExitStack() as stack:
                findings = self._findings(suspect.binary, LinkedFile(image), stack)
                if suspect.overridden:
                    self._report.suppressed += [Suppressed(finding, "override") for finding in findings]
                else:
                    self._report.findings += findings

    def _findings(self, binary: Binary, file: LinkedFile, stack: ExitStack) -> list[Finding]:
        if not any(file.text_relocations()):
            return [_flag_without_relocations(binary, file)]
        entries = sorted(
            self._report.within_limit(binary, file.text_relocations()), key=lambda entry: entry.offset
        )
        if not entries:
            return []
        image = file.image
        debug = image
        if not has_line_table(image):
            debug = self._debug_files.find(image, None if binary.member else binary.path, stack) or image
        explainer = _Explainer(binary, file, debug)
        origins = Origins(debug, self._debug_files.find_shared(debug, stack))
        sites = [explainer.site(entry, origins) for entry in entries]
        self._report.note_missing_lines(binary, origins, _NO_LINES)
        causes = self._causes.of(sites, debug.symbols())
        return [
            explainer.finding(entry, site, causes[site]) for entry, site in zip(entries, sites, strict=True)
        ]


class _Explainer:
    def __init__(self, binary: Binary, file: LinkedFile, debug: Image) -> None:
        self._binary = binary
        self._file = file
        self._table = file.image.relocations
        self._link = _link(file)
        if symbols := debug.symbols():
            self._names = AddressNames(debug, symbols)
        else:
            self._names = AddressNames(file.image, file.image.symbols(elf.SHT_DYNSYM), exports_only=True)
        self._image = debug if debug.sections else file.image
        self._words = cache(self._word)
        self._section: SectionHeader | None = None

    def site(self, entry: RelocationEntry, origins: Origins) -> Site:
        place, unit = origins.at(entry.offset)
        known = self._table.types.get(entry.type)
        suits_pie = known is not None and known.kind is not Kind.ABSOLUTE and "RELATIVE" not in known.name
        function = self._names.function_at(entry.offset)
        if unit is None and function is None and origins.has_lines and not entry.symbol and not suits_pie:
            unit = self._unit_of_label(self._file.addend(entry), origins)
        return Site(unit, place, function, suits_pie, _is_thread_local(self._type_name(entry)))

    def _unit_of_label(self, address: int, origins: Origins) -> Unit | None:
        """Data has no lines. But only a function's own unit can point into it, as a jump table does."""
        function = self._names.function_at(address)
        is_inside = function and function == self._names.function_at(address - 1)
        return origins.at(address).unit if is_inside else None

    def finding(self, entry: RelocationEntry, site: Site, cause: Cause) -> Finding:
        target = self._file.image.target
        name = self._type_name(entry)
        symbol = self._symbol(entry, name)
        section_name, message, advice = self._words(name, symbol, self._section_at(entry.offset), cause)
        return Finding(
            RULE,
            Severity.ERROR,
            message,
            site.place,
            symbol,
            targets=(target.name,) if target else (),
            link=self._link,
            help=advice,
            relocation=name,
            binary=BinaryPlace(
                self._binary.path, self._binary.member, section_name, entry.offset, site.function
            ),
        )

    def _word(
        self, type_name: str, symbol: str | None, section: SectionHeader | None, cause: Cause
    ) -> tuple[str | None, str, str]:
        """The section's name, the message and the advice, which thousands of relocations share."""
        section_name = self._image.section_name(section) if section else None
        subject = f"the address of `{symbol}`" if symbol else "an address"
        message = f"the loader must write {subject} into read-only {section_name or 'memory'}"
        if not elf.marks_text_relocations(self._file.tags):
            message += ", and will crash, since the file is not marked TEXTREL"
        rule = _likely_rule(type_name, is_data=section is not None and not section.flags & elf.SHF_EXECINSTR)
        rewrite = assembly_remedy(rule, self._file.image.target, self._link)
        return section_name, cause.explain(message), cause.advice(rewrite, self._link)

    def _type_name(self, entry: RelocationEntry) -> str:
        if entry.type != RELR_TYPE:
            return self._table.name(entry.type)
        return next(
            (known.name for known in self._table.types.values() if known.name.endswith("_RELATIVE")), "RELR"
        )

    def _symbol(self, entry: RelocationEntry, type_name: str) -> str | None:
        start = 0
        if entry.symbol:
            name, symbol = self._file.symbol(entry.symbol)
            if symbol.type != elf.STT_SECTION:
                return name or None
            start = symbol.value
        elif "RELATIVE" not in type_name:
            return None
        address = start + self._file.addend(entry)
        target = self._file.image.target
        if not target or not self._names.is_just_before_symbol(address):  # nearly always saves a read
            return self._names.symbol_at(address)
        return self._names.symbol_at(address, target.index_stride(self._file.code_before(entry)))

    def _section_at(self, address: int) -> SectionHeader | None:
        def holds(section: SectionHeader) -> bool:
            loaded = section.flags & (elf.SHF_ALLOC | elf.SHF_TLS) == elf.SHF_ALLOC
            return loaded and 0 <= address - section.address < section.size

        if self._section is None or not holds(self._section):  # relocations come in order of address
            self._section = next(filter(holds, self._image.sections[:1000]), None)
        return self._section


def _link(file: LinkedFile) -> Link:
    if file.image.type == elf.ET_EXEC:
        return Link.EXE
    return Link.PIE if file.tags.get(elf.DT_FLAGS_1, 0) & elf.DF_1_PIE else Link.SHARED


def _is_thread_local(type_name: str) -> bool:
    return "TLS" in type_name or "TPOFF" in type_name


def _likely_rule(type_name: str, is_data: bool) -> str:
    """The rule that the object broke, which decides the advice."""
    if _is_thread_local(type_name):
        return "tls-model"
    if "_PC" in type_name or "REL32" in type_name:
        return "preemptible-reference"
    return "read-only-pointer" if is_data else "absolute-address"


def _flag_without_relocations(binary: Binary, file: LinkedFile) -> Finding:
    return Finding(
        RULE,
        Severity.WARNING,
        "the file is marked as having text relocations, but has none",
        None,
        targets=(file.image.target.name,) if file.image.target else (),
        link=_link(file),
        help="link without `-z notext`, which makes lld set the mark whether or not it is needed",
        conditions=("the loader or a package checker refuses the mark itself, as Android and lintian do",),
        binary=BinaryPlace(binary.path, binary.member),
    )
