"""What the rules must know of a whole assembly file."""

import re
from collections.abc import Sequence
from functools import cached_property

from piclint.assembly.lines import split_line
from piclint.model.assembly import Data, Item, Listing, Opaque
from piclint.model.dialect import Dialect
from piclint.model.references import Reference
from piclint.model.symbols import Binding, Kind
from piclint.model.traced import Traced

_UNREAD = "which was not understood"
_WORD = re.compile(r"[\w.$]+")


class GasDialect(Dialect):
    gets_constants = True

    def __init__(self, listing: Listing, switches: Sequence[str]) -> None:
        self._listing = listing
        self.switches = switches

    def conditions(self, rule: str, reference: Reference | None, given: tuple[str, ...]) -> tuple[str, ...]:
        """A line that was not understood may be a macro, which may change the section or hide a symbol."""
        if reference is None:
            return given
        symbol = reference.symbol
        naming = self._naming.get(symbol.name)
        relative = reference.kind in (Kind.PC_RELATIVE, Kind.GOT_RELATIVE)
        if naming and (relative or symbol.binding is Binding.UNKNOWN):
            return *given, f"`{_first_word(naming)}`, {_UNREAD}, does not define or hide `{symbol.name}`"
        if before := self._earlier.get(reference.item):
            return *given, f"`{_first_word(before)}`, {_UNREAD}, does not change the section"
        return given

    @cached_property
    def _naming(self) -> dict[str, Traced]:
        unread = (item.text for item in self._listing.items if isinstance(item, Opaque) and item.reason)
        return {word: text for text in unread for word in _WORD.findall(text.text)[1:]}

    @cached_property
    def _earlier(self) -> dict[Item, Traced]:
        """By data item, the last such line since the section was last seen to change."""
        found: dict[Item, Traced] = {}
        last: Item | None = None
        for item in self._listing.items:
            if isinstance(item, Opaque) and item.reason:
                last = item
            elif last and last.section != item.section:
                last = None
            elif last and isinstance(item, Data):
                found[item] = last.text
        return found


def _first_word(text: Traced) -> str:
    return text.text[: len(split_line(text).word)] or text.text
