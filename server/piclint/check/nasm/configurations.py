"""Chooses the configurations in which to assemble a NASM file, and says in which of them a fault lies."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import combinations
from typing import TypeAlias

from piclint.check.nasm.macros import Macros
from piclint.check.nasm.sources import Sources
from piclint.check.nasm.walk import Joint, Test, Walk
from piclint.languages.nasm.blocks import blocks_of
from piclint.languages.nasm.tokens import CannotFollowError
from piclint.model.build import Build
from piclint.model.build import Macros as Given
from piclint.model.source import SourceFile
from piclint.project.files import DiskFiles

MAX_CONFIGURATIONS = 16
FORMATS = {"i386": "elf32", "x86-64": "elf64"}

_COMMENT = re.compile(r";.*")
_BITS = re.compile(r"\n[ \t]*\[?(?:bits[ \t]+|use)(16|32|64)\b", re.IGNORECASE)
_FORMAT_TEST = re.compile(r"__\??OUTPUT_FORMAT\??__\s*,\s*(\w+)")
_WIDE_REGISTER = re.compile(r"\b(r[abcd]x|r[sd]i|r[sb]p|r([89]|1[0-5])[dwb]?)\b", re.IGNORECASE)
_WIDE = re.compile(rf"{_WIDE_REGISTER.pattern}|\brel\b", re.IGNORECASE)
_NARROW = re.compile(r"\[[^\]\n]*\be([abcd]x|[sd]i|[sb]p)\b", re.IGNORECASE)
_DECLARED = re.compile(r"(?im)(?<=\bextern\b).*|^[ \t]*[\w.]+(?=:|[ \t]+(?:d|res)[bwdq]\b)")
_TABLE = re.compile(r"(?i)\bd([dq])[ \t]+(.*)")

# The switches that were tested, and whether each is defined. The others make no difference to it.
Configuration: TypeAlias = frozenset[tuple[str, bool]]


def stated_bits(source: SourceFile) -> set[str]:
    return set(_BITS.findall("\n" + source.text))


def likely_builds(source: SourceFile, offered: Sequence[Build]) -> list[Build]:
    """Much 32-bit code assembles as 64-bit code too, so that alone does not settle a guessed target."""
    builds, bits = [build for build in offered if build.target in FORMATS], stated_bits(source) - {"16"}
    if not builds or "target" not in builds[0].assumed:
        return builds
    bits = bits or _shown_bits(source)
    return [build for build in builds if FORMATS[build.target][-2:] in bits] or builds


def _shown_bits(source: SourceFile) -> set[str]:
    """By the registers that no `%if` picks. Data alone shows it by the size of its pointers."""
    text = _COMMENT.sub("", source.text)
    is_wide, has_branches = _WIDE.search(text), "%if" in text.lower()
    if is_wide and not has_branches:
        return {"64"}
    if _NARROW.search(text):
        return {"32"} if not has_branches or _is_always_narrow(source, text) else set()
    if is_wide:
        return set()
    symbols = {name for names in _DECLARED.findall(text) for name in re.findall(r"[\w.]+", names)}
    tables = ((size, map(str.strip, values.split(","))) for size, values in _TABLE.findall(text))
    return {"32" if size in "dD" else "64" for size, values in tables if not symbols.isdisjoint(values)}


def _is_always_narrow(source: SourceFile, code: str) -> bool:
    """Whether a line that every build reads has a 32-bit address, and no macro makes a 64-bit one of it."""
    try:
        lines = [each.span.text for each in blocks_of(source).lines if not each.word]
    except CannotFollowError:
        return False
    return any(map(_NARROW.search, lines)) and not _WIDE_REGISTER.search(code)


def obstacle(source: SourceFile, may_run: bool) -> str | None:
    """Why nasm cannot be run on a file."""
    if not may_run:
        return "save the file in a trusted workspace, so that nasm can read it"
    if not os.path.isfile(source.path) or _lines(DiskFiles().read(source.path)) != _lines(source):
        return "nasm reads the saved file, so save this one"
    return None


def _lines(source: SourceFile) -> list[str]:
    return source.text.removeprefix("\ufeff").splitlines()


def macros_of(build: Build, walk: Walk) -> Given:
    return *build.macros, *((name, "1") for name in sorted(walk.implied | walk.switches))


def output_format(build: Build, sources: Sources) -> str:
    """`-felf` is `-felf32` but for the name that a file sees, so it gets the one that it asks for most."""
    asked = [name.lower() for source in sources.all for name in _FORMAT_TEST.findall(source.text)]
    name = FORMATS[build.target]
    return "elf" if name == "elf32" and asked.count("elf") > asked.count(name) else name


def options(build: Build, sources: Sources, walk: Walk) -> list[str]:
    macros = macros_of(build, walk)
    return [
        f"-f{output_format(build, sources)}",
        *(f"-U{name}" if value is None else f"-D{name}={value}" for name, value in macros),
        *sources.options,
    ]


def explore(sources: Sources, macros: Macros, assembles: Callable[[Walk], bool]) -> list[Test | Joint]:
    """Turns one switch at a time until each test has gone both ways, and then those that act together.

    Returns the ways that the limit cut.
    """
    queue: list[tuple[frozenset[str], Test | None]] = [(frozenset(), None)]
    tried: set[frozenset[str]] = set()
    reached: set[Test] = set()
    planned: set[Test] = set()
    cut: dict[Test | Joint, None] = {}
    joints: dict[Joint, frozenset[str]] = {}  # with the switches under which each was first met
    for switches, goal in queue:
        if goal in reached or switches in tried:
            continue
        if goal and len(tried) == MAX_CONFIGURATIONS:
            cut[goal] = None
            continue
        tried.add(switches)
        walk = Walk(sources, macros, switches)
        opposites = [test._replace(defined=not test.defined) for test in walk.tests]
        if assembles(walk):
            reached.update(walk.tests)
            joints |= {joint: switches for joint in walk.joints if joint not in joints}
            queue += [(switches ^ {test.switch}, test) for test in opposites if test not in planned]
            planned.update(opposites)
        elif not switches:  # the file may insist on one of its switches
            queue += [(frozenset([test.switch]), test) for test in opposites]
    left = _combine(joints, tried, lambda switches: Walk(sources, macros, switches), assembles)
    return [*cut] or [*left[:1]]


def _combine(
    joints: dict[Joint, frozenset[str]],
    tried: set[frozenset[str]],
    walk_with: Callable[[frozenset[str]], Walk],
    assembles: Callable[[Walk], bool],
) -> list[Joint]:
    """Tries every setting of each joint's switches. Returns the joints that the limit cut."""
    queue, left = list(joints), []
    for joint in queue:
        for switches in (each for each in _settings(joint, joints[joint]) if each not in tried):
            if len(tried) >= MAX_CONFIGURATIONS:
                left.append(joint)
                break
            tried.add(switches)
            if assembles(walk := walk_with(switches)):
                queue += [each for each in walk.joints if each not in joints]
                joints |= {each: switches for each in walk.joints if each not in joints}
    return left


def _settings(joint: Joint, others: frozenset[str]) -> Iterator[frozenset[str]]:
    for size in range(len(joint.switches) + 1):
        yield from map((others - joint.switches).union, combinations(sorted(joint.switches), size))


def condition(faulty: Collection[Configuration], sound: Collection[Configuration]) -> str:
    """What tells the first configurations from the others, spelt as in C."""
    common = frozenset.intersection(*faulty)
    alternatives = [common] if _rules_out(common, sound) else faulty
    return " || ".join(sorted({_spelt(_needed(terms, sound)) for terms in alternatives}))


def _rules_out(terms: Configuration, others: Collection[Configuration]) -> bool:
    return all(any((name, not defined) in other for name, defined in terms) for other in others)


def _needed(terms: Configuration, sound: Collection[Configuration]) -> Configuration:
    """Most switches are off merely because nothing turned them on, so those terms are dropped first."""
    for term in sorted(terms, key=lambda term: term[::-1]):
        if _rules_out(terms - {term}, sound):
            terms -= {term}
    return terms


def _spelt(terms: Configuration) -> str:
    return " && ".join(f"{'' if defined else '!'}defined({name})" for name, defined in sorted(terms))
