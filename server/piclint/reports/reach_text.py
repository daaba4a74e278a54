"""`piclint reach` for a terminal: the verdict first, then the evidence, then what to do."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from piclint.model.reach import Field, Pair, Reach, is_near, room_text, size_text
from piclint.model.source import Files
from piclint.model.wording import counted
from piclint.project.files import shown_path
from piclint.reports.reach_picture import picture
from piclint.reports.text import bold, finding_lines
from piclint.reports.wording import printable

KINDS = {"exe": "fixed-address program", "pie": "PIE", "shared": "shared library", "map": "linker map"}
MOST_PAIRS = 8
MOST_TARGETS = 50
MOST_USERS = 3
WIDTH = 100


def write(reach: Reach, everything: bool, files: Files, out: TextIO) -> None:
    blocks: list[Iterable[str]] = [
        _verdict(reach),
        *(_overflows(reach, pair, everything) for pair in reach.pairs if pair.overflow_count),
        _pairs(reach, everything),
        picture(reach),
        _occupants(reach),
        _limits(reach),
        *(finding_lines(finding, files.read) for finding in reach.findings),
        _advice(reach),
    ]
    print("\n\n".join(filter(None, map("\n".join, blocks))), file=out)


def _verdict(reach: Reach) -> Iterator[str]:
    read = f", {counted(reach.relocations, 'relocation')}" if reach.exact else ""
    yield printable(f"{shown_path(reach.path)}: x86-64 {KINDS[reach.kind]}{read}")
    tightest = reach.tightest
    if tightest is None or tightest.headroom is None:
        yield bold("Headroom: no limit, since no 32-bit field was found", "green")
    else:
        room = tightest.headroom
        amount = f"none, {room_text(room)}" if room < 0 else f"{size_text(room)} ({room:,} bytes)"
        colour = "red" if room < 0 else "yellow" if is_near(room, 2**31) else "green"
        basis = "exact" if reach.exact and tightest.exact else "an estimate"
        yield bold(f"Headroom: {amount}", colour) + printable(f", {basis}, set by {tightest.title}")
    if reach.advice and reach.culprit:
        yield bold("Most of that span: ") + printable(str(reach.culprit))
    for note in reach.notes:
        yield from _wrapped(note)


def _overflows(reach: Reach, pair: Pair, everything: bool) -> Iterator[str]:
    count = pair.overflow_count
    what = f"{counted(count, 'overflow')} in {pair.title}"
    yield bold("error[out-of-reach]", "red") + bold(f": {what}, because of {reach.culprits[pair.title]}")
    by_target: defaultdict[str, list[Field]] = defaultdict(list)
    for field in sorted(pair.overflows, key=lambda field: pair.addressing.headroom(field.value)):
        by_target[field.symbol or f"{pair.target.name}+{field.target - pair.target.address:#x}"].append(field)
    shown = list(by_target.items())[: None if everything else MOST_TARGETS]
    yield from _table(
        [name, room_text(pair.addressing.headroom(fields[0].value)), _users(pair, fields, everything)]
        for name, fields in shown
    )
    if rest := count - sum(len(fields) for _, fields in shown):
        yield f"  and {rest:,} more; --all lists them"


def _users(pair: Pair, fields: list[Field], everything: bool) -> str:
    if not pair.exact:
        return ""
    places = list(
        dict.fromkeys(f.function or f"{pair.source.name}+{f.place - pair.source.address:#x}" for f in fields)
    )
    shown = places[: None if everything else MOST_USERS]
    rest = f" and {len(places) - len(shown):,} more" if len(shown) < len(places) else ""
    kinds = ", ".join(sorted({field.relocation for field in fields if field.relocation})) or "field"
    return f"{len(fields):,} x {kinds} in {', '.join(shown)}{rest}"


def _pairs(reach: Reach, everything: bool) -> Iterator[str]:
    if not reach.pairs:
        return
    shown = reach.pairs[: None if everything else MOST_PAIRS]
    yield bold("Pairs of sections, tightest first")
    yield from _table([pair.title, room_text(pair.headroom), _evidence(pair)] for pair in shown)
    if len(shown) < len(reach.pairs):
        yield f"  and {len(reach.pairs) - len(shown):,} more; --all lists them"


def _evidence(pair: Pair) -> str:
    if not pair.exact:
        return "estimate"
    farthest = f", the farthest to {pair.tightest.symbol}" if pair.tightest.symbol else ""
    return counted(pair.fields, "field") + farthest


def _occupants(reach: Reach) -> Iterator[str]:
    # Beside an array of gigabytes, a function of 40 bytes is noise.
    floor = reach.culprit.stretch.size // 1_000_000 if reach.culprit else 0
    for title, occupants in (("symbols", reach.census.symbols), ("inputs", reach.census.inputs)):
        rows = [
            [o.name, size_text(o.size), o.section.name, o.input or ""] for o in occupants if o.size >= floor
        ]
        if rows:
            yield bold(f"Largest {title} in the tightest span")
            yield from _table(rows)


def _limits(reach: Reach) -> Iterator[str]:
    if reach.limits:
        yield bold("Limits that no code model lifts")
    yield from _table(
        [
            limit.name,
            "-" if limit.headroom is None else ("" if limit.exact else "about ") + room_text(limit.headroom),
            limit.detail,
        ]
        for limit in reach.limits
    )


def _advice(reach: Reach) -> Iterator[str]:
    if reach.advice:
        yield bold("What to do, cheapest first")
    for number, advice in enumerate(reach.advice, 1):
        yield from _wrapped(advice.action[0].upper() + advice.action[1:] + ".", f"  {number}. ")
        if advice.linker_script:
            yield printable(f"       {advice.linker_script}")
        yield from _wrapped(f"Cost: {advice.cost}.", "     ")


def _wrapped(text: str, indent: str = "") -> list[str]:
    """Flags stay whole, to be copied."""
    wrapper = textwrap.TextWrapper(
        WIDTH, indent, " " * len(indent), break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(printable(text))


def _table(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Names, then amounts aligned to the right, then anything else."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), WIDTH // 2) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [cell.rjust(widths[n]) if n == 1 else cell.ljust(widths[n]) for n, cell in enumerate(row)]
        yield ("  " + "  ".join(padded)).rstrip()
