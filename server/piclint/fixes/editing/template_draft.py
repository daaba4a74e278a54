"""The edits that one strategy makes to a template's text, with the doubts that each brings."""

import re
from collections.abc import Iterable
from itertools import pairwise

from piclint.analysis.registers import Registers
from piclint.analysis.site import Site
from piclint.fixes.editing import respelling
from piclint.fixes.editing.encoded import encoded_doubt
from piclint.fixes.editing.formats import is_for_elf
from piclint.fixes.editing.lengths import length_doubt, length_premises
from piclint.fixes.editing.lists import extent_of
from piclint.fixes.editing.macros import (
    can_be_dropped,
    may_add_suffix,
    only_decorates,
    varying_in,
)
from piclint.fixes.editing.neighbours import jumps_across
from piclint.fixes.editing.plt import plt_doubt, plt_premises
from piclint.fixes.editing.prefixes import follows_prefix_byte, start_of_prefixes
from piclint.fixes.editing.reach import reach_doubt
from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.sharing import sharing_in
from piclint.fixes.editing.source import CannotEdit, conditionals_in
from piclint.model.assembly import Instruction, Item
from piclint.model.findings import Fact, Premise
from piclint.model.references import Reference
from piclint.model.statement import Form, Operand
from piclint.model.traced import Traced


