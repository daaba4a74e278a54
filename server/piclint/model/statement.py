"""An asm statement as the source language presents it, before its template is read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from piclint.model.source import Span
from piclint.model.traced import Extent, Origin, Traced

# Stands in a template for text that could not be worked out, such as a macro from a missing header.
HOLE = "\ufffc"

MAX_OPERANDS = 30  # the compilers refuse more

_INTEGERS = {"char": 1, "short": 2, "long": 8, "int": 4, "unsigned": 4}
_EXACT_INTEGER = re.compile(r"_*(?:[us]|[uU]?[iI]nt)(8|16|32|64)(?:_t)?")
_NO_TYPE = ("register", "static", "const", "volatile")


class Form(Enum):
    BASIC = auto()  # asm("..."): no operands, and `%` is not special
    EXTENDED = auto()  # has at least one colon
    FILE = auto()  # a whole assembly file


def clobber_name(clobber: str) -> str:
    """On every target, a clobber or a register variable may have `%` or `#` in front of the name."""
    return clobber.lstrip("%#")


@dataclass(frozen=True)
class Variable:
    """A function's parameter or local."""

    declaration: Span
    storage: str | None = None  # "static", "extern" or "register"
    array: bool = False
    register: str | None = None  # from `register int x asm("ebx")`
    type: tuple[str, ...] = ()  # the words and stars before its name

    @property
    def is_pointer(self) -> bool:
        return self.array or "*" in self.type

    @property
    def size(self) -> int | None:
        """In bytes, of an integer whose width is the same on every target."""
        words = [word for word in self.type if word not in _NO_TYPE]
        if self.is_pointer or words.count("long") == 1:
            return None
        if exact := _EXACT_INTEGER.fullmatch(words[0] if words else ""):
            return int(exact[1]) // 8
        return next((size for word, size in _INTEGERS.items() if word in words), None)


@dataclass(eq=False)
class Body:
    """A function's tokens. An asm statement is `asm`, and the names in its operands."""

    words: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    inline: bool = False
    attributes: frozenset[str] = frozenset()  # without underscores: "naked", "always_inline"
    variables: Mapping[str, Variable] = field(default_factory=dict)  # those in scope at the statement
    parameters: tuple[str, ...] = ()
    heading: frozenset[str] = frozenset()  # all its words
    body: Body = field(default_factory=Body)

    @property
    def naked(self) -> bool:
        return "naked" in self.attributes


@dataclass(frozen=True, eq=False)
class Operand:
    """`[name] "constraint" (expression)`."""

    name: str | None
    constraint: Traced
    expression: Traced  # macros expanded, parentheses included
    number: int | None = None  # the expression's value, if it is plain arithmetic

    @property
    def bare(self) -> str:
        """The expression without its outer parentheses, which for a variable is its name."""
        return self.expression.text.strip("() ")

    @property
    def is_matching(self) -> bool:
        """Whether it takes an output's place, by number or name."""
        return self.constraint.text.lstrip("%")[:1] in tuple("0123456789[")

    @property
    def defined_name(self) -> str | None:
        """The symbol that GCC 15's ":" says the statement defines."""
        name = self.bare.lstrip("&( ")
        return name if self.constraint.text == ":" and name.isidentifier() else None

    @property
    def is_any_symbol(self) -> bool:
        """Whether a `-` lets the constraint take an address that is no constant under PIC."""
        return "-" in self.constraint.text


@dataclass(frozen=True, eq=False)
class Statement:
    form: Form
    keyword: Traced
    template: Traced  # string literals joined, and their escapes resolved
    function: Function | None = None  # None at file scope
    qualifiers: frozenset[str] = frozenset()  # "volatile", "inline", "goto"
    outputs: tuple[Operand, ...] = ()
    inputs: tuple[Operand, ...] = ()
    clobbers: tuple[Traced, ...] = ()
    labels: tuple[Traced, ...] = ()
    # The opening parenthesis, each colon and the closing parenthesis, for rewrites.
    punctuation: tuple[Traced, ...] = ()
    macros: frozenset[str] = frozenset()  # those that went into its text
    # Further uses of its macro in the same block that come to the same, and were not expanded.
    repeats: list[Span] = field(default_factory=list)
    extent: range = range(0)  # among the words of its function's body
    # Names in the template or the operand lists that no macro defines.
    holes: tuple[Traced, ...] = ()
    # It stands in a macro that nothing uses.
    unused: bool = False
    # It stands under a test of `sizeof` or an `if constexpr`, so the compiler may drop it unassembled.
    may_be_dropped: bool = False
    # It stands under a condition that is plainly false, such as `if (0)`.
    dead: bool = False
    # It stands under a constant condition that piclint does not work out, such as a test of `sizeof`.
    folded: bool = False
    # The names in each of the other conditions around it, which may be constants too.
    tested_names: tuple[frozenset[str], ...] = ()
    # The files that `.include` names. None where it is not followed.
    includes: Mapping[str, Traced] | None = None
    # Some file that it includes was not found, so any word may be an assembler macro.
    incomplete: bool = False
    # Lines that its language's reader could not put into the template, each with the reason.
    unread: tuple[tuple[Traced, str], ...] = ()

    @property
    def origin(self) -> Origin:
        """Of its first character."""
        return self.keyword.origin_at(0)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.outputs + self.inputs

    @property
    def is_volatile(self) -> bool:
        """One with no outputs is so unasked."""
        return "volatile" in self.qualifiers or not self.outputs

    @property
    def precedes_asm(self) -> bool:
        """Whether the next thing to run in its function is another asm statement."""
        following = self.function.body.words[self.extent.stop : self.extent.stop + 3] if self.function else []
        return [word for word in following if word != ";"][:1] == ["asm"]

    @property
    def clobber_names(self) -> list[str]:
        return [clobber_name(each.text) for each in self.clobbers]

    @property
    def variables(self) -> Mapping[str, Variable]:
        """The parameters and locals in scope."""
        return self.function.variables if self.function else {}

    @property
    def texts(self) -> list[str]:
        """The template, and the files that it brings in with `.include`."""
        return [each.text for each in (self.template, *(self.includes or {}).values())]

    @property
    def first_label_number(self) -> int:
        """`%l` counts each `+` output twice, since the compiler adds a hidden input for it."""
        return len(self.operands) + sum("+" in output.constraint.text for output in self.outputs)

    def number_of(self, name: str) -> int | None:
        """Of the operand or goto label that `%[name]` means."""
        numbers = {operand.name: number for number, operand in enumerate(self.operands)}
        numbers |= {label.text: number for number, label in enumerate(self.labels, self.first_label_number)}
        return numbers.get(name)

    @cached_property
    def footprint(self) -> frozenset[Extent]:
        """The source text that goes into it. An edit there must be right for this statement too."""
        return frozenset(self.sources())

    def sources(self) -> Iterator[Extent]:
        constraints = (operand.constraint for operand in self.operands)
        for part in (self.keyword, self.template, *constraints, *self.clobbers, *self.punctuation):
            yield from part.sources()


@dataclass(frozen=True, eq=False)
class AssemblyFile(Statement):
    switches: tuple[str, ...] = ()  # macros such as PIC, which it mentions and nothing defines
    extents: tuple[Extent, ...] = ()  # its live text and the macros that it uses: less than each token

    def sources(self) -> Iterator[Extent]:
        return iter(self.extents)
