"""What one statement leaves behind for the next, since the assembler reads them all as one file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from piclint.assembly.macros import AssemblerMacro
from piclint.assembly.sections import Sections
from piclint.model.assembly import Expression
from piclint.model.statement import Statement


@dataclass(frozen=True, eq=False)
class Context:
    modes: frozenset[str]
    sections: Sections = field(default_factory=Sections)
    macros: Mapping[str, AssemblerMacro] = field(default_factory=dict)
    assignments: Mapping[str, Expression] = field(default_factory=dict)
    formulas: frozenset[str] = frozenset()  # from `.eqv`, which is worked out anew at each use
    outer: "Context | None" = None  # the compiler's, while a function's statement has left it for another

    @property
    def compilers(self) -> "Context":
        return self.outer or self

    def sections_for(self, statement: Statement) -> Sections:
        """The compiler switches to a function's own section before its code."""
        return self.sections.after(".text", "") if statement.function and not self.outer else self.sections

    def after(self, statement: Statement, left: "Context") -> "Context":
        """The same object if nothing changed, so that later statements can be looked up by it."""
        own = self.compilers if statement.function else self
        is_in_place = left.sections.current == own.sections_for(statement).current
        if statement.function and not (is_in_place and left.modes == own.modes):
            left = replace(left, outer=own)
        elif is_in_place:
            left = replace(left, sections=own.sections)
        return self if vars(left) == vars(self) else left

    def handed_on(self, statement: Statement, by_clang: bool) -> "Context":
        """By the statement that left it. clang parses each one in the compiler's modes."""
        is_reset = by_clang and self.modes != self.compilers.modes
        return self._past_c if self.outer and (is_reset or not statement.precedes_asm) else self

    @cached_property
    def _past_c(self) -> "Context":
        """Code that builds has the compiler's modes and section back wherever the compiler writes."""
        return replace(self, modes=self.compilers.modes, sections=self.compilers.sections, outer=None)
