"""A scanned file and its parts: text, definitions, the arms of conditionals and other directives."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

from piclint.model.memo import Memo
from piclint.model.source import SourceFile
from piclint.preprocessor.macros import Macro, word_set
from piclint.preprocessor.table import MacroMap
from piclint.preprocessor.tokens import Token, lex, masked

HEADER_NAME = re.compile(r'"([^"\n]+)"|<([^>\n]+)>')
INCLUDES = frozenset({"include", "include_next", "import"})
_BESIDE_PASTE = re.compile(r"\b(\w+)(?=[\s\\]*##)|##[\s\\]*(\w+)")
_PASTED_PAIR = re.compile(r"\b(?=(\w+)[\s\\]*##[\s\\]*(?:_[\s\\]*##[\s\\]*)?(\w+))")
_DEFINED = re.compile(r"!\s*defined\W*(\w+)[\s)]*")


@dataclass(eq=False)
class Part:
    file: "ScannedFile"
    arm: "Arm | None"  # the innermost one around it
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @cached_property
    def code(self) -> str:
        """With comments and literals masked. Its offsets count from `start`."""
        return masked(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return word_set(self.text)

    @cached_property
    def code_words(self) -> frozenset[str]:
        return word_set(self.code)

    @property
    def line(self) -> int:
        return self.file.source.position(self.start)[0]


@dataclass(eq=False)
class Text(Part):
    """What stands between two directives."""

    system: bool = False  # a preprocessed file's line marker says that it came from a system header

    @cached_property
    def tokens(self) -> list[Token]:
        """For assembly, of which every variant reads all. It starts on a line of its own."""
        tokens = list(self.file.tokens(self.start, self.end))
        for token in tokens[:1]:
            token.space = "\n"
        return tokens


@dataclass(eq=False)
class Definitions(Part):
    """Consecutive `#define` and `#undef` lines, which apply in one step."""

    macros: MacroMap


@dataclass(eq=False)
class Directive(Part):
    """It starts after its keyword."""

    kind: str
    name: str  # its first word, if it has one

    @cached_property
    def tokens(self) -> list[Token]:
        return list(self.file.tokens(self.start, self.end))

    @cached_property
    def header(self) -> tuple[str, bool] | None:
        """The name that an include spells out, and whether it is in quotes."""
        return header_name(self.text)


@dataclass(eq=False)
class Arm(Directive):
    """One branch of a conditional, and the directive that opens it.

    Every conditional ends in an `else`. Where the source has none, an empty one stands at the `#endif`.
    """

    siblings: list["Arm"] = field(default_factory=list)  # all the conditional's arms
    first: int = 0  # the index of its own first part in the file
    last: int = 0  # that of the part after its last
    limit: int = 0  # the offset at which its text ends

    @property
    def parts(self) -> list[Part]:
        """Those of nested arms too."""
        return self.file.parts[self.first : self.last]

    @property
    def last_line(self) -> int:
        return max(self.file.source.position(self.limit)[0] - (self.limit < len(self.file.text)), self.line)

    @cached_property
    def earlier(self) -> list["Arm"]:
        return self.siblings[: self.siblings.index(self)]

    @cached_property
    def own_default(self) -> Macro | None:
        """The macro, if this is `#ifndef X` and defines `X` at once: an include guard, or a default."""
        negated = _DEFINED.fullmatch(self.code) if self.kind == "if" else None
        name = self.name if self.kind == "ifndef" else negated[1] if negated else None
        leading = (part for part in self.file.parts[self.first : self.last][:2] if name and part.arm is self)
        return next((part.macros.get(name or "") for part in leading if isinstance(part, Definitions)), None)

    @property
    def is_guard(self) -> bool:
        return self.own_default is not None and self.own_default.name == self.file.guard


class Flaw(NamedTuple):
    """Something that kept a part of a file from being read."""

    file: "ScannedFile"
    offset: int
    reason: str


Derived = TypeVar("Derived")
Memos: TypeAlias = dict[int, Memo[Any]]


class ScannedFile:
    """Filled in by `scan`."""

    def __init__(self, source: SourceFile, text: str, assembly: bool) -> None:
        self.source = source
        self.path = source.path
        self.text = text  # from `plain_lines`
        self.assembly = assembly
        self.parts: list[Part] = []
        self.macros: dict[int, Macro] = {}  # by offset, since one from before an edit holds an older one
        self.flaws: list[Flaw] = []
        self.guard: str | None = None  # the macro whose being defined makes the whole file empty
        self.derived: dict[object, Any] = {}  # see `once_per_file`
        self.segments: Memos = {}  # the walk's, by the index of the part at which each starts
        self.passages: Memos = {}  # the reader's, by the offset at which each starts

    def tokens(self, start: int, end: int) -> Iterator[Token]:
        return lex(self.source, self.text, start, end, self.assembly)

    @cached_property
    def words(self) -> frozenset[str]:
        return word_set(self.text)

    @cached_property
    def arms(self) -> list[Arm]:
        return [part for part in self.parts if isinstance(part, Arm)]

    @cached_property
    def includes(self) -> list[Directive]:
        return [part for part in self.parts if isinstance(part, Directive) and part.kind in INCLUDES]

    @cached_property
    def texts(self) -> list[Text]:
        return [part for part in self.parts if isinstance(part, Text)]

    def arm_at(self, offset: int) -> Arm | None:
        """The innermost one."""
        before = bisect_right(self.arms, offset, key=lambda arm: arm.start)
        arm = self.arms[before - 1] if before else None
        while arm is not None and arm.limit <= offset:
            arm = arm.arm
        return arm

    @cached_property
    def definitions(self) -> dict[str, list[Definitions]]:
        """For each name, the parts that define or undefine it."""
        index: dict[str, list[Definitions]] = {}
        for part in self.parts:
            if isinstance(part, Definitions):
                for name in part.macros:
                    index.setdefault(name, []).append(part)
        return index

    @cached_property
    def tested(self) -> frozenset[str]:
        """The words of its conditions."""
        return word_set(" ".join(arm.code for arm in self.arms if arm.kind != "else"))

    @cached_property
    def is_balanced(self) -> bool:
        """Whether it seems to close all that it opens."""
        return all(self.text.count(left) == self.text.count(right) for left, right in ("{}", "()"))

    @cached_property
    def unbalancing_macros(self) -> list[Macro]:
        """Those that open or close a block."""
        if "{" not in self.text and "}" not in self.text:
            return []
        return [m for m in self.macros.values() if (body := m.replacement).count("{") != body.count("}")]

    @cached_property
    def macro_index(self) -> "MacroIndex":
        return MacroIndex(self.macros.values())


def once_per_file(work: Callable[[ScannedFile], Derived]) -> Callable[[ScannedFile], Derived]:
    """Unlike a global cache, this keeps no huge file alive."""
    return lambda file: (
        file.derived[work] if work in file.derived else file.derived.setdefault(work, work(file))
    )


class MacroIndex:
    """Some macros, by what they mention."""

    def __init__(self, macros: Collection[Macro]) -> None:
        self._macros = macros
        self.words = word_set(" ".join([macro.replacement for macro in macros]))

    @cached_property
    def by_word(self) -> dict[str, list[Macro]]:
        index: dict[str, list[Macro]] = {}
        for macro in self._macros:
            for word in word_set(macro.replacement):
                index.setdefault(word, []).append(macro)
        return index

    @cached_property
    def pasting(self) -> list[Macro]:
        return [macro for macro in self._macros if "##" in macro.replacement]

    @cached_property
    def glue(self) -> set[str]:
        """What they paste their arguments onto, as in `load##size`."""
        glue: set[str] = set()
        for text in (macro.replacement for macro in self.pasting):
            glue |= {before or after for before, after in _BESIDE_PASTE.findall(text)} - _parameters(text)
        return glue

    @cached_property
    def joiners(self) -> set[str]:
        """Those that paste one argument onto another."""
        pairs = ((macro, pair) for macro in self.pasting for pair in _PASTED_PAIR.findall(macro.replacement))
        return {macro.name for macro, pair in pairs if _parameters(macro.replacement).issuperset(pair)}


def _parameters(replacement: str) -> frozenset[str]:
    return word_set(replacement.partition(")")[0]) if replacement.startswith("(") else frozenset()


def header_name(operand: str) -> tuple[str, bool] | None:
    name = HEADER_NAME.match(operand)
    return (name[1] or name[2], bool(name[1])) if name else None
