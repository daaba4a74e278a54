"""Follows one complaint to its cause: the object says what is wrong, and the source says who wrote it."""

import glob
import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cache

from piclint.elf.extent import CorruptError, UnsupportedError
from piclint.elf.objects import ObjectFile
from piclint.engine.binaries import BinaryOptions, BinaryReport, check_binaries
from piclint.engine.binaries.causes import ASSEMBLY_SUFFIXES, Cause
from piclint.engine.binaries.inputs import Inputs
from piclint.engine.binaries.report import Binary
from piclint.engine.checker import Checker
from piclint.engine.sightings import identity
from piclint.engine.sources import SourceCheck
from piclint.engine.why.answers import Answer, Explanation, Reason
from piclint.engine.why.places import Places
from piclint.engine.workers import Workers
from piclint.languages import language_of
from piclint.model.build import Build, Link
from piclint.model.findings import Finding
from piclint.model.source import InputError
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings
from piclint.project.suppressions import Lines
from piclint.toolchain.messages import Message, Topic

LINKER_RULES = (
    "absolute-address",
    "preemptible-reference",
    "call-without-plt",
    "read-only-pointer",
    "got-misuse",
    "tls-model",
)
COMPILER_RULES = ("symbolic-immediate", "pic-register", "register-shortage", "invalid-asm")
NO_FLAG_HELPS = "change the assembly; -fPIC cannot, since the compiler passes it on as it is written"
RUN_IN_TREE = "run `piclint why` in the build's folder, before cleaning it"


