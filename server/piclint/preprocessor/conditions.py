"""Decides `#if`, and finds the guesses that would decide it otherwise."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import combinations, islice, product

from piclint.model.build import Build
from piclint.preprocessor.arithmetic import Value, calculate, literal
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.guesses import guess, is_reserved
from piclint.preprocessor.macros import UNDEFINED
from piclint.preprocessor.parts import Arm, Directive
from piclint.preprocessor.table import MacroTable, Premises
from piclint.preprocessor.tokens import Kind, Token, spelling
from piclint.targets import TARGETS
from piclint.targets.base import Target

# Entries of the macro table.
HEADER_MISSING = "<header missing>"
FEATURES_UNKNOWN = "<features unknown>"
ENVIRONMENT = "<environment>"  # read by a condition that depends on the target or the search path
ASSUMED = "<assumed>"  # followed by a macro's name

MAX_TRIALS = 64
KEPT_RESULTS = 4
TRUE, FALSE = Value(1), Value(0)
MALFORMED = Value(0)  # told from FALSE by identity
_OPERATORS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!="}
_OPERATORS |= {"bitand": "&", "bitor": "|", "xor": "^", "compl": "~"}
_QUERIES = {
    **dict.fromkeys(["__has_attribute", "__has_builtin", "__has_c_attribute", "__has_cpp_attribute"], TRUE),
    **dict.fromkeys(["__has_include", "__has_include_next"], TRUE),
}

# By path and directive, the values that it had.
Results = dict[str, dict[Directive, list[tuple[Premises, Value]]]]


class Conditions:
    def __init__(
        self,
        table: MacroTable,
        target: Target,
        build: Build,
        results: Results,
        exists: Callable[[str, Directive], bool],
    ) -> None:
        """`results` is shared by the units of one environment. `exists` answers `__has_include`."""
        self._table = table
        self._target = target
        self._pic = build.needs_pic
        self._configured = build.configured
        self._results = results
        self._exists = exists
        self._is_feature = re.compile(target.feature_macros).fullmatch
        self._guessing = True
        self._trial: Mapping[str, int | None] = {}

    def decide(self, arm: Arm, in_system: bool) -> Value:
        directive = arm.directive
        self._guessing = not in_system
        value = self._value(directive)
        # No other header defines an include guard. With a value, the same two lines set a default instead.
        guard = arm.guard if value.guesses else None
        if guard is not None and (guard.name == directive.file.guard or not guard.body.tokens):
            return FALSE if self._table.get(guard.name) else TRUE
        return value

    def values_to_take(
        self, arms: list[Arm], chosen: int, guesses: frozenset[str]
    ) -> dict[str, int | None] | None:
        """Values for as few guessed macros as possible that lead into `arms[chosen]`."""
        own, *earlier = directives = [arm.directive for arm in arms[chosen::-1]]
        names = set(guesses).union(*(self._value(directive).guesses for directive in directives))
        # Its own numbers come first, since they are the likeliest to lead there.
        numbers = [number for directive in directives for number in directive.numbers]
        try:
            for trial in islice(self._trials(sorted(names), numbers), MAX_TRIALS):
                self._trial = trial
                if self._evaluate(own).number and not any(self._evaluate(d).number for d in earlier):
                    return {name: self.supposed(name) for name in names}
        finally:
            self._trial = {}
        return None

    def supposed(self, name: str) -> int | None:
        """The value in use for a guessed macro."""
        if name in self._trial:
            return self._trial[name]
        assumed = self._table.entry(ASSUMED + name)
        if assumed is not None:
            return None if assumed is UNDEFINED else int(assumed.text)
        return None if is_reserved(name) else guess(name, self._target, self._pic).value

    def _trials(self, names: list[str], numbers: list[int]) -> Iterator[dict[str, int | None]]:
        near = (number + step for number in numbers for step in (0, 1))
        candidates = list(dict.fromkeys([None, 1, *near]))[:MAX_TRIALS]
        others = {name: [value for value in candidates if value != self.supposed(name)] for name in names}
        for size in range(1, len(names) + 1):
            for changed in combinations(names, size):
                for values in product(*(others[name] for name in changed)):
                    yield dict(zip(changed, values, strict=True))

    def _value(self, directive: Directive) -> Value:
        if directive.kind not in ("if", "elif"):
            return self._evaluate(directive)
        table = self._table
        results = self._results.setdefault(directive.file.path, {}).setdefault(directive, [])
        for premises, value in results:
            if premises.hold(table.macros):
                table.rely_on(premises)
                return value
        with table.watching() as reads:
            value = self._evaluate(directive)
        results.insert(0, (Premises(reads), value))
        del results[KEPT_RESULTS:]
        return value

    def _evaluate(self, directive: Directive) -> Value:
        if directive.kind == "else":
            return TRUE
        if directive.kind.endswith("def"):
            value = self._defined(directive.name)
            return Value(int(not value.number), value.guesses) if directive.kind.endswith("ndef") else value
        tokens = Expander(self._table, directive.tokens)
        terms = [
            self._name(token, tokens, directive) if token.kind is Kind.NAME else literal(token)
            for token in tokens
        ]
        result = calculate(terms)
        if result is None:
            return MALFORMED
        return result._replace(guesses=result.guesses.union(*(macro.guesses for macro in tokens.used)))

    def _name(self, token: Token, tokens: Expander, directive: Directive) -> Value | str:
        name = token.text
        if name in _OPERATORS:
            return _OPERATORS[name]
        if name in ("true", "false"):
            return Value(int(name == "true"))
        argument = _argument(tokens)
        if name == "defined":
            operand = argument[0] if argument else tokens.unexpanded()
            return self._defined(operand.text if operand else "")
        if name.startswith("__has_include"):
            self._table.get(ENVIRONMENT)
            return Value(int(self._exists(spelling(argument), directive)))
        if name in _QUERIES:
            return _QUERIES[name]
        value, guesses = self._undefined(name) if self._table.entry(name) is None else (None, frozenset())
        return Value(value or 0, guesses)

    def _defined(self, name: str) -> Value:
        macro = self._table.entry(name)
        if macro is not None:
            return FALSE if macro is UNDEFINED else Value(1, macro.guesses)
        value, guesses = self._undefined(name)
        return Value(int(value is not None or name in _QUERIES), guesses)

    def _undefined(self, name: str) -> tuple[int | None, frozenset[str]]:
        """The value of a name that nothing read so far defines, and the guess that this makes."""
        reserved = is_reserved(name)
        if not self._guessing or (reserved and not _is_feature_somewhere(name)):
            return None, frozenset()
        if not self._table.get(FEATURES_UNKNOWN if reserved else HEADER_MISSING):
            return self._option(name), frozenset()
        self._table.get(ENVIRONMENT)
        if reserved and not self._is_feature(name):
            return None, frozenset()
        firm = not reserved and guess(name, self._target, self._pic).firm
        return self.supposed(name), frozenset() if firm else frozenset([name])

    def _option(self, name: str) -> int | None:
        """Kconfig's header comes by `-include`, so it is never missed. Some options follow from the build."""
        if not name.startswith("CONFIG_"):
            return None
        self._table.get(ENVIRONMENT)
        value, firm = guess(name, self._target, self._pic)
        return value if firm and not self._configured else None


@cache
def _is_feature_somewhere(name: str) -> bool:
    return any(re.fullmatch(target.feature_macros, name) for target in TARGETS.values())


def _argument(tokens: Expander) -> list[Token]:
    """What stands in the parentheses that follow, if any do."""
    inside: list[Token] = []
    first = tokens.unexpanded()
    if first is None or first.text != "(":
        tokens.put_back([first] if first else [])
        return inside
    depth = 1
    while (token := tokens.unexpanded()) and (depth := depth + (token.text == "(") - (token.text == ")")):
        inside.append(token)
    return inside
