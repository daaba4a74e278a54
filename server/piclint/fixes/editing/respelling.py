"""From a change to the characters of a template, to the change in the source that brings it about."""

import re
from typing import NamedTuple

from piclint.fixes.editing.source import (
    CannotEdit,
    blanked,
    code_of,
    definition_of,
    hosts,
    line_before,
    line_break,
    only_quotes,
    times_quoted,
)
from piclint.model.source import Span
from piclint.model.traced import Expansion, Origin, Spelling, Traced

_SCATTERED = "macros put its text together from pieces"
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"})
_COMMENT = re.compile(r"[ \t;]*(/\*((?!\*/).)*\*/[ \t]*|(#|//|@\s)[^\r\n]*)?(?=\r?\n)")
_PARENTHESISED = re.compile(r"\([^()]*\)")


class Change(NamedTuple):
    span: Span
    text: str
    # A character of the statement that is spelt next to the change. Whoever reads it reads the change too.
    anchor: Origin


def replaced(
    whole: Traced, start: int, end: int, text: str, name: str | None = None, in_arguments: bool = True
) -> Change:
    """`name` is a symbol that the old and the new text both hold, and that a macro's parameter may spell.

    Without `in_arguments`, a macro's stringified argument stays as it is, and its body is edited.
    """
    first, last = whole.origin_at(start), whole.origin_at(end - 1)
    before = _before(whole, start)
    after = whole.origin_at(end) if end < len(whole.text) else None
    opening, closing = _within(first, before, after), _within(last, before, after)
    span = first.span._replace(end=last.span.end)
    in_one_piece = first[1:] == last[1:] and _same_words(span.text, whole.text[start:end])
    in_one_piece &= in_arguments or first.spelling is not Spelling.STRINGIFIED
    if in_one_piece and all(map(only_quotes, opening)) and _can_hold(whole, first, text):
        if first.spelling is not Spelling.STRING:
            return Change(span, text, first)
        opening = closing = []
    if first.spelling is Spelling.PLAIN:
        return _around_macros(first, opening, last, closing, text)
    left, right = _Edge.of(first, opening), _Edge.of(last, closing)
    change = _between(left.widened(before, right, after), right.widened(after, left, before), text)
    return _with_parameter(change, first, name if name and name in text else None)


def within_literal(old: Traced, text: str) -> Change:
    """For a constraint or a clobber. With no neighbours, it cannot show which macros make it alone."""
    first, last = old.origin_at(0), old.origin_at(len(old.text) - 1)
    span = first.span._replace(end=last.span.end)
    if first.spelling is not Spelling.STRING or first[1:] != last[1:] or span.text != old.text:
        raise CannotEdit(_SCATTERED)
    return Change(span, text, first)


def inserted(whole: Traced, index: int, text: str) -> Change:
    """Text that belongs with the character before `index`."""
    previous = whole.origin_at(index - 1)
    following = whole.origin_at(index) if index < len(whole.text) else None
    ending = _within(previous, following)
    is_argument = previous.spelling is Spelling.STRINGIFIED and all(map(only_quotes, ending))
    is_literal = previous.spelling in (Spelling.STRING, Spelling.RAW_STRING)
    is_passed_in = following is not None and _is_argument(previous) and not _is_argument(following)
    if is_literal and (ending or is_passed_in) and following and following.spelling is Spelling.STRING:
        return _in_front(
            following, _escaped(text, following)
        )  # the macro may have other uses and definitions
    if is_literal or (is_argument and _can_hold(whole, previous, text)):
        return _behind(previous, _escaped(text, previous))
    if following is not None and following.spelling is Spelling.STRING:
        return _in_front(following, _escaped(text, following))
    if previous.spelling is not Spelling.PLAIN:
        raise CannotEdit(_SCATTERED)
    if ending and ending[-1].inside == previous.inside and _is_whole(ending[-1]):
        return Change(_at(ending[-1].use, end=True), text, previous)
    return _behind(previous, text)