class Tracer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places = Places()
        self._files = DiskFiles()
        self._checker = Checker(self._files)
        self._check = cache(self._check_sources)
        self._inspect = cache(self._check_binaries)

    def trace(self, messages: list[Message]) -> Answer:
        trace = {
            Topic.RELOCATION: self._relocation,
            Topic.TEXT_RELOCATION: self._text_relocation,
            Topic.OVERFLOW: _overflow,
            Topic.ASM: self._statement,
            Topic.TAG: self._tag,
        }[messages[0].topic]
        try:
            explanations = tuple(trace(messages))
        except InputError as error:
            explanations = (
                Explanation(Reason.UNTRACED, f"{_shown(error.path)}: {error.message}", "mend that file"),
            )
        return Answer(tuple(dict.fromkeys(message.text for message in messages)), explanations)

    def _statement(self, messages: list[Message]) -> Iterator[Explanation]:
        message = messages[0]
        path = message.path and self._places.find(message.path, message.folders)
        if not path or not message.line:
            yield _missing(message.path)
            return
        check = self._check((path,), COMPILER_RULES, (), Link.SHARED)
        line = Lines(path, message.line, message.line)
        there = {
            key
            for result in check.results.values()
            for key, occurrences in result.sightings.occurrences.items()
            if any(lines.meets(line) for occurrence in occurrences for lines in occurrence)
        }
        if findings := [finding for finding in _findings(check) if identity(finding) in there]:
            step = "change the statement"
            yield Explanation(
                Reason.ASSEMBLY, "this asm statement cannot be compiled as PIC", step, tuple(findings)
            )
        else:
            text = f"piclint sees no PIC fault in the statement at {_shown(path)}:{message.line}"
            yield Explanation(Reason.UNTRACED, text, "give the build's flags, with -p or --target and -D")

    def _relocation(self, messages: list[Message]) -> Iterator[Explanation]:
        message = messages[0]
        path = message.path and self._places.find(message.path, message.folders)
        if not path:
            yield self._without_object(messages)
            return
        report = self._inspect((path,), self._link(messages))
        member = message.member and os.path.basename(message.member)
        faults = [f for f in report.findings if not member or os.path.basename(_member(f) or "") == member]
        if faults:
            yield from self._causes(faults, message, self._link(messages))
        else:
            yield self._without_object(messages, _nothing_in(path, report))

    def _text_relocation(self, messages: list[Message]) -> Iterator[Explanation]:
        """The linker names nothing, so every input of the link is a suspect."""
        message, link = messages[0], self._link(messages)
        named = (word for word in message.command if word.endswith((".o", ".a")))
        inputs = tuple(filter(None, (self._places.find(word, message.folders) for word in named)))
        folder = next(filter(os.path.isdir, message.folders))
        report = self._inspect(inputs or (os.path.abspath(folder),), link)
        faults = [fault for fault in report.findings if fault.rule != "text-relocation"]
        if not faults:
            yield self._without_object(messages, "the linker names no object, and none at hand has a fault")
        for cause in self._causes(faults, message, link):
            doubt = "" if inputs else " (if it is part of this link: the log does not list the inputs)"
            yield replace(cause, text=cause.text + doubt)

    def _tag(self, messages: list[Message]) -> Iterator[Explanation]:
        message = messages[0]
        name = os.path.basename(message.path or "")
        # A packaged library is stripped, so the copies in the tree come first.
        copies = [path for path in self._places.alike(name) if os.path.isfile(path)]
        stem = glob.escape(message.package or "")
        packages = [
            p for up in (".", "..") for end in ("_*deb", "-*.rpm") for p in glob.glob(f"{up}/{stem}{end}")
        ]
        found = [
            [f for f in self._inspect((path,), Link.SHARED).findings if (_member(f) or name).endswith(name)]
            for path in copies or sorted(map(os.path.abspath, packages))
        ]
        if faults := max(
            found, key=lambda each: (sum(f.place is not None for f in each), len(each)), default=[]
        ):
            yield from self._causes(faults, message, Link.SHARED)
        elif found:
            yield Explanation(Reason.UNTRACED, f"the {name} at hand has no text relocations", RUN_IN_TREE)
        else:
            yield _missing(message.path)

    def _causes(self, faults: list[Finding], message: Message, link: Link) -> Iterator[Explanation]:
        by_unit = defaultdict(list)
        for fault in faults:
            assert fault.binary is not None
            source = fault.place.path if fault.place and fault.rule == "text-relocation" else None
            by_unit[fault.binary.binary, fault.binary.member, source].append(fault)
        for unit in by_unit.values():
            yield from self._unit_causes(unit, self._sources(unit, message), link)

    def _unit_causes(
        self, faults: list[Finding], sources: tuple[str, ...], link: Link
    ) -> Iterator[Explanation]:
        name = _unit_name(faults[0])
        check = self._check(sources or (self._places.top,), LINKER_RULES, faults[0].targets, link)
        symbols = {fault.symbol for fault in faults}
        # A label has no name in an object. Only in the unit's own source can it be told from another's.
        written = [
            f for f in _findings(check) if (f.symbol and f.symbol in symbols) or (sources and None in symbols)
        ]
        if not written and sources and any(_cause(fault) is Cause.ASSEMBLY_IN_PIC for fault in faults):
            written = _findings(check)
        if written:
            yield Explanation(
                Reason.ASSEMBLY, f"hand-written assembly in {name}", NO_FLAG_HELPS, tuple(written)
            )
        named = {finding.symbol for finding in written}
        rest = [f for f in faults if not written or (f.symbol and f.symbol not in named)]
        # With no fault in its assembly, the compiler made the reference, perhaps for an operand.
        is_read = bool(sources) and not check.report.unchecked and not check.report.errors
        is_c = is_read and not sources[0].endswith(ASSEMBLY_SUFFIXES)
        causes = {_cause(fault) for fault in rest}
        by_compiler = is_c and causes and Cause.ASSEMBLY_IN_PIC not in causes
        if by_compiler or {Cause.NOT_PIC, Cause.ASSEMBLY_IN_NOT_PIC} & set(map(_cause, faults)):
            what = _shown(sources[0]) if sources else "it"
            again = (
                ", and make the archive again"
                if _member(faults[0]) and faults[0].rule != "text-relocation"
                else ""
            )
            yield Explanation(
                Reason.NOT_PIC, f"{name} was compiled without -fPIC", f"compile {what} with -fPIC{again}"
            )
        elif not written and causes != {Cause.UNKNOWN}:
            yield Explanation(Reason.ASSEMBLY, f"hand-written assembly in {name}", NO_FLAG_HELPS, tuple(rest))
        elif not written:
            text = f"{name} is not PIC, but without its source a missing -fPIC cannot be told from assembly"
            step = "compile it with -fPIC -g; if the message stays, run `piclint elf` on it for the line"
            yield Explanation(Reason.UNTRACED, text, step, tuple(rest))

    def _sources(self, faults: list[Finding], message: Message) -> tuple[str, ...]:
        """The unit that an object was made from, if that is at hand."""
        fault = faults[0]
        assert fault.binary is not None
        names = [message.source] if message.source else []
        names += (
            [] if fault.rule == "text-relocation" else _recorded_sources(fault.binary.binary, _member(fault))
        )
        places = [each.place.path for each in faults if each.place]
        if names:  # the line table may point into a header
            places = [path for path in places if os.path.basename(path) in map(os.path.basename, names)]
        for path in places:
            if os.path.isfile(path) and language_of(path):
                return (path,)
        stem = os.path.splitext(_member(fault) or os.path.basename(fault.binary.binary))[0]
        for name in [*places, *names] or [stem + suffix for suffix in ("", *ASSEMBLY_SUFFIXES)]:
            for path in filter(language_of, self._places.alike(name, near=fault.binary.binary)):
                if self._mentions(path, faults):
                    return (path,)
        return ()

    def _mentions(self, path: str, faults: list[Finding]) -> bool:
        """Whether a file of the right name is the right file. A C++ symbol holds the name that is spelt."""
        names = {name for f in faults if f.binary for name in (f.binary.function, f.symbol) if name}
        with suppress(InputError):
            text = self._files.read(path).text
            return not names or any(name.startswith("_Z") or name.partition(".")[0] in text for name in names)
        return False

    def _without_object(self, messages: list[Message], why: str | None = None) -> Explanation:
        """A compiler that also links deletes its objects, which leaves the sources to go by."""
        message = messages[0]
        named = [message.source] if message.source else filter(language_of, message.command)
        sources = tuple(filter(None, (self._places.find(name, message.folders) for name in named)))
        symbols = {each.symbol for each in messages if each.symbol}
        findings = []
        if sources or symbols:
            check = self._check(
                sources or (self._places.top,), LINKER_RULES, _targets(messages), self._link(messages)
            )
            findings = [f for f in _findings(check) if f.symbol in symbols or not symbols]
        if findings:
            text = "hand-written assembly (going by the source alone)"
            return Explanation(Reason.ASSEMBLY, text, NO_FLAG_HELPS, tuple(findings))
        is_built_here = sources and any(language_of(word) for word in message.command)
        if is_built_here and not {"-fPIC", "-fpic"} & set(message.command):
            listed = ", ".join(map(_shown, sources))
            return Explanation(
                Reason.NOT_PIC, f"{listed} was compiled without -fPIC", "add -fPIC to that command"
            )
        if why is None:
            return _missing(message.path)
        return Explanation(Reason.UNTRACED, why, RUN_IN_TREE)

    def _link(self, messages: list[Message]) -> Link:
        return self._settings.link or next((each.link for each in messages if each.link), Link.SHARED)

    def _check_binaries(self, paths: tuple[str, ...], link: Link) -> BinaryReport:
        return check_binaries(paths, BinaryOptions(Build("", link)), self._files)

    def _check_sources(
        self, paths: tuple[str, ...], rules: tuple[str, ...], targets: tuple[str, ...], link: Link
    ) -> SourceCheck:
        """The tool has complained, whatever the settings say should be passed over."""
        stated = self._settings
        settings = replace(
            stated, targets=targets or stated.targets, link=link, symbolic=False, rules=rules, baseline=""
        )
        with closing(Workers(self._checker, os.cpu_count() or 1)) as workers:
            check = SourceCheck(paths, settings, self._files, workers)
            check.run()
        return check


