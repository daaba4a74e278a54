"""Follows one complaint to its cause: the object says what is wrong, and the source says who wrote it."""

import glob
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache

from piclint.engine.binaries import BinaryOptions, BinaryReport, check_binaries
from piclint.engine.binaries.causes import ASSEMBLY_SUFFIXES, Cause
from piclint.engine.checker import Checker
from piclint.engine.sightings import identity
from piclint.engine.sources import SourceCheck
from piclint.engine.why.answers import Answer, Explanation, Reason
from piclint.engine.why.places import Places
from piclint.engine.why.units import asks_for_local_exec, is_linked, quoted_words, source_of
from piclint.engine.workers import Workers
from piclint.languages import language_of
from piclint.model.build import Build, Link
from piclint.model.findings import Finding
from piclint.model.source import InputError
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings
from piclint.project.suppressions import Lines
from piclint.toolchain.commands import PIC_FLAG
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
# What gcc, clang and link-time optimisation call the objects that they delete.
_TEMPORARY = re.compile(r"(?:.*/)?(?:cc\w{6}|[^/]+-[0-9a-f]{6})\.o")
_FROM_LTO = re.compile(r"\.ltrans\d*\.|\.lto\.|(?:^|/)lto[-.]")
_START_FILE = re.compile(r"[gSr]?crt(?:[1in]|begin[ST]?|endS?)\.o")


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
            Topic.UNDEFINED_HIDDEN: _undefined_hidden,
            Topic.TLS_MISMATCH: _tls_mismatch,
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
            yield from self._without_object(messages)
            return
        report = self._inspect((path,), self._link(messages))
        member = message.member and os.path.basename(message.member)
        faults = [f for f in report.findings if not member or os.path.basename(_member(f) or "") == member]
        if faults:
            yield from self._causes(faults, message, self._link(messages))
        else:
            yield from self._without_object(messages, _nothing_in(path, report))

    def _text_relocation(self, messages: list[Message]) -> Iterator[Explanation]:
        """The linker names nothing, so every input of the link is a suspect."""
        message, link = messages[0], self._link(messages)
        named = (word for word in message.command if word.endswith((".o", ".a")))
        inputs = tuple(filter(None, (self._places.find(word, message.folders) for word in named)))
        folder = next(filter(os.path.isdir, message.folders))
        report = self._inspect(inputs or (os.path.abspath(folder),), link)
        faults = [fault for fault in report.findings if not is_linked(fault)]
        if not faults:
            yield from self._without_object(
                messages, "the linker names no object, and none at hand has a fault"
            )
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
            by_unit[_unit_name(fault)].append(fault)
        for unit in by_unit.values():
            assert unit[0].binary is not None
            if not is_linked(unit[0]) and self._places.is_system(unit[0].binary.binary):
                yield _installed(unit[0], link)
                continue
            source = source_of(unit, message.source, self._places)
            yield from self._unit_causes(unit, source, link)

    def _unit_causes(self, faults: list[Finding], source: str | None, link: Link) -> Iterator[Explanation]:
        name, causes = _unit_name(faults[0]), set(map(_cause, faults))
        if source is None and causes == {Cause.NOT_PIC}:
            yield _not_pic(faults[0], source, link)
            return
        check = self._check((source or self._places.top,), LINKER_RULES, faults[0].targets, link)
        found, symbols = _findings(check), {fault.symbol for fault in faults}
        written = [finding for finding in found if finding.symbol and finding.symbol in symbols]
        if source and (
            None in symbols or Cause.ASSEMBLY_IN_PIC in causes
        ):  # an object has no name for a label
            written = found
        if written:
            basis = "" if source else " (going by the symbol's name, since the unit's source is not known)"
            yield Explanation(
                Reason.ASSEMBLY, f"hand-written assembly in {name}{basis}", NO_FLAG_HELPS, tuple(written)
            )
        is_tls = {fault.rule for fault in faults} == {"tls-model"}
        if Cause.TLS_MODEL in causes or (is_tls and not written and source and asks_for_local_exec(source)):
            text = f"{name} uses the local-exec model, because of {Cause.TLS_MODEL.value}"
            yield Explanation(Reason.DECLARATION, text, Cause.TLS_MODEL.advice("", link))
        elif causes & {Cause.NOT_PIC, Cause.ASSEMBLY_IN_NOT_PIC} or _compiler_made(
            faults, source, check, written
        ):
            yield _not_pic(faults[0], source, link)
        elif not written and causes != {Cause.UNKNOWN}:
            yield Explanation(
                Reason.ASSEMBLY, f"hand-written assembly in {name}", NO_FLAG_HELPS, tuple(faults)
            )
        elif not written:
            lack = "its source's real flags" if source else "its source"
            text = f"{name} is not PIC, but without {lack} a missing -fPIC cannot be told from assembly"
            step = "compile it with -fPIC -g; if the message stays, run `piclint why` again for the line"
            yield Explanation(Reason.UNTRACED, text, step, tuple(faults))

    def _without_object(self, messages: list[Message], why: str | None = None) -> Iterator[Explanation]:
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
            yield Explanation(Reason.ASSEMBLY, text, NO_FLAG_HELPS, tuple(findings))
        link = self._link(messages)
        is_built_here = any(language_of(word) for word in message.command)
        compiled = [_shown(path) for path in sources if not path.endswith(ASSEMBLY_SUFFIXES)]
        if is_built_here and compiled and _lacks_pic(message.command, link, is_certain=not findings):
            text = f"{', '.join(compiled)} {'were' if compiled[1:] else 'was'} compiled without {_flag(link)}"
            yield Explanation(Reason.NOT_PIC, text, f"add {_flag(link)} to that command")
        elif not findings:
            yield Explanation(Reason.UNTRACED, why, RUN_IN_TREE) if why else _deleted(message.path, link)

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
            stated,
            targets=targets or stated.targets,
            link=link,
            symbolic=False,
            local_symbols=("!*",),
            rules=rules,
            baseline="",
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


