"""The x86 spellings to recommend, and plain words for its constraints and operand modifiers."""

from piclint.model.assembly import Instruction, Memory, readable
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.base import PicSpellings
from piclint.targets.x86.spellings import RIP

I386 = PicSpellings(
    "`name@GOTOFF` from the GOT's address", "`name@GOT`", "`name@PLT`, with the GOT's address in %ebx"
)
X86_64 = PicSpellings("`name(%rip)`", "`name@GOTPCREL(%rip)`", "`name@PLT`")

CONSTRAINTS = {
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
    "jr": "a general register other than APX's %r16 to %r31",
    "jR": "a general register, which may be one of APX's",
    "Ws": "a symbol or label",
}
MODIFIERS = {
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


def i386_advice(rule: str, reference: Reference, binds_locally: bool) -> str:
    name = reference.symbol.name
    with_got = "with the GOT's address in %ebx"
    if rule == "tls-model":
        return f"use initial-exec, {with_got}: load `{name}@gotntpoff(%ebx)`, and use that with %gs"
    if reference.field.use is Use.CALL:
        return f"write `{name}@PLT`, {with_got}"
    if reference.symbol.source_name is None and binds_locally and reference.field.use is Use.ADDRESS:
        code = f"call 9f; 9: popl %eax; leal {name}{reference.offset}-9b(%eax), %eax"
        return f"find it from the PC: `{code}`, with a free register for %eax"
    index = _index_of(reference)
    if binds_locally and index is not None:
        return f"write `{name}@GOTOFF{reference.offset}(%ebx{index})`, {with_got}"
    return f"load its address from `{name}@GOT(%ebx)`, {with_got}{reference.then_offset}"


def _index_of(reference: Reference) -> str | None:
    """As it follows a new base register. None if the address has no room for one."""
    memory, item = reference.field.argument, reference.item
    if not (isinstance(memory, Memory) and isinstance(item, Instruction) and memory.has_register):
        return ""
    if (memory.base and memory.index) or "intel" in item.modes:
        return None
    registers = readable(item.argument_text(reference.field.position).text).rpartition("(")[2]
    return "," + registers.strip(", )")


def x86_64_advice(rule: str, reference: Reference, binds_locally: bool) -> str:
    name, argument = reference.symbol.name, reference.field.argument
    intel = "intel" in reference.item.modes

    def relative(symbol: str) -> str:
        return f"`[rip + {symbol}]`" if intel else f"`{symbol}(%rip)`"

    if rule == "tls-model":
        return f"use initial-exec: load the offset from {relative(name + '@gottpoff')}, and use it with %fs"
    if not binds_locally:
        slot = relative(name + "@GOTPCREL")
        return f"load its address from {slot} into a free register{reference.then_offset}, and use that"
    indexed = isinstance(argument, Memory) and argument.has_register and argument.base != RIP
    place = relative(name + reference.offset)
    if indexed or not isinstance(argument, Memory):
        return f"take its address with `lea` from {place} into a free register, and use that"
    return f"write {place}"
