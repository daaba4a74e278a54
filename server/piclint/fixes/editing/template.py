"""The edits that one strategy makes to a statement's template."""

import re
from itertools import pairwise

from piclint.analysis.registers import Registers
from piclint.analysis.site import Site
from piclint.assembly.arithmetic import evaluate
from piclint.fixes.editing import respelling
from piclint.fixes.editing.lists import extent_of
from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.sharing import sharing_in
from piclint.fixes.editing.source import CannotEdit, conditionals_in
from piclint.model.assembly import Data, Instruction, Item
from piclint.model.references import Reference
from piclint.model.statement import Form, Operand
from piclint.model.traced import Traced
from piclint.targets.x86 import X86

_PREFIXES = re.compile(r"(?:\b(?:lock|rep\w*|data16|addr32|rex64|notrack|[c-gs]s)[\s;]*)+$", re.IGNORECASE)
_PREFIX_BYTES = (0xF0, 0xF2, 0xF3, 0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, *range(0x40, 0x50))


class TemplateDraft:
    """New assembly text is given as extended asm writes it, with `%%eax` and `%[name]`, in every form of
    statement. `old` is cut from the text of `item`. Each method raises `CannotEdit` if the source does not
    allow the edit.
    """

    def __init__(self, site: Site) -> None:
        self.site = site
        self.doubts: list[str] = []
        self.uses_parameters = False  # an operand names a macro's parameter, whose argument must stay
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

    def replace(self, item: Item, old: Traced, new: str, name: str | None = None) -> None:
        """`name` is a symbol that both texts hold, so that a macro's parameter can go on spelling it."""
        start, end = self.extent(old)
        self._replaced.append(range(start, end))
        self._note(
            item, start, respelling.replaced(self._template, start, end, new, name, not self.uses_parameters)
        )

    def append(self, item: Item, old: Traced, new: str) -> None:
        start, end = self.extent(old)
        self._note(item, start, respelling.inserted(self._template, end, new))

    def insert_before(self, item: Item, *lines: str) -> None:
        """After the item's labels, and before its prefixes."""
        start, _ = self.extent(item.text.cut(0, 1))
        if isinstance(item, Instruction) and item.prefixes:
            prefixes = _PREFIXES.search(self._template.text, max(start - 80, 0), start)
            start = prefixes.start() if prefixes else start
        if self._follows_prefix_byte(item):
            self.doubt(
                "the `.byte` in front of the instruction may be its prefix, and new code would part them"
            )
        self._note(item, start, respelling.lines_before(self._template, start, list(lines)))

    def _follows_prefix_byte(self, item: Item) -> bool:
        listing = self.site.listing
        position = listing.positions[item]
        before = listing.items[position - 1] if position and isinstance(item, Instruction) else None
        if not (isinstance(self.site.target, X86) and isinstance(before, Data) and before.values):
            return False
        return before.size == 1 and evaluate(before.values[-1], listing.assignments) in (None, *_PREFIX_BYTES)

    def insert_after(self, item: Item, *lines: str) -> None:
        start, end = self.extent(item.text.cut(len(item.text.text) - 1))
        self._note(item, start, respelling.lines_after(self._template, end, list(lines)))

    def surround(self, first: list[str], last: list[str]) -> None:
        """Put lines at the very start and the very end of the template."""
        if conditionals_in(extent_of(self._statement)):
            self.doubt("the template may start or end otherwise in another branch of `#if`")
        if not self.site.listing.items:
            raise CannotEdit("the template is empty, so the register itself is what it is for")
        start = len(self._template.text) - len(self._template.text.lstrip())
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
        return text if self._statement.form is Form.EXTENDED else text.replace("%", "%%")

    def mentions(self, operand: Operand) -> int:
        """How often the template names an operand."""
        number = self._statement.operands.index(operand)
        found = re.findall(rf"%%|(%(?:cc|[a-zA-Z])?(?:{number}\b|\[{operand.name}\]))", self._template.text)
        return sum(map(bool, found))

    def check_spelling(self, reference: Reference) -> None:
        """For a strategy that writes out the symbol, or adds to it. A macro that spells it may do so too."""
        for macro in respelling.wrappers(self._template, *self.extent(reference.text))[-1:]:
            self.doubt(f"`{macro.macro}` may spell the symbol otherwise in another build")

    def extent(self, text: Traced) -> tuple[int, int]:
        """Where some of an item's text stands in the template."""
        extents = [text.extent_in(self._template, index) for index in range(len(text.text))]
        found = [extent for extent in extents if extent is not None]
        steps = pairwise(found)
        if not found or len(found) < len(extents) or any(b != a and b[0] != a[1] for a, b in steps):
            raise CannotEdit("an assembler macro puts its text together from pieces")
        return found[0][0], found[-1][1]

    def _note(self, item: Item, start: int, change: Change) -> None:
        self._changes.append(change)
        self._repeated.append((change, self._sharing.readings(item)))
        if self._sharing.is_macro_argument(item, start):
            self.doubt("it is an argument of an assembler macro, which may use it in other ways too")

    def _is_replaced(self, index: int) -> bool:
        return any(index in replaced for replaced in self._replaced)
