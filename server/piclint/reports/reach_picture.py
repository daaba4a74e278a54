"""The address space as bars, one for each section that shows at this scale, under the 2 GiB window."""

from collections.abc import Iterator

from piclint.model.layout import Content, Span, Stretch
from piclint.model.reach import ADDRESS_SPACE, Addressing, Pair, Reach, size_text
from piclint.reports.text import bold
from piclint.reports.wording import printable

COLUMNS = 56
LABEL_COLUMNS = 20
MOST_ROWS = 12
COLOURS = {Content.CODE: "green", Content.CONSTANTS: "cyan", Content.DATA: "yellow"}


def picture(reach: Reach) -> Iterator[str]:
    pair = next((pair for pair in reach.pairs if pair.addressing is not Addressing.THREAD), None)
    if pair is None:
        return
    window, sections = _window(pair), reach.layout.sections
    whole = Span(min(window.start, sections[0].address), max(window.end, *(s.end for s in sections)))

    def column(address: int) -> int:
        return max(min((address - whole.start) * COLUMNS // whole.size, COLUMNS - 1), 0)

    def row(label: str, start: int, bar: str, colour: str | None, remark: str) -> str:
        before, after = " " * column(start), " " * (COLUMNS - column(start) - len(bar))
        label = printable(label)[:LABEL_COLUMNS].ljust(LABEL_COLUMNS)
        return f"  {label} |{before}{bold(bar, colour)}{after}| {remark}".rstrip()

    yield bold(f"Address space, {whole.start:#x} to {whole.end:#x}")
    inside = "-" * max(column(window.end - 1) - column(window.start) - 1, 0)
    origin = f"from {pair.source.name}" if pair.addressing is Addressing.RELATIVE else "of absolute addresses"
    label = f"{pair.addressing.capacity >> 30} GiB window"
    yield row(label, window.start, f"[{inside}]"[: COLUMNS - column(window.start)], "blue", printable(origin))
    for section, address, size, empty in _shown(reach, pair, whole):
        width = column(address + size - 1) - column(address) + 1
        if empty:
            yield row("(empty)", address, "." * width, None, size_text(size))
        else:
            mark, remark = ("=", ", large") if section.large else ("#", "")
            yield row(
                section.name, address, mark * width, COLOURS.get(section.content), size_text(size) + remark
            )


def _window(pair: Pair) -> Span:
    """What the tightest field can reach, in the direction of its target."""
    capacity, span = pair.addressing.capacity, pair.span
    if pair.tightest.value >= 0:
        return Span(span.start, span.start + capacity)
    return Span(max(min(span.end, ADDRESS_SPACE) - capacity, 0), max(span.end, capacity))


def _shown(reach: Reach, pair: Pair, whole: Span) -> list[Stretch]:
    """The ends of the tightest pair, the usual sections, and whatever is wide enough to see."""
    named = {pair.source.name, pair.target.name, ".text", ".rodata", ".data", ".bss"}

    def is_named(stretch: Stretch) -> bool:
        return not stretch.empty and stretch.section.name in named

    stretches = [
        s for s in reach.layout.stretches(whole) if is_named(s) or s.size * COLUMNS * 4 >= whole.size
    ]
    stretches.sort(key=lambda stretch: (not is_named(stretch), -stretch.size))
    return sorted(stretches[:MOST_ROWS], key=lambda stretch: stretch.address)
