"""The statements of a function that need not be expanded: they hold no trigger, and declare nothing for one.

Most of a function is such, and the macros in it can be far larger than those that hold its asm.
"""

import re

from piclint.languages.c.boundaries import MARK, end_of_block
from piclint.languages.c.functions import STARTS_DECLARATION
from piclint.languages.c.words import CONTROL, OPENERS, text_at
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.table import MacroTable
from piclint.preprocessor.tokens import Kind

_START = re.compile(r"\s*(\w*)\s*(\S{0,2})")
_ELSE = re.compile(r"\s*(else\b|$)")  # or one may follow after a directive
# After a name: a call, an assignment or a member.
_EXPRESSION_GOES_ON = re.compile(r"\((?!\*)|[=.\[]|->|\+\+|--|[-+*/%&|^]=")
_MACROS_FOLLOWED = 8


def end_of_idle_statements(code: str, start: int, limit: int, table: MacroTable) -> int:
    """After the whole statements from `start` on that end before `limit` and declare nothing."""
    while _declares_nothing(code, start, table) and (end := _end_of_statement(code, start, limit)):
        if _ELSE.match(code, end):  # whether that branch is kept depends on this one's condition
            break
        start = end
    return start


def _end_of_statement(code: str, start: int, limit: int) -> int | None:
    parentheses, position = 0, start
    while mark := MARK.search(code, position, limit):
        position = mark.end()
        if mark[0] == "{":
            close = end_of_block(code, position, limit)
            if close is None:
                return None
            position = close + 1
            if not parentheses:
                return position
        parentheses += (mark[0] == "(") - (mark[0] == ")")
        if mark[0] == "}" or parentheses < 0:
            return None
        if mark[0] == ";" and not parentheses:
            return position
    return None


def _declares_nothing(code: str, start: int, table: MacroTable) -> bool:
    """False in any doubt, and for a label, which may bring dead code to life."""
    match = _START.match(code, start)
    assert match is not None
    word, following = match.groups()
    if not word or word in CONTROL:
        return word not in ("case", "default", "using", "__label__") and following[:1] != "["
    for _ in range(_MACROS_FOLLOWED):
        macro = table.get(word)
        if macro is None:
            break
        body = macro.body.tokens
        if not body or body[0].text in (macro.body.parameters or ()) or _ends_statement(macro):
            return False
        if len(body) == 1 and macro.body.parameters is not None:  # what follows its arguments is not known
            return False
        if body[0].kind is not Kind.NAME or body[0].text in CONTROL:
            return body[0].text in ("(", "{", "do", "for", "if", "while")
        word, following = body[0].text, body[1].text if len(body) > 1 else following
    return (
        bool(_EXPRESSION_GOES_ON.match(following)) and word not in STARTS_DECLARATION and not table.get(word)
    )


def _ends_statement(macro: Macro) -> bool:
    """If so, a declaration may follow, in the macro or after its use."""
    if ";" not in macro.replacement and "}" not in macro.replacement:
        return False
    depth, tokens = 0, macro.body.tokens
    for at, token in enumerate(tokens):
        depth += OPENERS.get(token.text, 0)
        if not depth and (token.text == ";" or (token.text == "}" and text_at(tokens, at + 1) != "while")):
            return True
    return False
