"""Which words are x86 instructions."""

import re
from functools import cache

from piclint.targets.base import listed_mnemonics

SUFFIX_SIZES = {"b": 1, "w": 2, "l": 4, "q": 8}
_CONDITION = "n?(?:[abgl]e?|[ceopsz])|p[eo]"
# Spellings that the assembler builds from a stem and a condition or predicate.
_FAMILIES = re.compile(
    rf"(?:j|set|cmov)(?:{_CONDITION})|v?cmp\w+[ps][sdh]|vp(?:cmp|com)[a-z]+[bwdq]|v?pclmul[hl]q[hl]qdq"
    rf"|(?:setzu|cfcmov)(?:{_CONDITION})|c(?:cmp|test)(?:{_CONDITION}|[tf])|(?:push|pop)(?:2p?|p)|jmpabs|imulzu"
)
_BRANCH = re.compile(rf"(?:call|jmp)[wlq]?|j(?:{_CONDITION}|[er]?cxz)|loop(?:n?[ez])?[wlq]?|xbegin")


@cache
def split_mnemonic(mnemonic: str) -> tuple[str, str]:
    """The stem and AT&T suffix, such as ("mov", "l"). Both are empty for a word that is no instruction."""
    for suffix in ("", "b", "w", "l", "q", "s", "t", "x", "y", "z", "ll"):
        stem = mnemonic.removesuffix(suffix)
        if stem in listed_mnemonics(__package__) or _FAMILIES.fullmatch(stem):
            return stem, suffix
    return "", ""


def stem_of(mnemonic: str) -> str:
    return split_mnemonic(mnemonic)[0] or mnemonic


def is_branch(mnemonic: str) -> bool:
    return _BRANCH.fullmatch(mnemonic) is not None
