from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.analysis.symbols import is_private_label
from piclint.fixes.editing.strategy import by_hand
from piclint.fixes.x86.operands import as_operands, in_register
from piclint.model.assembly import Label, Name, leaves
from piclint.model.build import CodeModel, Link
from piclint.model.reach import LARGE_DATA_THRESHOLD
from piclint.model.references import Reference
from piclint.model.symbols import Kind, Use
from piclint.rules.base import Example, Rule
from piclint.rules.linking import as_operand, reference_fault

_THRESHOLD_FLAG = "-mlarge-data-threshold="
_LARGE_SECTIONS = (".lbss", ".ldata", ".lrodata")
_DISPLACEMENTS = (Kind.PC_RELATIVE, Kind.PLT, Kind.GOT_SLOT, Kind.GOT_BASE)


def check(site: Site) -> Iterator[Fault]:
    model = site.build.code_model
    if site.target.name != "x86-64" or model not in (CodeModel.MEDIUM, CodeModel.LARGE):
        return
    for reference in site.references:
        if not _is_32_bits(site, reference) or _is_nearby(site, reference):
            continue
        conditions = _if_large(site, reference) if model is CodeModel.LARGE else _if_medium(site, reference)
        if conditions:
            message = (
                f"`{reference.symbol.name}` is reached through 32 bits, "
                f"which the {model} code model does not promise to be enough"
            )
            yield reference_fault(reference, message, _advice(site, reference), conditions)


def _is_32_bits(site: Site, reference: Reference) -> bool:
    kind = reference.kind
    # Under PIC an absolute address is a fault at any distance, and is reported as that.
    narrow = kind in _DISPLACEMENTS or (kind is Kind.ABSOLUTE_NARROW and not site.build.needs_pic)
    from_got = reference.modifier == "got"  # only counts slots
    return narrow and not from_got and reference.field.bits == 32 and reference.item.section.loaded


def _label(site: Site, reference: Reference) -> Label | None:
    name = reference.symbol.name
    own = site.listing.label(name, reference.item)
    return own or (None if is_private_label(name) else site.symbols.label(name))


def _is_nearby(site: Site, reference: Reference) -> bool:
    """Whether it leads to a label in the same section, or in the same function."""
    kind = reference.kind
    if kind in (Kind.GOT_SLOT, Kind.GOT_BASE, Kind.ABSOLUTE_NARROW):
        return False
    label = _label(site, reference)
    if label is not None:
        return label.section == reference.item.section
    named = any(isinstance(leaf, Name) for leaf in leaves(reference.field.value))
    return is_private_label(reference.symbol.name) or not (named or reference.operand)


def _if_large(site: Site, reference: Reference) -> tuple[str, ...]:
    kind, symbol = reference.kind, reference.symbol
    if kind is Kind.ABSOLUTE_NARROW:
        return (f"`{symbol.name}` lands above the first 2 GiB",)
    # Where it can, the linker goes straight to the symbol, even if that is further than its slot.
    indirect = site.build.link is Link.SHARED and not site.binds_locally(symbol)
    tables = {Kind.PLT: "the PLT", Kind.GOT_SLOT: "the GOT"} if indirect else {}
    return (f"{tables.get(kind, f'`{symbol.name}`')} lands more than 2 GiB from this code",)


def _if_medium(site: Site, reference: Reference) -> tuple[str, ...]:
    """Code, the GOT and small data stay together."""
    symbol, label = reference.symbol, _label(site, reference)
    if reference.kind is Kind.GOT_SLOT:
        return ()
    far = ("the large data before it passes 2 GiB",)
    if label is not None:
        return far if label.section.name.startswith(_LARGE_SECTIONS) else ()
    threshold = _threshold(site)
    if symbol.size is not None and not symbol.function:
        return far if symbol.size > threshold else ()
    return (f"`{symbol.name}` is larger than {threshold:,} bytes", *far) if symbol.array else ()


def _threshold(site: Site) -> int:
    given = [flag.removeprefix(_THRESHOLD_FLAG) for flag in site.build.machine_flags]
    return next((int(text) for text in reversed(given) if text.isdecimal()), LARGE_DATA_THRESHOLD)


def _advice(site: Site, reference: Reference) -> str:
    symbol, use = reference.symbol, reference.field.use
    if use is Use.DATA:
        return "store 64 bits, with `.quad`"
    if site.takes_operands and symbol.source_name:
        operand = as_operand(symbol, symbol.source_name, direct=use is Use.ACCESS)
        return f"pass it as an operand, {operand}, and the compiler will reach it"
    if not site.build.needs_pic:
        return f"load its address with `movabs ${symbol.name}`"
    modifier = "GOTOFF" if site.binds_locally(symbol) else "PLTOFF" if use is Use.CALL else "GOT"
    return f"add `movabs ${symbol.name}@{modifier}` to the GOT's address: see `piclint explain {RULE.name}`"


RULE = Rule(
    name="out-of-reach",
    summary="A 32-bit displacement that the code model or the layout does not guarantee",
    explanation="""
        On x86-64, `x(%rip)`, `call f` and `.long x-.` hold a signed 32-bit distance. Past 2 GiB the link
        fails with "relocation truncated to fit", or with some linkers succeeds and gives a wrong address.

        In source, the rule runs under -mcmodel=medium and large. The medium model puts objects larger than
        -mlarge-data-threshold (64 KiB) out of reach; the large model promises nothing, not even for the GOT
        and the PLT. "m" and "r" operands are right in every model. Without operands, fetch the GOT's address
        by `1: lea 1b(%rip), %rcx; movabs $_GLOBAL_OFFSET_TABLE_-1b, %rax; add %rax, %rcx`, and add to it
        `movabs $x@GOTOFF` for a local symbol, `$x@GOT` for any symbol's slot, or `$f@PLTOFF` for a function.

        `piclint reach` reports under this name each group of fields that overflowed in a link, each limit
        that no code model lifts, such as that of the unwind tables, and headroom below `--min-headroom`. It
        names the symbols and inputs that fill the space, which are seldom the ones in the linker's message.
        `piclint elf --code-model` reports the objects that were built for a smaller model.
    """,
    example=Example(
        target="x86-64",
        link=Link.PIE,
        options=("--code-model", "medium"),
        faulty="""
            char samples[1 << 30];
            int get(void) { int x; __asm__("movzbl samples(%%rip), %0" : "=r"(x)); return x; }
        """,
        correct="""
            char samples[1 << 30];
            int get(void) { int x; __asm__("movzbl %1, %0" : "=r"(x) : "m"(samples[0])); return x; }
        """,
    ),
    check=check,
    rewrites=(
        as_operands,
        in_register,
        by_hand("only an operand lets the compiler choose a sequence that reaches"),
    ),
    pic_only=False,
)