def in_front_of_macros(whole: Traced, index: int, text: str) -> Change:
    """In an assembly file: text in front of a character, and outside any macro that starts with it."""
    origin = whole.origin_at(index)
    opening = _within(origin, _before(whole, index))
    if not opening:
        return _in_front(origin, text)
    use, outer = opening[-1], origin.expansions[origin.expansions.index(opening[-1]) + 1 :]
    return _in_front(Origin(use.use._replace(end=use.use.start + 1), Spelling.PLAIN, outer, use.inside), text)


def styled(line: str, old: Traced) -> str:
    """A new instruction, with the case and the spacing of an old one."""
    first, last = old.origin_at(0), old.origin_at(len(old.text) - 1)
    is_spelt = (
        first.spelling is Spelling.PLAIN and first[1:] == last[1:] and first.span.start <= last.span.start
    )
    model = first.span._replace(end=last.span.end).text if is_spelt else old.text
    mnemonic, _, arguments = line.partition(" ")
    if not mnemonic.isalnum():
        return line
    arguments = (
        arguments.replace(", ", ",") if re.search(r",\S[^()]*$", model) and ", " not in model else arguments
    )
    column = re.match(r"\w+  +", model)
    gap = "\t" if re.match(r"\w+\t", model) else " " * max(column.end() - len(mnemonic) if column else 1, 1)
    return f"{mnemonic.upper() if model.split()[0].isupper() else mnemonic}{gap}{arguments}".rstrip()


def lines_before(whole: Traced, index: int, lines: list[str]) -> Change:
    """Further assembler statements in front of the one that starts at `index`, laid out as it is."""
    origin = whole.origin_at(index)
    file, offset, _ = origin.span
    lead = line_before(file, offset)
    if origin.spelling in (Spelling.PLAIN, Spelling.RAW_STRING):
        if not _has_own_line(origin):
            return _in_front(origin, "".join(f"{line}; " for line in lines))
        # A label may stand at the margin, where no instruction does.
        indent = blanked(lead) or "\t"
        text = "".join(indent + line + line_break(file, offset) for line in lines) + blanked(lead)
        return _in_front(origin, text.removeprefix(blanked(lead)))
    if origin.spelling is not Spelling.STRING:
        previous = whole.origin_at(index - 1) if index else origin
        if previous.spelling is not Spelling.STRING:
            raise CannotEdit(_SCATTERED)
        return _behind(previous, _escaped("; ".join(lines) + "; ", previous))
    separator = "; "
    opened = re.fullmatch(r'([^"#]*)("(?:[ \t]|\\t)*)', lead)
    if opened and not _is_argument(origin):
        ending = line_break(file, offset, origin.inside is not None)
        separator = f'\\n\\t"{ending}{blanked(opened[1])}{opened[2]}'
    return _in_front(origin, "".join(_escaped(line, origin) + separator for line in lines))


def lines_after(whole: Traced, index: int, lines: list[str]) -> Change:
    """Further assembler statements behind the one that ends at `index`."""
    last = whole.origin_at(index - 1)
    following = whole.origin_at(index) if index < len(whole.text) else None
    # A macro that spells the last argument is no place for them.
    ending = [each for each in _within(last, following) if definition_of(each)]
    if last.spelling is Spelling.PLAIN and ending and ending[-1].inside is None and _is_whole(ending[-1]):
        last = Origin(ending[-1].use._replace(start=ending[-1].use.end - 1))
    if last.spelling not in (Spelling.PLAIN, Spelling.RAW_STRING) or not _has_own_line(last):
        return inserted(whole, index, "".join(f"; {line}" for line in lines))
    file, start, end = last.span
    lead = line_before(file, start)
    separator = line_break(file, start) + (_indent_of(lead) or "\t")
    comment = _COMMENT.match(file.text, end) if last.spelling is Spelling.PLAIN else None
    end = comment.end() if comment else end  # it stays on its line
    return Change(Span(file, end, end), "".join(separator + line for line in lines), last)


def _indent_of(lead: str) -> str:
    """Up to the mnemonic, past any label."""
    start = re.match(r"\s*([\w.$]+:\s+)?", lead)
    return blanked(start[0]) if start else ""


