"""Plain words for the parts of an asm statement."""

import re
from os.path import basename

from piclint.model.symbols import Binding, Kind, Symbol
from piclint.targets.base import Target

KINDS = {
    Kind.ABSOLUTE: "the symbol's whole address, which the loader must patch in",
    Kind.ABSOLUTE_NARROW: "the symbol's absolute address, or part of it, in a field that no loader patches",
    Kind.PC_RELATIVE: "the symbol's distance from this instruction, so it must bind within this module",
    Kind.GOT_RELATIVE: "the symbol's distance from the GOT, so it must bind within this module",
    Kind.GOT_SLOT: "the GOT slot that holds the symbol's address; load that, and then use it",
    Kind.GOT_SLOT_ABSOLUTE: "the absolute address of the symbol's GOT slot, which the loader must patch in",
    Kind.GOT_BASE: "the distance to the global offset table (GOT) itself",
    Kind.PLT: "a branch that the linker may route through the procedure linkage table (PLT)",
    Kind.TLS_LOCAL_EXEC: "a fixed offset from the thread pointer (local-exec), which only a program may use",
    Kind.TLS_INITIAL_EXEC: "the GOT slot with the variable's offset from the thread pointer (initial-exec)",
    Kind.TLS_INITIAL_EXEC_ABSOLUTE: "the absolute address of the GOT slot with the variable's thread offset",
    Kind.TLS_DYNAMIC: "part of a thread-local access that is resolved at run time, and suits any module",
    Kind.CONSTANT: "a number that the linker knows wherever the module is loaded",
}
_BINDINGS = {
    Binding.LOCAL: "local to this module",
    Binding.EXPORTED: "defined here with default visibility",
    Binding.EXTERN: "only declared here, so it may be defined in any module",
    Binding.CONSTANT: "a constant, which no loader moves",
    Binding.UNKNOWN: "not declared in this unit, so it may be defined in any module",
}
_THERE = {Binding.LOCAL: " and local to this module", Binding.EXPORTED: " with default visibility"}
_CONSTRAINTS = {
    "=": "written, and not read",
    "+": "read and written",
    "&": "written before all inputs are read, so it shares a register with none of them",
    "%": "may be swapped with the next operand",
    ",": "or, as another alternative",
    "?": "a less favoured alternative",
    "!": "an alternative of last resort",
    "r": "a general register",
    "m": "memory, at an address that the compiler makes position-independent",
    "o": "memory, at an address that may take a small offset",
    "V": "memory, at an address that takes no offset",
    "<": "memory, with auto-decrement allowed",
    ">": "memory, with auto-increment allowed",
    "p": "an address",
    "i": "a constant, or an address that is known at link time",
    "n": "a number that is known at compile time",
    "s": "a symbolic constant",
    "g": "a general register, memory or a constant",
    "X": "anything at all",
    **dict.fromkeys("EF", "a floating-point constant"),
    **dict.fromkeys("IJKLMNO", "an integer constant in a range that the target sets"),
}
_MODIFIERS = {
    "c": "as a bare constant, without the mark of an immediate",
    "cc": "as a bare constant or symbol",
    "n": "negated, as a bare constant",
    "a": "as a memory address",
}


def binding_of(symbol: Symbol) -> str:
    traits = {"static": symbol.static, "protected": symbol.protected, "weak": symbol.weak}
    named = [name for name, holds in (traits | {"thread-local": bool(symbol.thread_local)}).items() if holds]
    if symbol.foreign:
        return ", ".join([*named, "defined in none of the library's sources"])
    if symbol.definitions:
        return ", ".join(
            [*named, f"defined in `{basename(symbol.definitions[0].path)}`{_THERE.get(symbol.binding, '')}"]
        )
    return ", ".join([*named, _BINDINGS[symbol.binding]])


def constraints(target: Target) -> dict[str, str]:
    return {**_CONSTRAINTS, **target.constraint_meanings}


def modifiers(target: Target) -> dict[str, str]:
    return {**_MODIFIERS, **target.modifier_meanings}


def constraint_parts(constraint: str, target: Target) -> list[tuple[str, str]]:
    """Each part of a constraint, with its meaning."""
    known = constraints(target)
    longer = "".join(f"{part}|" for part in known if len(part) > 1)

    def meaning(part: str) -> str:
        if part.startswith("@cc"):
            return f"the condition flag {part[3:]}"
        if part[0] == "[" or part.isdecimal():
            return f"the same place as operand {part.strip('[]')}"
        return known.get(part, f"particular to {target.name}")

    return [(part, meaning(part)) for part in re.findall(rf"@cc\w+|\[\w+\]|\d+|{longer}\S", constraint)]


def operand_modifier(letter: str, target: Target) -> str:
    """Completes "it is printed ..."."""
    return modifiers(target).get(letter, f"in a way particular to {target.name}")
