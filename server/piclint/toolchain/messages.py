"""Picks the messages about PIC out of a build's log."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from piclint.model.build import Link
from piclint.targets import TARGETS

LONGEST_MESSAGE = 4_000


class Topic(Enum):
    RELOCATION = auto()  # a reference that this link does not allow
    TEXT_RELOCATION = auto()  # the same, with no object named
    OVERFLOW = auto()
    UNDEFINED_HIDDEN = auto()  # GNU ld words it as if it were about PIC
    TLS_MISMATCH = auto()
    ASM = auto()  # the compiler refuses a statement
    TAG = auto()  # lintian, rpmlint or a loader finds text relocations in a library
    LOADER_OVERFLOW = auto()  # the loader names the symbol, and not the library
    OTHER_PLATFORM = auto()  # from a tool that leaves no ELF object
    DUPLICATE = auto()
    UNDEFINED = auto()


@dataclass(frozen=True)
class Message:
    topic: Topic
    text: str
    folders: tuple[str, ...] = ()  # where its paths may count from, the likeliest first
    command: tuple[str, ...] = ()  # the last compiler or linker command that the log shows
    path: str | None = None  # the object, archive, source file or installed library
    member: str | None = None
    line: int | None = None
    symbol: str | None = None
    source: str | None = None  # the source file, where a linker names it
    link: Link | None = None
    package: str | None = None
    targets: tuple[str, ...] = ()  # those that the tool builds for, if it is no ELF tool
    excerpt: str = ""  # the assembly that clang shows under its message


_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# What CI services and build farms put before each line: a time, Docker's step, or a time in brackets.
_STAMP = re.compile(
    r"\A(?:\d{4}-\d\d-\d\dT[\d:.]+Z |#\d+ \d+\.\d+ |\[ *\d[\d:.TZ -]*s?\] |\d\d:\d\d:\d\d(?:\.\d+)? ){1,3}"
)
_FOLDER = re.compile(r"(Entering|Leaving) directory [`'\u2018\"](.*)['\u2019\"]")
_COMMAND = re.compile(
    r"(?:^|[\s/-])(?:[gc]?cc|[gc]\+\+|clang(?:\+\+)?|ld|mold)(?:[-.][\w.]+)?\s(?=.*(?<!\S)-)"
)
_DIAGNOSTIC = re.compile(r": (?:warning|error|note)\b")
_CD = re.compile(r"(?:^|\s)cd (\S+) &&")
_TOPICS = {
    Topic.TAG: r"""\b(?:shlib-with-non-pic-code|specific-address-in-shared-library)\b|has\ text\ relocations
        |cannot\ restore\ segment\ prot|cannot\ make\ segment\ writable""",
    Topic.LOADER_OVERFLOW: r"Symbol\ .*causes\ overflow\ in\ R_",
    Topic.OTHER_PLATFORM: r"""32-bit\ absolute\ address|ADR/ADRP\ relocations\ must\ be|not\ PIC-safe
        |illegal\ text[-\ ]reloc(?:ation)?\ (?:to|in)|^text-relocation\ in\ |unknown\ AArch64\ fixup\ kind
        |IMAGE_REL_(?:AMD|ARM)64_ADDR32\b|\bLNK2017\b""",
    Topic.DUPLICATE: r"[Ee]rror:\ symbol\ .*is\ already\ defined",
    Topic.UNDEFINED: r"undefined\ reference\ to\ |error:\ undefined\ symbol:",
    Topic.ASM: r"""error:\ .*(?:impossible\ (?:register\ )?constraint|PIC\ register\ .*clobbered
        |find\ a\ register\ in\ class|inconsistent\ operand\ constraints|cannot\ be\ used\ in\ .?asm
        |for\ inline\ asm\ constraint|requires\ more\ registers|ran\ out\ of\ registers
        |expects\ an\ integer\ constant|invalid\ operand\ in\ inline\ asm|invalid\ .asm.:)""",
    Topic.OVERFLOW: r"""relocation\ truncated\ to\ fit|relocation\ overflow|failed\ to\ convert\ GOTPCREL
        |relocation\ R_\w+\ .*out\ of\ range|PC-relative\ offset\ overflow|PC\ offset\ is\ too\ large""",
    Topic.UNDEFINED_HIDDEN: r"relocation\ .*against\ undefined\ (?:hidden|protected|internal)\ symbol",
    Topic.TLS_MISMATCH: r"""TLS\ attribute\ mismatch|mismatches\ (?:non-)?TLS
        |used\ as\ both\ __thread\ and\ non-__thread|R_\w+_TLS_?GD\ cannot\ be\ used\ against""",
    Topic.RELOCATION: r"""recompile\ with\ -fPI[CE]|relocation\ .*in\ read-?only\ (?:section|segment)
        |can\ ?not\ be\ used\ (?:when\ making|with\ -shared|against)
        |(?:unsupported|requires)\ (?:dynamic\ )?reloc
        |TLS\ (?:transition|reference|relocation)|copy\ relocation\ (?:against|for)\ .*protected
        |TLS\ optimization|R_\w*TLS\w*\ .*must\ be|without\ base\ register|not\ permitted\ in\ shared\ object
        |(?:unresolvable|non-PIC)\ .*relocation|cannot\ preempt\ symbol|can't\ create\ dynamic\ relocation""",
    Topic.TEXT_RELOCATION: r"""creating\ (?:a\ )?DT_TEXTREL|read-only\ segment\ has\ dynamic\ relocations
        |text\ segment\ is\ not\ shareable""",
}
_PATTERNS = {topic: re.compile(pattern, re.VERBOSE) for topic, pattern in _TOPICS.items()}
# `a.o`, `libb.a(a.o)` and lld's `a.o:(f) in archive libb.a`. A path with spaces is told by what precedes it.
_OBJECT = re.compile(
    r"""(?:^|:\ |>>>\s+|\bin\ )(?P<path>(?:(?!\bin\ )[^:()>])+?\.(?:o|lo|os|obj|a|rlib))
    (?:\((?P<member>[^()]+)\))?(?=:|\ section|$)(?:.*\ in\ archive\ (?P<archive>.+))?""",
    re.VERBOSE,
)
_SYMBOL = re.compile(r"(?:against|references?(?: to)?) (?:[\w ]*?symbol:? )?[`']?([^\s`';]+)")
_MISMATCHED = re.compile(
    r"(\S+): (?:non-)?TLS (?:definition|reference) in|mismatch: (\S+)|'(\S+)' used as both"
    r"|against symbol '(\S+)'"
)
_SOURCE = re.compile(r">>> referenced by (?:.* \((/.+):\d+\)|(\S+\.\w+)(?::\d+)?)$|([^\s:]+\.\w+):\(\.")
_QUOTED = re.compile(r"(?:[Ss]ymbol:?|\bto|against) (?:[`'\u2018\"]([^`'\u2019\"]+)|(\S+)$)")
_LOADED = re.compile(r"""([^\s:"']+)"?:? (?:has text relocations|cannot (?:restore|make) segment)""")
_OTHER_OBJECT = re.compile(r"([^\s:()]+\.(?:o|obj))\b")
# `a.c:3:`, and Free Pascal's `a.pas(3,10)`.
_ANY_PLACE = re.compile(r"(?P<path>(?:[A-Za-z]:)?[^:(]+)(?::(?P<line>\d+):|\((?P<row>\d+),\d+\) )")
_EXCERPT = re.compile(r"^\d* *\| ")
_PLACE = re.compile(r"(?P<path>[^:]+):(?P<line>\d+):")
_TAG = re.compile(
    r"(?:[EWIPXO]: (?P<deb>[^\s:]+)[^:]*|(?P<rpm>\S+)\.\w+: [EW]): [\w-]+ \[?(?P<path>[^\s\]]+)"
)


