"""The words that a unit's type names stand for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from piclint.analysis.unit_text import Passage, UnitText

_WORD = re.compile(r"[A-Za-z_]\w*")
_DECORATION = re.compile(r"__attribute(__)?\s*\(\((?:[^()]|\([^()]*(?:\([^()]*\)[^()]*)*\))*\)\)|\[[^\]]*\]")
_USING = re.compile(r"\s*(\w+)\s*=([^{(]*)")


def typedefs_in(text: UnitText) -> Mapping[str, frozenset[str]]:
    """By name, the words of its definitions. Those of structures and functions are left out."""
    return _typedefs(text.live_passages("typedef"), text.live_passages("using"))


def spelt_out(words: Iterable[str], typedefs: Mapping[str, frozenset[str]]) -> set[str]:
    """The words, with all that the type names among them lead to."""
    found = set(words)
    queue = list(found)
    for word in queue:
        queue += (fresh := typedefs.get(word, frozenset()) - found)
        found |= fresh
    return found


@lru_cache(maxsize=4)
def _typedefs(typedefs: tuple[Passage, ...], usings: tuple[Passage, ...]) -> dict[str, frozenset[str]]:
    aliases = filter(None, (_USING.fullmatch(each.after) for each in usings))
    pairs = [(alias[1], alias[2]) for alias in aliases]
    pairs += [(name, each.after) for each in typedefs for name in _declared(each.after)]
    found: dict[str, frozenset[str]] = {}
    for name, definition in pairs:
        found[name] = found.get(name, frozenset()).union(_WORD.findall(definition))
    return found


def _declared(declaration: str) -> Iterator[str]:
    plain = _DECORATION.sub(" ", declaration)
    for declarator in plain.split(",") if not re.search("[{(<]", plain) else ():
        yield from _WORD.findall(declarator)[-1:]
