"""Who calls a statement's function, and whether the compiler may copy it there."""

import re
from functools import cached_property

from piclint.analysis.outline import Outline, outline_of
from piclint.analysis.symbols import Symbols
from piclint.analysis.unit_text import Passage, UnitText
from piclint.languages import is_fragment
from piclint.model.statement import Function, Statement

# In tokens. Compilers inline a function of about this size unasked, and unroll such a loop.
SMALL_FUNCTION, SMALL_LOOP = 150, 60
SMALL_TEMPLATE = 20  # lines

_NEVER_INLINED = {"noinline", "noipa"}
_IN_A_TABLE = re.compile(r"=\s*\{[^()]*$")


class Inlining:
    def __init__(self, statement: Statement, symbols: Symbols, text: UnitText) -> None:
        self._statement = statement
        self._function = statement.function or Function("")
        self._symbols = symbols
        self._text = text

    @property
    def _outline(self) -> Outline:
        return outline_of(self._function.body)

    @cached_property
    def _calls_to_it(self) -> list[list[str]]:
        """The arguments of each call in the unit."""
        found = map(_arguments, self._text.live_passages(self._function.name) if self._function.name else ())
        return [arguments for arguments in found if arguments is not None]

    @property
    def is_called(self) -> bool:
        return bool(self._calls_to_it)

    @property
    def may_hide_calls(self) -> bool:
        """Whether a macro names it, or its name is not spelt plainly: it is pasted, or a template's."""
        name = self._function.name
        is_plain = any(each.after.lstrip()[:1] == "(" for each in self._text.live_passages(name))
        return not is_plain or self._text.is_in_a_macro(name)

    @property
    def has_unseen_callers(self) -> bool:
        """Whether other files compile the function into their own code."""
        function = self._function
        return not (function.name or function.body.words) or (self._in_header and self._is_inline)

    @property
    def _in_header(self) -> bool:
        return is_fragment(self._statement.origin.outermost.file.path)

    @cached_property
    def _is_inline(self) -> bool:
        """It is declared so, and its unit has another use for it than to fill a table of pointers."""
        function = self._function
        if not (function.inline or "always_inline" in function.attributes):
            return False
        if self._in_header or self._calls_to_it or self._text.is_in_a_macro(function.name):
            return True
        uses = [each for each in self._text.live_passages(function.name) if each.after.lstrip()[:1] != "("]
        return not uses or not all(_IN_A_TABLE.search(each.before) for each in uses)

    @property
    def _is_seen_by_callers(self) -> bool:
        """Even where it does not inline the function, gcc works out what memory that uses."""
        if "noipa" in self._function.attributes:
            return False
        return self.has_unseen_callers or self._is_inline or bool(self._calls_to_it)

    @property
    def may_be_inlined(self) -> bool:
        function = self._function
        if not _NEVER_INLINED.isdisjoint(function.attributes):
            return False
        if self.has_unseen_callers or self._is_inline:
            return True
        calls = len(self._calls_to_it)
        return (calls == 1 and "static" in function.heading) or (calls > 0 and self._is_small)

    @property
    def _is_small(self) -> bool:
        return len(self._function.body.words) <= SMALL_FUNCTION

    @property
    def may_be_copied(self) -> bool:
        """Whether inlining or unrolling may put the statement into the unit twice."""
        position = self._statement.extent.start
        if any(self._may_be_unrolled(loop) for loop in self._outline.flow.loops if position in loop):
            return True
        if not self._function.name or not self.may_be_inlined:
            return False
        return self.has_unseen_callers or len(self._calls_to_it) + self.keeps_own_copy > 1

    @property
    def keeps_own_copy(self) -> bool:
        return "static" not in self._function.heading and not self._is_inline

    def _may_be_unrolled(self, loop: range) -> bool:
        """gcc counts a template's lines, and clang needs to know the number of rounds."""
        words = self._outline.words[loop.start : loop.stop]
        if len(loop) > SMALL_LOOP or words[0] != "for":
            return False
        is_short = len(re.findall(r"[^\n;]*\w[^\n;]*", self._statement.template.text)) <= SMALL_TEMPLATE
        has_bound = re.search(r";[^;]*[<>=] \(? ?\d", " ".join(words).rpartition("asm")[0]) is not None
        return is_short or has_bound or self.may_be_inlined

    def has_argument(self, number: int) -> bool:
        """Whether the function has such a parameter, which nothing has yet had a reason to move."""
        is_first = all(call.arguments.start > self._statement.extent.start for call in self._outline.calls)
        return number < len(self._function.parameters) and is_first and not self.may_be_inlined


def _arguments(passage: Passage) -> list[str] | None:
    """None unless the word is called there."""
    text = passage.after.lstrip()
    if not text.startswith("(") or passage.follows_type:
        return None
    arguments, depth = [""], 0
    for at, character in enumerate(text[1:], 2):
        depth += (character in "([{") - (character in ")]}")
        if depth < 0:
            return None if text[at:].lstrip().startswith("{") else arguments
        if character == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += character.strip()
    return arguments
