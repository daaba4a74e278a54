"""Doubts that hold for a statement's edits as a whole, whichever strategy made them."""

import re
from collections.abc import Iterator

from piclint.analysis.others import Bridge
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.macros import (
    can_be_dropped,
    macros_in,
    open_register,
    quoting_macro,
    text_in_c,
    varying_binding,
)
from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.syntaxes import is_for_intel
from piclint.model.assembly import does_work
from piclint.model.source import Span
from piclint.model.statement import AssemblyFile
from piclint.model.traced import Origin


def vetoes(site: Site, changes: list[Change]) -> Iterator[str]:
    """Raises `CannotEdit` where not even an unsafe fix can be made."""
    if site.statement.holes or site.statement.unused:
        yield "part of the statement is not known"
    if not isinstance(site.statement, AssemblyFile):
        yield from _in_c(site, changes)
    if macro := open_register(site) or varying_binding(site):
        yield f"`{macro}` may stand for any register in another build"
    if name := _assembler_switch(site):
        yield f"`--defsym {name}` would take the assembler through other branches"
    if _has_unlisted_rounds(site):
        yield "a `.rept` has rounds that are not followed, since they are too many or not known"
    if site.listing.register_aliases:
        yield f"it is not known which register `{min(site.listing.register_aliases)}` stands for"
    if site.text.is_cut_short:
        yield "part of the unit was not read"
    yield from _dropped_macros(site, changes)


@once_per_site
def _has_unlisted_rounds(site: Site) -> bool:
    items = site.listing.items
    return any(does_work(items[at]) for rounds, more in site.listing.repeats if more for at in rounds)


@once_per_site
def _assembler_switch(site: Site) -> str | None:
    """A name that `.ifdef` tests, and that is no label and no mere guard against a second copy."""
    listing = site.listing
    for name in (name for name, marks in listing.attributes.items() if "tested" in marks):
        is_label = name.startswith(".L") or site.symbols.label(name) is not None
        text = site.statement.template.text
        is_guard = name in listing.assignments and len(re.findall(rf"\b{re.escape(name)}\b", text)) <= 2
        if not (is_label or is_guard):
            return name
    return None


def _in_c(site: Site, changes: list[Change]) -> Iterator[str]:
    if any(_takes_in(change.span, site.statement.keyword.origin) for change in changes):
        raise CannotEdit("a macro makes both the text to change and the statement itself")
    for label in site.statement.labels:
        if any(re.search(rf"(?<![\w\[.]){re.escape(label.text)}\b", change.text) for change in changes):
            raise CannotEdit(
                f"`{label.text}` is a label of C, which the assembler does not know by that name"
            )
    if site.others.interlace(Bridge.PREFIX):
        yield "a statement here ends with a prefix, and new code could part it from its instruction"
    if site.others.interlace(Bridge.BLOCK):
        yield "`.rept`, `.intel_syntax` or the like spans asm statements, and takes in what is put between"
    if is_for_intel(site) and any("$" in change.text for change in changes):
        yield "under -masm=intel, clang drops the `$` of an immediate"
    if macro := quoting_macro(site):
        yield f"`{macro}` may make a string of the statement"
    if macro := text_in_c(site, {change.anchor for change in changes}):
        yield f"C also uses `{macro}` as a string"


def _takes_in(span: Span, origin: Origin) -> bool:
    places = (origin.span, *(each.use for each in origin.expansions))
    return any(each.file is span.file and span.start <= each.start < span.end for each in places)


def _dropped_macros(site: Site, changes: list[Change]) -> Iterator[str]:
    """What a macro comes to in this build must not take its place."""
    written = set(re.findall(r"\w+", " ".join(change.text for change in changes)))
    for span in (change.span for change in changes):
        for name in macros_in(site, span):
            if name not in written and not can_be_dropped(site, name, span.file.path):
                yield f"`{name}` may stand for something else in another build"
