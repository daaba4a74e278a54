"""What the letters of an x86 operand's constraint permit."""

from typing import NamedTuple

from piclint.targets.x86.registers import general_families

_LEGACY = ("rax", "rbx", "rcx", "rdx")
_CLASSES = {
    **{"a": ("rax",), "b": ("rbx",), "c": ("rcx",), "d": ("rdx",), "S": ("rsi",), "D": ("rdi",)},
    **{"A": ("rax", "rdx"), "Q": _LEGACY, "R": general_families(4)},
    **{"x": tuple(f"xmm{n}" for n in range(16)), "v": tuple(f"xmm{n}" for n in range(32))},
    **{"y": tuple(f"mm{n}" for n in range(8)), "k": tuple(f"k{n}" for n in range(8))},
    **{"f": ("st",), "t": ("st",), "u": ("st",), "Yz": ("xmm0",), "Yk": tuple(f"k{n}" for n in range(1, 8))},
}
_MEMORY = "moV<>gX"
_CONSTANT = "insEFGCIJKLMNOeZgX"


class Constraint(NamedTuple):
    """All the alternatives together."""

    registers: frozenset[str]  # by family
    memory: bool
    constant: bool
    matches: int | str | None  # the output whose place an input shares, by number or name
    updated: bool  # `+`
    early: bool  # `&`
    pair: bool  # "A", which may take %eax and %edx at once
    flag: bool  # "=@ccz"


def parse_constraint(text: str, word: int) -> Constraint:
    flag = "@cc" in text
    letters, _, named = ("" if flag else text).partition("[")
    registers: set[str] = set()
    remaining = iter(letters)
    for letter in remaining:
        registers.update(_class(letter + next(remaining, "") if letter in "YBWj" else letter, word))
    digits = "".join(filter(str.isdecimal, letters.partition(",")[0]))
    return Constraint(
        frozenset(registers),
        memory=any(letter in _MEMORY for letter in letters),
        constant=any(letter in _CONSTANT for letter in letters),
        matches=named.partition("]")[0] or (int(digits[:3]) if digits else None),
        updated="+" in text,
        early="&" in text,
        pair="A" in letters,
        flag=flag,
    )


def _class(letter: str, word: int) -> tuple[str, ...]:
    if letter in ("r", "l", "g", "X", "p", "U", "jr", "jR") or (letter == "q" and word == 8):
        return general_families(word)
    return _LEGACY if letter == "q" else _CLASSES.get(letter, ())
