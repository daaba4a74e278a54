"""An asm statement as its text shows it, whole or half typed. No macro is expanded, so this takes no time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

TEMPLATE, OUTPUTS, INPUTS, CLOBBERS, LABELS = range(5)

_STRING = r'"(?:\\[\s\S]|[^"\\\n])*"?'
_INERT = rf"/\*[\s\S]*?(?:\*/|\Z)|//[^\n]*|{_STRING}|'(?:\\.|[^'\\\n])*'"
_KEYWORD = r"\b(?P<keyword>_{0,2}asm_{0,2})\b(?:[\s\\]*\b\w+\b){0,3}?[\s\\]*\("
_STARTS = re.compile(rf"{_INERT}|{_KEYWORD}|(?P<brace>[{{}}])")
_TOKEN = re.compile(rf"{_INERT}|(?m:^[ \t]*#(?:\\\r?\n|.)*)|\w+|[^\s\\]")
_PLACEHOLDER = re.compile(r"%%|%(?:cc|[a-zA-Z])?(?:(?P<number>\d{1,3})|\[(?P<name>\w*)\])")
_LABEL = re.compile(r"(?:(?<![\w.%$\[\\])|(?<=\\[nt]))(?P<name>[\w.]+(?:%=)?)(?P<colon>:)?")


class Piece(NamedTuple):
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_string(self) -> bool:
        return self.text[0] == '"'

    @property
    def inside(self) -> "Piece":
        """A string's text. One that is being typed may have no closing quote."""
        is_closed = len(self.text) > 1 and re.search(r'(?<!\\)(\\\\)*"$', self.text[1:]) is not None
        return Piece(self.start + 1, self.text[1 : len(self.text) - is_closed])

    def holds(self, offset: int) -> bool:
        return self.start <= offset <= self.end


class Entry(NamedTuple):
    """An operand, or a label of `asm goto`."""

    number: int
    start: int
    name: Piece | None
    constraint: Piece | None  # the inside of its string; None for a label
    expression: str


class Use(NamedTuple):
    """Where the template or a constraint names an entry: the number or the name alone."""

    piece: Piece
    entry: Entry | None
    end: int  # of the whole placeholder


@dataclass
class Sketch:
    text: str  # of the file
    start: int
    is_in_function: bool
    sections: list[list[Piece]] = field(default_factory=lambda: [[]])
    openings: list[int] = field(default_factory=list)  # after the parenthesis, and after each colon
    end: int = 0  # at its closing parenthesis, or wherever it breaks off
    is_closed: bool = False

    @property
    def is_extended(self) -> bool:
        return len(self.sections) > 1

    @property
    def strings(self) -> list[Piece]:
        """The template's own."""
        return [each.inside for each in self.sections[TEMPLATE] if each.is_string]

    @property
    def has_macros(self) -> bool:
        """Whether part of the template is spelt elsewhere, or under `#if`."""
        return not all(each.is_string for each in self.sections[TEMPLATE])

    def section_at(self, offset: int) -> int:
        return sum(opening <= offset for opening in self.openings) - 1

    def string_at(self, offset: int) -> Piece | None:
        strings = (each.inside for section in self.sections for each in section if each.is_string)
        return next((each for each in strings if each.holds(offset)), None)

    def lists(self, section: int) -> list[list[Piece]]:
        """Its entries' pieces."""
        entries: list[list[Piece]] = [[]]
        depth = 0
        for piece in self.sections[section] if section < len(self.sections) else ():
            depth += (piece.text in "([{") - (piece.text in ")]}")
            if piece.text == "," and depth == 0:
                entries.append([])
            else:
                entries[-1].append(piece)
        return [entry for entry in entries if entry]

    @cached_property
    def entries(self) -> list[Entry]:
        """As far as their numbers are certain: a macro or an `#if` may stand for any count."""
        found: list[Entry] = []
        for pieces in (*self.lists(OUTPUTS), *self.lists(INPUTS)):
            name = pieces[1] if [each.text for each in pieces[:3:2]] == ["[", "]"] else None
            rest = pieces[3:] if name else pieces
            if (
                not rest
                or not rest[0].is_string
                or any(each.text.lstrip()[0] == "#" and each.text[1:] for each in rest)
            ):
                return found
            last = _closing(rest[1:])
            expression = self.text[rest[1].end : last.start] if last else ""
            found.append(
                Entry(len(found), pieces[0].start, name, rest[0].inside, " ".join(expression.split()))
            )
            if last and last is not rest[-1]:
                return found
        first = len(found) + sum(bool(each.constraint and "+" in each.constraint.text) for each in found)
        labels = (pieces[0] for pieces in self.lists(LABELS))
        return found + [
            Entry(number, each.start, each, None, each.text) for number, each in enumerate(labels, first)
        ]

    @cached_property
    def uses(self) -> list[Use]:
        by_key = {str(each.number): each for each in self.entries}
        by_key |= {each.name.text: each for each in self.entries if each.name}
        found = []
        for string in self.strings if self.is_extended else ():
            for match in (each for each in _PLACEHOLDER.finditer(string.text) if each.lastgroup):
                piece = Piece(string.start + match.start(str(match.lastgroup)), match[str(match.lastgroup)])
                found.append(Use(piece, by_key.get(piece.text), string.start + match.end()))
        for constraint in filter(None, (each.constraint for each in self.entries)):
            if tie := re.fullmatch(r"%?(?:(\d+)|\[(\w+)\])", constraint.text):
                piece = Piece(constraint.start + tie.start(tie.lastindex or 0), tie[tie.lastindex or 0])
                found.append(Use(piece, by_key.get(piece.text), constraint.end))
        return found

    @cached_property
    def labels(self) -> list[list[Piece]]:
        """The template's own, each with its definition first. Of `1b`, only the number counts."""
        words = [
            (Piece(string.start + match.start(), match["name"]), bool(match["colon"]))
            for string in self.strings
            for match in _LABEL.finditer(string.text)
        ]
        groups = {piece: [piece] for piece, is_defined in words if is_defined}
        for piece, is_defined in words:
            numeric = re.fullmatch(r"(\d+)([bf])", piece.text)
            alike = [each for each in groups if each.text == (numeric[1] if numeric else piece.text)]
            if numeric and numeric[2] == "b":
                alike = [each for each in alike if each.start < piece.start][-1:]
            elif numeric:
                alike = [each for each in alike if each.start > piece.start]
            if alike and not is_defined and not piece.text.isdigit() and not self._is_mnemonic(piece):
                groups[alike[0]].append(piece._replace(text=alike[0].text))
        return list(groups.values())

    def _is_mnemonic(self, word: Piece) -> bool:
        return self.text[self.start : word.start].rstrip(" \t").endswith(('"', ";", ":", "\\n", "\\t"))


