"""What the text around an edit looks like: its line, its `#if` branch, and the macros that spell it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from piclint.model.brackets import arguments, closing
from piclint.model.source import SourceFile, Span
from piclint.model.traced import Expansion, Origin
from piclint.preprocessor.tokens import masked, plain_lines

KEPT_FILES = 16

_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|el|endif)(?:\\ ?\n|.)*", re.MULTILINE)
_INCLUDE_GUARD = re.compile(r"\s*#\s*(?:ifndef\s+|if\s*!\s*defined\W*)(\w+)\W*#\s*define\s+\1\b")
_DEFINITION = re.compile(r"(?:\(([^)]*)\))?((?:\\\r?\n|.)*)")
_NAMES_MACRO = re.compile(r"\s*#\s*(define|undef|ifn?def)\s*$|.*defined\W*$")
_WORD_NEXT = re.compile(r"\s*\w")
_ONLY_QUOTES = re.compile(r'(?:""|[\s\\])*(?:#\s*\w+|\w+\(\s*\w+\s*\))(?:""|[\s\\])*')


class CannotEdit(Exception):
    """The strategy does not serve here. The message completes "no safe fix: ..."."""


@lru_cache(maxsize=KEPT_FILES)
def code_of(file: SourceFile) -> str:
    """The file's text with its comments blanked, and its literals filled with quotes."""
    return masked(plain_lines(file.text))


def line_before(file: SourceFile, offset: int) -> str:
    return file.text[file.line_starts[file.position(offset)[0] - 1] : offset]


def line_break(file: SourceFile, offset: int, in_macro: bool = False) -> str:
    """The ending of the line at an offset, or of the one before if this is the last."""
    starts = file.line_starts
    end = starts[min(file.position(offset)[0], len(starts) - 1)]
    return " \\" * in_macro + ("\r\n" if file.text[max(end - 2, 0) : end] == "\r\n" else "\n")


def blanked(text: str) -> str:
    """Indentation as wide as the text."""
    return re.sub(r"[^\t]", " ", text)


@lru_cache(maxsize=KEPT_FILES)
def _branches(file: SourceFile) -> tuple[list[int], list[tuple[Span, ...]]]:
    code = code_of(file)
    guard = _INCLUDE_GUARD.match(code)
    starts = [0]
    stacks: list[tuple[Span, ...]] = [()]
    for directive in _CONDITIONAL.finditer(code, guard.end() if guard else 0):
        outer = stacks[-1] if directive[1] == "if" else stacks[-1][:-1]
        starts.append(directive.start())
        stacks.append(outer if directive[1] == "endif" else (*outer, Span(file, *directive.span())))
    return starts, stacks


def branch_at(span: Span) -> tuple[Span, ...]:
    """The `#if`, `#elif` and `#else` lines that enclose a place, the outermost first."""
    starts, stacks = _branches(span.file)
    return stacks[bisect_right(starts, span.start) - 1]


def conditionals_in(span: Span) -> bool:
    starts, _ = _branches(span.file)
    return bisect_right(starts, span.start) != bisect_right(starts, span.end)


class Definition(NamedTuple):
    parameters: tuple[str, ...] | None
    body: str


def definition_of(expansion: Expansion) -> Definition | None:
    """None for an assembler macro, or one from the command line."""
    return expansion.definition and _defined_at(expansion.definition)


@lru_cache(maxsize=256)
def _defined_at(name: Span) -> Definition | None:
    if "define" not in line_before(name.file, name.start):
        return None
    match = _DEFINITION.match(name.file.text, name.end)
    assert match is not None  # every part of the pattern may be empty
    names = re.findall(r"\w+", re.sub(r"(?<![\w.])\.\.\.", "__VA_ARGS__", match[1] or ""))
    return Definition(None if match[1] is None else tuple(names), match[2])


def only_quotes(expansion: Expansion) -> bool:
    """Whether a macro does nothing but make a string of its argument, in every build."""
    definition = definition_of(expansion)
    if definition is None or expansion.definition is None or not definition.parameters:
        return False
    return _ONLY_QUOTES.fullmatch(definition.body) is not None and not branch_at(expansion.definition)


def hosts(origin: Origin) -> Iterator[Expansion]:
    """The macro whose body spells some text, then the one whose body spells that macro's name, and so on."""
    inside = origin.inside
    for expansion in origin.expansions:
        if expansion.macro == inside:
            yield expansion
            inside = expansion.inside


def arguments_of(origin: Origin) -> dict[str, str]:
    """What each parameter stands for, in the macro whose body spells some text."""
    values: dict[str, str] = {}
    for host in reversed(list(hosts(origin))):
        definition = definition_of(host)
        given = [values.get(argument, argument) for argument in _split_arguments(host.use)]
        values = dict(zip((definition and definition.parameters) or (), given, strict=False))
    return values


def _split_arguments(use: Span) -> list[str]:
    code, text = code_of(use.file)[use.start : use.end], use.text
    spans = arguments(code, code.index("(")) if "(" in code else ()
    return [text[start:end].strip(" \t\r\n\\") for start, end in spans]


def times_quoted(origin: Origin) -> int | None:
    """How many strings are made of a macro's argument. None if the argument is put to any other use."""
    definitions = {expansion.macro: definition_of(expansion) for expansion in origin.expansions}

    def at(code: str, offset: int, depth: int) -> int | None:
        macro, position = _enclosing_call(code, offset)
        definition = definitions.get(macro)
        if definition is None or not definition.parameters or depth > len(definitions):
            return None
        parameter = definition.parameters[min(position, len(definition.parameters) - 1)]
        body = masked(plain_lines(definition.body)).replace("\\", " ")
        counts = []
        for use in re.finditer(rf"(?<![\w#])(#\s*)?{parameter}\b|(?<=##){parameter}\b", body):
            # A macro beside it may be a prefix or a suffix that is empty only in this build.
            is_alone = not (re.search(r"\w\s*$", body[: use.start()]) or _WORD_NEXT.match(body, use.end()))
            counts.append((1 if is_alone else None) if use[1] else at(body, use.start(), depth + 1))
        return None if None in counts else sum(filter(None, counts))

    uses = [e.use for e in origin.expansions if e.use.file is origin.span.file]
    around = [use for use in uses if use.start < origin.span.start < use.end]
    if not around:
        return None
    use = min(around, key=lambda use: use.end - use.start)
    return at(code_of(use.file)[use.start : use.end], origin.span.start - use.start, 0)


def _enclosing_call(code: str, offset: int) -> tuple[str, int]:
    """The name before the outermost parenthesis that is open at an offset, and the argument's position."""
    for call in re.finditer(r"(\w+)\s*\(", code[:offset]):
        # The statement's own parenthesis may be open too.
        if call[1].strip("_") not in ("asm", "volatile", "goto") and closing(code, call.end() - 1) >= offset:
            return call[1], sum(end < offset for _, end in arguments(code, call.end() - 1))
    return "", 0


@lru_cache(maxsize=256)
def mentions(file: SourceFile, macro: str) -> list[int]:
    """Where a file uses a macro, in any branch of any conditional."""
    found = (match.start() for match in re.finditer(rf"\b{re.escape(macro)}\b", code_of(file)))
    return [offset for offset in found if not _NAMES_MACRO.match(line_before(file, offset))]