@dataclass
class _Context:
    entered: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # a parallel make may report after it has left
    command: tuple[str, ...] = ()
    command_folders: tuple[str, ...] = ()

    def follow(self, line: str) -> None:
        if folder := _FOLDER.search(line):
            if folder[1] == "Entering":
                self.entered.append(folder[2])
            elif folder[2] in self.entered:
                self.entered.remove(folder[2])
                self.left = [folder[2], *self.left[:8]]
        elif _COMMAND.search(line[:LONGEST_MESSAGE]) and not _DIAGNOSTIC.search(line):
            self.command, self.command_folders = tuple(line.split()), tuple(_CD.findall(line))

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.command_folders, *reversed(self.entered), ".", *self.left]))


def read_messages(lines: Iterable[str]) -> Iterator[Message]:
    context = _Context()
    previous = ""
    last: Message | None = None  # held back, since the lines after it may add to it
    for raw in lines:
        line = _STAMP.sub("", _COLOUR.sub("", raw)).rstrip().replace("\0", "")
        text = line[:LONGEST_MESSAGE].strip()
        # Most of a log is commands, which are long and hold no colon before a space.
        patterns = _PATTERNS.items() if ": " in text or text.startswith("text-reloc") else ()
        topic = next((topic for topic, pattern in patterns if pattern.search(text)), None)
        if last and text.startswith(">>>"):
            last = _with_details(last, text)
        elif last and last.topic is Topic.OTHER_PLATFORM and not topic and _is_excerpt(last, previous):
            last = replace(last, excerpt=_EXCERPT.sub("", text))
            context.follow(line)
        elif last and last.topic is Topic.RELOCATION and topic is Topic.TEXT_RELOCATION:
            last = replace(last, link=_link(text) or last.link)  # GNU ld sums up what it has just said
        else:
            yield from [last] if last else []
            last = _message(topic, text, previous, context) if topic else None
            if topic is None:
                context.follow(line)
        previous = text
    yield from [last] if last else []


