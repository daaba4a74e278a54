from collections.abc import Iterator
from dataclasses import replace

from piclint.analysis.references import immediate_addresses
from piclint.analysis.site import Fault, Site
from piclint.fixes.attributes import hide_symbol
from piclint.fixes.x86.operands import in_register
from piclint.model.statement import Operand
from piclint.model.symbols import Binding, Symbol
from piclint.rules.base import Example, Rule
from piclint.rules.linking import takes_immediate


def check(site: Site) -> Iterator[Fault]:
    for number, symbol in immediate_addresses(site.statement, site.target, site.symbols).items():
        operand = site.statement.operands[number]
        if takes_immediate(site, operand, symbol):
            continue
        message = (
            f"the address of `{symbol.shown_name}` is no constant in "
            f"{site.build.link.product} on {site.target.name}, "
            f'so the compiler refuses it for "{operand.constraint.text}"'
        )
        advice = 'pass the address in a register, with "r", or the variable itself with "m"'
        conditions = _conditions(site, operand, symbol)
        yield Fault(operand.expression, message, advice, conditions, symbol=symbol, operand=operand)


def _conditions(site: Site, operand: Operand, symbol: Symbol) -> tuple[str, ...]:
    if symbol.binding is Binding.UNKNOWN:
        return (f"`{symbol.name}` is a global with default visibility",)
    if site.target.takes_address(symbol, operand.constraint.text, replace(site.build, clang=True)):
        return () if site.build.configured else ("gcc compiles it",)
    # For a program's extern variable gcc counts on a copy relocation, as if it were defined here.
    may_be_copied = not site.build.clang and not symbol.function
    if may_be_copied and takes_immediate(site, operand, replace(symbol, defined=True)):
        return ("clang compiles it",)
    return ()


RULE = Rule(
    name="symbolic-immediate",
    summary='An "i" operand that is no constant under PIC',
    explanation="""
        Without PIC an address is a link-time constant, so it may be passed with the "i" constraint. Under
        PIC the compiler stops with "impossible constraint" or "invalid operand for inline asm constraint":
        on i386 for every address, and on x86-64 for that of a symbol that may live in another module.
        -Bsymbolic does not help, since the compiler never learns of it. On AArch64 and ARM gcc refuses every
        address and clang none; AArch64 has "S" for symbols.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            char tracing;
            char *flag(void) { char *p; __asm__("leaq %c1(%%rip), %0" : "=r"(p) : "i"(&tracing)); return p; }
        """,
        correct="""
            char tracing;
            char *flag(void) { char *p; __asm__("leaq %1, %0" : "=r"(p) : "m"(tracing)); return p; }
        """,
    ),
    check=check,
    rewrites=(in_register, hide_symbol),
)
