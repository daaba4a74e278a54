"""Assembles a NASM file and judges the objects."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from tempfile import TemporaryDirectory

from piclint.binary.causes import object_message
from piclint.binary.elf.extent import Extent, Reader
from piclint.binary.elf.image import Image
from piclint.binary.elf.objects import ObjectFile, Reference
from piclint.binary.elf.origin import Origins
from piclint.binary.report import MAX_FINDINGS
from piclint.check.nasm.advice import advice
from piclint.check.nasm.listing import Row, read_listing
from piclint.check.nasm.places import Places
from piclint.model.build import Build
from piclint.model.findings import Finding, Severity
from piclint.model.source import LimitError, SourceFile
from piclint.model.symbols import Linkage, Relocation, Symbol
from piclint.model.wording import by_object
from piclint.platforms.elf.judge import Verdict, binds_locally, heeds_binding, judge, linked
from piclint.rules.causes import binding_cause, definitions_of
from piclint.toolchain.nasm import assemble, listing


class Objects:
    """Those of one file, for one build. The unit's own file is the first of the sources."""

    def __init__(self, sources: list[SourceFile], build: Build, linkage: Callable[[str], Linkage]) -> None:
        self._linkage = linkage
        self._sources = sources
        self._build = build
        self._placed: dict[object, list[Finding]] = {}  # most configurations have the same faults
        self._is_faulty = False  # only then are line numbers and a listing worth their cost

    def faults(self, options: Sequence[str]) -> list[Finding]:
        """Raises `CompileError`, `LimitError` or `OSError`."""
        with TemporaryDirectory(prefix="piclint-") as scratch:
            path = assemble(self._sources[0].path, options, scratch, placed=self._is_faulty)
            with Reader(Extent.of_file(path)) as reader:
                image = Image(reader)
                file = ObjectFile(image, self._build)
                references = _faulty_references(file, self._verdict)
                if not references:
                    return []
                if self._is_faulty:
                    return self._findings(image, file, references, read_listing(listing(scratch)))
        self._is_faulty = True
        return self.faults(options)

    def _verdict(self, relocation: Relocation, symbol: Symbol) -> Verdict | None:
        is_asked = heeds_binding(relocation, self._build)
        return judge(relocation, linked(symbol, self._linkage) if is_asked else symbol, self._build)

    def _findings(
        self, image: Image, file: ObjectFile, references: list[Reference], rows: Mapping[int, list[Row]]
    ) -> list[Finding]:
        key = tuple((each.relocation, each.symbol, *rows.get(each.entry.offset, ())) for each in references)
        if key not in self._placed:
            places = Places(Origins(image), self._sources, rows)
            self._placed[key] = [
                _finding(file, reference, linked(reference.symbol, self._linkage), places)
                for reference in references
            ]
        return self._placed[key]


def _faulty_references(file: ObjectFile, verdict: Callable[[Relocation, Symbol], object]) -> list[Reference]:
    references = list(islice(file.references(verdict), MAX_FINDINGS + 1))
    if len(references) > MAX_FINDINGS:
        raise LimitError(by_object(f"it has more faulty relocations than the limit of {MAX_FINDINGS:,}"))
    return references


def _finding(file: ObjectFile, reference: Reference, symbol: Symbol, places: Places) -> Finding:
    build, relocation = file.build, reference.relocation
    verdict = judge(relocation, symbol, build)
    assert verdict is not None  # only such references were asked for
    spot = places.of(file, reference)
    rule = "read-only-pointer" if spot.is_data and verdict.rule == "absolute-address" else verdict.rule
    conditions: tuple[str, ...] = (verdict.condition,) if verdict.condition else ()
    if "pic" in build.assumed:
        conditions += ("the compiler builds PIEs by default",)
    return Finding(
        rule,
        Severity.WARNING if conditions else Severity.ERROR,
        object_message(rule, f"`{spot.symbol}`", relocation, build),
        spot.place,
        spot.symbol,
        targets=(build.target,),
        link=build.link,
        assumed=build.reported_assumptions,
        label=relocation.name,
        help=advice(rule, spot, build.target, binds_locally(symbol, build)),
        conditions=conditions,
        related=(*spot.related, *definitions_of(rule, symbol)),
        relocation=relocation.name,
        cause=binding_cause(rule, symbol, build),
    )
