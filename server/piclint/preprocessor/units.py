"""Gathers what a finished walk found out about its unit."""

from collections.abc import Iterable, Set
from itertools import chain

from piclint.model.findings import Unchecked
from piclint.model.statement import Statement
from piclint.model.unit import Batch, Branch, Declarations, Trail, Unit
from piclint.preprocessor.arms import Blocked, Untaken
from piclint.preprocessor.conditions import HEADER_MISSING
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.segments import Segment, Summary
from piclint.preprocessor.walk import NAMES_UNSEEN, REJECTED, Walk

_NOTHING = Summary(None, frozenset(), None, (), frozenset())
_ALWAYS = ""  # stands for a macro that every unit's asm uses


class MacrosUsed(frozenset[str]):
    """An event of the walk: the macros that went into a statement."""


def make_unit(walk: Walk, own: list[Statement], declarations: Declarations, macros: Set[str]) -> Unit:
    """`own` are statements besides those among the walk's events, and `macros` those that they use."""
    summaries = [summary for summary in _summaries(walk) if summary is not _NOTHING]
    batches = [summary.batch for summary in summaries if summary.batch]
    used = set(macros).union(*[summary.macros for summary in summaries if summary.batch])
    trails = [summary.trail for summary in summaries if summary.trail]
    walk.library.note_use([file.path for file in walk.files])
    trail = _trail(walk, [], _own_events(walk))
    return Unit(
        [*chain.from_iterable(batch.statements for batch in batches), *own],
        declarations,
        unchecked=sorted(trail.unchecked, key=lambda entry: (entry.path, entry.line or 0)),
        included=_outside_system(walk, (file for s in walk.log if not s.shared for file in s.files[1:])),
        mentioned=_mentioned(walk, walk.files),
        header_missing=bool(walk.table.get(NAMES_UNSEEN)),
        rejected=bool(walk.table.get(REJECTED)),
        system_folders=walk.system_folders,
        taken=trail.taken,
        untaken=trail.untaken,
        batches=[*batches, Batch(tuple(own))] if own else batches,
        trails=trails + _woken(summaries, used),
    )


def macros_used(walk: Walk) -> set[str]:
    return set().union(*(summary.macros for summary in _summaries(walk)))


def _summaries(walk: Walk) -> list[Summary]:
    return [segment.summary or _summarise(walk, segment) for segment in walk.log]


def _own_events(walk: Walk) -> list[object]:
    return [event for segment in walk.log if not segment.shared for event in segment.events]


def _summarise(walk: Walk, segment: Segment) -> Summary:
    events = segment.events
    trail = _trail(walk, segment.files, events) if segment.shared else None
    if not events and not (trail and trail.included):
        segment.summary = _NOTHING
        return _NOTHING
    statements = tuple(event for event in events if isinstance(event, Statement))
    dormant = tuple(
        event
        for event in events
        if isinstance(event, Blocked) or (isinstance(event, Untaken) and event.defines is not None)
    )
    segment.summary = Summary(
        Batch(statements, segment.files[0].path if segment.shared else None) if statements else None,
        frozenset().union(*(event for event in events if isinstance(event, MacrosUsed))),
        trail,
        dormant,
        frozenset().union(*(event.defines or [_ALWAYS] for event in dormant)),
    )
    return segment.summary


def _trail(walk: Walk, files: list[ScannedFile], events: list[object]) -> Trail:
    return Trail(
        _outside_system(walk, files),
        frozenset(event for event in events if isinstance(event, Unchecked)),
        frozenset(event for event in events if isinstance(event, Branch)),
        frozenset(e[:2] for e in events if isinstance(e, Untaken) and e.defines is None),
    )


def _woken(summaries: list[Summary], used: set[str]) -> list[Trail]:
    """The untaken branches that define a macro which the unit's asm uses, or which leads to such a branch."""
    used.add(_ALWAYS)
    dormant = [summary for summary in summaries if summary.dormant]
    for summary in reversed(dormant):  # each may need those before it
        for event in () if summary.waking.isdisjoint(used) else reversed(summary.dormant):
            if isinstance(event, Blocked) and (event.defines is None or not event.defines.isdisjoint(used)):
                used |= event.macros
    events = (e for summary in dormant if not summary.waking.isdisjoint(used) for e in summary.dormant)
    return [
        Trail(untaken=frozenset([event[:2]]))
        for event in events
        if isinstance(event, Untaken) and not used.isdisjoint(event.defines or ())
    ]


def _outside_system(walk: Walk, files: Iterable[ScannedFile]) -> frozenset[str]:
    return frozenset(file.path for file in files if not file.path.startswith(walk.system_folders))


def _mentioned(walk: Walk, files: set[ScannedFile]) -> frozenset[str]:
    if walk.build.configured or walk.table.get(HEADER_MISSING):
        return frozenset()
    own = (file for file in files if not walk.is_system(file))
    return frozenset().union(*map(walk.environment.mentioned_by, own)) - {file.path for file in files}
