"""New outputs move the numbers of the inputs, and every new operand moves those of the labels."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from piclint.analysis.site import Site
from piclint.fixes.editing import respelling
from piclint.fixes.editing.lists import extent_of
from piclint.fixes.editing.macros import may_name_operands
from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.source import CannotEdit, conditionals_in
from piclint.model.statement import Form

_NUMBERED = re.compile(r"%%|%(?:cc|[a-zA-Z])?(\d+)")


class Numbering:
    def __init__(self, site: Site, is_replaced: Callable[[int], bool]) -> None:
        """`is_replaced` tells whether another edit takes a character of the template away."""
        self._site = site
        self._statement = site.statement
        self._is_replaced = is_replaced

    @cached_property
    def can_add_output(self) -> bool:
        """Whether the inputs can be renumbered without touching a macro that other statements may use."""
        statement = self._statement
        if "goto" in statement.qualifiers:  # outputs there need GCC 11
            return False
        if statement.inputs and self._may_have_others:
            return False
        level = statement.punctuation[0].origin_at(0).inside
        numbers = self._numbers(len(statement.outputs))
        return all(statement.template.origin_at(match.start(1)).inside == level for match in numbers)

    def changes(self, outputs: int, operands: int) -> Iterator[Change]:
        """To the old text, for so many new outputs among so many new operands."""
        statement = self._statement
        first_label = statement.first_label_number
        moved = list(self._numbers(len(statement.outputs) if outputs else first_label)) if operands else []
        may_move = moved or (outputs and statement.inputs) or (operands and statement.labels)
        if may_move and self._may_have_others:
            raise CannotEdit("the operands would need new numbers in every branch of `#if`")
        for match in moved:
            number = int(match[1]) + (operands if int(match[1]) >= first_label else outputs)
            yield respelling.replaced(statement.template, *match.span(1), str(number))

    def renumbered(self, text: str, outputs: int) -> str:
        """New text may repeat an input's number."""

        def moved(match: re.Match[str]) -> str:
            if not match[1] or int(match[1]) < len(self._statement.outputs):
                return match[0]
            return match[0].removesuffix(match[1]) + str(int(match[1]) + outputs)

        return _NUMBERED.sub(moved, text)

    @cached_property
    def _may_have_others(self) -> bool:
        """Whether another build has numbers in places that this one does not read."""
        return conditionals_in(extent_of(self._statement)) or may_name_operands(self._site) is not None

    def _numbers(self, lowest: int) -> Iterator[re.Match[str]]:
        if self._statement.form is Form.EXTENDED:
            found = _NUMBERED.finditer(self._statement.template.text)
            yield from (m for m in found if m[1] and int(m[1]) >= lowest and not self._is_replaced(m.start()))
