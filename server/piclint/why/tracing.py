"""Follows each complaint to its cause: the object says what is wrong, and the source says who wrote it."""

import glob
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from piclint.binary.causes import ASSEMBLY_SUFFIXES, pic_flag
from piclint.languages import language_of
from piclint.model.build import Link
from piclint.model.findings import Finding
from piclint.model.source import InputError
from piclint.project.files import shown_path
from piclint.project.settings import Settings
from piclint.project.suppressions import Lines
from piclint.toolchain.commands import PIC_FLAG
from piclint.toolchain.matching import LINKER_RULES
from piclint.toolchain.messages import Message, Topic, read_messages, targets_named
from piclint.why import sources, wording
from piclint.why.blame import causes_of
from piclint.why.evidence import Evidence, all_findings
from piclint.why.units import is_linked, member_of
from piclint.why.wording import Answer, Explanation, Reason

COMPILER_RULES = ("symbolic-immediate", "pic-register", "register-shortage", "invalid-asm")
_ABOUT_A_SYMBOL = (
    Topic.UNDEFINED_HIDDEN,
    Topic.TLS_MISMATCH,
    Topic.UNDEFINED,
    Topic.DUPLICATE,
    Topic.LOADER_OVERFLOW,
)


def explain_log(lines: Iterable[str], settings: Settings) -> list[Answer]:
    """One answer for each object, statement or library that the log complains of."""
    groups: dict[object, list[Message]] = defaultdict(list)
    for message in _without_echoes(list(read_messages(lines))):
        groups[_subject(message)].append(message)
    tracer = Tracer(settings)
    return [answer for answer in map(tracer.trace, groups.values()) if answer.explanations]


def _without_echoes(messages: list[Message]) -> list[Message]:
    """GNU ld also takes a reference to an undefined symbol for a text relocation."""
    undefined = {each.symbol for each in messages if each.topic is Topic.UNDEFINED and each.symbol}
    echoes = {
        each for each in messages if each.symbol in undefined and "warning: relocation against" in each.text
    }
    links = {(each.folders, each.command) for each in echoes}
    summaries = {m for m in messages if m.topic is Topic.TEXT_RELOCATION and (m.folders, m.command) in links}
    return [each for each in messages if each not in echoes and each not in summaries]


def _subject(message: Message) -> object:
    if message.topic is Topic.OVERFLOW:  # whichever objects suffer from it, the link is too large
        return message.topic, message.folders[0], message.command
    if message.topic in _ABOUT_A_SYMBOL:
        return message.topic, message.symbol
    unnamed = None if message.path else message.command
    return message.topic, message.folders[0], message.path, message.member, message.line, unnamed


