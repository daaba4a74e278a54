"""Refactorings of one statement: numbered operands to named ones, and basic asm to extended."""

import re
from collections.abc import Iterator
from itertools import chain, count

from piclint.lsp.operands import Edits, naming
from piclint.lsp.sketches import INPUTS, Piece, Sketch


def refactorings(sketch: Sketch, has_dialects: bool) -> Iterator[tuple[str, Edits]]:
    if edits := _with_names(sketch):
        yield "Name the operands", edits
    if can_be_extended(sketch) and not sketch.is_extended:
        yield "Convert to extended asm", [*escapes(sketch, has_dialects), (end_of(sketch), ' : : : "memory"')]


def _with_names(sketch: Sketch) -> Edits:
    """No number moves, so a macro that has one stays right."""
    taken = {each.name.text for each in sketch.entries if each.name}
    # The preprocessor would replace the name in the list, and not in the template.
    for name, parameters in re.findall(r"#\s*define\s+(\w+)(\([^)]*\))?", sketch.text):
        taken.update([name, *re.findall(r"\w+", parameters)])
    edits: Edits = []
    for entry in (each for each in sketch.entries if each.constraint and sketch.is_closed):
        is_used = any(use.entry == entry and use.piece.text.isdigit() for use in sketch.uses)
        stem = _name_for(entry.expression)
        names = chain([stem], (f"{stem}{number}" for number in count(2)))
        name = entry.name.text if entry.name else next(each for each in names if each not in taken)
        edits += [each for each in naming(sketch, entry, name) if each[0].text != each[1]] if is_used else []
        taken.update([name] * is_used)
    return edits


def _name_for(expression: str) -> str:
    """The last member, or else the first variable. A name in capitals may be a header's macro."""
    plain = re.sub(r"\([\w\s*]+\)\s*(?=[\w(&*])|\[[^]]*\]", " ", expression)
    words: list[str] = re.findall(r"(?:->|\.)\s*([A-Za-z_]\w*)", plain)[-1:] or re.findall(
        r"\b[A-Za-z_]\w*", plain
    )
    return words[0].lower() if words else "value"


def can_be_extended(sketch: Sketch) -> bool:
    """Whether it has operand lists, or may be given some. A naked function may have none."""
    head = sketch.text[sketch.text.rfind("\n}", 0, sketch.start) + 1 : sketch.start]
    is_plain = sketch.is_closed and not sketch.has_macros and "naked" not in head
    return sketch.is_extended or (sketch.is_in_function and is_plain and bool(sketch.strings))


def escapes(sketch: Sketch, has_dialects: bool) -> Edits:
    """For the characters that are special only in extended asm."""
    special = re.compile(r"[%{|}]" if has_dialects else "%")
    return [(Piece(s.start + m.start(), ""), "%") for s in sketch.strings for m in special.finditer(s.text)]


def end_of(sketch: Sketch, section: int = -1) -> Piece:
    """After the last piece of a list, or of all."""
    pieces = sketch.sections[section]
    return Piece(pieces[-1].end if pieces else sketch.openings[section], "")


def with_input(sketch: Sketch, operand: str, clobbers_memory: bool) -> Edits:
    """A further input moves no operand's number."""
    has_memory = any(each.text == '"memory"' for section in sketch.sections[INPUTS + 1 :] for each in section)
    additions = [[], [operand], ['"memory"'] * (clobbers_memory and not has_memory)]
    edits: Edits = []
    for section, entries in enumerate(additions[: len(sketch.sections) - 1], 1):
        edits += [
            (
                end_of(sketch, section),
                ", " * bool(sketch.sections[section]) + " " * (not sketch.sections[section]) + each,
            )
            for each in entries
        ]
    missing = additions[len(sketch.sections) - 1 :]
    while missing and not missing[-1]:
        missing.pop()
    tail = "".join(" :" + "".join(f" {each}" for each in entries) for entries in missing)
    if edits and tail:  # both stand at the statement's end
        return [*edits[:-1], (edits[-1][0], edits[-1][1] + tail)]
    return edits or [(end_of(sketch), tail)]
