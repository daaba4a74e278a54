"""Finds asm behind a macro that only the build can define, for a unit that stopped at `#error`."""

from collections.abc import Iterator

from piclint.languages.c.words import ASM
from piclint.preprocessor.guesses import guess, is_reserved
from piclint.preprocessor.macros import words_in
from piclint.preprocessor.parts import Arm, Conditional, Definitions, Part, Text
from piclint.preprocessor.tokens import Kind
from piclint.preprocessor.walk import Walk
from piclint.targets import TARGETS


def wanted_macro(walk: Walk) -> str | None:
    """In the unit's own file. One that names the compiler, or another machine or system, does not count."""
    if walk.main.words.isdisjoint(ASM):
        return None
    target, pic = TARGETS[walk.build.target], walk.build.needs_pic
    for name in _names_before_asm(walk.main.parts):
        is_ruled_out = is_reserved(name) or guess(name, target, pic) == (None, True)
        if name != "defined" and name not in walk.table.macros and not is_ruled_out:
            return name
    return None


def _names_before_asm(parts: list[Part]) -> Iterator[str]:
    for arm in (arm for part in parts if isinstance(part, Conditional) for arm in part.arms):
        if any(map(_has_asm, arm.descendants())):
            yield from _names_asked_for(arm)
            yield from _names_before_asm(arm.parts)


def _names_asked_for(arm: Arm) -> list[str]:
    tokens = [] if arm.directive.kind.endswith("ndef") else arm.directive.tokens
    return [token.text for token in tokens if token.kind is Kind.NAME]


def _has_asm(part: Part) -> bool:
    if isinstance(part, Definitions):
        return any(not macro.words.isdisjoint(ASM) for macro in part.macros.values())
    return isinstance(part, Text) and not ASM.isdisjoint(words_in(part.code))
