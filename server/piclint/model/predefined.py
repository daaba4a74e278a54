"""What is known of the macros that a compiler defines by itself."""

import re


class Predefined:
    """Built up step by step, and a later step overrules an earlier one. Names are given between spaces."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}  # for an unknown macro, the value to try first
        self._doubted: list[re.Pattern[str]] = []
        self._settled: set[str] = set()
        self._matches: dict[str, bool] = {}

    def define(self, names: str, value: object = 1) -> None:
        self.values |= dict.fromkeys(names.split(), str(value))
        self._settled.update(names.split())

    def undefine(self, names: str) -> None:
        for name in names.split():
            self.values.pop(name, None)
        self._settled.update(names.split())

    def define_if(self, condition: object, names: str, value: object = 1) -> None:
        """None as the condition makes them unknown."""
        if condition is None:
            self.doubt("|".join(names.split()))
        elif condition:
            self.define(names, value)
        else:
            self.undefine(names)

    def doubt(self, pattern: str) -> None:
        """Makes every macro unknown whose name matches."""
        self._matches.clear()
        self._doubted.append(compiled := re.compile(pattern, re.VERBOSE))
        self._settled = {name for name in self._settled if not compiled.fullmatch(name)}

    def is_unknown(self, name: str) -> bool:
        if name not in self._matches:
            self._matches[name] = any(pattern.fullmatch(name) for pattern in self._doubted)
        return self._matches[name] and name not in self._settled
