"""A whole assembly file as one statement."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from piclint.model.source import Span
from piclint.model.statement import Statement
from piclint.model.traced import Traced


@dataclass(frozen=True, eq=False)
class AssemblyFile(Statement):
    includes: Mapping[str, Traced] = field(default_factory=dict)  # by the name that `.include` gives
    incomplete: bool = False  # some include was not found, so any word may be a macro
    # The text and the macro definitions that stand in guessed branches, each with its share of `guesses`.
    guessed: tuple[tuple[Span, frozenset[str]], ...] = ()
    switches: tuple[str, ...] = ()  # macros such as PIC, which it mentions and nothing defines
