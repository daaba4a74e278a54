"""What to suppose about a macro that a missing header, or an unknown compiler flag, may define."""

import re
from functools import cache
from typing import NamedTuple

from piclint.targets import TARGETS
from piclint.targets.base import Target
from piclint.targets.foreign import any_foreign_word

_WORD = re.compile(r"x86_(?:32|64)|big_?endian|little_?endian|[a-z0-9]+")
_RESERVED = re.compile(r"_[A-Z_]")
_ENABLING = {"have", "has", "config", "use", "enable", "with", "prereq"}
_DISABLING = {"no", "disable", "without", "broken"}
# Aids to debugging are off in most builds, and can multiply the code that has to be read.
_DEBUGGING = re.compile(r"debug|trac(e|ing)|profil|prove|lockdep|san$|cov(erage)?$")
_NAMING_THE_MACHINE = {"arch", "cpu", "target", "host", "machine"}
_OTHER_FORMATS = {"macho", "coff", "aout", "apple", "win", "bigendian", "big_endian"}


class Guess(NamedTuple):
    value: int | None  # None for undefined
    firm: bool  # it follows from the target or the link, so no other value is worth trying


def is_reserved(name: str) -> bool:
    """Such names are the compiler's, so a project's missing header is no reason to doubt them."""
    return _RESERVED.match(name) is not None


@cache
def guess(name: str, target: Target, pic: bool) -> Guess:
    """Go by the words in the name: features are on, debugging is off, and a machine's name is true there."""
    listed = _WORD.findall(name.lower())
    words = set(listed)
    on = None if words & _DISABLING else 1
    off = 1 if on is None else None
    others = {word for other in TARGETS.values() for word in other.words} | _OTHER_FORMATS
    others.add("32bit" if target.pointer_size == 8 else "64bit")
    strange = [word for word in listed if word not in target.words]
    if others.intersection(strange) or any_foreign_word(strange):
        return Guess(off, firm=True)
    if "pic" in words:
        return Guess(on if pic else off, firm=True)
    if words & target.words:
        return Guess(on, firm=bool(words & _NAMING_THE_MACHINE) or words - target.words <= {"config"})
    if words & {"32bit", "64bit", "elf", "linux", "littleendian", "little_endian"}:
        return Guess(on, firm=False)
    if "sizeof" in words and words & {"p", "long", "ptr", "pointer", "voidp"}:
        return Guess(target.pointer_size, firm=False)
    is_feature = words & _ENABLING and not any(map(_DEBUGGING.search, words))
    return Guess(on if is_feature else None, firm=False)
