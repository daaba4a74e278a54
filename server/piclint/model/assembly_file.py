"""A whole assembly file as one statement."""

from piclint.model.source import Span
from piclint.model.statement import Statement
from piclint.model.values import frozen_by_identity


@frozen_by_identity
class AssemblyFile(Statement):
    # The text and the macro definitions that stand in guessed branches, each with its share of `guesses`.
    guessed: tuple[tuple[Span, frozenset[str]], ...] = ()
    switches: tuple[str, ...] = ()  # macros such as PIC, which it mentions and nothing defines
