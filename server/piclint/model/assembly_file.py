"""A whole assembly file as one statement."""

from collections.abc import Iterator
from dataclasses import dataclass

from piclint.model.statement import Statement
from piclint.model.traced import Extent


@dataclass(frozen=True, eq=False)
class AssemblyFile(Statement):
    switches: tuple[str, ...] = ()  # macros such as PIC, which it mentions and nothing defines
    extents: tuple[
        Extent, ...
    ] = ()  # its live text and the macros that it uses, which is less than each token

    def sources(self) -> Iterator[Extent]:
        return iter(self.extents)
