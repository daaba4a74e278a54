"""The edits that add a suppression comment, and take one out."""

import re

from piclint.model.findings import Edit, Finding, Fix
from piclint.model.source import BOM, Files, SourceFile, Span
from piclint.project.comments import CommentedFile
from piclint.project.suppressions import MARK, directives, rule_list

_REST_OF_LINE = re.compile(r"[ \t]*(?P<backslash>\\?)(?:\r\n?|\n|\Z)")


def suppression_fix(finding: Finding, files: Files, whole_file: bool = False) -> Fix | None:
    """The edit that adds a comment for a finding. Raises `InputError` or `LimitError`."""
    if finding.place is None or finding.place.line is None:
        return None
    file = files.read(finding.place.path)
    source = CommentedFile(file)
    line = 1 if whole_file else source.free_line(min(finding.place.line, len(file.line_starts)))
    comment = source.syntax.template.format(f"{MARK} ignore{'-file' * whole_file}[{finding.rule}]")
    text = file.line(line)
    indent = text[: len(text) - len(text.lstrip(" \t"))]
    continuation = " \\" if source.is_continued(line - 1) else ""
    start = file.line_starts[line - 1]
    edit = Edit.of(Span(file, start, start), f"{indent}{comment}{continuation}{_line_end(file)}")
    return Fix(f"Suppress {finding.rule} {'in this file' if whole_file else 'here'}", True, (edit,))


def removal_fix(finding: Finding, files: Files) -> Fix | None:
    """The edit that takes out an unused suppression. Raises `InputError` or `LimitError`."""
    if finding.place is None:
        return None
    file = files.read(finding.place.path)
    for directive, comment in directives(CommentedFile(file)):
        names = rule_list(directive)
        for number, name in enumerate(names):
            if Span(file, *name.span()).place != finding.place:
                continue
            if number:
                extent: tuple[int, int] | None = names[number - 1].end(), name.end()
            elif names[1:]:
                extent = name.start(), names[1].start()
            else:
                extent = _whole_comment(file.text, directive, *comment)
            if extent:
                return Fix(f"Remove the suppression of {name[0]}", True, (Edit.of(Span(file, *extent), ""),))
    return None


def _whole_comment(text: str, directive: re.Match[str], start: int, end: int) -> tuple[int, int] | None:
    """With its line if it has one to itself. None if the comment says more than this and its reason."""
    says_more = re.search(r"\w", text[start : directive.start()]) or MARK in text[directive.end() : end]
    if says_more or directive.end() > end or re.search(r"[\r\n]", text[start:end]):
        return None
    before = text[:start].rstrip(" \t")
    rest = _REST_OF_LINE.match(text, end)
    if rest is None:  # code follows, and the comment may be all that parts it from the code before
        return (start, end + 1) if text[end] == " " and len(before) < start else None
    is_alone = before.removeprefix(BOM)[-1:] in ("", "\r", "\n")
    # Without its backslash, a line of its own may be what ends a macro.
    ends_macro = not rest["backslash"] and before.rstrip("\r\n").endswith("\\")
    return len(before), rest.end() if is_alone and not ends_macro else end


def _line_end(file: SourceFile) -> str:
    match = re.search(r"\r\n?|\n", file.text)
    return match[0] if match else "\n"
