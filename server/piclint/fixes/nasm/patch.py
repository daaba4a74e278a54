"""A repair before it is proposed: its edits, and what they must do to the instructions."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from piclint.analysis.nasm import Assembled, Faulty
from piclint.languages.nasm.values import Value
from piclint.model.findings import Edit, Mark, Premise
from piclint.model.source import Span

_BEFORE_COMMENT = re.compile(r"""[^;'"`\r\n]*?(?<![ \t]) ( +);""")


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
    _widened: dict[Span, int] = field(default_factory=dict)

    def replace(self, span: Span, text: str, read_with: Span | None = None) -> None:
        self.claims[Edit.of(span, text)] = span.file.path, (read_with or span).start

    def wrap(self, span: Span, macro: str) -> None:
        self.replace(span, f"{macro}({span.text})")
        self.needs_macros = True
        self._widened[span] = len(macro) + 2

    def keep_comments_aligned(self) -> None:
        """As far as the spaces in front of them allow."""
        excess: dict[Span, int] = defaultdict(int)
        readers: dict[Span, Span] = {}
        for span, growth in self._widened.items():
            if match := _BEFORE_COMMENT.match(span.file.text, span.end):
                excess[gap := Span(span.file, *match.span(1))] += growth
                readers.setdefault(gap, span)
        for gap, growth in excess.items():
            self.replace(gap._replace(start=max(gap.start, gap.end - growth)), "", readers[gap])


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
