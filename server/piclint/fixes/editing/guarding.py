"""Keeps code as it was for other targets, and gives one an edited copy under `#ifdef`."""

import re
from collections.abc import Sequence

from piclint.analysis.site import Site
from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.source import (
    blanked,
    code_of,
    conditionals_in,
    definition_of,
    hosts,
    line_before,
    line_break,
)
from piclint.model.source import SourceFile, Span
from piclint.model.statement import Form, Statement
from piclint.model.traced import Spelling
from piclint.targets import TARGETS

_TEMPLATE_LINE = re.compile(r'\s*"(?:[\s"]|\w+\b(?!\s*\()|\w+\([^()]*\))*')


def guarded(site: Site, changes: Sequence[Change], further: list[str]) -> list[Change] | None:
    """None where the text does not allow it, or no other target could read it."""
    target = site.target
    if not changes or all(
        other is target or other.words.isdisjoint(target.words) for other in TARGETS.values()
    ):
        return None
    macro = f"__{target.name.replace('-', '_')}__"
    tests = " && ".join(f"defined({each})" for each in (macro, *further))
    directive = f"#if {tests}" if further else f"#ifdef {macro}"
    if definition := _only_definition(changes):
        return _around(definition, directive, changes)
    lines = {(change.span.file, change.span.place.line) for change in changes}
    if site.statement.form is not Form.FILE and len(lines) == 1 and not site.statement.origin.expansions:
        file, start, _ = changes[0].span
        is_plain = all(
            c.anchor.inside is None and c.anchor.spelling is not Spelling.RAW_STRING for c in changes
        )
        if is_plain and is_template_line(changes[0].span):
            return _around(_line_at(file, start), directive, changes)
    if site.statement.form is not Form.FILE:
        return _statement(site.statement, directive, changes)
    is_preprocessed = site.statement.origin.span.file.path.endswith((".S", ".sx"))
    return _lines(directive, changes) if is_preprocessed else None


def _line_at(file: SourceFile, offset: int) -> Span:
    start = offset - len(line_before(file, offset))
    return Span(file, start, start + len(file.line(file.position(offset)[0])))


def is_template_line(place: Span) -> bool:
    """Whether its line holds only strings and macros, and is no part of a macro's use or definition."""
    line = _line_at(place.file, place.start)
    code = code_of(place.file)
    earlier = code[code.rfind("asm", 0, line.start) : line.start]
    is_outermost = earlier.count("(") - earlier.count(")") == 1 and not earlier.rstrip().endswith("\\")
    is_whole = line.text.count("/*") == line.text.count("*/")
    return is_outermost and is_whole and _TEMPLATE_LINE.fullmatch(code, line.start, line.end) is not None


def _only_definition(changes: Sequence[Change]) -> Span | None:
    """The lines of the one `#define` that all the changes are in."""
    host = next(hosts(changes[0].anchor), None)
    if host is None or host.definition is None or definition_of(host) is None:
        return None
    file, name, _ = host.definition
    body = re.compile(r"(?:\\\r?\n|[^\r\n])*").match(file.text, name)
    span = Span(file, name - len(line_before(file, name)), body.end() if body else name)
    is_within = all(c.span.file is file and span.start <= c.span.start <= span.end for c in changes)
    return span if is_within and span.text.count("/*") == span.text.count("*/") else None


def _around(span: Span, directive: str, changes: Sequence[Change]) -> list[Change]:
    """Whole lines. Whoever reads any of the changes reads the guard."""
    ending = line_break(span.file, span.start)
    # Changes that differ only in their anchors come from several readings of one line.
    copy = _edited(span, [change._replace(anchor=changes[0].anchor) for change in changes])
    text = ending.join([directive, copy, "#else", span.text, "#endif"])
    return [Change(span, text, change.anchor) for change in changes]


def _edited(span: Span, changes: Sequence[Change]) -> str:
    copy = span.text
    for (_, start, end), text, _ in reversed(sorted(dict.fromkeys(changes), key=lambda c: c.span[1:])):  # noqa: C413
        copy = copy[: start - span.start] + text + copy[end - span.start :]
    return copy


def _lines(directive: str, changes: Sequence[Change]) -> list[Change] | None:
    """Of an assembly file, from the first that changes to the last."""
    file = changes[0].span.file
    first, last = min(c.span.start for c in changes), max(c.span.end for c in changes)
    rest = re.compile(r"[^\r\n]*").match(file.text, last)
    span = Span(file, first - len(line_before(file, first)), rest.end() if rest else last)
    is_in_macro = any(c.span.file is not file or any(map(definition_of, hosts(c.anchor))) for c in changes)
    is_in_comment = span.text.count("/*") != span.text.count("*/")
    is_continued = file.text[: span.start].rstrip().endswith("\\") or span.text.endswith("\\")
    if (
        is_in_macro
        or is_in_comment
        or is_continued
        or conditionals_in(span)
        or not file.path.endswith((".S", ".sx", ".h"))
    ):
        return None
    return _around(span, directive, changes)


def _statement(statement: Statement, directive: str, changes: Sequence[Change]) -> list[Change] | None:
    keyword, close = statement.origin, statement.punctuation[-1].origin_at(0)
    file, start, _ = keyword.span
    if keyword.expansions or close.expansions or close.span.file is not file:
        return None
    semicolon = re.compile(r"\s*;").match(code_of(file), close.span.end)
    is_inside = all(c.span.file is file and start <= c.span.start <= close.span.end for c in changes)
    if semicolon is None or not is_inside or conditionals_in(Span(file, start, close.span.end)):
        return None
    copy = _edited(Span(file, start, semicolon.end()), changes)
    lead, ending = line_before(file, start), line_break(file, start)
    opening = ending.join([directive, blanked(lead) + copy, "#else", ""])
    if lead.strip():
        opening = ending + opening + blanked(lead)
        place = Span(file, start - len(lead) + len(lead.rstrip()), start)
    else:
        place = Span(file, start - len(lead), start - len(lead))
    # After a comment on the same line, but before further code.
    rest = re.compile(r"[^\r\n]*").match(file.text, semicolon.end())
    trailing = rest[0] if rest else ""
    has_code = bool(code_of(file)[semicolon.end() :][: len(trailing)].strip())
    is_last = not has_code and trailing.count("/*") == trailing.count("*/")
    end = semicolon.end() + len(trailing) * is_last
    closing = ending + "#endif" + ending * (not is_last)
    return [Change(place, opening, keyword), Change(Span(file, end, end), closing, close)]
