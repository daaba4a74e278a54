"""A whole assembly file as one statement."""

from dataclasses import dataclass

from piclint.model.statement import Statement


@dataclass(frozen=True, eq=False)
class AssemblyFile(Statement):
    switches: tuple[str, ...] = ()  # macros such as PIC, which it mentions and nothing defines
