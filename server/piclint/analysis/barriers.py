"""Calls that the compiler cannot see into. It keeps no memory in a register across one."""

import re

from piclint.analysis.control_flow import Reach
from piclint.analysis.outline import Call, Outline
from piclint.analysis.unit_text import Passage, UnitText

# Of much else in the C library, such as `malloc` and `sin`, compilers know what it leaves alone.
_IN_LIBRARY = re.compile(
    r"v?f?(print|scan)f|f?(puts|putc|gets|getc)|(put|get)char|f?(read|write|open|close)|fflush|perror|exit"
    r"|clock(_gettime)?|gettimeofday|time|s?rand(om)?|u?sleep|pthread_\w+"
)
_ONLY_PARAMETERS = re.compile(r"\s*\([^{]*\)\s*")
# The attributes `pure` and `const`, or a macro that is named for one.
_LEAVES_MEMORY = re.compile(
    r"(?<![a-zA-Z])(pure|PURE|CONST)(?![a-zA-Z])|(_|::)const(?![a-z])|[(,]\s*const\s*[),]"
)


def barriers_in(outline: Outline, text: UnitText) -> list[Call]:
    names = {name for name in {call.name for call in outline.calls} if _is_opaque(name, text)}
    return [call for call in outline.calls if call.name in names]


def _is_opaque(name: str, text: UnitText) -> bool:
    headings = [each for each in text.passages(name) if each.follows_type and "(" in each.after]
    if any(not _ONLY_PARAMETERS.fullmatch(each.after) or _tells_effects(each) for each in headings):
        return False
    return bool(headings or _IN_LIBRARY.fullmatch(name))


def _tells_effects(heading: Passage) -> bool:
    return (
        "inline" in heading.before or _LEAVES_MEMORY.search(f"{heading.before} {heading.after}") is not None
    )


def between(outline: Outline, words: range, barriers: list[Call]) -> tuple[Reach, Reach]:
    """What can run before some words, and after them, with none of these calls in the way."""
    ends = [call.arguments.start for call in barriers]
    return outline.flow.before(words.start, ends), outline.flow.after(words.stop - 1, ends)


def is_handed_on(outline: Outline, barriers: list[Call], at: int, is_array: bool) -> bool:
    """Whether only a variable's address is taken there, for one of these calls or as the result."""
    has_ampersand = outline.has_ampersand(at)
    is_address = has_ampersand or (is_array and not outline.is_followed(at))
    is_result = outline.word(at - 1 - has_ampersand) == "return"
    return is_address and (is_result or any(at in call.arguments for call in barriers))