def _closing(pieces: list[Piece]) -> Piece | None:
    """The parenthesis that closes the first piece."""
    depth = 0
    for piece in pieces if pieces and pieces[0].text == "(" else ():
        depth += (piece.text == "(") - (piece.text == ")")
        if depth == 0:
            return piece
    return None


def sketches(text: str, first: int, last: int) -> Iterator[Sketch]:
    """Those that reach into a stretch of a C or C++ file."""
    blocks: list[bool] = []  # whether each is a function's, or within one
    earlier: Sketch | None = None
    for match in _STARTS.finditer(text):
        if match.start() > last:
            break
        if match["brace"] == "{":
            blocks.append(
                re.search(
                    r'(extern\s*"C"|namespace[\s\w:]*)\s*$', text[max(match.start() - 60, 0) : match.start()]
                )
                is None
            )
        elif match["brace"]:
            del blocks[-1:]
        elif match["keyword"]:
            is_macro = re.search(
                r"#\s*define\b(\\\r?\n|.)*\Z", text[max(match.start() - 200, 0) : match.start()]
            )
            sketch = Sketch(text, match.start(), any(blocks) or is_macro is not None, openings=[match.end()])
            if match.start() >= first:
                yield from _reaching(earlier, first)
                earlier = None
                yield _filled(sketch)
            else:
                earlier = sketch
    yield from _reaching(earlier, first)


def _reaching(sketch: Sketch | None, offset: int) -> list[Sketch]:
    return [sketch] if sketch and _filled(sketch).end >= offset else []


def sketch_at(text: str, offset: int) -> Sketch | None:
    return next((each for each in sketches(text, offset, offset) if each.start <= offset), None)


def _filled(sketch: Sketch) -> Sketch:
    depth, sketch.end = 0, len(sketch.text)
    for match in _TOKEN.finditer(sketch.text, sketch.openings[0]):
        token = match[0]
        if depth == 0 and token in (")", ";", "}"):
            sketch.end, sketch.is_closed = match.start(), token == ")"
            break
        if depth == 0 and token == ":" and len(sketch.sections) <= LABELS:
            sketch.sections.append([])
            sketch.openings.append(match.end())
        elif not token.startswith(("/*", "//")):
            depth += (token in "([{") - (token in ")]}")
            sketch.sections[-1].append(Piece(match.start(), token))
    return sketch