def _overflow(messages: list[Message]) -> Iterator[Explanation]:
    command = messages[0].command
    output = shlex.quote(command[command.index("-o") + 1]) if "-o" in command[:-1] else "PROGRAM"
    symbols = list(dict.fromkeys(f"`{each.symbol}`" for each in messages if each.symbol))[:3]
    text = f"the link is so large that a relocation cannot reach {', '.join(symbols) or 'its target'}"
    step = f"link again with -Wl,--noinhibit-exec,--emit-relocs,--no-relax, then run `piclint reach {output}`"
    if _targets(messages) not in ((), ("x86-64",)):
        step = "use a larger code model, or make the link smaller; `piclint reach` measures only x86-64"
    yield Explanation(Reason.OVERFLOW, text, step)


def _targets(messages: Sequence[Message]) -> tuple[str, ...]:
    prefixes = {"386": "i386", "X86_64": "x86-64", "AARCH64": "aarch64", "ARM": "arm", "RISCV": "riscv64"}
    return tuple(
        target for prefix, target in prefixes.items() if any(f"R_{prefix}_" in m.text for m in messages)
    )


def _recorded_sources(path: str, member: str | None) -> list[str]:
    """The source files that an object's symbol table names."""
    names: list[str] = []

    def take(binary: Binary) -> None:
        if binary.member == member:
            with suppress(CorruptError, UnsupportedError), binary.open() as image:
                names.extend(ObjectFile(image, Build("")).source_names)

    with ExitStack() as cleanup:
        Inputs(BinaryReport(), take, False, cleanup).visit([path], lambda done, total: None)
    return names


def _findings(check: SourceCheck) -> list[Finding]:
    return [*check.report.findings, *(entry.finding for entry in check.report.suppressed)]


def _cause(fault: Finding) -> Cause:
    return next(
        (cause for cause in Cause if cause.value and fault.message.endswith(cause.explain(""))), Cause.UNKNOWN
    )


def _member(fault: Finding) -> str | None:
    return fault.binary.member if fault.binary else None


def _unit_name(fault: Finding) -> str:
    assert fault.binary is not None
    name = _shown(fault.binary.binary) + (f"({fault.binary.member})" if fault.binary.member else "")
    return (
        f"{_shown(fault.place.path)} (part of {name})"
        if fault.place and fault.rule == "text-relocation"
        else name
    )


def _missing(path: str | None) -> Explanation:
    return Explanation(
        Reason.UNTRACED, f"{path} was not found" if path else "the message names no file", RUN_IN_TREE
    )


def _nothing_in(path: str, report: BinaryReport) -> str:
    reasons: Iterable[str] = [
        *(error.message for error in report.errors),
        *(u.reason for u in report.unchecked),
    ]
    return f"{_shown(path)}: " + next(
        iter(reasons), "piclint sees no fault in it; it may have been rebuilt since"
    )


def _shown(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))
