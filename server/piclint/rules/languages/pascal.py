"""Where fpc differs from gas, and the spellings that it accepts."""

from collections.abc import Iterator
from dataclasses import replace

from piclint.analysis.site import Fault, Site
from piclint.model.assembly import Immediate, Memory
from piclint.model.build import Link
from piclint.model.findings import Finding
from piclint.model.pascal_block import PascalBlock
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Use
from piclint.platforms.elf.judge import judge
from piclint.rules.base import Rule
from piclint.rules.findings import make_finding
from piclint.rules.linking import reference_fault
from piclint.targets.x86.spellings import RIP, has_register

# The others speak of C, or of gcc's contract with a template.
_SHARED_RULES = ("absolute-address", "preemptible-reference", "read-only-pointer", "got-misuse", "tls-model")
_FETCH_GOT = "`call .L1; .L1: popl %ecx; addl $_GLOBAL_OFFSET_TABLE_+1,%ecx`"


def findings(rule: Rule, site: Site, block: PascalBlock) -> Iterator[Finding]:
    without_rewrites = replace(rule, rewrites=())  # they write what gas accepts
    for fault in _faults(rule, site, block):
        conditions = fault.conditions
        if fault.symbol and fault.symbol.name in block.imported and site.build.link is Link.SHARED:
            conditions = conditions if rule.name == "got-misuse" else ()
        if rule.pic_only and block.in_program and "link" in site.build.assumed:
            conditions += ("this program is built position-independent",)
        if not block.portable and site.build.assumed & {"target", "link"}:
            conditions += ("it is built for an ELF system, though it is written for another",)
        yield make_finding(without_rewrites, replace(fault, conditions=conditions, label=None), site)


def _faults(rule: Rule, site: Site, block: PascalBlock) -> Iterator[Fault]:
    if rule.name == "invalid-asm":
        yield from (Fault(r.text, f"{r.message}, so this does not build", r.help) for r in block.refusals)
    elif rule.name == "call-without-plt":
        yield from _direct_calls(site)
    elif rule.name in _SHARED_RULES and rule.check:
        yield from (_reworded(rule.name, fault, site) for fault in rule.check(site))


def _direct_calls(site: Site) -> Iterator[Fault]:
    """Unlike gas, fpc never adds @PLT by itself."""
    for reference in site.references:
        if reference.field.use is not Use.CALL or reference.modifier or site.build.link is not Link.SHARED:
            continue
        is_wide = site.target.pointer_size == 8
        direct = replace(reference.relocation, kind=Kind.PC_RELATIVE)
        direct = replace(direct, name="R_X86_64_PC32") if is_wide else direct
        if verdict := judge(direct, reference.symbol, site.build):
            outcome = (
                "cannot be linked into a shared library" if is_wide else "leaves a text relocation on i386"
            )
            message = f"this branch to `{reference.symbol.name}` bypasses the PLT, which {outcome}"
            conditions = (verdict.condition,) if verdict.condition else ()
            reference = replace(reference, relocation=direct)
            yield reference_fault(reference, message, _advice(reference, site), conditions)


def _reworded(rule: str, fault: Fault, site: Site) -> Fault:
    reference = fault.reference
    if reference is None:
        return replace(fault, help=f"write {_FETCH_GOT}; the `+1` is needed")
    name, message, conditions = reference.symbol.name, fault.message, fault.conditions
    if rule == "absolute-address" and isinstance(reference.field.argument, Immediate):
        message = f"`{name}` is addressed absolutely, which leaves a text relocation or fails to link"
    elif rule == "absolute-address" and not reference.symbol.function:
        message = f"`{name}` is addressed absolutely, which fpc refuses under -Cg (error 7107)"
    elif rule == "tls-model":
        message = f"`{name}` is a threadvar, so its symbol does not lead to this thread's value"
    elif rule == "got-misuse" and conditions:
        conditions = ("that register does not happen to hold it, which fpc does not promise",)
    return replace(fault, message=message, help=_advice(reference, site), conditions=conditions)


def _advice(reference: Reference, site: Site) -> str:
    name, intel = reference.symbol.name, "intel" in reference.item.modes
    if reference.symbol.thread_local:
        return f"read `{name}`, or take its address, in Pascal, and hand that over in a local or a parameter"
    if reference.field.use is Use.DATA:
        return (
            "keep the table in a Pascal typed constant, or branch with `cmp` and `je`; -Cg does not mend it"
        )
    spelling = (
        _wide_advice(reference, site, intel)
        if site.target.pointer_size == 8
        else _i386_advice(reference, intel)
    )
    return f"{spelling}; and compile every unit with -Cg"


def _wide_advice(reference: Reference, site: Site, intel: bool) -> str:
    name, argument = reference.symbol.name, reference.field.argument
    slot = f"qword ptr [{name} wrt ..gotpcrel]" if intel else f"{name}@GOTPCREL(%rip)"
    relative = f"[rip + {name}]" if intel else f"{name}(%rip)"
    if reference.field.use is Use.CALL:
        return f"branch to `{slot}`" if intel else f"branch to `{name}@PLT`"
    if not site.binds_locally(reference.symbol):
        return f"load its address from `{slot}` into a register, and use that"
    if isinstance(argument, Memory) and (argument.base == RIP or not has_register(argument)):
        return f"write `{relative}`"
    return f"take its address with `lea` from `{relative}` into a register, and use that"


def _i386_advice(reference: Reference, intel: bool) -> str:
    name = reference.symbol.name
    slot = f"[ecx].offset {name}" if intel else f"{name}@GOT(%ecx)"
    fetch = "with the GOT's address in ecx" if intel else f"after {_FETCH_GOT}"
    if reference.field.use is Use.CALL:
        return f"branch to `{'dword ptr ' if intel else '*'}{slot}`, {fetch}"
    return f"load its address from `{slot}`, {fetch}"
