"""Keeps a statement as it was for some builds, and gives the others an edited copy."""

import re
from collections.abc import Sequence

from piclint.fixes.editing.respelling import Change
from piclint.fixes.editing.source import (
    CannotEdit,
    blanked,
    code_of,
    conditionals_in,
    line_before,
    line_break,
)
from piclint.model.source import Span
from piclint.model.statement import Statement


def can_be_guarded(statement: Statement) -> bool:
    first, last = statement.origin, statement.punctuation[-1].origin_at(0)
    is_plain = not (first.expansions or last.expansions) and first.span.file is last.span.file
    return is_plain and not conditionals_in(first.span._replace(end=last.span.end))


def guarded(statement: Statement, directive: str, changes: Sequence[Change]) -> list[Change]:
    keyword, close = statement.origin, statement.punctuation[-1].origin_at(0)
    file, start, _ = keyword.span
    semicolon = re.compile(r"\s*;").match(code_of(file), close.span.end)
    is_inside = all(c.span.file is file and start <= c.span.start <= close.span.end for c in changes)
    if semicolon is None or not is_inside:
        raise CannotEdit("a macro spells part of the statement")
    copy = file.text[start : semicolon.end()]
    for span, text, _ in reversed(sorted(changes, key=lambda change: change.span[1:])):  # noqa: C413
        copy = copy[: span.start - start] + text + copy[span.end - start :]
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