def lines_at_end(whole: Traced, lines: list[str]) -> Change:
    """Further assembler statements after all the others."""
    last = whole.origin_at(len(whole.text) - 1)
    file, offset, _ = last.span
    separator = "\\n\\t"
    if last.spelling is not Spelling.STRING:
        return inserted(whole, len(whole.text), "".join(f"\n\t{line}" for line in lines))
    if (indent := re.match(r'[ \t]*(?=")', line_before(file, offset))) and not _is_argument(last):
        separator += f'"{line_break(file, offset, last.inside is not None)}{indent[0]}"'
    text = "".join(separator + _escaped(line, last) for line in lines)
    is_ended = whole.text.rstrip(" \t").endswith("\n")
    return _behind(last, text.removeprefix("\\n\\t") + "\\n\\t" if is_ended else text)


def wrappers(whole: Traced, start: int, end: int) -> list[Expansion]:
    """The macros that make this text and nothing else, and that may add to it in another build."""
    before = _before(whole, start)
    after = whole.origin_at(end) if end < len(whole.text) else None
    return [macro for macro in _within(whole.origin_at(start), before, after) if not only_quotes(macro)]


class _Edge(NamedTuple):
    """One end of the source text to replace."""

    span: Span
    inside: str | None
    origin: Origin
    quoted: bool  # the replacement starts or ends within a string literal
    known: bool  # False for a stringified parameter, whose place in its macro's body is not recorded

    @classmethod
    def of(cls, origin: Origin, macros: list[Expansion]) -> "_Edge":
        if macros and _makes_string(origin, macros) and _is_whole(macros[-1]):
            return cls(macros[-1].use, macros[-1].inside, origin, False, True)
        return cls(origin.span, origin.inside, origin, True, origin.spelling is Spelling.STRING)

    def widened(self, neighbour: Origin | None, other: "_Edge", beyond: Origin | None) -> "_Edge":
        """Up to the neighbouring character. That joins the literals, and drops an empty prefix."""
        if neighbour is None or neighbour.spelling is not Spelling.STRING:
            return self
        near = self if self.known else other if other.known else beyond
        if near is None or near.inside != neighbour.inside or near.span.file is not neighbour.span.file:
            return self
        file, start, end = neighbour.span
        is_left = start < near.span.start
        gap = file.text[end : near.span.start] if is_left else file.text[near.span.end : start]
        if re.search(r"[\n/]", gap) or (self.known and self.quoted and not re.search(r"\w", gap)):
            return self
        return _Edge(_at(neighbour.span, end=is_left), neighbour.inside, neighbour, True, True)


def _around_macros(
    first: Origin, opening: list[Expansion], last: Origin, closing: list[Expansion], text: str
) -> Change:
    """In an assembly file, where either end is that of a macro's use on the same line."""
    (left, inside), (right, other) = (
        (macros[-1].use, macros[-1].inside) if macros else (origin.span, origin.inside)
        for origin, macros in ((first, opening), (last, closing))
    )
    span = left._replace(end=right.end)
    is_whole = all(map(_is_whole, (*opening[-1:], *closing[-1:]))) and (opening or closing)
    is_balanced = span.text.count("(") == span.text.count(")")
    if not (is_whole and is_balanced) or inside != other or left.file is not right.file:
        raise CannotEdit(_SCATTERED)
    host = next((each for each in first.expansions if each.macro == inside), None)
    parameters = (definition.parameters or ()) if host and (definition := definition_of(host)) else ()
    if (
        left.start > right.start
        or re.search(r"\n|/\*|\\", span.text)
        or set(re.findall(r"\w+", span.text)) & {*parameters}
    ):
        raise CannotEdit(_SCATTERED)
    outer = first.expansions[first.expansions.index(opening[-1]) + 1 :] if opening else first.expansions
    return Change(span, text, Origin(left._replace(end=left.start + 1), Spelling.PLAIN, outer, inside))


