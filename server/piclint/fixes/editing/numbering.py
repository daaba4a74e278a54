"""Numeric labels for inserted code."""

import re
from itertools import count

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.lists import extent_of
from piclint.model.assembly import Label


@once_per_site
def free_label(site: Site) -> int:
    """A number that comes between no existing label and its uses, also in the branches of `#if` not taken."""
    statement = site.statement
    source = (
        extent_of(statement).text
        if statement.punctuation
        else statement.template.origin_at(0).outermost.file.text
    )
    taken = set(re.findall(r"(?<!\d)(\d+)(?:[bf]\b|:)", f"{source} {statement.template.text}"))
    taken |= {item.name for item in site.listing.items if isinstance(item, Label)}
    return next(number for number in count(1) if str(number) not in taken)
