"""The header cache. A segment is the part of one file that lies between two includes.

It is worked out once for each set of macros that it reads. Since it holds nothing of the files that it
includes, it serves every unit and target, whatever the order of their includes.
"""

from collections.abc import Callable

from piclint.model.memo import Memo
from piclint.model.source import LimitError
from piclint.model.wording import by_object
from piclint.preprocessor.conditions import is_true
from piclint.preprocessor.parts import INCLUDES, Arm, Definitions, Directive, Flaw, Part, ScannedFile
from piclint.preprocessor.table import MacroMap, MacroTable

# Like includes, these depend on more than the macros in force.
_STATEFUL_PRAGMAS = ("once", "push_macro", "pop_macro")
UNPARSED = "this condition does not parse; mend it, or define its macros with -D"


class Segment:
    def __init__(self) -> None:
        self.steps: list[Part] = []  # the live text, definitions and other directives
        self.writes: MacroMap = {}  # what the definitions come to
        self.directives: list[Directive] = []  # `#error` and pragmas
        self.taken: list[Arm] = []
        self.flaws: list[Flaw] = []
        self.stops: list[Directive] = []  # the includes and pragmas at its end, for the walk to carry out
        self.next = 0  # the index of the part that follows those


def segment_at(file: ScannedFile, start: int, table: MacroTable, exists: Callable[[str], bool]) -> Segment:
    """Applies it to the table too. `exists` answers `__has_include`."""
    memo: Memo[Segment] = file.segments.get(start) or file.segments.setdefault(start, Memo())
    for segment in memo.find(table.macros.get):
        table.macros.update(segment.writes)
        return segment
    asked: list[str] = []

    def noting(name: str) -> bool:
        asked.append(name)
        return exists(name)

    with table.watching() as reads:
        segment = _work_out(file.parts, start, table, noting)
    return segment if asked or table.refusals else memo.keep(reads, segment)


def _work_out(parts: list[Part], at: int, table: MacroTable, exists: Callable[[str], bool]) -> Segment:
    segment = Segment()
    while at < len(parts):
        part = parts[at]
        if isinstance(part, Arm) and part is not part.siblings[0]:  # the arm before it has ended
            at = part.siblings[-1].last
            continue
        if isinstance(part, Directive) and _is_stop(part):
            segment.stops.append(part)
        elif segment.stops:
            break
        elif isinstance(part, Arm):
            segment.taken.append(arm := _choose(part.siblings, table, exists, segment.flaws))
            at = arm.first
            continue
        else:
            segment.steps.append(part)
            if isinstance(part, Definitions):
                table.update(part.macros)
                segment.writes.update(part.macros)
            elif isinstance(part, Directive):
                segment.directives.append(part)
        at += 1
    segment.next = at
    return segment


def _is_stop(directive: Directive) -> bool:
    return directive.kind in INCLUDES or (directive.kind == "pragma" and directive.name in _STATEFUL_PRAGMAS)


def _choose(arms: list[Arm], table: MacroTable, exists: Callable[[str], bool], flaws: list[Flaw]) -> Arm:
    for arm in arms:
        try:
            truth, reason = is_true(arm, table, exists), UNPARSED
        except LimitError as error:
            truth, reason = None, by_object(str(error))
        if truth:
            return arm
        if truth is None:
            flaws.append(Flaw(arm.file, arm.start, reason))
    return arms[-1]