def _between(left: _Edge, right: _Edge, text: str) -> Change:
    span = left.span._replace(end=right.span.end)
    together = left.span.file is right.span.file and left.inside == right.inside and span.start <= span.end
    if not (left.known and right.known and together) or re.search(r"\n|/\*", span.text):
        raise CannotEdit(_SCATTERED)
    if '"' in span.text and "," in code_of(span.file)[span.start : span.end].partition("(")[0]:
        raise CannotEdit(_SCATTERED)  # from one of a macro's arguments into the next
    # Between two macros no character is spelt at this level. One from within them has the same readers.
    origins = (edge.origin for edge in (left, right) if edge.origin.inside == left.inside)
    anchor = next(origins, left.origin._replace(inside=left.inside))
    return Change(span, '"' * (not left.quoted) + text.translate(_ESCAPES) + '"' * (not right.quoted), anchor)


def _with_parameter(change: Change, symbol: Origin, name: str | None) -> Change:
    """Where a macro's body had its parameter for the symbol, the new text has that parameter too."""
    host = next(hosts(change.anchor), None)
    definition = host and definition_of(host)
    words = re.findall(r"\w+", code_of(change.span.file)[change.span.start : change.span.end])
    parameters = [word for word in words if definition and word in (definition.parameters or ())]
    if parameters and symbol.inside == change.anchor.inside:  # the parameter spells only a part
        raise CannotEdit(_SCATTERED)
    if not (definition and parameters and name):
        return change
    speller = next(hosts(symbol), None)
    # `#` does not expand its argument, so that must be the symbol's very name.
    is_alias = speller is not None and (definition_of(speller) or definition).parameters is None
    if len(parameters) > 1 or is_alias or symbol.spelling is Spelling.MADE:
        raise CannotEdit(_SCATTERED)
    return change._replace(
        text=re.sub(rf"\b{re.escape(name)}(?![^\W_])", f'" #{parameters[0]} "', change.text)
    )


def _before(whole: Traced, index: int) -> Origin | None:
    """In an assembly file, a blank counts as part of the token after it."""
    while index and whole.text[index - 1] in " \t" and whole.origin_at(index).spelling is Spelling.PLAIN:
        index -= 1
    return whole.origin_at(index - 1) if index else None


def _within(origin: Origin, *outside: Origin | None) -> list[Expansion]:
    """The macros behind a character that its neighbours do not come from, the innermost first."""
    shared = {expansion.use for other in outside if other for expansion in other.expansions}
    return [expansion for expansion in origin.expansions if expansion.use not in shared]


def _makes_string(origin: Origin, macros: list[Expansion]) -> bool:
    bodies = (definition.body for definition in map(definition_of, macros) if definition)
    return origin.spelling is Spelling.STRING or any(re.search(r"(?<!#)#(?!#)", body) for body in bodies)


def _is_whole(expansion: Expansion) -> bool:
    """Whether its `use` takes in its arguments."""
    definition = definition_of(expansion)
    return definition is not None and (definition.parameters is None or expansion.use.text.endswith(")"))


def _has_own_line(origin: Origin) -> bool:
    """Whether a line break there would be the assembler's, and not the preprocessor's."""
    macros = [*hosts(origin), *origin.expansions[: _is_argument(origin)]]
    return not any(map(definition_of, macros))


def _is_argument(origin: Origin) -> bool:
    return bool(origin.expansions) and origin.expansions[0].macro != origin.inside


def _same_words(source: str, text: str) -> bool:
    return source.replace("\\t", " ").split() == text.split()


def _can_hold(whole: Traced, origin: Origin, text: str) -> bool:
    """A macro's argument takes no comma, and must go nowhere but into this template."""
    if origin.spelling is not Spelling.STRINGIFIED:
        return origin.spelling is not Spelling.MADE
    times = times_quoted(origin)
    if times is None or re.search(r'[,()"\n]', _PARENTHESISED.sub("", text)):
        return False
    file, offset, _ = origin.span
    return times == 1 or times <= sum(p == file.path and a <= offset < b for p, a, b in whole.sources())


def _escaped(text: str, origin: Origin) -> str:
    return text.translate(_ESCAPES) if origin.spelling is Spelling.STRING else text


def _in_front(character: Origin, text: str) -> Change:
    return Change(_at(character.span), text, character)


def _behind(character: Origin, text: str) -> Change:
    return Change(_at(character.span, end=True), text, character)


def _at(span: Span, end: bool = False) -> Span:
    offset = span.end if end else span.start
    return Span(span.file, offset, offset)
