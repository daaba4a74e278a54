"""Headroom from the layout alone: assumes that small code may refer to any byte of a small section."""

from collections.abc import Iterator

from piclint.model.layout import Content, Layout, Section
from piclint.model.reach import ADDRESS_SPACE, Addressing, Field, Pair

ADDRESSED = (Content.CODE, Content.CONSTANTS, Content.DATA)
# With more code sections than this, only the outermost are paired: they are the tightest.
MOST_SOURCES = 8


def estimate_pairs(layout: Layout) -> Iterator[Pair]:
    small = [section for section in layout.sections if not section.large and section.content in ADDRESSED]
    code = [section for section in small if section.content is Content.CODE and "plt" not in section.name]
    # .init and .fini hold a few instructions of the C library's, which touch only the GOT.
    code = [section for section in code if section.name not in (".init", ".fini")]
    if len(code) > MOST_SOURCES:
        code = [code[0], code[-1]]
    for source in code:
        yield from (farthest(source, target) for target in small)
    if code and layout.fixed:
        yield from (_absolute(code[0], target) for target in small[-1:])
    if constants := layout.named(".rodata"):  # jump tables
        yield from (farthest(constants, target) for target in code)


def estimate_unwind_pairs(layout: Layout) -> Iterator[Pair]:
    """For a map, which does not show the tables themselves."""
    code = [section for section in layout.sections if section.content is Content.CODE]
    for source in filter(None, map(layout.named, (".eh_frame", ".eh_frame_hdr"))):
        yield from (farthest(source, target) for target in dict.fromkeys(code[:1] + code[-1:]))
    if (tables := layout.named(".gcc_except_table")) and (data := layout.named(".data")):
        yield farthest(tables, data)


def farthest(source: Section, target: Section) -> Pair:
    forward = Field(source.address, target.end - 1, target.end - 1 - source.address)
    backward = Field(source.end - 1, target.address, target.address - source.end + 1)
    field = min(forward, backward, key=lambda field: Addressing.RELATIVE.headroom(field.value))
    return Pair(source, target, Addressing.RELATIVE, field, exact=False)


def _absolute(source: Section, target: Section) -> Pair:
    last = target.end - 1
    value = last - ADDRESS_SPACE if last >= ADDRESS_SPACE // 2 else last
    return Pair(source, target, Addressing.SIGNED, Field(source.address, last, value), exact=False)
