"""Regular expressions that are compiled when first used, since a run uses few of them."""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, text: str, flags: int) -> None:
        self._given = text, flags

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(re.compile(*self._given), name)
        return found


def lazy_pattern(text: str, flags: int = 0) -> re.Pattern[str]:
    """For a module's constants. It has a pattern's methods, but the functions of `re` do not take it."""
    return cast(re.Pattern[str], _LazyPattern(text, flags))
