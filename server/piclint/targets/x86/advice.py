"""The x86 spellings to recommend."""

from piclint.model.assembly import Memory
from piclint.model.references import Reference
from piclint.model.symbols import Use
from piclint.targets.base import PicSpellings
from piclint.targets.x86.spellings import RIP

I386 = PicSpellings(
    "`name@GOTOFF` from the GOT's address", "`name@GOT`", "`name@PLT`, with the GOT's address in %ebx"
)
X86_64 = PicSpellings("`name(%rip)`", "`name@GOTPCREL(%rip)`", "`name@PLT`")


def i386_advice(rule: str, reference: Reference, binds_locally: bool) -> str:
    name = reference.symbol.name
    with_got = "with the GOT's address in %ebx"
    if rule == "tls-model":
        return f"use initial-exec, {with_got}: `movl {name}@gotntpoff(%ebx), %eax`, then `%gs:(%eax)`"
    if reference.field.use is Use.CALL:
        return f"write `{name}@PLT`, {with_got}"
    if reference.symbol.source_name is None and binds_locally and reference.field.use is Use.ADDRESS:
        return f"find it from the PC: `call 9f; 9: popl %eax; addl ${name}-9b, %eax`"
    if binds_locally:
        return f"write `{name}@GOTOFF(%ebx)`, {with_got}"
    return f"load its address from `{name}@GOT(%ebx)`, {with_got}"


def x86_64_advice(rule: str, reference: Reference, binds_locally: bool) -> str:
    name, argument = reference.symbol.name, reference.field.argument
    intel = "intel" in reference.item.modes

    def relative(symbol: str) -> str:
        return f"`[rip + {symbol}]`" if intel else f"`{symbol}(%rip)`"

    if rule == "tls-model":
        return f"use initial-exec: load the offset from {relative(name + '@gottpoff')}, and use it with %fs"
    if not binds_locally:
        return f"load its address from {relative(name + '@GOTPCREL')} into a register, and use that"
    indexed = isinstance(argument, Memory) and argument.has_register and argument.base != RIP
    if indexed or not isinstance(argument, Memory):
        return f"take its address with `lea` from {relative(name)} into a register, and use that"
    return f"write {relative(name)}"