class Tracer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._evidence = Evidence(settings)
        self._places = self._evidence.places

    def trace(self, messages: list[Message]) -> Answer:
        traces: dict[Topic, Callable[[list[Message]], Iterator[Explanation]]] = {
            Topic.RELOCATION: self._relocation,
            Topic.TEXT_RELOCATION: self._text_relocation,
            Topic.OVERFLOW: partial(sources.overflow, self._evidence),
            Topic.OTHER_PLATFORM: partial(sources.other_platform, self._evidence),
            Topic.DUPLICATE: partial(sources.duplicate, self._evidence),
            Topic.UNDEFINED: partial(sources.undefined, self._evidence),
            Topic.LOADER_OVERFLOW: self._loader_overflow,
            Topic.UNDEFINED_HIDDEN: wording.undefined_hidden,
            Topic.TLS_MISMATCH: wording.tls_mismatch,
            Topic.ASM: self._statement,
            Topic.TAG: self._tag,
        }
        try:
            explanations = tuple(traces[messages[0].topic](messages))
        except InputError as error:
            explanations = (
                wording.not_traced(f"{shown_path(error.path)}: {error.message}", "mend that file"),
            )
        return Answer(tuple(dict.fromkeys(message.text for message in messages)), explanations)

    def _statement(self, messages: list[Message]) -> Iterator[Explanation]:
        message = messages[0]
        path = message.path and self._places.find(message.path, message.folders)
        if not path or not message.line:
            yield wording.missing(message.path)
            return
        check = self._evidence.sources((path,), COMPILER_RULES, (), Link.SHARED)
        line = Lines(path, message.line, message.line)
        there = {
            key
            for result in check.results.values()
            for key, occurrences in result.whereabouts.occurrences.items()
            if any(lines.meets(line) for occurrence in occurrences for lines in occurrence)
        }
        if findings := [finding for finding in all_findings(check) if finding.identity in there]:
            step = "change the statement"
            yield Explanation(
                Reason.ASSEMBLY, "this asm statement cannot be compiled as PIC", step, tuple(findings)
            )
        else:
            text = f"piclint sees no PIC fault in the statement at {shown_path(path)}:{message.line}"
            yield wording.not_traced(text, wording.GIVE_FLAGS)

    def _relocation(self, messages: list[Message]) -> Iterator[Explanation]:
        message = messages[0]
        path = message.path and self._places.find(message.path, message.folders)
        if not path:
            yield from self._without_object(messages)
            return
        report = self._evidence.binaries((path,), self._link(messages))
        member = message.member and os.path.basename(message.member)
        faults = [f for f in report.findings if not member or os.path.basename(member_of(f) or "") == member]
        if faults:
            yield from causes_of(self._evidence, faults, message, self._link(messages))
        else:
            yield from self._without_object(messages, wording.nothing_in(path, report))

    def _text_relocation(self, messages: list[Message]) -> Iterator[Explanation]:
        """The linker names nothing, so every input of the link is a suspect."""
        message, link = messages[0], self._link(messages)
        named = (word for word in message.command if word.endswith((".o", ".a")))
        inputs = tuple(filter(None, (self._places.find(word, message.folders) for word in named)))
        folder = next(filter(os.path.isdir, message.folders))
        report = self._evidence.binaries(inputs or (os.path.abspath(folder),), link)
        faults = [fault for fault in report.findings if not is_linked(fault)]
        if not faults:
            yield from self._without_object(
                messages, "the linker names no object, and none at hand has a fault"
            )
        for cause in causes_of(self._evidence, faults, message, link):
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
        found = [self._faults_of(name, path) for path in copies or sorted(map(os.path.abspath, packages))]
        if faults := max(found, key=_how_telling, default=[]):
            yield from causes_of(self._evidence, faults, message, Link.SHARED)
        elif found:
            yield wording.not_traced(f"the {name} at hand has no text relocations")
        else:
            yield wording.missing(message.path)

    def _loader_overflow(self, messages: list[Message]) -> Iterator[Explanation]:
        """A 32-bit field that the linker left to the loader. Any library in the tree may hold it."""
        message = messages[0]
        findings = self._evidence.binaries((self._places.top,), Link.SHARED).findings
        named = (each for each in findings if is_linked(each) and each.symbol == message.symbol)
        if faults := [each for each in named if f"{each.relocation} " in message.text]:
            yield from causes_of(self._evidence, faults, message, Link.SHARED)
        else:
            yield from self._without_object(
                messages, f"nothing at hand has the loader patch `{message.symbol}`"
            )

    def _faults_of(self, library: str, path: str) -> list[Finding]:
        findings = self._evidence.binaries((path,), Link.SHARED).findings
        return [each for each in findings if (member_of(each) or library).endswith(library)]

    def _without_object(self, messages: list[Message], why: str | None = None) -> Iterator[Explanation]:
        """A compiler that also links deletes its objects, which leaves the sources to go by."""
        message = messages[0]
        named = [message.source] if message.source else filter(language_of, message.command)
        paths = tuple(filter(None, (self._places.find(name, message.folders) for name in named)))
        symbols = {each.symbol for each in messages if each.symbol}
        findings = []
        if paths or symbols:
            check = self._evidence.sources(
                paths or (self._places.top,), LINKER_RULES, targets_named(messages), self._link(messages)
            )
            findings = [f for f in all_findings(check) if f.symbol in symbols or not symbols]
        if findings:
            yield wording.hand_written("(going by the source alone)", findings)
        link = self._link(messages)
        is_built_here = any(language_of(word) for word in message.command)
        compiled = [shown_path(path) for path in paths if not path.endswith(ASSEMBLY_SUFFIXES)]
        if is_built_here and compiled and _lacks_pic(message.command, link, is_certain=not findings):
            text = (
                f"{', '.join(compiled)} {'were' if compiled[1:] else 'was'} compiled without {pic_flag(link)}"
            )
            yield Explanation(Reason.NOT_PIC, text, f"add {pic_flag(link)} to that command")
        elif not findings:
            yield wording.not_traced(why) if why else wording.deleted(message.path, link)

    def _link(self, messages: list[Message]) -> Link:
        return self._settings.link or next((each.link for each in messages if each.link), Link.SHARED)


def _how_telling(faults: list[Finding]) -> tuple[int, int]:
    return sum(fault.place is not None for fault in faults), len(faults)


def _lacks_pic(command: Sequence[str], link: Link, *, is_certain: bool) -> bool:
    """Unless it `is_certain` that the compiler made the fault, its default may well be fit for a PIE."""
    flags = [word.lower() for word in command if PIC_FLAG.fullmatch(word)]
    if not flags:
        return link is Link.SHARED or is_certain
    return flags[-1] not in ("-fpic", "-fpie" if link is Link.PIE else "")
