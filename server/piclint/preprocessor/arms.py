"""Chooses a conditional's arm, and notes the arms that other guesses would take."""

from functools import lru_cache
from typing import NamedTuple

from piclint.model.findings import Unchecked
from piclint.model.unit import Assumptions, Branch
from piclint.preprocessor.conditions import ASSUMED, MALFORMED, Conditions
from piclint.preprocessor.includes import HEADER_SUFFIXES
from piclint.preprocessor.parts import HEADER_NAME, Arm, Definitions, Directive, Part, Text
from piclint.preprocessor.search import Search
from piclint.preprocessor.table import MacroTable

MAX_GUESSED_ARMS = 100  # each costs a walk through all before it
_MANY_ARMS = 16
_NO_GUESSES: frozenset[str] = frozenset()


class Untaken(NamedTuple):
    """A branch that other guesses would take."""

    branch: Branch
    assumptions: Assumptions
    # It matters only if asm uses one of these macros; None if it matters in any case.
    defines: frozenset[str] | None


class Blocked(NamedTuple):
    """A branch that is reached only if earlier branches define these macros otherwise."""

    macros: frozenset[str]
    defines: frozenset[str] | None  # as in `Untaken`


class Chooser:
    def __init__(self, table: MacroTable, conditions: Conditions, search: Search) -> None:
        self._table = table
        self._conditions = conditions
        self._search = search
        self.every_branch_matters = False

    def choose(
        self, arms: list[Arm], in_system: bool, outer: frozenset[str], events: list[object]
    ) -> tuple[Arm | None, frozenset[str]]:
        """The arm, and the guesses that chose it. `outer` are those that led here. Raises `LimitError`."""
        guesses, chosen = _NO_GUESSES, None
        for arm in arms:
            value = self._conditions.decide(arm, in_system)
            if value.guesses:
                guesses |= value.guesses
            if value.number:
                chosen = arm
                break
            if value is MALFORMED and not in_system and self._matters(arm):
                reason = "this condition does not parse, so its branch was not read"
                events.append(Unchecked(*_branch(arm), reason))
        if guesses and not in_system and not self._were_noted(arms, guesses):
            for position, arm in enumerate(arms):
                event = _branch(arm) if arm is chosen else self._untaken(arms, position, guesses, outer)
                events += [event] if event else []
        return chosen, guesses

    def _were_noted(self, arms: list[Arm], guesses: frozenset[str]) -> bool:
        """The run that proposed these assumptions noted every arm. Doing so again would take cubic time."""
        return len(arms) > _MANY_ARMS and all(self._table.entry(ASSUMED + name) for name in guesses)

    def _untaken(
        self, arms: list[Arm], position: int, guesses: frozenset[str], outer: frozenset[str]
    ) -> Untaken | Blocked | Unchecked | None:
        arm = arms[position]
        defines = None if self._matters(arm) else arm.defines
        if defines is not None and not defines:
            return None
        if position >= MAX_GUESSED_ARMS and defines is None:
            reason = f"this is past the limit of {MAX_GUESSED_ARMS} branches that guessed macros choose among"
            return Unchecked(*_branch(arm), reason)
        values = self._conditions.values_to_take(arms, position, guesses)
        if values is not None:
            values = {name: self._conditions.supposed(name) for name in outer} | values
            return Untaken(_branch(arm), _shared(tuple(sorted(values.items()))), defines)
        tokens = (token for each in arms[: position + 1] for token in each.directive.tokens)
        derived = frozenset(t.text for t in tokens if (macro := self._table.get(t.text)) and macro.guesses)
        return Blocked(derived, defines) if derived else None

    def _matters(self, arm: Arm) -> bool:
        return self.every_branch_matters or any(map(self._may_hold_wanted, arm.descendants()))

    def _may_hold_wanted(self, part: Part) -> bool:
        search = self._search
        if isinstance(part, Text):
            return search.is_in(part.file) and not part.words.isdisjoint(search.triggers)
        if isinstance(part, Definitions):
            return any(not macro.words.isdisjoint(search.triggers) for macro in part.macros.values())
        if isinstance(part, Directive) and part.kind == "include":
            name = HEADER_NAME.match(part.text)
            return name is not None and name[1] is not None and not name[1].endswith(HEADER_SUFFIXES)
        return False


@lru_cache(maxsize=1024)
def _shared(assumptions: Assumptions) -> Assumptions:
    """One copy of equal ones. Generated code repeats a conditional for every instruction."""
    return assumptions


def _branch(arm: Arm) -> Branch:
    return Branch(arm.directive.file.path, arm.directive.line)
