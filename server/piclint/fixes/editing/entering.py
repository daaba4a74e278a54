"""Operands are set up only for those who enter a statement at its start."""

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.code_addresses import taken_labels
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.holding import paths_in
from piclint.fixes.editing.source import CannotEdit
from piclint.model.assembly import Item


def check_reached(draft: Draft, item: Item) -> None:
    site, listing = draft.site, draft.site.listing
    exported = (listing.label(name, item) for name, marks in listing.attributes.items() if "global" in marks)
    if any(label is not None and label.section == item.section for label in exported):
        raise CannotEdit("the template defines a function, whose callers set up no operands")
    if site.usage.state_before(item) is None or listing.positions[item] in _behind_pointers(site):
        draft.doubt("this code may be entered from elsewhere, when the operands are not in place")


@once_per_site
def _behind_pointers(site: Site) -> set[int]:
    """What runs after a label whose address is taken, as a callback or a resumed context does."""
    return paths_in(site).after(site.listing.positions[each] for each in taken_labels(site))
