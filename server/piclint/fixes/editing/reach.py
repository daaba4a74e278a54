"""Branches and loads that reach only so far, and Thumb code whose alignment rests on its length."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, dropwhile, product
from typing import NamedTuple

from piclint.analysis.site import Site, once_per_site
from piclint.assembly.arithmetic import as_sum
from piclint.fixes.editing.macros import varying_count
from piclint.fixes.editing.thumb import may_lack_wide_encodings
from piclint.model.assembly import (
    Data,
    Direct,
    Filler,
    Immediate,
    Instruction,
    Item,
    Label,
    Literal,
    Name,
    Register,
    values_in,
)
from piclint.targets.arm.spellings import CONDITION
from piclint.targets.x86 import X86

CHANGES = "and the repair changes the code's length"
SHORT_REACH = 126  # bytes
ODD_REACH = 255  # of ARM's `adr`, to what is not on a word
UNKNOWN_LENGTH = 2**32
GROWTH = 36  # the most bytes that one repair adds on x86
GROWTH_IN_PLACE = 8  # where it adds no instruction
GROWTH_ELSEWHERE = 24  # on the other targets
WORD = 4

_IF = f"(?:{CONDITION})"
_X86 = {r"loop\w*|j[er]?cxz": SHORT_REACH}
# The first match counts.
_REACHES = {
    "i386": _X86,
    "x86-64": _X86,
    "aarch64": {r"tbn?z": 2**15 - 4, r"ldr\w*|adr|cbn?z|b\.\w+": 2**20 - 4},
    "riscv64": {r"c\.b\w+": 254, r"c\.j\w*": 2046},
    "arm": {
        r"cbn?z": SHORT_REACH,
        rf"b{_IF}\.n": 254,
        r"b\.n": 2046,
        rf"ldr{_IF}?(d|h|s[bh]).*": 255,
        r"(adr|vldr|fld|ldc).*|ldr.*\.n": 1020,
        r"ldr.*|pl[di]": 4090,
    },
}
_THUMB_1 = {rf"b{_IF}": 254, "b": 2046, "ldr": 1020}
_STATES_MODE = re.compile(r"(?i)\.(arm|code\s+32)\b")
_NEEDS_WORD = re.compile(r"vldr|fld|ldrd|ldc")


class _Span(NamedTuple):
    user: Instruction
    first: int
    last: int
    reach: int
    beyond: int | None = None  # for a pool: its bytes, less the fillers that count with `last` but follow it


def reach_doubt(site: Site, item: Instruction, grows: bool) -> str | None:
    """All the repairs between a user and its goal may be made together."""
    position = site.listing.positions[item]
    for span in _spans(site).get(item.section.name, ()):
        if span.first <= position <= span.last:
            if macro := varying_count(site):
                return f"`{span.user.mnemonic}` may not reach in a build with another `{macro}`, {CHANGES}"
            lengths, faults = _sums(site)[item.section.name]
            repairs = faults[span.last + 1] - faults[span.first] + (item not in _growing(site))
            length = lengths[span.last + 1] - lengths[span.first] + (span.beyond or 0)
            if length + repairs * _growth(site, grows) > span.reach:
                goal = " to its literal pool" * (span.beyond is not None)
                return f"`{span.user.mnemonic}` reaches only {span.reach:,} bytes{goal}, {CHANGES}"
    return _alignment_doubt(site, item) if site.target.name == "arm" and not site.takes_operands else None


def _growth(site: Site, grows: bool) -> int:
    if not isinstance(site.target, X86):
        return GROWTH_ELSEWHERE
    return GROWTH if grows else GROWTH_IN_PLACE


@once_per_site
def _growing(site: Site) -> set[Item]:
    """A faulty word in a pool is mended where it is loaded."""
    listing, faulty = site.listing, {reference.item for reference, _ in site.verdicts}
    pools = {listing.items[listing.positions[each] - 1] for each in faulty if isinstance(each, Data)}
    loads = (each for each in listing.instructions if pools and not pools.isdisjoint(_goals(site, each)))
    return {each for each in faulty if isinstance(each, Instruction)}.union(loads)


def _goals(site: Site, instruction: Instruction) -> list[Label]:
    terms = (t for value in values_in(instruction) for t in as_sum(value, site.listing.assignments).terms)
    names = (term.leaf.text for term in terms if isinstance(term.leaf, Name))
    return [label for name in names if (label := site.listing.label(name, instruction))]


def _is_narrow(site: Site, instruction: Instruction) -> bool:
    return "thumb" in instruction.modes and may_lack_wide_encodings(site)


def _reach(site: Site, instruction: Instruction) -> int:
    """0 where it is far."""
    reaches = _REACHES.get(site.target.name, {})
    if site.target.name == "arm" and _may_be_odd(site, instruction):
        return ODD_REACH
    if _is_narrow(site, instruction):
        reaches = _THUMB_1 | reaches
    return next((reach for each, reach in reaches.items() if re.fullmatch(each, instruction.mnemonic)), 0)


def _may_be_odd(site: Site, user: Instruction) -> bool:
    """Whether ARM code takes a distance that may be no multiple of 4."""
    if "thumb" in user.modes or not re.fullmatch(f"adr{_IF}?", user.mnemonic):
        return False
    offsets = (as_sum(value, site.listing.assignments).constant for value in values_in(user))
    is_offset_odd = any(each is None or each % WORD for each in offsets)
    return is_offset_odd or not _off_words(site).isdisjoint(_goals(site, user))


@once_per_site
def _off_words(site: Site) -> set[Item]:
    """What follows bytes, strings or Thumb code, with no alignment between."""
    fillers, found, odd = defaultdict(list), set(), set[str]()
    for filler in site.listing.fillers:
        fillers[filler.position].append(filler)
    for position, item in enumerate(site.listing.items):
        for filler in fillers.get(position, ()):
            if filler.alignment >= WORD:
                odd.discard(filler.section)
            elif not (filler.alignment or filler.is_pool):
                odd.add(filler.section)
        if item.section.name in odd or "thumb" in item.modes:
            found.add(item)
        if item.size < WORD if isinstance(item, Data) else "thumb" in item.modes:
            odd.add(item.section.name)
    return found


@once_per_site
def _spans(site: Site) -> dict[str, list[_Span]]:
    """By section."""
    listing, found = site.listing, defaultdict(list)
    for user in listing.instructions:
        if not any(isinstance(each, Literal) for each in user.arguments) and (reach := _reach(site, user)):
            ends = [listing.positions[each] for each in _goals(site, user)]
            if not ends and isinstance(site.target, X86):  # the label is in another statement
                ends = [0, len(listing.items) - 1]
            if ends:
                ends.append(listing.positions[user])
                found[user.section.name].append(_Span(user, min(ends), max(ends), reach))
    for span in () if site.takes_operands else _pool_spans(site):
        found[span.user.section.name].append(span)
    return {section: [_over_all_rounds(site, each) for each in spans] for section, spans in found.items()}


def _over_all_rounds(site: Site, span: _Span) -> _Span:
    """One that leaves a `.rept` may do so from its furthest round."""
    for rounds, _ in site.listing.repeats:
        if (span.first in rounds) != (span.last in rounds):
            span = span._replace(first=min(span.first, rounds.start), last=max(span.last, rounds[-1]))
    return span


def _pool_spans(site: Site) -> Iterator[_Span]:
    """A literal goes to its section's next `.ltorg`, or to the end."""
    listing = site.listing
    pools: dict[tuple[str, int, int], list[Instruction]] = defaultdict(list)
    for load in listing.instructions:
        if any(isinstance(each, Literal) for each in load.arguments):
            later = list(dropwhile(lambda each: not each.is_pool, _fillers_after(site, load)))
            end = later[0].position if later else len(listing.items)
            behind = sum(each.size or 0 for each in later if each.position == end)
            pools[load.section.name, end, behind].append(load)
    for (_, end, behind), loads in pools.items():
        values = {each.text.text.partition("=")[2]: each.mnemonic for each in loads}
        size = WORD + sum(WORD * (1 if each.startswith("ldr") else 3) for each in values.values())
        for load in loads:
            yield _Span(
                load, listing.positions[load], end - 1, _reach(site, load) or UNKNOWN_LENGTH, size - behind
            )