class TemplateDraft:
    """New assembly text is given as extended asm writes it, with `%%eax` and `%[name]`, in every form of
    statement. `old` is cut from the text of `item`. Each method raises `CannotEdit` if the source does not
    allow the edit.
    """

    def __init__(self, site: Site) -> None:
        self.site = site
        self.doubts: list[str] = []
        self.uses_parameters = False  # an operand names a macro's parameter, whose argument must stay
        self.premises: list[Premise] = []
        self._elf_only: list[str] = []  # the doubts that an `#if` for ELF would lift
        self._statement = site.statement
        self._template = site.statement.template
        self._sharing = sharing_in(site)
        self._changes: list[Change] = []
        self._replaced: list[range] = []  # of the template
        self._repeated: list[tuple[Change, int]] = []  # each with how often the assembler reads its line

    @property
    def registers(self) -> Registers:
        assert self.site.registers is not None  # only x86 strategies ask
        return self.site.registers

    def doubt(self, reason: str) -> None:
        """Make the fix unsafe. The reason completes "no safe fix: ..."."""
        self.doubts.append(reason)

    def count_on(self, fact: Fact, name: str) -> None:
        """The fix is safe only if the tree bears this out."""
        self.premises.append(Premise(fact, name))

    def replace(
        self, item: Item, old: Traced, new: str, name: str | None = None, keeps_length: bool = False
    ) -> None:
        """`name` is a symbol that both texts hold, so that a macro's parameter can go on spelling it."""
        start, end = self.extent(old)
        self._replaced.append(range(start, end))
        change = respelling.replaced(self._template, start, end, new, name, not self.uses_parameters)
        self._note(item, start, change, None if keeps_length else False)

    def append(self, item: Item, old: Traced, new: str) -> None:
        start, end = self.extent(old)
        self._note(item, start, respelling.inserted(self._template, end, new))

    def prepend(self, item: Item, old: Traced, new: str) -> None:
        start, _ = self.extent(old)
        self._note(item, start, respelling.in_front_of_macros(self._template, start, new))

    def insert_before(self, item: Item, *lines: str) -> None:
        """After the item's labels, and before its prefixes."""
        start, _ = self.extent(item.text.cut(0, 1))
        if isinstance(item, Instruction) and item.prefixes:
            start = start_of_prefixes(self._template.text, start)
        if follows_prefix_byte(self.site, item):
            self.doubt(
                "the `.byte` in front of the instruction may be its prefix, and new code would part them"
            )
        self._note(
            item, start, respelling.lines_before(self._template, start, _styled(lines, item)), grows=True
        )

    def insert_after(self, item: Item, *lines: str) -> None:
        start, end = self.extent(item.text.cut(len(item.text.text) - 1))
        self._note(item, start, respelling.lines_after(self._template, end, _styled(lines, item)), grows=True)

    def surround(self, first: list[str], last: list[str]) -> None:
        """Put lines at the very start and the very end of the template."""
        if conditionals_in(extent_of(self._statement)):
            self.doubt("the template may start or end otherwise in another branch of `#if`")
        if not self.site.listing.items:
            raise CannotEdit("the template is empty, so the register itself is what it is for")
        text = self._template.text
        if last and start_of_prefixes(text, len(text)) < len(text):
            self.doubt("the template ends with a prefix, which is meant for what follows")
        start = len(text) - len(text.lstrip())
        self._changes.append(respelling.lines_before(self._template, start, first))
        self._changes += [respelling.lines_at_end(self._template, last)] if last else []

    def rewrite(self, start: int, end: int, new: str) -> None:
        """Replace part of the template that is in no item, such as a directive."""
        self._replaced.append(range(start, end))
        self._changes.append(respelling.replaced(self._template, start, end, new))

    def text_of(self, old: Traced) -> str:
        """Some of an item's text, for use in new text."""
        start, end = self.extent(old)
        text = self._template.text[start:end]
        if macro := varying_in(self.site, self._template.cut(start, end)):
            self.doubt(f"`{macro}` may stand for something else in another build")
        return text if self._statement.form is Form.EXTENDED else text.replace("%", "%%")

    def mentions(self, operand: Operand) -> int:
        """How often the template names an operand."""
        number = self._statement.operands.index(operand)
        found = re.findall(rf"%%|(%(?:cc|[a-zA-Z])?(?:{number}\b|\[{operand.name}\]))", self._template.text)
        return sum(map(bool, found))

    def check_spelling(self, reference: Reference, is_added_to: bool = False) -> None:
        """For a strategy that writes out the symbol, or adds to it. A macro that spells it may do so too."""
        for macro in respelling.wrappers(self._template, *self.extent(reference.text))[-1:]:
            reason = f"`{macro.macro}` may spell the symbol otherwise in another build"
            if not can_be_dropped(self.site, macro.macro, macro.use.file.path) or (
                is_added_to and may_add_suffix(self.site, macro.macro)
            ):
                self.doubt(reason)
            elif not is_added_to and macro.definition and only_decorates(self.site, macro.macro):
                self._need_elf(reason, reference)  # where names have no prefix

    def need_elf(self, spelling: str, reference: Reference) -> None:
        """The fix needs an `#if`, unless the code is known to be for ELF alone."""
        reason = f"`{spelling}` is for ELF alone, and nothing keeps this code from Windows or Darwin"
        self._need_elf(reason, reference)

    def _need_elf(self, reason: str, reference: Reference) -> None:
        if not (self.doubts or is_for_elf(self.site, reference)):
            self._elf_only.append(reason)

    def extent(self, text: Traced) -> tuple[int, int]:
        """Where some of an item's text stands in the template."""
        extents = [text.extent_in(self._template, index) for index in range(len(text.text))]
        found = [extent for extent in extents if extent is not None]
        steps = pairwise(found)
        if not found or len(found) < len(extents) or any(b != a and b[0] != a[1] for a, b in steps):
            raise CannotEdit("an assembler macro puts its text together from pieces")
        return found[0][0], found[-1][1]

    def _note(self, item: Item, start: int, change: Change, grows: bool | None = False) -> None:
        """`grows` is None for a change that keeps the length, and True for one that adds instructions."""
        if isinstance(item, Instruction) and grows is not None:
            self._check_length(item, grows or ";" in change.text)
        self._changes.append(change)
        self._repeated.append((change, self._sharing.readings(item)))
        if self._sharing.is_macro_argument(item, start):
            self.doubt("it is an argument of an assembler macro, which may use it in other ways too")

    def _check_length(self, instruction: Instruction, grows: bool) -> None:
        site = self.site
        if (
            reason := length_doubt(site, instruction)
            or reach_doubt(site, instruction, grows)
            or plt_doubt(site)
            or encoded_doubt(site, instruction, grows)
        ):
            self.doubt(reason)
        if not site.takes_operands and jumps_across(site):
            self.doubt("the asm statements around it may count on its length")
        self.premises += length_premises(site, instruction) | plt_premises(site)

    def _is_replaced(self, index: int) -> bool:
        return any(index in replaced for replaced in self._replaced)


def _styled(lines: Iterable[str], item: Item) -> list[str]:
    return [respelling.styled(line, item.text) if isinstance(item, Instruction) else line for line in lines]
