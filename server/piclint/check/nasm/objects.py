"""Assembles a NASM file and judges the objects."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from tempfile import TemporaryDirectory

from piclint.analysis.presumptions import Presumption, is_kept_local
from piclint.binary.elf.extent import Extent, Reader
from piclint.binary.elf.image import Image
from piclint.binary.elf.objects import ObjectFile, Reference
from piclint.binary.elf.origin import Origins
from piclint.binary.report import MAX_FINDINGS
from piclint.check.nasm.findings import finding_of
from piclint.check.nasm.listing import Row, read_listing
from piclint.check.nasm.places import Places
from piclint.model.build import Build
from piclint.model.findings import Finding
from piclint.model.source import LimitError, SourceFile
from piclint.model.symbols import Linkage, Relocation, Symbol
from piclint.model.wording import by_object
from piclint.platforms.base import Verdict
from piclint.platforms.elf.judge import heeds_binding, judge, linked
from piclint.toolchain.nasm import assemble, listing


class Objects:
    """Those of one file, for one build. The unit's own file is the first of the sources."""

    def __init__(self, sources: list[SourceFile], build: Build, linkage: Callable[[str], Linkage]) -> None:
        self.presumed: set[Presumption] = set()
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
        if not heeds_binding(relocation, self._build):
            return judge(relocation, symbol, self._build)
        symbol = linked(symbol, self._linkage)
        verdict = judge(relocation, symbol, self._build)
        if verdict and is_kept_local(relocation, symbol, self._build, is_label=True):
            self.presumed.add(Presumption.KEPT_LOCAL)
            return None
        return verdict

    def _findings(
        self, image: Image, file: ObjectFile, references: list[Reference], rows: Mapping[int, list[Row]]
    ) -> list[Finding]:
        key = tuple((each.relocation, each.symbol, *rows.get(each.entry.offset, ())) for each in references)
        if key not in self._placed:
            places = Places(Origins(image), self._sources, rows)
            self._placed[key] = [
                finding_of(
                    places.of(file, each), each.relocation, linked(each.symbol, self._linkage), self._build
                )
                for each in references
            ]
        return self._placed[key]


def _faulty_references(file: ObjectFile, verdict: Callable[[Relocation, Symbol], object]) -> list[Reference]:
    references = list(islice(file.references(verdict), MAX_FINDINGS + 1))
    if len(references) > MAX_FINDINGS:
        raise LimitError(by_object(f"it has more faulty relocations than the limit of {MAX_FINDINGS:,}"))
    return references
