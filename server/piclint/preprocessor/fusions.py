"""A row of segments that keeps recurring, as a header's with its includes, is replayed in one step."""

from collections.abc import Iterable, Mapping

from piclint.preprocessor.macros import Macro
from piclint.preprocessor.segments import Segment
from piclint.preprocessor.table import MacroTable, Premises

MIN_FUSED_SEGMENTS = 4
SIGHTINGS_BEFORE_FUSING = 3
KEPT_FUSIONS = 16  # of one header


def plain_segments(log: Iterable[Segment]) -> list[Segment]:
    return [part for segment in log for part in segment.parts or (segment,)]


def fuse(row: list[Segment], macros: Mapping[str, Macro]) -> Segment | None:
    """`macros` are those after the row. None if its way through the include guards cannot be stated."""
    parts = plain_segments(row)
    fusion = Segment(parts[0].files[0], shared=True)
    fusion.parts = parts
    fusion.files = list(dict.fromkeys(file for segment in row for file in segment.files))
    table = MacroTable()
    with table.watching() as reads:
        for segment in row:
            table.rely_on(segment.premises)
            for written in segment.writes:
                table.update(written)
    entered = {segment.files[0] for segment in parts}
    undefined = {name for part in parts for name in part.undefined}
    for header in (header for segment in row for header in segment.includes):
        guard = header.guard
        if guard not in table.macros:
            reads[guard] = macros.get(guard)
        elif header.file in entered and guard not in undefined:
            reads[guard] = None
        else:
            return None
    fusion.premises, fusion.writes = Premises(reads), [table.macros]
    return fusion
