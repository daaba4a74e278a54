"""Searches a tree's build files for the compiler's switches that a repair cannot stand."""

import os
import re
from collections.abc import Iterable, Iterator, Set

from piclint.model.findings import Premise, Switch
from piclint.model.source import SourceFile
from piclint.project.recipes import SCRIPT_COMMENT

_AS_ERROR = r"-Werror={0}|(?s:\A(?=.*-W{0})(?=.*-Werror(?![=-])))"
_SPELLINGS = {
    Switch.INTEL_SYNTAX: r"-masm=intel\b",
    Switch.NO_VECTORS: r"(-m(no-(sse|mmx)|general-regs-only|soft-float|float-abi=soft)|\+no(fp|simd))\b",
    Switch.STRICT_CASTS: _AS_ERROR.format("cast-qual"),
    Switch.NO_CASTS: _AS_ERROR.format("((old-style|useless)-cast|(sign-)?conversion|everything)"),
    Switch.CXX: (  # the last is a rule of make's that hands C files to a C++ compiler
        r"(?<![\w-])-x[ \t]*c\+\+(?!-)|\bLANGUAGE\s+CXX\b|(?m:^[ \t]*CC[ \t]*[:?]?=.*(\+\+|\bCXX\b))"
        r"|(?m:^(?=[^\s:][^:\n]*:.*\.c\b)).*\n(\t.*\n)*?\t.*(\bCXX\b|[gc]\+\+ )"
    ),
}


def switched_on(premises: Set[Premise], scripts: Iterable[SourceFile]) -> Iterator[tuple[Premise, str]]:
    """Those that a build file belies, each with the reason. It may be meant for any file of the tree."""
    for script in scripts if premises else ():
        text = SCRIPT_COMMENT.sub("", script.text)
        for premise in premises:
            if re.search(_SPELLINGS[Switch(premise.name)], text):
                yield premise, f"`{os.path.basename(script.path)}` may build it {premise.name}"
