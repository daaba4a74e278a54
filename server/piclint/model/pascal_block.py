"""A Pascal `asm ... end` as a statement. Its template is the same code in the GNU assembler's words."""

from dataclasses import dataclass

from piclint.model.assembly import Refusal
from piclint.model.statement import Statement


@dataclass(frozen=True, eq=False)
class PascalBlock(Statement):
    refusals: tuple[Refusal, ...] = ()  # spellings that other assemblers take, and fpc does not
    imported: frozenset[str] = frozenset()  # externals that name their library
    when: frozenset[str] = frozenset()  # the conditions around it that unknown symbols decide
    in_program: bool = False
    portable: bool = True  # False if the module uses a unit of Windows, DOS or OS/2
