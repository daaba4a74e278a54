"""Searches a tree's build files for the switches and macros that a repair cannot stand."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Set

from piclint.model.findings import Premise, Switch
from piclint.model.source import SourceFile
from piclint.project.recipes import SCRIPT_COMMENT

_AS_ERROR = r"-Werror={0}|(?s:\A(?=.*-W{0})(?=.*-Werror(?![=-])))"
_SPELLINGS = {
    Switch.INTEL_SYNTAX: r"-masm=intel\b",
    Switch.NO_VECTORS: r"(-m(no-(sse|mmx)|general-regs-only|soft-float|float-abi=soft)|\+no(fp|simd))\b",
    Switch.STRICT_CASTS: _AS_ERROR.format("cast-qual"),
    Switch.NO_CASTS: _AS_ERROR.format("((old-style|useless)-cast|(sign-)?conversion|everything)"),
    Switch.OWN_REGISTERS: r"-f(fixed|call-saved)-(?!x18\b|point|form|line)",  # Fortran has some too
    Switch.CXX: (  # the last is a rule of make's that hands C files to a C++ compiler
        r"(?<![\w-])-x[ \t]*c\+\+(?!-)|\bLANGUAGE\s+CXX\b|(?m:^[ \t]*CC[ \t]*[:?]?=.*(\+\+|\bCXX\b))"
        r"|(?m:^(?=[^\s:][^:\n]*:.*\.c\b)).*\n(\t.*\n)*?\t.*(\bCXX\b|[gc]\+\+ )"
    ),
}
_DEFINED = re.compile(r"(?<![\w-])-D[ \t]*(\w+)")
_CMAKE_DEFINED = re.compile(r"(?i)compile_definitions\s*\(\s*(?:\S+\s+(?=PUBLIC|PRIVATE|INTERFACE))?([^)]*)")
_FORCED = re.compile(r"-(?:include|imacros)[\s'\",]+(?:\S*/)?([\w.-]+\.h\w*)")


def switched_on(premises: Set[Premise], scripts: Iterable[SourceFile]) -> Iterator[tuple[Premise, str]]:
    """Those that a build file belies, each with the reason. It may be meant for any file of the tree."""
    for script in scripts if premises else ():
        text = SCRIPT_COMMENT.sub("", script.text)
        for premise in premises:
            if re.search(_SPELLINGS[Switch(premise.name)], text):
                yield premise, f"`{os.path.basename(script.path)}` may build it {premise.name}"


def defined_by_build(
    premises: Set[Premise], scripts: Iterable[SourceFile], read: Callable[[str], Iterable[SourceFile]]
) -> Iterator[tuple[Premise, str]]:
    """Those whose word a build file makes a macro. `read` gives the tree's files of a name."""
    for script in scripts if premises else ():
        text = SCRIPT_COMMENT.sub("", script.text)
        names = set(_DEFINED.findall(text))
        names.update(
            word for each in _CMAKE_DEFINED.findall(text) for word in re.findall(r"(?<![=\w])\w+", each)
        )
        for header in (each for name in set(_FORCED.findall(text)) for each in read(name)):
            names.update(re.findall(r"#[ \t]*define[ \t]+(\w+)", header.text))
        for premise in (each for each in premises if each.name in names):
            yield premise, f"`{os.path.basename(script.path)}` may make `{premise.name}` a macro"
