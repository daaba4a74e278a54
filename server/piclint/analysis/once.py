"""An assembly file is one statement and may have thousands of faults, so facts about all of it are kept."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from piclint.analysis.site import Site

T = TypeVar("T")


def once_per_site(function: Callable[[Site], T]) -> Callable[[Site], T]:
    """The result must not refer to the site, or neither would ever be freed."""
    known: WeakKeyDictionary[Site, T] = WeakKeyDictionary()

    @wraps(function)
    def remembered(site: Site) -> T:
        if site not in known:
            known[site] = function(site)
        return known[site]

    return remembered
