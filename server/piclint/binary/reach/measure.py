"""Measures a linked file or a linker map: its pairs of sections, its limits, and who fills the space."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from glob import escape, iglob
from itertools import islice

from piclint.binary.elf.extent import UnsupportedError
from piclint.binary.elf.layout import ET_DYN, ET_EXEC, ET_REL, MAGIC
from piclint.binary.elf.sift import ARCHIVE, THIN_ARCHIVE
from piclint.binary.reach.binary import Binary, corrupt, mapped
from piclint.binary.reach.estimate import estimate_pairs, estimate_unwind_pairs
from piclint.binary.reach.fields import RelocationScan, scan_plt
from piclint.binary.reach.ledger import Ledger
from piclint.binary.reach.limits import dwarf_limit, file_limits, string_limit, thread_limit
from piclint.binary.reach.link_map import LinkMap
from piclint.binary.reach.symbols import Symbols
from piclint.binary.reach.unwind import HELP_FRAMES, HELP_INDEX, HELP_TYPES, Unwinding, limit_of_pairs
from piclint.model.findings import Progress
from piclint.model.layout import NOWHERE, Census, Content, Layout, Occupant, Span, Stretch
from piclint.model.reach import ADDRESS_SPACE, Addressing, Culprit, Field, Limit, Pair, Reach
from piclint.model.source import InputError

CensusTaker = Callable[[Span, bool, int], Census]
PT_INTERP = 3
LARGEST_LISTED = 10
MOST_NEIGHBOURS = 5000
EVERYWHERE = Span(0, ADDRESS_SPACE)
UNLINKED = "is not linked yet, so it has no layout; `piclint elf` shows the code model of objects"


def measure(path: str, map_path: str | None, most_listed: int | None, progress: Progress) -> Reach:
    """`most_listed` bounds the overflows kept for each pair; all are counted."""
    with mapped(path) as (reader, data):
        if data[:8] in (ARCHIVE, THIN_ARCHIVE):
            raise UnsupportedError(UNLINKED)
        if data[:4] != MAGIC:
            if map_path:
                raise UnsupportedError("not an ELF file, which --map is meant to go with")
            return _measure_map(LinkMap(data, progress), path, most_listed)
        binary = Binary(reader, data)
        symbols = Symbols(binary)
        reach = _measure_binary(binary, path, symbols, most_listed, progress)
        if map_path is None:
            _blame(reach, symbols.census)
            return reach
        with mapped(map_path) as (_, map_data):
            link_map = LinkMap(map_data, progress)
            if section := _disagreement(link_map.layout, binary.layout):
                raise UnsupportedError(f"is the map of another link: the two disagree on {section}")
            _blame(reach, lambda *asked: _merged(symbols.census(*asked), link_map.census(*asked)))
        return reach


def _measure_binary(
    binary: Binary, path: str, symbols: Symbols, most_listed: int | None, progress: Progress
) -> Reach:
    if binary.image.type not in (ET_EXEC, ET_DYN):
        raise UnsupportedError(
            UNLINKED if binary.image.type == ET_REL else "not a program or a shared library"
        )
    if not binary.layout.sections:
        raise corrupt("nothing in it is loaded")
    exact = bool(binary.relocation_tables) and symbols.complete
    ledger = Ledger(most_listed)
    relocations = RelocationScan(binary, symbols, ledger).run(progress) if exact else 0
    scan_plt(binary, ledger)
    unwinding = Unwinding(binary, ledger)
    limits = list(unwinding.limits())
    pairs = [*ledger.pairs, *([] if exact else [*unwinding.estimates, *estimate_pairs(binary.layout)])]
    limits += [*thread_limit(binary.layout, pairs, exact), *file_limits(binary)]
    _name_fields(pairs, symbols)
    is_program = any(segment.type == PT_INTERP for segment in binary.image.segments)
    kind = "exe" if binary.image.type == ET_EXEC else "pie" if is_program else "shared"
    return Reach(path, kind, exact, binary.layout, _tightest_first(pairs), limits, relocations)


def _name_fields(pairs: list[Pair], symbols: Symbols) -> None:
    """A relocation does not say which function it is in, and names a static variable only by section."""
    real = [pair for pair in pairs if pair.exact]
    fields = [field for pair in real for field in (pair.tightest, *pair.overflows)]
    names = symbols.names_at(address for field in fields for address in (field.place, field.target))

    def named(pair: Pair, field: Field) -> Field:
        # An address at the end of a section belongs to a symbol of the next.
        symbol = names.get(field.target) if field.target < pair.target.end else None
        return field._replace(symbol=field.symbol or symbol, function=names.get(field.place))

    for pair in real:
        pair.tightest = named(pair, pair.tightest)
        pair.overflows = [named(pair, field) for field in pair.overflows]


def _measure_map(link_map: LinkMap, path: str, most_listed: int | None) -> Reach:
    layout, sizes = link_map.layout, link_map.unloaded_sizes
    pairs = _tightest_first([*estimate_pairs(layout), *estimate_unwind_pairs(layout)])
    helps = {".eh_frame": HELP_FRAMES, ".eh_frame_hdr": HELP_INDEX, ".gcc_except_table": HELP_TYPES}
    limits: list[Limit] = [
        limit_of_pairs(name, "taken to hold 4-byte pointers", help, pairs)
        for name, help in helps.items()
        if layout.named(name)
    ]
    limits += thread_limit(layout, pairs, exact=False)
    limits += [string_limit(sizes[".strtab"])] if ".strtab" in sizes else []
    limits += dwarf_limit(sizes, set())
    if pairs and pairs[0].headroom < 0 and not _has_linked(link_map, path):
        _find_stranded(link_map, pairs, most_listed)
    reach = Reach(path, "map", False, layout, pairs, limits)
    _blame(reach, link_map.census)
    return reach


def _has_linked(link_map: LinkMap, path: str) -> bool:
    """Whether the link's output is at hand, and shows no overflow. A link that fails leaves none."""
    folder = os.path.dirname(path) or "."
    if output := link_map.output:
        names = [os.path.join(folder, output), os.path.join(folder, os.path.basename(output)), output]
    else:
        names = [
            os.path.splitext(path)[0],
            *islice(iglob(os.path.join(escape(folder), "*")), MOST_NEIGHBOURS),
        ]
    for name in filter(os.path.isfile, names):
        with suppress(InputError), mapped(name) as (reader, data):
            binary = Binary(reader, data)
            if binary.image.type == ET_REL or _disagreement(link_map.layout, binary.layout):
                continue
            symbols = Symbols(binary)
            # The same inputs in another order fill the same sections.
            here, there = (each.census(EVERYWHERE, False, LARGEST_LISTED) for each in (link_map, symbols))
            addresses = {symbol.name: symbol.address for symbol in there.symbols}
            if all(addresses.get(s.name, s.address) == s.address for s in here.symbols[:1]):
                reach = _measure_binary(binary, name, symbols, 0, link_map.progress)
                return not any(pair.overflow_count for pair in reach.pairs)
    return False


