"""Plain words for the parts of an asm statement."""

import re

from piclint.model.symbols import Binding, Kind, Symbol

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
_X86_CONSTRAINTS = {
    **{letter: f"the register %e{letter}x or %r{letter}x" for letter in "abcd"},
    "S": "the register %esi or %rsi",
    "D": "the register %edi or %rdi",
    "A": "the a and d registers, as a pair or either one",
    "q": "a register with a low byte",
    "Q": "a register with a high byte: a, b, c or d",
    "R": "one of the eight registers that i386 has",
    "x": "an SSE or AVX register",
    "v": "an SSE, AVX or AVX-512 register",
    "y": "an MMX register",
    "k": "an AVX-512 mask register",
    "f": "an x87 register",
    "t": "the top of the x87 stack",
    "u": "the second register of the x87 stack",
    "e": "a constant that fits 32 bits, signed",
    "Z": "a constant that fits 32 bits, unsigned",
    "Yz": "the register %xmm0",
    "Yk": "an AVX-512 mask register other than %k0",
    "Ws": "a symbol or label",
}
_TARGET_CONSTRAINTS = {
    "i386": _X86_CONSTRAINTS,
    "x86-64": _X86_CONSTRAINTS,
    "aarch64": {
        "w": "a floating-point or SIMD register",
        "x": "one of the registers v0 to v15",
        "Q": "memory, addressed by a base register alone",
        "S": "a symbol or label",
        "Z": "the constant zero",
        "Ump": "memory that suits a load or store of a pair",
    },
    "arm": {
        "l": "one of the registers r0 to r7 in Thumb code, and any general register otherwise",
        "h": "one of the registers r8 to r15",
        "w": "a VFP or NEON register",
        "t": "one of the registers s0 to s31",
        "Q": "memory, addressed by a base register alone",
    },
    "riscv64": {
        "f": "a floating-point register",
        "A": "memory, addressed by a register alone",
        "S": "a symbol or label",
        "vr": "a vector register",
    },
}
_MODIFIERS = {
    "c": "as a bare constant, without the mark of an immediate",
    "cc": "as a bare constant or symbol",
    "n": "negated, as a bare constant",
    "a": "as a memory address",
}
_X86_MODIFIERS = {
    "b": "as the register's low byte",
    "h": "as the register's high byte",
    "w": "as a 16-bit register",
    "k": "as a 32-bit register",
    "q": "as a 64-bit register",
    "x": "as an %xmm register",
    "t": "as a %ymm register",
    "g": "as a %zmm register",
    "z": "as the mnemonic suffix for its size",
    "H": "8 bytes further on",
    "p": "as a bare symbol",
    "P": "as a bare symbol, with @PLT where a call needs it",
    "V": "as the register's name, without %",
}
_TARGET_MODIFIERS = {
    "i386": _X86_MODIFIERS,
    "x86-64": _X86_MODIFIERS,
    "aarch64": {
        "w": "as a 32-bit register",
        "x": "as a 64-bit register",
        **{letter: f"as a {8 << n}-bit SIMD register" for n, letter in enumerate("bhsdq")},
    },
    "arm": {
        "Q": "as the register with the less significant half",
        "R": "as the register with the more significant half",
        "H": "as the higher-numbered register of its pair",
        "P": "as a double-precision register",
        "q": "as a quad register",
    },
    "riscv64": {"z": "as the register zero, if it is the constant 0", "i": "as `i`, if it is no register"},
}


def binding_of(symbol: Symbol) -> str:
    traits = {"static": symbol.static, "protected": symbol.protected, "weak": symbol.weak}
    named = [name for name, holds in (traits | {"thread-local": bool(symbol.thread_local)}).items() if holds]
    return ", ".join([*named, _BINDINGS[symbol.binding]])


def constraint_parts(constraint: str, target: str) -> list[tuple[str, str]]:
    """Each part of a constraint, with its meaning."""
    known = _CONSTRAINTS | _TARGET_CONSTRAINTS.get(target, {})
    longer = "".join(f"{part}|" for part in known if len(part) > 1)

    def meaning(part: str) -> str:
        if part.startswith("@cc"):
            return f"the condition flag {part[3:]}"
        if part[0] == "[" or part.isdecimal():
            return f"the same place as operand {part.strip('[]')}"
        return known.get(part, f"particular to {target}")

    return [(part, meaning(part)) for part in re.findall(rf"@cc\w+|\[\w+\]|\d+|{longer}\S", constraint)]


def operand_modifier(letter: str, target: str) -> str:
    """Completes "it is printed ..."."""
    return (_MODIFIERS | _TARGET_MODIFIERS.get(target, {})).get(letter, f"in a way particular to {target}")