def _undefined_hidden(messages: list[Message]) -> Iterator[Explanation]:
    text = f"`{messages[0].symbol}` is declared hidden or protected, and no input of this link defines it"
    step = "link the object that defines it, or declare it with default visibility; -fPIC cannot help"
    yield Explanation(Reason.DECLARATION, text, step)


def _tls_mismatch(messages: list[Message]) -> Iterator[Explanation]:
    subject = f"`{messages[0].symbol}`" if messages[0].symbol else "a variable"
    text = f"{subject} is thread-local in one unit, and an ordinary variable in another"
    step = "declare it once, in a header that both include; assembly must reach it by a TLS sequence"
    yield Explanation(Reason.DECLARATION, text, step)


def _lacks_pic(command: Sequence[str], link: Link, *, is_certain: bool) -> bool:
    """Unless it `is_certain` that the compiler made the fault, its default may well be fit for a PIE."""
    flags = [word.lower() for word in command if PIC_FLAG.fullmatch(word)]
    if not flags:
        return link is Link.SHARED or is_certain
    return flags[-1] not in ("-fpic", "-fpie" if link is Link.PIE else "")


def _flag(link: Link) -> str:
    return "-fPIE or -fPIC" if link is Link.PIE else "-fPIC"


def _installed(fault: Finding, link: Link) -> Explanation:
    assert fault.binary is not None
    path = fault.binary.binary
    if _START_FILE.fullmatch(os.path.basename(path)):
        text = f"{path} is the start-up file of a fixed-address program"
        step = "take -static, -no-pie and any start-up file off this link; a static PIE needs -static-pie"
    else:
        text = f"{_unit_name(fault)} is installed, and was not built for {link.product}"
        shared = path.removesuffix(".a") + ".so"
        twin = shared if os.path.isfile(shared) else "its shared library"
        step = f"link with {twin} instead, or get a build of it that was compiled with {_flag(link)}"
    return Explanation(Reason.NOT_PIC, text, step)


def _deleted(path: str | None, link: Link) -> Explanation:
    if path and _FROM_LTO.search(path):
        text = f"{path} came from link-time optimisation, which hides the unit at fault"
        step = f"give {_flag(link)} to every unit and to the link; if the message stays, build without -flto"
    elif path and _TEMPORARY.fullmatch(path):
        text = f"{path} is a temporary object, which the compiler has deleted"
        step = (
            f"add {_flag(link)} to the command if it is missing; "
            "if the message stays, add -save-temps too, and run `piclint why` again"
        )
    else:
        return _missing(path)
    return Explanation(Reason.UNTRACED, text, step)


def _targets(messages: Sequence[Message]) -> tuple[str, ...]:
    prefixes = {"386": "i386", "X86_64": "x86-64", "AARCH64": "aarch64", "ARM": "arm", "RISCV": "riscv64"}
    return tuple(
        target for prefix, target in prefixes.items() if any(f"R_{prefix}_" in m.text for m in messages)
    )


def _compiler_made(
    faults: list[Finding], source: str | None, check: SourceCheck, written: list[Finding]
) -> bool:
    """Whether some reference is in no template of a unit that was read in full. Operands make such too."""
    if source is None or source.endswith(ASSEMBLY_SUFFIXES) or check.report.unchecked or check.report.errors:
        return False
    named = {finding.symbol for finding in written} | quoted_words(source) | ({None} if written else set())
    rest = [fault for fault in faults if fault.symbol not in named]
    return bool(rest) and written == _findings(check) and Cause.ASSEMBLY_IN_PIC not in map(_cause, rest)


def _not_pic(fault: Finding, source: str | None, link: Link) -> Explanation:
    flag = _flag(link)
    again = ", and make the archive again" if _member(fault) and not is_linked(fault) else ""
    step = f"compile {_shown(source) if source else 'it'} with {flag}{again}"
    return Explanation(Reason.NOT_PIC, f"{_unit_name(fault)} was compiled without {flag}", step)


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
    return f"{_shown(fault.place.path)} (part of {name})" if fault.place and is_linked(fault) else name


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