def _find_stranded(link_map: LinkMap, pairs: list[Pair], most_listed: int | None) -> None:
    """A map shows no fields. What it shows as an overflow is a symbol or input that starts out of reach."""
    failing = {pair.target: pair for pair in reversed(pairs) if pair.headroom < 0}
    last: Occupant | None = None
    for occupant in link_map.occupants() if failing else ():
        pair = failing.get(occupant.section)
        if pair is None:
            continue
        place, target, value = pair.tightest[:3]
        field = Field(place, occupant.address, value + occupant.address - target, symbol=occupant.name)
        if pair.addressing.headroom(field.value) >= 0:
            continue
        if last and (last.section, last.address) == (occupant.section, occupant.address):
            # The symbol at the start of an input says more than the input's name.
            pair.overflows[pair.overflow_count - 1 :] = [field][
                : len(pair.overflows) - pair.overflow_count + 1
            ]
        else:
            pair.overflow_count += 1
            pair.overflows += [field] if most_listed is None or pair.overflow_count <= most_listed else []
        last = occupant
    if failing and last is None and not link_map.lists_statics:
        # Any static variable at the far end would be just as stranded, unseen.
        pairs[0].overflow_count, pairs[0].overflows = 1, [pairs[0].tightest]


def _blame(reach: Reach, take_census: CensusTaker) -> None:
    """Finds what fills the tightest span, and every other that overflows."""
    censuses: dict[Stretch, Census] = {}
    for pair in reach.pairs[:1] + [pair for pair in reach.pairs[1:] if pair.overflow_count]:
        thread = pair.addressing is Addressing.THREAD
        stretch = _longest_stretch(reach.layout, pair)
        whole = stretch._replace(address=0, size=0)
        if whole not in censuses:
            censuses[whole] = take_census(pair.span, thread, LARGEST_LISTED)
        reach.culprits[pair.title] = _culprit(stretch, censuses[whole])
    reach.census = next(iter(censuses.values()), Census())
    thread_limits = [limit for limit in reach.limits if limit.name == "TLS"]
    if thread_limits and reach.tightest is thread_limits[0]:
        reach.census = take_census(EVERYWHERE, True, LARGEST_LISTED)


def _longest_stretch(layout: Layout, pair: Pair) -> Stretch:
    if pair.addressing is Addressing.THREAD:
        stretches = [Stretch(section, section.address, section.size) for section in layout.thread_sections]
    else:
        stretches = list(layout.stretches(pair.span))
    return max(stretches, key=lambda stretch: stretch.size, default=Stretch(NOWHERE, 0, 0))


def _culprit(stretch: Stretch, census: Census) -> Culprit:
    def dominant(occupants: list[Occupant]) -> Occupant | None:
        name = stretch.section.name
        return next((o for o in occupants if o.section.name == name and o.size * 2 >= stretch.size), None)

    if stretch.empty:
        return Culprit(stretch)
    symbol, source = dominant(census.symbols), dominant(census.inputs)
    return Culprit(stretch, symbol, source.name if source else (symbol and symbol.input) or None)


def _tightest_first(pairs: list[Pair]) -> list[Pair]:
    """An overflow that was seen comes before any guess."""
    return sorted(pairs, key=lambda pair: (not pair.overflow_count, pair.headroom, pair.title))


def _merged(from_symbols: Census, from_map: Census) -> Census:
    inputs = {symbol.address: symbol.input for symbol in from_map.symbols}
    symbols = [
        symbol._replace(input=inputs.get(symbol.address, symbol.input)) for symbol in from_symbols.symbols
    ]
    return replace(
        from_symbols if symbols else from_map, symbols=symbols or from_map.symbols, inputs=from_map.inputs
    )


def _disagreement(mapped_layout: Layout, layout: Layout) -> str | None:
    """The name of a section which shows that a map and a file come from different links."""
    by_size = sorted(layout.sections, key=lambda section: -section.size)
    code = [section for section in by_size if section.content is Content.CODE]
    for section in by_size[:1] + code[:1]:
        twin = mapped_layout.named(section.name)
        if twin is None or (twin.address, twin.size) != (section.address, section.size):
            return section.name
    return None