def _message(topic: Topic, text: str, previous: str, context: _Context) -> Message:
    message = Message(topic, text, context.folders, context.command)
    if topic is Topic.TAG and (loaded := _LOADED.search(text)):
        return replace(message, path=loaded[1])
    if topic in (Topic.OTHER_PLATFORM, Topic.DUPLICATE, Topic.UNDEFINED, Topic.LOADER_OVERFLOW):
        return _source_message(message, previous)
    if topic is Topic.TAG:
        tag = _TAG.search(text)
        return replace(message, path=tag["path"], package=tag["deb"] or tag["rpm"]) if tag else message
    if topic is Topic.ASM:
        place = _PLACE.search(text)
        return replace(message, path=place["path"], line=int(place["line"][:9])) if place else message
    if topic is Topic.TLS_MISMATCH:
        named = _MISMATCHED.search(text)
        return replace(message, symbol=named[named.lastindex or 0] if named else None)
    symbol = _SYMBOL.search(text)
    is_named = symbol and symbol[1] not in ("local", "global") and not symbol[1].startswith(".")
    link = _link(text) or next((_LINK_FLAGS[w] for w in reversed(context.command) if w in _LINK_FLAGS), None)
    message = replace(message, symbol=symbol[1] if symbol and is_named else None, link=link)
    # GNU ld may name the object on the line before.
    return _with_details(_with_details(message, previous) if ": in function " in previous else message, text)


def _is_excerpt(last: Message, previous: str) -> bool:
    return previous == last.text and last.line is not None and ": error: " in previous


def _source_message(message: Message, previous: str) -> Message:
    text = message.text
    named = _QUOTED.search(text)
    symbol = named and (named[1] or named[2])
    message = replace(message, symbol=symbol, targets=_other_targets(text))
    if place := _ANY_PLACE.match(text):
        return replace(message, path=place["path"], line=int((place["line"] or place["row"])[:9]))
    # Apple's linker names the symbol's own object first.
    objects = _OTHER_OBJECT.findall(text) or _OTHER_OBJECT.findall(
        previous if ": in function " in previous else ""
    )
    return _with_details(replace(message, path=objects[-1] if objects else None), text)


def _other_targets(text: str) -> tuple[str, ...]:
    if "ADDR32" in text or "LNK2017" in text:
        return ("aarch64-w64-mingw32" if "ARM64" in text else "x86_64-w64-mingw32",)
    if "architecture i386" in text:  # which refuses what ELF does
        return ("i386",)
    is_arm, is_x86 = re.search("ADRP|AArch64|arm64", text), re.search("32-bit|x86_64", text)
    return ("x86_64-apple-darwin",) * (not is_arm) + ("arm64-apple-darwin",) * bool(is_arm or not is_x86)


_LINK_FLAGS = {"-shared": Link.SHARED, "-pie": Link.PIE, "-static-pie": Link.PIE}


def _link(text: str) -> Link | None:
    return Link.PIE if "PIE" in text else Link.SHARED if "shared" in text else None


def _with_details(message: Message, text: str) -> Message:
    if text.startswith(">>> defined in"):
        return message
    source = _SOURCE.search(text)
    if source and not message.source and not (name := source[source.lastindex or 0]).endswith(".o"):
        message = replace(message, source=name)
    found = _OBJECT.search(text.replace("referenced by ", "").partition(" defined in ")[0])
    if found is None or message.path:
        return message
    if found["archive"]:
        return replace(message, path=found["archive"], member=os.path.basename(found["path"]))
    return replace(message, path=found["path"].strip(), member=found["member"])


def targets_named(messages: Sequence[Message]) -> tuple[str, ...]:
    return tuple(t.name for t in TARGETS.values() if any(t.relocations.prefix in m.text for m in messages))
