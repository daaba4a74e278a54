"""What the compiler does to an extended template: `%%`, `%=`, `%0` and `{att|intel}`."""

import re

from piclint.model.assembly import UNIQUE_NUMBER, Refusal, placeholder_text
from piclint.model.statement import HOLE, Form, Statement
from piclint.model.traced import Joined, StandIn, Traced

_SPECIAL = re.compile(
    r"(?P<avx>(?<![^\n\t])%v(?=[a-z]{3}))|%(?P<modifier>cc|[a-zA-Z]?)(?:(?P<number>[0-9]{1,9})|\[(?P<name>[^\]\n]*)\])"
    r"|%(?P<word>[a-zA-Z]\w*)|%(?P<sign>.?)|(?P<brace>[{|}])",
    re.DOTALL,
)
_DOUBLED_OR_OPERAND = re.compile(r"(?<![\w)])(?:%%[a-zA-Z]\w*|%[0-9]\b|%\[\w+\])")
# Targets print a prefix or nothing for these.
_SILENT_SIGNS = "*+&;~^!@?-#_.()"
_PRINT_CONSTANT = ("c", "cc", "p", "P")
_PRINT_SUFFIX = ("z", "Z", "i", "A")


def substitute(statement: Statement, dialect: int | None) -> tuple[Traced, list[Refusal]]:
    """The text that reaches the assembler. `dialect` picks from `{a|b}`; None leaves braces alone."""
    template = statement.template
    if statement.form is not Form.EXTENDED:
        return template, []
    parts: list[Traced] = []
    refusals: list[Refusal] = []
    position = 0
    alternative: int | None = None
    for match in _SPECIAL.finditer(template.text):
        brace = match["brace"]
        if brace and (dialect is None or (brace != "{" and alternative is None)):
            continue
        if alternative in (None, dialect):
            parts.append(template.cut(position, match.start()))
            if not brace:
                parts.append(_replacement(match, statement, refusals))
        if brace:
            alternative = {"{": 0, "|": (alternative or 0) + 1, "}": None}[brace]
        position = match.end()
    parts.append(template.cut(position))
    return Joined(parts), refusals


def basic_refusal(line: Traced) -> Refusal | None:
    """Why a line of basic asm did not parse, if it is written as if it were extended."""
    match = _DOUBLED_OR_OPERAND.search(line.text)
    if match is None:
        return None
    message = f"`{match[0]}` reaches the assembler as it is, because this statement has no colon"
    advice = f"write `{match[0][1:]}`" if match[0].startswith("%%") else "give the statement its operands"
    return Refusal(line.cut(*match.span()), message, advice)


def _replacement(match: re.Match[str], statement: Statement, refusals: list[Refusal]) -> Traced:
    written = statement.template.cut(*match.span())
    sign = match["sign"]
    if match["avx"]:  # in front of a mnemonic, gcc prints a `v` for it if AVX is on
        return StandIn("", written)
    if sign is None and match["word"] is None:
        return _operand(match, written, statement, refusals)
    if sign and sign in "%{|}":
        return StandIn(sign, written)
    if sign == "=":
        return StandIn(UNIQUE_NUMBER, written)
    if sign and sign in _SILENT_SIGNS:
        return StandIn("", written)
    if sign != HOLE and not statement.template.text.startswith(HOLE, match.end()):
        refusals.append(_lone_percent(written))
    return written


def _operand(match: re.Match[str], written: Traced, statement: Statement, refusals: list[Refusal]) -> Traced:
    modifier = match["modifier"]
    number = statement.number_of(match["name"]) if match["number"] is None else int(match["number"])
    if number is None or number >= statement.first_label_number + len(statement.labels):
        if modifier == "r" and number is not None:  # %r8, with its `%` not doubled
            refusals.append(_lone_percent(written))
            return written
        message = f"`{written.text}` names an operand that the statement does not have"
        refusals.append(Refusal(written, message, "add the operand, or correct the reference"))
        return StandIn(HOLE, written)
    operand = statement.operands[number] if number < len(statement.operands) else None
    if operand and operand.defined_name and modifier in _PRINT_CONSTANT:
        return StandIn(operand.defined_name, written)
    value = operand.number if operand else None
    if value is not None and modifier in (*_PRINT_CONSTANT, "n"):
        return StandIn(str(-value if modifier == "n" else value), written)
    # `mov%z0` and RISC-V's `add%i2` take a suffix from the operand's type or kind, which is not known here.
    glued = match.start() > 0 and match.string[match.start() - 1].isalpha()
    return StandIn("" if modifier in _PRINT_SUFFIX and glued else placeholder_text(modifier, number), written)


def _lone_percent(written: Traced) -> Refusal:
    message = f"`{written.text.strip()}` has a single `%`, which in extended asm starts an operand"
    return Refusal(written, message, f"write `%{written.text.strip()}`")
