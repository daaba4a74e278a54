"""Gathers what a finished walk found out about its unit."""

from collections.abc import Set

from piclint.model.findings import Unchecked
from piclint.model.statement import Statement
from piclint.model.unit import Branch, Declarations, Unit
from piclint.preprocessor.conditions import HEADER_MISSING
from piclint.preprocessor.walk import NAMES_UNSEEN, REJECTED, Blocked, Untaken, Walk


def make_unit(walk: Walk, statements: list[Statement], declarations: Declarations, macros: Set[str]) -> Unit:
    """`macros` are the names of those that the statements use."""
    untaken = [event for event in walk.events if isinstance(event, Untaken)]
    macros = set(macros)
    for event in reversed(walk.events):  # each may need those before it
        if isinstance(event, Blocked) and (event.defines is None or not event.defines.isdisjoint(macros)):
            macros |= event.macros
    own = {file for file in set(walk.files) if not file.path.startswith(walk.system_folders)}
    in_doubt = walk.build.configured or walk.table.get(HEADER_MISSING)
    certain = own | {walk.main} if walk.main and not in_doubt else set()
    return Unit(
        statements,
        declarations,
        unchecked=[event for event in walk.events if isinstance(event, Unchecked)],
        included=frozenset(file.path for file in own),
        mentioned=frozenset().union(*map(walk.environment.mentioned_by, certain)),
        header_missing=bool(walk.table.get(NAMES_UNSEEN)),
        rejected=bool(walk.table.get(REJECTED)),
        system_folders=walk.system_folders,
        taken=frozenset(event for event in walk.events if isinstance(event, Branch)),
        untaken={
            u.branch: u.assumptions for u in untaken if u.defines is None or not u.defines.isdisjoint(macros)
        },
    )
