"""Gathers what a finished walk found out about its unit."""

from collections.abc import Iterable, Sequence, Set
from functools import partial
from itertools import chain

from piclint.model.findings import Unchecked
from piclint.model.statement import Statement
from piclint.model.unit import Batch, Branch, Declarations, Trail, Unit
from piclint.preprocessor.arms import Blocked, Untaken
from piclint.preprocessor.conditions import HEADER_MISSING
from piclint.preprocessor.fusions import plain_segments
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.segments import Segment, Summary
from piclint.preprocessor.walk import NAMES_UNSEEN, REJECTED, Walk


class MacrosUsed(frozenset[str]):
    """An event of the walk: the macros that went into some statements."""


def make_unit(walk: Walk, own: list[Statement], declarations: Declarations, macros: Set[str]) -> Unit:
    """`own` are statements besides those among the walk's events, and `macros` those that they use."""
    batches, used, trails, dormant = _joined(walk, walk.log)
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
        batches=[*batches, Batch(tuple(own))] if own else list(batches),
        trails=[*trails, *_woken(dormant, {*used, *macros})],
        opened=partial(_opened, walk),
    )


def macros_used(walk: Walk) -> Set[str]:
    return _joined(walk, walk.log).macros


def _opened(walk: Walk) -> set[str]:
    """With the headers that their guards made empty."""
    named = {header.path for segment in plain_segments(walk.log) for header in segment.includes}
    return named.union([file.path for file in walk.files])


def _own_events(walk: Walk) -> list[object]:
    return [event for segment in walk.log if not segment.shared for event in segment.events]


def _joined(walk: Walk, segments: list[Segment]) -> Summary:
    summaries = (s.summary or _summarise(walk, s) for s in segments if s.shared or s.events)
    batches, macros, trails, dormant = zip(Summary(), *summaries, strict=True)
    return Summary(
        list(chain(*batches)), frozenset().union(*macros), list(chain(*trails)), list(chain(*dormant))
    )


def _summarise(walk: Walk, segment: Segment) -> Summary:
    events = segment.events
    statements = tuple(event for event in events if isinstance(event, Statement))
    if segment.parts:
        segment.summary = _joined(walk, segment.parts)
    elif events or not all(map(walk.is_system, segment.files)):
        segment.summary = Summary(
            [Batch(statements, segment.files[0].path if segment.shared else None)] if statements else (),
            frozenset().union(*(event for event in events if isinstance(event, MacrosUsed))),
            [_trail(walk, segment.files, events)] if segment.shared else (),
            [
                e
                for e in events
                if isinstance(e, Blocked) or (isinstance(e, Untaken) and e.defines is not None)
            ],
        )
    else:
        segment.summary = Summary()
    return segment.summary


def _trail(walk: Walk, files: list[ScannedFile], events: list[object]) -> Trail:
    return Trail(
        _outside_system(walk, files),
        frozenset(event for event in events if isinstance(event, Unchecked)),
        frozenset(event for event in events if isinstance(event, Branch)),
        frozenset(e[:2] for e in events if isinstance(e, Untaken) and e.defines is None),
    )


def _woken(dormant: Sequence[Untaken | Blocked], used: set[str]) -> list[Trail]:
    """The untaken branches that define a macro which the unit's asm uses, or which leads to such a branch."""
    # Each may need those before it.
    for blocked in reversed([event for event in dormant if type(event) is Blocked]):
        if blocked.defines is None or not used.isdisjoint(blocked.defines):
            used |= blocked.macros
    woken = [event for event in dormant if event.defines and not used.isdisjoint(event.defines)]
    return [Trail(untaken=frozenset([event[:2]])) for event in woken if isinstance(event, Untaken)]


def _outside_system(walk: Walk, files: Iterable[ScannedFile]) -> frozenset[str]:
    return frozenset(file.path for file in files if not file.path.startswith(walk.system_folders))


def _mentioned(walk: Walk, files: set[ScannedFile]) -> frozenset[str]:
    if walk.build.configured or walk.table.get(HEADER_MISSING):
        return frozenset()
    own = (file for file in files if not walk.is_system(file))
    return frozenset().union(*map(walk.environment.mentioned_by, own)) - {file.path for file in files}
