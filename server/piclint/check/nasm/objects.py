"""Assembles a NASM file and judges the objects."""

from collections.abc import Mapping, Sequence
from functools import partial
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
from piclint.model.wording import by_object
from piclint.platforms.elf.judge import binds_locally, judge
from piclint.toolchain.nasm import assemble, listing


class Objects:
    """Those of one file, for one build. The unit's own file is the first of the sources."""

    def __init__(self, sources: list[SourceFile], build: Build) -> None:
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
                references = _faulty_references(file)
                if not references:
                    return []
                if self._is_faulty:
                    return self._findings(image, file, references, read_listing(listing(scratch)))
        self._is_faulty = True
        return self.faults(options)

    def _findings(
        self, image: Image, file: ObjectFile, references: list[Reference], rows: Mapping[int, list[Row]]
    ) -> list[Finding]:
        key = tuple((each.relocation, each.symbol, *rows.get(each.entry.offset, ())) for each in references)
        if key not in self._placed:
            places = Places(Origins(image), self._sources, rows)
            self._placed[key] = [_finding(file, reference, places) for reference in references]
        return self._placed[key]


def _faulty_references(file: ObjectFile) -> list[Reference]:
    references = list(islice(file.references(partial(judge, build=file.build)), MAX_FINDINGS + 1))
    if len(references) > MAX_FINDINGS:
        raise LimitError(by_object(f"it has more faulty relocations than the limit of {MAX_FINDINGS:,}"))
    return references


def _finding(file: ObjectFile, reference: Reference, places: Places) -> Finding:
    build, relocation = file.build, reference.relocation
    verdict = judge(relocation, reference.symbol, build)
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
        help=advice(rule, spot, build.target, binds_locally(reference.symbol, build)),
        conditions=conditions,
        related=spot.related,
        relocation=relocation.name,
    )
