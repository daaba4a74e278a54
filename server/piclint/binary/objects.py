"""Judges the references of objects, with their symbols resolved across all that were given together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from piclint.binary.causes import ASSEMBLY_SUFFIXES, Cause, Causes, Site, assembly_remedy, object_message
from piclint.binary.elf.debug_sections import Origin, Unit
from piclint.binary.elf.extent import Extent
from piclint.binary.elf.image import Image
from piclint.binary.elf.layout import SHF_EXECINSTR
from piclint.binary.elf.objects import ObjectFile, Reference
from piclint.binary.elf.origin import Origins
from piclint.binary.report import Binary, BinaryReport
from piclint.model.build import Build, Link
from piclint.model.findings import BinaryPlace, Finding, Severity
from piclint.model.source import Place
from piclint.model.symbols import Binding, Kind, Relocation, Symbol, Use
from piclint.platforms.base import Verdict
from piclint.platforms.elf.judge import judge
from piclint.targets.x86 import X86

_NO_LINES = "Some objects have no line numbers; compile with -g to see the source lines."
_ABSOLUTE_KINDS = (
    Kind.ABSOLUTE,
    Kind.ABSOLUTE_NARROW,
    Kind.GOT_SLOT_ABSOLUTE,
    Kind.TLS_INITIAL_EXEC_ABSOLUTE,
)


class _Mention(NamedTuple):
    symbol: Symbol
    archive: Extent | None


class _Fault(NamedTuple):
    reference: Reference
    verdict: Verdict


class ObjectChecker:
    def __init__(self, report: BinaryReport, build: Build, causes: Causes) -> None:
        self._report = report
        self._build = build
        self._causes = causes
        self._all: list[Binary] = []
        self._suspects: list[Binary] = []
        self._doubtful_names: set[str] = set()
        self._mentions: defaultdict[tuple[str, str], set[_Mention]] = defaultdict(set)

    def add(self, binary: Binary, image: Image) -> None:
        """Judge an object alone. Other objects can only clear it, or make a warning certain."""
        if image.section_named(".gnu.linkonce.this_module"):
            self._report.note("Passed over kernel modules, which are loaded without a link.")
            return
        file = ObjectFile(image, self._build)
        build = file.build
        names = {reference.symbol.name for reference in file.references(partial(judge, build=build))}
        if names:
            self._doubtful_names |= names
            self._suspects.append(binary)
        if file.unknown_types:
            listed = ", ".join(map(image.relocations.name, sorted(file.unknown_types)[:5]))
            self._report.leave_unchecked(binary, f"it has relocations that piclint does not know: {listed}")
        self._all.append(binary)
        self._report.objects += 1
        if "link" in build.assumed:
            self._report.note(f"Assumed that objects go into {build.link.product}; --link says otherwise.")

    def explain(self) -> None:
        for binary in self._all if self._suspects and len(self._all) > 1 else ():
            with self._report.guard(binary), binary.open() as image:
                file = ObjectFile(image, self._build)
                for symbol in file.global_symbols(self._doubtful_names):
                    self._mentions[file.build.target, symbol.name].add(_Mention(symbol, binary.archive))
        for binary in self._suspects:
            with self._report.guard(binary), binary.open() as image:
                self._explain(binary, ObjectFile(image, self._build))

    def _resolve(self, symbol: Symbol, target: str, archive: Extent | None) -> Symbol:
        """A symbol is hidden if any object of the link says so, whether it defines or only uses it."""
        mentions = self._mentions.get((target, symbol.name))
        if not mentions or symbol.binding not in (Binding.EXPORTED, Binding.EXTERN):
            return symbol
        # Two strong definitions cannot be in one link, so the nearest one is taken to be meant.
        strong = [mention for mention in mentions if mention.symbol.defined and not mention.symbol.weak]
        near = [mention for mention in strong if mention.archive == archive] or strong
        meant = [symbol] if symbol.defined and not symbol.weak else [mention.symbol for mention in near]
        together = [*meant, *(m.symbol for m in mentions if not m.symbol.defined or m.symbol.weak), symbol]
        bindings = {other.binding for other in together}
        binding = next(
            b for b in (Binding.CONSTANT, Binding.LOCAL, Binding.EXPORTED, symbol.binding) if b in bindings
        )
        return replace(symbol, binding=binding, defined=any(other.defined for other in together))

    def _faults(self, binary: Binary, file: ObjectFile) -> Iterator[_Fault]:
        def verdict(relocation: Relocation, symbol: Symbol) -> Verdict | None:
            return judge(relocation, self._resolve(symbol, file.build.target, binary.archive), file.build)

        for reference in file.references(verdict):
            relocation = reference.relocation
            if relocation.use is None and file.names.is_data(reference.address):
                relocation = replace(relocation, use=Use.DATA)
            if found := verdict(relocation, reference.symbol):
                yield _Fault(reference, found)

    def _explain(self, binary: Binary, file: ObjectFile) -> None:
        faults = self._report.within_limit(binary, self._faults(binary, file))
        if not faults:
            return
        origins = Origins(file.image)
        fallback = _unit_without_dwarf(file)
        sites = [_site(file, f, origins.at(f.reference.address, in_object=True), fallback) for f in faults]
        self._report.note_missing_lines(binary, origins, _NO_LINES)
        causes = self._causes.of(sites, file.symbols, uses_got=_uses_got(file))
        self._report.findings += [
            _finding(binary, file, fault, site, causes[site])
            for fault, site in zip(faults, sites, strict=True)
            if not _is_copied(fault, causes[site], file.build)
        ]


def _is_copied(fault: _Fault, cause: Cause, build: Build) -> bool:
    """For an x86-64 PIE, compilers address extern data directly, and the linker copies it in."""
    is_direct = fault.verdict.rule == "preemptible-reference" and not fault.reference.symbol.weak
    is_compiled = cause in (Cause.NOT_PIC, Cause.UNKNOWN)
    return build.target == "x86-64" and build.link is Link.PIE and is_direct and is_compiled


def _uses_got(file: ObjectFile) -> bool:
    """Whether a single unit finds the GOT and then uses it, as only PIC and PIE code does."""
    through_got = Kind.GOT_SLOT, Kind.GOT_RELATIVE, Kind.PLT
    return file.has(Kind.GOT_BASE) and file.has(*through_got) and len(file.source_names) <= 1


def _unit_without_dwarf(file: ObjectFile) -> Unit:
    if file.source_names:
        is_assembly = all(name.endswith(ASSEMBLY_SUFFIXES) for name in file.source_names)
    else:
        # `strip` takes a compiler's signature from an object, but leaves the unwind table of x86 code.
        has_code = any(section.size and section.flags & SHF_EXECINSTR for section in file.image.sections)
        is_signed = file.image.section_named(".comment") or file.image.section_named(".eh_frame")
        is_assembly = isinstance(file.target, X86) and has_code and not is_signed
    switches = file.image.section_named(".GCC.command.line")
    producer = file.image.contents(switches).replace(b"\0", b" ").decode(errors="replace") if switches else ""
    return Unit(None, producer, is_assembly)


def _site(file: ObjectFile, fault: _Fault, origin: Origin, fallback: Unit) -> Site:
    reference, verdict = fault
    unit = origin.unit or fallback
    place = origin.place or (Place(unit.path) if unit.path else None)
    suits_pie = reference.relocation.kind not in _ABSOLUTE_KINDS
    return Site(
        unit, place, file.names.function_at(reference.address), suits_pie, verdict.rule == "tls-model"
    )


def _finding(binary: Binary, file: ObjectFile, fault: _Fault, site: Site, cause: Cause) -> Finding:
    (relocation, _, _, entry), verdict = fault
    build = file.build
    symbol, description = file.referent(fault.reference)
    message = object_message(verdict.rule, f"`{symbol or description}`", relocation, build)
    return Finding(
        verdict.rule,
        Severity.WARNING if verdict.condition else Severity.ERROR,
        cause.explain(message),
        site.place,
        symbol,
        targets=(build.target,),
        link=build.link,
        assumed=("link",) if "link" in build.assumed else (),
        help=cause.advice(assembly_remedy(verdict.rule, file.target, build.link), build.link),
        conditions=verdict.conditions,
        relocation=relocation.name,
        binary=BinaryPlace(binary.path, binary.member, relocation.section.name, entry.offset, site.function),
    )
