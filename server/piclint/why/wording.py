"""What `piclint why` finds, and the explanations that need no further search."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from piclint.binary.causes import pic_flag
from piclint.binary.report import BinaryReport
from piclint.model.build import Link
from piclint.model.findings import Finding
from piclint.project.files import shown_path
from piclint.toolchain.messages import Message, targets_named
from piclint.why.units import is_linked, member_of

GIVE_FLAGS = "give the build's flags, with -p or --target and -D"
_RUN_IN_TREE = "run `piclint why` in the build's folder, before cleaning it"
# What gcc, clang and link-time optimisation call the objects that they delete.
_TEMPORARY = re.compile(r"(?:.*/)?(?:cc\w{6}|[^/]+-[0-9a-f]{6})\.o")
_FROM_LTO = re.compile(r"\.ltrans\d*\.|\.lto\.|(?:^|/)lto[-.]|ld-temp\.o|<artificial>")
_START_FILE = re.compile(r"[gSr]?crt(?:[1in]|begin[ST]?|endS?)\.o")


class Reason(StrEnum):
    ASSEMBLY = "assembly"
    NOT_PIC = "not-pic"
    DECLARATION = "declaration"
    OVERFLOW = "overflow"
    UNTRACED = "untraced"


@dataclass(frozen=True)
class Explanation:
    reason: Reason
    text: str
    step: str  # what to do next
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Answer:
    messages: tuple[str, ...]  # distinct, as the log has them
    explanations: tuple[Explanation, ...]  # one object may have several faults


def is_from_lto(message: Message) -> bool:
    is_asked = any(word.startswith("-flto") for word in message.command)
    return is_asked or _FROM_LTO.search(f"{message.path} {message.text}") is not None


def hand_written(where: str, findings: list[Finding]) -> Explanation:
    step = "change the assembly; -fPIC cannot, since the compiler passes it on as it is written"
    return Explanation(Reason.ASSEMBLY, f"hand-written assembly {where}", step, tuple(findings))


def overflow(messages: list[Message]) -> Iterator[Explanation]:
    command = messages[0].command
    output = shlex.quote(command[command.index("-o") + 1]) if "-o" in command[:-1] else "PROGRAM"
    symbols = list(dict.fromkeys(f"`{each.symbol}`" for each in messages if each.symbol))[:3]
    text = f"the link is so large that a relocation cannot reach {', '.join(symbols) or 'its target'}"
    step = f"link again with -Wl,--noinhibit-exec,--emit-relocs,--no-relax, then run `piclint reach {output}`"
    if targets_named(messages) not in ((), ("x86-64",)):
        step = "use a larger code model, or make the link smaller; `piclint reach` measures only x86-64"
    yield Explanation(Reason.OVERFLOW, text, step)


def undefined_hidden(messages: list[Message]) -> Iterator[Explanation]:
    text = f"`{messages[0].symbol}` is declared hidden or protected, and no input of this link defines it"
    step = "link the object that defines it, or declare it with default visibility; -fPIC cannot help"
    yield Explanation(Reason.DECLARATION, text, step)


def tls_mismatch(messages: list[Message]) -> Iterator[Explanation]:
    subject = f"`{messages[0].symbol}`" if messages[0].symbol else "a variable"
    text = f"{subject} is thread-local in one unit, and an ordinary variable in another"
    step = "declare it once, in a header that both include; assembly must reach it by a TLS sequence"
    yield Explanation(Reason.DECLARATION, text, step)


def installed(fault: Finding, link: Link) -> Explanation:
    assert fault.binary is not None
    path = fault.binary.binary
    if _START_FILE.fullmatch(os.path.basename(path)):
        text = f"{path} is the start-up file of a fixed-address program"
        step = "take -static, -no-pie and any start-up file off this link; a static PIE needs -static-pie"
    else:
        text = f"{unit_name(fault)} is installed, and was not built for {link.product}"
        shared = path.removesuffix(".a") + ".so"
        twin = shared if os.path.isfile(shared) else "its shared library"
        step = f"link with {twin} instead, or get a build of it that was compiled with {pic_flag(link)}"
    return Explanation(Reason.NOT_PIC, text, step)


def deleted(path: str | None, link: Link) -> Explanation:
    if path and _FROM_LTO.search(path):
        text = f"{path} came from link-time optimisation, which hides the unit at fault"
        step = (
            f"give {pic_flag(link)} to every unit and to the link; if the message stays, build without -flto"
        )
    elif path and _TEMPORARY.fullmatch(path):
        text = f"{path} is a temporary object, which the compiler has deleted"
        step = (
            f"add {pic_flag(link)} to the command if it is missing; "
            "if the message stays, add -save-temps too, and run `piclint why` again"
        )
    else:
        return missing(path)
    return not_traced(text, step)


def not_pic(fault: Finding, source: str | None, link: Link) -> Explanation:
    flag = pic_flag(link)
    again = ", and make the archive again" if member_of(fault) and not is_linked(fault) else ""
    step = f"compile {shown_path(source) if source else 'it'} with {flag}{again}"
    return Explanation(Reason.NOT_PIC, f"{unit_name(fault)} was compiled without {flag}", step)


def not_traced(text: str, step: str = _RUN_IN_TREE) -> Explanation:
    return Explanation(Reason.UNTRACED, text, step)


def missing(path: str | None) -> Explanation:
    return not_traced(f"{path} was not found" if path else "the message names no file")


def nothing_in(path: str, report: BinaryReport) -> str:
    reasons = [error.message for error in report.errors] + [entry.reason for entry in report.unchecked]
    reasons.append("piclint sees no fault in it; it may have been rebuilt since")
    return f"{shown_path(path)}: {reasons[0]}"


def unit_name(fault: Finding) -> str:
    assert fault.binary is not None
    name = shown_path(fault.binary.binary) + (f"({fault.binary.member})" if fault.binary.member else "")
    return f"{shown_path(fault.place.path)} (part of {name})" if fault.place and is_linked(fault) else name
