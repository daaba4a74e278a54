"""Text that is read more than once: by one statement, or by statements that were not checked."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from piclint.analysis.site import once_per_site
from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.source import CannotEdit, hosts, mentions
from piclint.model.assembly import Item, Listing
from piclint.model.findings import Mark
from piclint.model.traced import Extent, Traced

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".C", ".S", ".s")


class Sharing:
    def __init__(self, template: Traced, listing: Listing) -> None:
        self._template = template
        self._listing = listing
        self._repeats = any(word in template.text.lower() for word in (".macro", ".irp", ".rep"))

    def readings(self, item: Item) -> int:
        """How many items the assembler makes of the same line, which may be included more than once."""
        extent = item.text.extent_in(self._template, 0)
        in_template = self._lines[extent] if self._repeats else 1
        return max(in_template, self._included[self._place_in_header(item)])

    def _place_in_header(self, item: Item) -> Mark | None:
        extent = item.text.extent_in(self._template, 0)
        origin = self._template.origin_at(extent[0]) if extent else None
        if origin is None or origin.expansions or origin.span.file.path not in self._reread:
            return None
        return origin.span.file.path, origin.span.start

    @cached_property
    def _reread(self) -> set[str]:
        return {path for path, _, _ in self._tokens}

    @cached_property
    def _included(self) -> Counter[Mark | None]:
        return Counter(filter(None, map(self._place_in_header, self._listing.items if self._reread else ())))

    def is_macro_argument(self, item: Item, index: int) -> bool:
        """Whether a character of an item lies outside the template's line that the item starts on."""
        first = item.text.extent_in(self._template, 0)
        return first is None or (first[0] < index and "\n" in self._template.text[first[0] : index])

    def check(self, changes: Sequence[Change], repeated: Sequence[tuple[Change, int]]) -> None:
        """Each time that the statement reads some text, it must have made the same change to it."""
        made = Counter((change.span, change.text) for change in changes)
        needed = [
            *repeated,
            *((change, self._expansions(change)) for change in changes if change.anchor.expansions),
        ]
        if any(made[change.span, change.text] < count for change, count in needed):
            raise CannotEdit(
                "the text to edit is read more than once, and the edit would not suit its other uses"
            )

    def _expansions(self, change: Change) -> int:
        file, offset, _ = change.anchor.span
        counts = self._tokens.items()
        return next((n for (path, start, end), n in counts if start <= offset < end and path == file.path), 1)

    @cached_property
    def _tokens(self) -> dict[Extent, int]:
        return {extent: count for extent, count in Counter(self._template.sources()).items() if count > 1}

    @cached_property
    def _lines(self) -> Counter[tuple[int, int] | None]:
        return Counter(item.text.extent_in(self._template, 0) for item in self._listing.items)


sharing_in = once_per_site(lambda site: Sharing(site.statement.template, site.listing))


def uses_to_account_for(
    changes: Sequence[Change], doubt: Callable[[str], None]
) -> tuple[tuple[tuple[Mark, str], ...], frozenset[Mark]]:
    """A macro that holds only part of a repair is broken for any use that does not get the rest.

    Returns all the uses of such macros, and those that this statement makes.
    """
    chains = {tuple(hosts(change.anchor)) for change in changes}
    whole = set.intersection(*({host.macro for host in chain} for chain in chains)) if chains else set()
    partial = {host for chain in chains for host in chain if host.macro not in whole}
    written = set()
    for host in sorted(partial, key=lambda host: host.macro):
        file = (host.definition or host.use).file
        if not file.path.endswith(_SOURCE_SUFFIXES):
            doubt(f"other files may use `{host.macro}`, and would need the same edit")
        for each in {file, host.use.file}:
            written |= {((each.path, offset), host.macro) for offset in mentions(each, host.macro)}
    seen = frozenset((host.use.file.path, host.use.start) for chain in chains for host in chain)
    return tuple(written), seen