def _fillers_after(site: Site, item: Item) -> Iterator[Filler]:
    fillers = site.listing.fillers
    first = bisect_right(fillers, site.listing.positions[item], key=lambda each: each.position)
    return (each for each in fillers[first:] if each.section == item.section.name)


@once_per_site
def _sums(site: Site) -> dict[str, tuple[list[int], list[int]]]:
    """By section and position, the most bytes and the most repairs that come before."""
    items, found = site.listing.items, {}
    for section in _spans(site):
        lengths = [_longest(site, each) * (each.section.name == section) for each in items]
        for filler in (each for each in site.listing.fillers if each.section == section and each.position):
            lengths[filler.position - 1] += UNKNOWN_LENGTH if filler.size is None else filler.size
        repairs = [int(each in _growing(site) and each.section.name == section) for each in items]
        for (rounds, more), counts in product(site.listing.repeats, (lengths, repairs)):
            if rounds:
                counts[rounds[-1]] += more * sum(counts[rounds.start : rounds.stop])
        found[section] = list(accumulate(lengths, initial=0)), list(accumulate(repairs, initial=0))
    return found


def _longest(site: Site, item: Item) -> int:
    """Of any encoding that an assembler would pick. An x86 operand may be memory or a constant."""
    if isinstance(item, Data):
        return item.size * len(item.values)
    if not isinstance(item, Instruction):
        if item.text.text.startswith(".inst"):
            return WORD * (item.text.text.count(",") + 1)
        return 0 if isinstance(item, Label) else UNKNOWN_LENGTH
    if not isinstance(site.target, X86):
        is_pair = site.target.name == "riscv64" or item.mnemonic.startswith("adrl")
        return WORD * (1 + is_pair)
    extra = (
        0 if isinstance(each, Register | Direct) else 4 if isinstance(each, Immediate) else 5
        for each in item.arguments
    )
    return 5 + len(item.prefixes) + sum(extra)


