"""Checks a NASM file by assembling it and judging the object."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from tempfile import TemporaryDirectory
from zlib import crc32

from piclint.binary.elf.extent import Extent, Reader
from piclint.binary.elf.image import Image
from piclint.binary.elf.objects import ObjectFile, Reference
from piclint.binary.elf.origin import Origins
from piclint.binary.report import MAX_FINDINGS
from piclint.binary.wording import object_message
from piclint.check.jobs import Job, Result
from piclint.check.merging import across_targets
from piclint.check.nasm.advice import advice
from piclint.check.nasm.listing import read_listing
from piclint.check.nasm.places import Places
from piclint.languages.dialects import other_assembler
from piclint.model.build import Build
from piclint.model.findings import Finding, Severity, Unchecked
from piclint.model.source import Files, InputError, LimitError, SourceFile, encode
from piclint.platforms.elf.judge import binds_locally, judge
from piclint.preprocessor.includes import canonical
from piclint.project.files import DiskFiles
from piclint.toolchain.commands import CompileError
from piclint.toolchain.nasm import assemble, listing

_FORMATS = {"i386": "elf32", "x86-64": "elf64"}
_COMMENT = re.compile(r";.*")
_BITS = re.compile(r"^[ \t]*\[?(?:bits[ \t]+|use)(16|32|64)\b", re.IGNORECASE | re.MULTILINE)
_WIDE = re.compile(r"\b(r[abcd]x|r[sd]i|r[sb]p|r([89]|1[0-5])[dwb]?|rel)\b", re.IGNORECASE)
_NARROW = re.compile(r"\[[^\]\n]*\be([abcd]x|[sd]i|[sb]p)\b", re.IGNORECASE)
_INCLUDE = re.compile(r"""%include\s*["']([^"'\n]+)""", re.IGNORECASE)


def check_nasm(job: Job, files: Files, may_run: bool) -> Result:
    """Raises `InputError` or `LimitError`."""
    source = files.read(job.path)
    result = Result()
    by_target: dict[str, list[Finding]] = {}
    reasons = list(_obstacles(source, job, may_run))
    for build in () if reasons else _builds(source, job):
        try:
            findings = _check(source, build, files, result)
        except CompileError as error:
            reasons.append(str(error).replace(os.path.join(os.getcwd(), ""), ""))
            continue
        except OSError as error:
            raise InputError(job.path, f"no scratch folder for nasm: {error.strerror}") from error
        by_target[build.target] = [finding for finding in findings if _is_wanted(finding, job)]
    guessed = "target" in job.builds[0].assumed
    if reasons and not (guessed and by_target):
        result.unchecked += [Unchecked(path, None, reasons[-1]) for path in job.only or [job.path]]
    result.findings += across_targets(by_target, guessed)
    result.variants += [(build, ()) for build in job.builds if build.target in by_target]
    result.checked |= {crc32(encode(job.path)): 1} if by_target else {}
    return result


def _obstacles(source: SourceFile, job: Job, may_run: bool) -> Iterator[str]:
    if dialect := other_assembler(source.text):
        yield f"this is written for {dialect}, which piclint does not read"
    elif not any(build.target in _FORMATS for build in job.builds):
        yield "NASM files are checked for i386 and x86-64 only"
    elif set(_BITS.findall(source.text)) == {"16"}:
        yield "this is 16-bit code, which is not linked as ELF"
    elif not may_run:
        yield "NASM files are checked by running nasm, which the editor does on save in a trusted workspace"
    elif not os.path.isfile(source.path) or _lines(DiskFiles().read(source.path)) != _lines(source):
        yield "nasm reads the saved file, so save this one"


def _lines(source: SourceFile) -> list[str]:
    return source.text.removeprefix("\ufeff").splitlines()


def _is_wanted(finding: Finding, job: Job) -> bool:
    in_scope = job.only is None or (finding.place is not None and finding.place.path in job.only)
    return in_scope and finding.rule in job.rules


def _builds(source: SourceFile, job: Job) -> list[Build]:
    """Much 32-bit code assembles as 64-bit code too, so that alone does not settle a guessed target."""
    builds = [build for build in job.builds if build.target in _FORMATS]
    text = _COMMENT.sub("", source.text)
    bits = set(_BITS.findall(text)) - {"16"}
    if not bits and "%if" not in text:
        bits = {"64"} if _WIDE.search(text) else {"32"} if _NARROW.search(text) else set()
    likely = [build for build in builds if _FORMATS[build.target][-2:] in bits]
    return likely if likely and "target" in builds[0].assumed else builds


def _folders(source: SourceFile, build: Build) -> list[str]:
    search, folder = build.search, os.path.dirname(source.path)
    folders = [*search.user, folder]
    while search.tree and folder != search.tree and folder != "/":
        folder = os.path.dirname(folder)
        folders.append(folder)
    return [*folders, *search.guessed]


def _forced(build: Build) -> list[str]:
    """A file that the database lacks borrows a C file's flags, and those may force a C header."""
    return [path for path in build.search.forced if not path.endswith(".h")]


def _options(source: SourceFile, build: Build) -> Iterator[str]:
    yield f"-f{_FORMATS[build.target]}"
    yield from (f"-I{folder}/" for folder in _folders(source, build))
    yield from (f"-U{name}" if value is None else f"-D{name}={value}" for name, value in build.macros)
    yield from (f"-P{path}" for path in _forced(build))


def _sources(source: SourceFile, build: Build, files: Files) -> list[SourceFile]:
    """The file and all that it may include. NASM 2.16's own `-MD` leaves the includes out."""
    found = {source.path: source}
    names = [*_forced(build), *_INCLUDE.findall(source.text)]
    for name in names:
        candidates = (canonical(os.path.join(folder, name)) for folder in _folders(source, build))
        path = next(filter(files.is_file, candidates), None)
        if path is not None and path not in found:
            with suppress(InputError, LimitError):
                found[path] = files.read(path)
                names += _INCLUDE.findall(found[path].text)
    return list(found.values())


def _check(source: SourceFile, build: Build, files: Files, result: Result) -> list[Finding]:
    with TemporaryDirectory(prefix="piclint-") as scratch:
        options = list(_options(source, build))
        path = assemble(source.path, options, scratch)
        sources = _sources(source, build, files)
        result.included.update(other.path for other in sources[1:])
        with Reader(Extent.of_file(path)) as reader:
            image = Image(reader)
            file = ObjectFile(image, build)
            references = list(islice(file.references(partial(judge, build=build)), MAX_FINDINGS + 1))
            if len(references) > MAX_FINDINGS:
                raise LimitError(f"it has more faulty relocations than the limit of {MAX_FINDINGS:,}")
            if not references:
                return []
            # The listing takes a second run, which only a file with faults pays for.
            with TemporaryDirectory(dir=scratch) as second:
                rows = read_listing(listing(source.path, options, second))
            places = Places(Origins(image), sources, rows)
            return [_finding(file, reference, places) for reference in references]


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
