"""Traces the messages that leave no ELF object to read, by the sources alone."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from piclint.check.occurrences import own_places
from piclint.languages import NASM, PASCAL, language_of
from piclint.model.build import Link
from piclint.model.findings import Finding, Severity
from piclint.model.source import Place
from piclint.project.settings import ALL_RULES
from piclint.toolchain.matching import LINKER_RULES
from piclint.toolchain.messages import Message, targets_named
from piclint.why import wording
from piclint.why.evidence import Evidence, Mention, all_findings
from piclint.why.wording import Explanation, Reason

# clang's name for a preprocessed file.
_TEMPORARY_SUFFIX = re.compile(r"-[0-9a-f]{6}$")
_RELOCATION = re.compile(r"\bR_[A-Z\d_]+")
_SHORT_REACH = {
    "R_AARCH64_TSTBR14": ("32 KiB", "branch on the opposite condition past a plain `b`"),
    "R_AARCH64_CONDBR19": ("1 MiB", "branch on the opposite condition past a plain `b`"),
    "R_AARCH64_ADR_PREL_LO21": ("1 MiB", "take the address with `adrp` and `:lo12:`"),
    "R_AARCH64_LD_PREL_LO19": ("1 MiB", "load it with `adrp` and `:lo12:`"),
}
_DISPLACEMENTS = ("R_X86_64_PC32", "R_X86_64_32", "R_X86_64_32S")
_LONG_REACH = ("2 GiB", "pass it as an operand, or load its address with `movabs` or from the GOT")
_NASM_ADVICE = "write `default rel`; to index a table, take its address with `lea` first"
_KEEP_IT = "declare it with `__attribute__((used))`, or pass it as an operand"


def other_platform(evidence: Evidence, messages: list[Message]) -> Iterator[Explanation]:
    """From the tools of Apple and Windows, NASM and Free Pascal."""
    message = messages[0]
    paths = _sources(evidence, messages)
    language = language_of(paths[0]) if paths else None
    place = Place(paths[0], message.line) if paths and _has_line(evidence, message) else None
    if place and language is NASM:  # it has said all that there is to say
        text = "this holds an absolute address in 32 bits, which Mach-O does not allow"
        findings = [Finding("absolute-address", Severity.ERROR, text, place, help=_NASM_ADVICE)]
    else:
        targets = () if language is PASCAL else ("x86-64",) if language is NASM else message.targets
        rules = (*LINKER_RULES, "invalid-asm")
        check = evidence.sources(paths or (evidence.places.top,), rules, targets, Link.SHARED)
        findings = _meant(all_findings(check), messages, place, has_source=bool(paths))
    if findings:
        yield wording.hand_written("(going by the source alone)", findings)
    elif paths or not message.path:
        yield wording.not_traced("piclint sees no such fault in the sources", wording.GIVE_FLAGS)
    else:
        yield wording.not_traced(f"the source of {message.path} was not found")


def duplicate(evidence: Evidence, messages: list[Message]) -> Iterator[Explanation]:
    name = messages[0].symbol
    paths = _sources(evidence, messages) or (evidence.places.top,)
    check = evidence.sources(paths, ("duplicate-label", ALL_RULES), (), Link.SHARED)
    if findings := tuple(each for each in all_findings(check) if f"`{name}`" in each.message):
        text = f"an asm statement defines the label `{name}`, and the assembler meets it more than once"
        yield Explanation(Reason.ASSEMBLY, text, "use a numeric label, or `%=`", findings)
    else:
        yield wording.not_traced(f"no asm statement at hand defines `{name}` twice", wording.GIVE_FLAGS)


def undefined(evidence: Evidence, messages: list[Message]) -> Iterator[Explanation]:
    """Most undefined references have nothing to do with asm, and get no answer."""
    name = messages[0].symbol or ""
    if not (paths := evidence.places.quoting(name)):
        return
    check = evidence.sources(paths, ("dropped-static",), (), Link.SHARED)
    findings = [each for each in all_findings(check) if each.symbol == name]
    if not findings and any(map(wording.is_from_lto, messages)):
        text = f"link-time optimisation does not see that this names `{name}`, and discards or renames it"
        defined = (
            each for each in evidence.mentions(evidence.places.spelling(name), ()) if each.is_defined_in_c
        )
        findings = [_finding("dropped-static", each, text, _KEEP_IT) for each in defined if each.name == name]
    if findings:
        text = f"only asm text names `{name}`, so the compiler did not keep it"
        yield Explanation(Reason.ASSEMBLY, text, _KEEP_IT, tuple(dict.fromkeys(findings)))


def overflow(evidence: Evidence, messages: list[Message]) -> Iterator[Explanation]:
    """A short form is at fault however small the link is. A 32-bit one is only as good as a compiler's."""
    findings: dict[Finding, None] = {}
    rest = []
    for message in messages:
        found = list(_too_short(evidence, message))
        findings |= dict.fromkeys(found)
        rest += [] if found and found[0].relocation in _SHORT_REACH else [message]
    if findings:
        text = "hand-written assembly uses a form that does not reach far enough"
        yield Explanation(Reason.OVERFLOW, text, "change the assembly; no flag lengthens it", tuple(findings))
    yield from wording.overflow(rest) if rest else ()


def _too_short(evidence: Evidence, message: Message) -> Iterator[Finding]:
    named = _RELOCATION.search(message.text)
    if named is None or named[0] not in (*_SHORT_REACH, *_DISPLACEMENTS):
        return
    reach, advice = _SHORT_REACH.get(named[0], _LONG_REACH)
    paths = _sources(evidence, [message]) or evidence.places.quoting(message.symbol or "")
    for each in evidence.mentions(paths, targets_named([message])) if paths else ():
        # For a static, the linker names only its section.
        is_meant = each.name == message.symbol if message.symbol else each.is_local
        if each.relocation == named[0] and is_meant:
            text = f"`{each.name}` lies further away than the {reach} that this reaches"
            yield _finding("out-of-reach", each, text, advice)


def _finding(rule: str, mention: Mention, text: str, advice: str) -> Finding:
    finding = Finding(rule, Severity.ERROR, text, mention.place, mention.name)
    return replace(finding, help=advice, relocation=mention.relocation)


def _has_line(evidence: Evidence, message: Message) -> bool:
    return bool(message.line and message.path and evidence.places.find(message.path, message.folders))


def _sources(evidence: Evidence, messages: list[Message]) -> tuple[str, ...]:
    """The file that the message names, or else the one that its object is named after, or the command's."""
    message, places = messages[0], evidence.places
    for name in (message.source, message.path):
        if name and language_of(name) and (path := places.find(name, message.folders)):
            return (path,)
    stem = os.path.splitext(re.split(r"[/\\]", message.member or message.path or "")[-1])[0]
    named = (places.find(word, message.folders) for word in message.command if language_of(word))
    return places.sources_named(_TEMPORARY_SUFFIX.sub("", stem)) or tuple(filter(None, named))


def _meant(
    findings: list[Finding], messages: list[Message], place: Place | None, has_source: bool
) -> list[Finding]:
    if place:
        there = [
            f for f in findings if any((p.path, p.line) == (place.path, place.line) for p in own_places(f))
        ]
        if there:
            return there
    names = {
        word for each in messages for word in re.findall(r"[\w.$]+", f"{each.symbol or ''} {each.excerpt}")
    }
    names |= {name.removeprefix("_") for name in names}
    named = [each for each in findings if each.symbol in names]
    return named or (
        [f for f in findings if f.severity is Severity.ERROR] if has_source and not place else []
    )
