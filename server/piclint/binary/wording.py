"""What the object checker says about a fault, and what it advises."""

from piclint.model.build import Build, Link
from piclint.model.symbols import Kind, Relocation
from piclint.targets.base import PicSpellings, Target


def object_message(rule: str, subject: str, relocation: Relocation, build: Build) -> str:
    product = build.link.product
    patched = relocation.kind in (Kind.ABSOLUTE, Kind.GOT_SLOT_ABSOLUTE)
    outcome = f"leaves a text relocation in {product}" if patched else f"cannot be linked into {product}"
    where = f"read-only {relocation.section.name}" if patched else "too few bits"
    return {
        "absolute-address": f"{subject} is addressed absolutely, which {outcome}",
        "read-only-pointer": f"the address of {subject} is stored in {where}, which {outcome}",
        "preemptible-reference": f"{subject} is addressed by its distance, but may be in another module",
        "call-without-plt": f"{subject} is called without the PLT, but may be in another module",
        "tls-model": f"{subject} is reached by a thread-local model that does not suit {product}",
    }[rule]


def rewrite(rule: str, target: Target | None, link: Link) -> str:
    """What to change in assembly. It completes "in the assembly, ..."."""
    relative, through_got, through_plt = target.pic_spellings if target else PicSpellings()
    hide = "define the symbol as hidden" if link is Link.SHARED else "define the symbol in the program"
    return {
        "absolute-address": f"pass the symbol as an operand, or use {relative}"
        f" for a local one and {through_got} for any other",
        "read-only-pointer": "store the whole address in .data.rel.ro, or store an offset (`name - .`)",
        "preemptible-reference": f"load the address through {through_got}, or {hide}",
        "call-without-plt": f"branch with {through_plt}, or {hide}",
        "tls-model": "pass the variable as an operand, or use a thread-local model that goes through the GOT",
    }[rule]
