"""Turns a rule's fault into a finding: its place, the macros behind it, and how certain it is."""

import re
from collections.abc import Iterator
from dataclasses import replace

from piclint.analysis.site import Fault, Site
from piclint.analysis.switches import curing_switch
from piclint.fixes.portability import portable
from piclint.model.assembly import with_operands
from piclint.model.findings import MACRO_USE, Finding, Related, Severity
from piclint.model.source import Place
from piclint.model.statement import Form
from piclint.model.symbols import Binding, Symbol
from piclint.model.traced import Origin
from piclint.rules.base import Rule
from piclint.rules.causes import binding_cause, definitions_of, switch_cause

MAX_MACROS_SHOWN = 6
MAX_OTHERS_SHOWN = 6

_ALIAS = re.compile(r'(?m)\w+[ \t]+"?%*\w+"?[ \t\r]*($|/[/*])')  # from a macro's name on


def findings_of(rule: Rule, site: Site) -> Iterator[Finding]:
    faults = rule.check(site) if rule.check and site.dialect.has_rule(rule.name) else ()
    if rule.once and (found := sorted(faults, key=lambda fault: (fault.formal, bool(fault.conditions)))):
        faults = [replace(found[0], others=tuple(f for f in found[1:] if f.formal == found[0].formal))]
    return (_finding(rule, fault, site) for fault in faults)


def _finding(rule: Rule, fault: Fault, site: Site) -> Finding:
    origin, dialect, reference = fault.text.origin, site.dialect, fault.reference
    origin = _past_aliases(origin) if rule.once else origin
    linked = replace(reference, symbol=site.linked(reference.symbol)) if reference else None
    advice = dialect.advice(rule.name, linked) or fault.help
    cause = binding_cause(rule.name, linked.symbol, site.build) if linked else None
    conditions = dialect.conditions(rule.name, reference, fault.conditions)
    if reference and (switch := curing_switch(site, reference)):
        cause = switch_cause(switch)
        advice = cause.cure
    conditions += (*dialect.doubts(rule.pic_only), *_doubts(rule, fault, site))
    rewrites = () if dialect.is_translated else rule.rewrites
    proposals = list(filter(None, (rewrite(site, fault) for rewrite in rewrites)))
    if rewrites and not site.build.is_elf:
        proposals = list(portable(proposals, site, fault))
    # What needs an `#if` comes last, and there too the better strategy comes first.
    proposals = [each for plain in proposals for each in (plain, plain.guarded) if each]
    return Finding(
        rule=rule.name,
        severity=Severity.WARNING if conditions else Severity.ERROR,
        message=dialect.message(rule.name, reference) or with_operands(fault.message),
        place=origin.span.place,
        symbol=fault.symbol.name if fault.symbol else None,
        targets=(site.target.name,),
        link=site.build.link,
        assumed=site.build.reported_assumptions,
        register=fault.register,
        label=None if dialect.is_translated else fault.label,
        help=with_operands(advice),
        conditions=conditions,
        related=(*_related(fault, origin), *(definitions_of(rule.name, linked.symbol) if linked else ())),
        proposals=tuple(sorted(proposals, key=lambda each: each.is_last_resort and each.only_on is not None)),
        relocation=reference.relocation.name if reference else None,
        cause=cause,
        formal=fault.formal,
        line_start=_line_start(site, fault),
        subject=_subject(site, origin) if rule.once else None,
    )


def _past_aliases(origin: Origin) -> Origin:
    """With `#define RDX %%rdx`, the fault lies where `RDX` is used."""
    while origin.expansions and origin.inside == (macro := origin.expansions[0]).macro:
        if not (macro.definition and _ALIAS.match(macro.definition.file.text, macro.definition.start)):
            break
        origin = origin._replace(span=macro.use, expansions=origin.expansions[1:], inside=macro.inside)
    return origin


def _line_start(site: Site, fault: Fault) -> Place | None:
    """Only a whole file's findings need it."""
    item = fault.item if site.statement.form is Form.FILE else None
    return item.text.origin_at(0).span.place if item and item.text.text else None


def _subject(site: Site, origin: Origin) -> Place:
    """The statement's first colon, unless the fault lies in a macro that other statements may use.

    Basic asm has no colon, and a macro around it may be a mere spelling of the keyword.
    """
    statement = site.statement
    colon = statement.punctuation[1].origin if statement.form is Form.EXTENDED else origin
    return (origin if origin.inside and not colon.inside else colon).span.place


def _doubts(rule: Rule, fault: Fault, site: Site) -> Iterator[str]:
    """What lowers any rule's finding to a warning."""
    statement = site.statement
    if statement.holes:
        yield f"`{statement.holes[0].text}`, which is not defined, does not change it"
    if statement.unused:
        yield "this macro is used"
    if statement.dead:
        yield "the condition around it, which is 0 in this build, is true in another"
    elif statement.folded or any(_may_be_constants(names, site) for names in statement.tested_names):
        yield "the compiler keeps this branch, whose condition may be a constant"
    if fault.item is not None and fault.item.conditional:
        yield "the assembler takes this branch of `.if`"
    if site.header_missing and fault.symbol and _may_be_macro(fault.symbol, site):
        yield f"`{fault.symbol.name}` is not a macro from a header that was not found"
    if rule.pic_only and "pic" in site.build.assumed:
        yield "the compiler builds PIEs by default"


def _may_be_constants(names: frozenset[str], site: Site) -> bool:
    """Enumerators are among the names that nothing is known to declare."""
    variables, function = site.statement.variables, site.statement.function
    for name in sorted(names, key=lambda name: (name not in variables, name)):
        if variable := variables.get(name):
            is_fixed = variable.type == ("enum",) or not {"const", "constexpr"}.isdisjoint(variable.type)
            if not is_fixed or variable.is_pointer or (function and name in function.parameters):
                return False
        elif (symbol := site.symbols.by_source_name(name)) and not (symbol.const and symbol.defined):
            return False
    return True


def _may_be_macro(symbol: Symbol, site: Site) -> bool:
    return symbol.binding is Binding.UNKNOWN and not site.linked(symbol).defined


def _related(fault: Fault, origin: Origin) -> Iterator[Related]:
    half = MAX_MACROS_SHOWN // 2
    chain = origin.expansions
    for expansion in chain if len(chain) <= MAX_MACROS_SHOWN else chain[:half] + chain[-half:]:
        yield Related(expansion.use.place, f"{MACRO_USE} `{expansion.macro}`")
    if fault.symbol and fault.symbol.declaration:
        name = fault.symbol.shown_name
        verb = "defined" if fault.symbol.defined else "declared"
        yield Related(fault.symbol.declaration.place, f"`{name}` is {verb} here")
    for text, message in fault.related:
        yield Related(text.origin.span.place, message)
    for other in fault.others[:MAX_OTHERS_SHOWN]:
        yield Related(other.text.origin.span.place, f"also: {with_operands(other.message)}")
