"""What an x86 instruction does to its arguments, to other registers and to the flags."""

import re
from collections.abc import Container
from functools import cache
from importlib import resources
from typing import NamedTuple

from piclint.model.assembly import Argument, Immediate, Instruction, Memory, Number, Placeholder, Register
from piclint.targets.processor import Effects
from piclint.targets.x86.mnemonics import split_mnemonic
from piclint.targets.x86.registers import GENERAL, sized_name
from piclint.targets.x86.widths import integer_size

CARRY, STATUS = "CF", "ST"  # the carry flag; and the sign, zero, parity, adjust and overflow flags
FLAGS = frozenset({CARRY, STATUS})
LINUX_SYSTEM_CALL = Immediate(Number(0x80))

_STRING = re.compile(r"(mov|cmp|sto|lod|sca|in|out)s[bwdq]?")
_SHIFTS = {"shl", "shr", "sal", "sar", "shld", "shrd"}
# With one register for both sources, these give a result that does not depend on it.
_CANCELLING = re.compile(
    r"xor|sub|sbb|v?(p(xor|andn)[dq]?|(xor|andn)p[sd]|psub(u?s)?[bwdq]|pcmp(eq|gt)[bwdq])|kxn?or[bwdq]"
)
_PARTIAL_MOVES = re.compile(r"movs[sd]|mov[hl]p[sd]")


class _Row(NamedTuple):
    shapes: dict[int, str]  # by the number of arguments
    reads: list[str]
    writes: list[str]
    mnemonics: list[str]


def effects_of(instruction: Instruction, word: int, in_memory: Container[int] = ()) -> Effects | None:
    """None for an instruction that is not in the table.

    `word` is the size of a pointer, and `in_memory` has the numbers of the operands that are no register.
    """
    stem, _ = split_mnemonic(instruction.mnemonic)
    arguments = instruction.arguments
    is_memory = [
        isinstance(each, Memory) or (isinstance(each, Placeholder) and each.number in in_memory)
        for each in arguments
    ]
    string = _is_string(stem, arguments)
    if stem in ("movsb", "movsw", "movs") and not string:
        stem = "movsx"
    row = _row(stem, len(arguments), string)
    other_kernel = (stem == "int" and arguments != (LINUX_SYSTEM_CALL,)) or (stem == "syscall" and word == 4)
    if row is None or other_kernel or _is_resized(instruction, stem):
        return None
    reads, writes = row.reads, row.writes
    if string and any(prefix.startswith("rep") for prefix in instruction.prefixes):
        # The count may be zero, and then nothing is written.
        reads, writes = [*reads, "*cx", *(w for w in writes if w[0] != "(")], [*writes, "*cx"]
    if stem in _SHIFTS and _shifts_for_certain(arguments):
        reads = []
    size = (integer_size(instruction) or word) if "*ax" in reads + writes or stem == "mulx" else word
    if size == 1 and "*dx" in writes:  # a byte is multiplied into %ax, and divided from it
        reads, writes = ["ax" if "*dx" in reads else "al"], ["ax", "FL"]
    return Effects(
        _refined(row.shapes[len(arguments)], stem, arguments, is_memory),
        _spelt(reads, size, word),
        _spelt(writes, size, word),
        "rdi" if "(*di)" in writes else None,
    )


def _is_string(stem: str, arguments: tuple[Argument, ...]) -> bool:
    """`movsd` and `cmpsd` are also SSE instructions, and `movsb` may extend a sign."""
    if _STRING.fullmatch(stem) is None:
        return False
    return not stem.startswith(("mov", "cmp")) or all(isinstance(a, Memory) for a in arguments)


def _shifts_for_certain(arguments: tuple[Argument, ...]) -> bool:
    """A shift by zero leaves the flags alone."""
    count = arguments[0]
    if isinstance(count, Immediate) and isinstance(count.value, Number):
        return count.value.value % 32 != 0
    return len(arguments) == 1


def _refined(shape: str, stem: str, arguments: tuple[Argument, ...], is_memory: list[bool]) -> str:
    if shape in ("rm", "rrw") and same_register(*arguments[:2]) and _CANCELLING.fullmatch(stem):
        return "aw" if shape == "rm" else "aaw"
    if shape == "rm" and _PARTIAL_MOVES.fullmatch(stem):
        loads_scalar = stem.startswith("movs") and is_memory[0]
        return "rw" if loads_scalar or is_memory[1] else shape
    return shape


def same_register(first: Argument, second: Argument) -> bool:
    if isinstance(first, Placeholder) and isinstance(second, Placeholder):
        return (first.number, first.modifier) == (second.number, second.modifier)
    return isinstance(first, Register) and first == second


def _spelt(names: list[str], size: int, word: int) -> tuple[str, ...]:
    spelt: list[str] = []
    for name in names:
        if name == "FL":
            spelt += (CARRY, STATUS)
        elif name[0] == "*":
            spelt.append(sized_name(GENERAL[name[1:]].family, size if name in ("*ax", "*dx") else word))
        elif name[0] != "(":
            spelt.append(name)
    return tuple(dict.fromkeys(spelt))


def _is_resized(instruction: Instruction, stem: str) -> bool:
    """These prefixes make it use other registers than it names, unless they only pad it, as in TLS code."""
    is_prefixed = any(prefix.startswith(("data", "rex")) for prefix in instruction.prefixes)
    return is_prefixed and stem not in ("call", "nop") and "@tls" not in instruction.text.text.lower()


@cache
def _row(stem: str, count: int, string: bool) -> _Row | None:
    rows = [row for row in _rows() if count in row.shapes and (string or row.shapes[count] != "aa")]
    named = (row for row in rows if stem in row.mnemonics)
    matched = (row for row in rows if re.fullmatch("|".join(row.mnemonics), stem))
    return next(named, None) or next(matched, None)


@cache
def _rows() -> list[_Row]:
    rows = []
    for line in resources.files(__package__).joinpath("effects.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            shapes, reads, writes, mnemonics = (column.split() for column in line.split("|", 3))
            rows.append(_Row({len(s.strip("-")): s.strip("-") for s in shapes}, reads, writes, mnemonics))
    return rows
