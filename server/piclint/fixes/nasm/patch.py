"""A repair before it is proposed: its edits, and what they must do to the instructions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from piclint.analysis.nasm import Assembled, Faulty
from piclint.languages.nasm.values import Value
from piclint.model.findings import Edit, Mark, Premise
from piclint.model.source import Span


class Shift(NamedTuple):
    """What is to be added to an item's argument. Without `argument`, to each that holds `esp`."""

    code: Assembled
    position: int
    argument: int | None
    by: Value


@dataclass(eq=False)
class Patch:
    title: str
    faults: list[Faulty] = field(default_factory=list)
    claims: dict[Edit, Mark] = field(default_factory=dict)  # each with a character that its readers read
    shifts: list[Shift] = field(default_factory=list)
    added: set[tuple[str, ...]] = field(default_factory=set)  # the tokens of instructions that it spells out
    premises: set[Premise] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)
    needs_macros: bool = False

    def replace(self, span: Span, text: str, read_with: Span | None = None) -> None:
        self.claims[Edit.of(span, text)] = span.file.path, (read_with or span).start

    def wrap(self, span: Span, macro: str) -> None:
        self.replace(span, f"{macro}({span.text})")
        self.needs_macros = True


def joined(title: str, patches: Iterable[Patch]) -> Patch:
    whole = Patch(title)
    for each in patches:
        whole.faults += each.faults
        whole.claims |= each.claims
        whole.shifts += each.shifts
        whole.added |= each.added
        whole.premises |= each.premises
        whole.doubts += each.doubts
        whole.needs_macros |= each.needs_macros
    return whole
