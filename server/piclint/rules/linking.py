"""What the rules that rest on the judge's verdict have in common."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from piclint.analysis.site import Fault, Site, once_per_site
from piclint.fixes.editing.source import KEPT_FILES, branch_at
from piclint.model.assembly import Memory, readable
from piclint.model.references import Reference
from piclint.model.source import SourceFile
from piclint.model.statement import Form, Operand
from piclint.model.symbols import Binding, Kind, Symbol, Use

MAX_QUOTED_LENGTH = 200  # a table on one line would be quoted whole for each of its entries

_BY_CLANG = "clang assembles it"


def refused(site: Site, rule: str) -> Iterator[tuple[Reference, tuple[str, ...]]]:
    """The references that break a rule, each with the conditions under which it does."""
    for reference, verdict in site.verdicts:
        # The compiler refuses such an operand before any linker sees it: see `symbolic-immediate`.
        if reference.operand is not None and not takes_immediate(site, reference.operand, reference.symbol):
            continue
        if verdict.rule == rule:
            conditions = verdict.conditions
            if _may_be_a_constant(site, reference):
                conditions += (f"`{reference.symbol.name}` is no constant that the build defines",)
            by_assembler = (
                _assembler_conditions(site, reference) if reference.kind is Kind.PC_RELATIVE else ()
            )
            if by_assembler != (_BY_CLANG,) or not _needs_gas(site):
                yield reference, conditions + by_assembler


@once_per_site
def _needs_gas(site: Site) -> bool:
    is_file = site.statement.form is Form.FILE
    return is_file and any(site.target.needs_gas(e) for e in site.listing.instructions if not e.conditional)


def _may_be_a_constant(site: Site, reference: Reference) -> bool:
    """As in `.short MACHINE_TYPE`, where an assembly file's flags are not known."""
    may_have_flags = site.dialect.gets_constants and not site.build.configured
    too_few_bits = (8, 16) if may_have_flags else (8,)
    return reference.field.bits in too_few_bits and reference.symbol.binding is Binding.UNKNOWN


def _assembler_conditions(site: Site, reference: Reference) -> tuple[str, ...]:
    symbol = reference.symbol
    is_strong = symbol.defined and not symbol.weak
    if site.build.clang or not is_strong or not site.target.resolves_in_section(reference.field):
        return ()
    label = site.symbols.label(symbol.name)
    if label is None:
        return (f"clang assembles it, or `{symbol.name}` lands in another section",)
    return (_BY_CLANG,) if label.section == reference.item.section else ()


def takes_immediate(site: Site, operand: Operand, symbol: Symbol) -> bool:
    if operand.is_any_symbol:
        return True
    if not site.build.is_elf and not symbol.imported:  # nothing is preempted
        symbol = replace(symbol, binding=Binding.LOCAL)
    return site.target.takes_address(symbol, operand.constraint.text, site.build)


def reference_fault(
    reference: Reference, message: str, advice: str, conditions: tuple[str, ...] = ()
) -> Fault:
    text, relocation = reference.item.text.text, reference.relocation.name
    is_short = len(text) <= MAX_QUOTED_LENGTH
    label = f"becomes `{readable(text)}` ({relocation})" if is_short else f"makes {relocation}"
    fault = Fault(reference.text, message, advice, conditions, label)
    return replace(fault, symbol=reference.symbol, reference=reference, operand=reference.operand)


def assembly_advice(site: Site, rule: str, reference: Reference) -> str:
    return site.spelt(
        site.platform.advice(site.target, rule, reference, site.binds_locally(reference.symbol))
    )


def access_advice(site: Site, rule: str, reference: Reference) -> str:
    """An operand if the statement can take one, since that is right on every target and format."""
    symbol, field = reference.symbol, reference.field
    if site.may_mean_register(symbol):
        return f"write `{site.spelt('%' + symbol.name)}` for the register, or state -masm=intel"
    in_assembly = assembly_advice(site, rule, reference)
    if _has_pic_variant(site, reference):
        in_assembly += "; or build with -DPIC, for which the code has another spelling"
    name = symbol.source_name or (symbol.name if symbol.binding is Binding.UNKNOWN else None)
    if not site.takes_operands or name is None or field.use is Use.DATA:
        return in_assembly
    argument = field.argument
    indexed = isinstance(argument, Memory) and not field.pc_relative and (argument.base or argument.index)
    direct = field.use is Use.ACCESS and not (indexed and reference.modifier is None)
    operand = as_operand(symbol, name, direct)
    return f"pass it as an operand, [{name.rpartition(':')[2]}] {operand}; or {in_assembly}"


def as_operand(symbol: Symbol, name: str, direct: bool) -> str:
    return f'"m"({name})' if direct else f'"r"({"" if symbol.array or symbol.function else "&"}{name})'


def _has_pic_variant(site: Site, reference: Reference) -> bool:
    """libtool defines `PIC`, and -fPIC does not."""
    # For an assembly file, `curing_switch` tries each such macro.
    if site.statement.form is Form.FILE or any(name == "PIC" for name, _ in site.build.macros):
        return False
    origin = reference.text.origin
    places = (origin.span, *filter(None, (expansion.definition for expansion in origin.expansions)))
    if not any(branch_at(place) and _tests_pic(place.file) for place in places):
        return False
    variant = site.counterpart((("PIC", "1"),))
    return variant is None or variant.template.text != site.statement.template.text


@lru_cache(maxsize=KEPT_FILES)
def _tests_pic(file: SourceFile) -> bool:
    return re.search(r"#\s*(el)?if.*\bPIC\b", file.text) is not None
