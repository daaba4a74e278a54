"""Macros such as `barrier()`, whose asm has no operands and is the same wherever they are used.

Nearly every unit of some trees uses one. Unless it has a fault or names a symbol, one use speaks for all.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Set

from piclint.languages.c.words import ASM
from piclint.preprocessor.macros import Macro, word_set
from piclint.preprocessor.search import Search
from piclint.preprocessor.tokens import masked

_WITHOUT_OPERANDS = re.compile(r'\b(?:__)?asm(?:__)?\b[\s\\\w]*\([\w#"\s\\:,]*\)')


def fixed_macros(
    macros: Iterable[Macro], search: Search, varies_by_unit: Callable[[Set[str]], bool]
) -> set[str]:
    definitions: dict[str, list[Macro]] = defaultdict(list)
    for macro in macros:
        definitions[macro.name].append(macro)
    # For each that has no operands: whether its arguments go into the template, as in `"dmb " #option`.
    takes_text: dict[str, bool] = {}

    def passes_text(macro: Macro) -> bool | None:
        """None while it may have operands."""
        code = masked(macro.replacement)
        statements, rest = _WITHOUT_OPERANDS.findall(code), _WITHOUT_OPERANDS.sub("", code)
        used = set[str]().union(*search.among(word_set(rest)).values())
        if used & ASM or not used <= takes_text.keys():
            return None
        passed = word_set(code) if any(map(takes_text.get, used)) else word_set(" ".join(statements))
        if varies_by_unit(passed) or (any(map(takes_text.get, used)) and macro.body.parameters is None):
            return None
        return not passed.isdisjoint(macro.body.parameters or ())

    while True:
        waiting = (definitions.keys() & search.triggers) - takes_text.keys()
        answers = {name: set(map(passes_text, definitions[name])) for name in waiting}
        fresh = {name: True in each for name, each in answers.items() if None not in each}
        if not fresh:
            return {name for name, takes in takes_text.items() if not takes}
        takes_text |= fresh