def _alignment_doubt(site: Site, item: Instruction) -> str | None:
    """A repair in Thumb may move all that follows by two bytes, up to the next directive that aligns."""
    text, listing = site.statement.template.text, site.listing
    is_thumb = "thumb" in item.modes
    if not is_thumb and (".syntax unified" not in text or _STATES_MODE.search(text)):
        return None  # nor can a flag make it Thumb
    end, has_data = len(listing.items), False
    for filler in _fillers_after(site, item):
        if filler.alignment >= WORD:
            end = filler.position
            break
        has_data |= not (filler.alignment or filler.is_pool)
    later = [each for each in listing.items[listing.positions[item] : end] if each.section == item.section]
    has_data |= any(isinstance(each, Data) and each.size >= WORD for each in later)
    if (is_thumb and (has_data or any(map(_reads_pc, later)))) or not _on_words(site).isdisjoint(later):
        return f"what follows may have to lie at a multiple of 4, which no `.balign` ensures, {CHANGES}"
    return None


def _reads_pc(item: Item) -> bool:
    """`bx pc` goes on in ARM code at the next word."""
    return isinstance(item, Instruction) and item.arguments == (Register("pc"),)


@once_per_site
def _on_words(site: Site) -> set[Item]:
    """The labels that some instruction can name only at a multiple of 4."""
    return {
        label
        for each in site.listing.instructions
        if _NEEDS_WORD.match(each.mnemonic)
        or (each.mnemonic.startswith(("adr", "ldr")) and _is_narrow(site, each))
        if not any(isinstance(argument, Literal) for argument in each.arguments)
        for label in _goals(site, each)
    }
