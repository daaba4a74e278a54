"""With no compile database, the files of a tree that no product is likely to hold."""

import os
import re
from contextlib import suppress

from piclint.check.plan import Plan
from piclint.index.tree import Index
from piclint.languages import C, language_of
from piclint.model.findings import Omission, Skipped, Unchecked
from piclint.model.source import InputError, LimitError

# The small programs by which a build finds out what its toolchain can do.
_PROBE = re.compile(
    r"(?i)/(cmake|config\.tests|(feature|compile)[-_]tests?|probes?|try_?compile)/|/conftest\W"
)
_RETIRED = re.compile(r"(?i)/(attic|obsolete|unused|graveyard)/")


def as_left_over(path: str, plan: Plan, index: Index) -> Omission | None:
    """What may be built after all is unchecked, and not skipped."""
    source = plan.sources[path]
    if source.named or source.project.database is not None:
        return None
    within = path.removeprefix(source.project.tree.top)
    if _PROBE.search(within) and "main" in index.outline(path).words:
        return Skipped(path, None, "it is a probe that the build runs to configure itself")
    if (folder := _RETIRED.search(within)) and (
        language_of(path) is not C or index.outline(path).mentions_asm
    ):
        return Unchecked(
            path, None, f"nothing in `{folder[1]}` is taken to be built; name the file to check it"
        )
    if twin := _compiled_from(path, plan):
        return Unchecked(
            path, None, f"it is taken for a compiler's listing of {twin}; name the file to check it"
        )
    return None


def _compiled_from(path: str, plan: Plan) -> str | None:
    """The source beside which `cc -S` left it."""
    stem, suffix = os.path.splitext(path)
    twins = (os.path.basename(stem + each) for each in C.units if stem + each in plan.sources)
    with suppress(InputError, LimitError):
        for twin in twins if suffix == ".s" else ():
            if re.search(
                rf'\.file\s+"([^"\n]*/)?{re.escape(twin)}"', plan.surroundings.files.read(path).text
            ):
                return twin
    return None
