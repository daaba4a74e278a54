"""fpc's conditional symbols, and the `{$if}` expressions over them."""

import re
from collections.abc import Callable

from piclint.model.build import Assumptions, Build
from piclint.preprocessor.arithmetic import Value, calculate
from piclint.targets import TARGETS
from piclint.targets.base import Target
from piclint.targets.foreign import any_foreign_word

_EVERYWHERE = """fpc linux unix hasunix endian_little fpc_little_endian ver3 ver3_2 ver3_2_2 console
    fpc_has_type_double fpc_has_type_single fpc_has_type_extended fpc_has_feature_support"""
_BY_TARGET = {
    "i386": "cpui386 cpu386 cpu86 cpu87 cpux86 cpu32",
    "x86-64": "cpux86_64 cpuamd64 cpux64 cpu64",
    "aarch64": "cpuaarch64 cpu64",
    "arm": "cpuarm cpu32",
    "riscv64": "cpuriscv cpuriscv64 cpu64",
}
_VERSION = {"fpc_version": "3", "fpc_release": "2", "fpc_patch": "2", "fpc_fullversion": "30202"}
# Only a compiler defines these.
_COMPILERS_OWN = re.compile(
    r"(cpu|fpc|ver\d|endian|win|mswin|darwin|android|go32|os2|\w*bsd|delphi|kylix|virtualpascal|msdos|netware|solaris"
    r"|sunos|haiku|beos|amiga|morphos|aros|atari|aix|macos|ios|emx|tp$|bp$)\w*"
)
_TERM = re.compile(r"(\w+)\s*\(\s*([\w.]+)\s*\)|(defined|undefined)\s+(\w+)|<>|[<>]=|\w+|\S")
_OPERATORS = {"and": "&&", "or": "||", "not": "!", "xor": "^", "=": "==", "<>": "!=", "div": "/", "mod": "%"}
_POINTERS = ("pointer", "ptrint", "ptruint", "sizeint", "sizeuint", "nativeint", "nativeuint")


class Symbols:
    def __init__(self, build: Build, assumptions: Assumptions = ()) -> None:
        names = f"{_EVERYWHERE} {_BY_TARGET[build.target]} {'fpc_pic' * build.needs_pic}".split()
        self.values: dict[str, str | None] = {**dict.fromkeys(names, ""), **_VERSION}
        self.values |= {name.lower(): value for name, value in build.macros}
        self.incomplete = False  # an include was not found
        self.assumed = {name.lower(): value for name, value in assumptions}
        self._target = TARGETS[build.target]

    def defined(self, name: str) -> Value:
        """One that neither the compiler, the flags nor the source so far has spoken of is unknown."""
        if name in self.values or _COMPILERS_OWN.fullmatch(name) or _is_anothers(name, self._target):
            return Value(int(self.values.get(name) is not None))
        return Value(int(self.assumed.get(name) is not None), frozenset([name.upper()]))

    def evaluate(self, text: str, is_declared: Callable[[str], bool]) -> Value:
        terms = [self._term(term, is_declared) for term in _TERM.finditer(text.lower())]
        return calculate(terms) or Value(1, frozenset([text.strip()]))

    def _term(self, term: re.Match[str], is_declared: Callable[[str], bool]) -> Value | str:
        function, name, word = term[1] or term[3], term[2] or term[4], term[0]
        if function in ("defined", "undefined"):
            value = self.defined(name)
            return value._replace(number=int(bool(value.number) == (function == "defined")))
        if function == "declared" and is_declared(name):
            return Value(1)
        if function == "sizeof" and name in _POINTERS:
            return Value(8 if self.defined("cpu64").number else 4)
        if word in _OPERATORS or not word[0].isalnum():
            return _OPERATORS.get(word, word)
        written = (self.values.get(word) or word).lower()
        if written in ("true", "false"):
            return Value(int(written == "true"))
        return Value(int(written[:18])) if written.isdecimal() else Value(0, frozenset([word]))


def _is_anothers(name: str, target: Target) -> bool:
    return any_foreign_word(word for word in name.split("_") if word not in target.words)
