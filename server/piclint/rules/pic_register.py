from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.x86.exchange import exchange_ebx
from piclint.model.statement import Operand, Statement
from piclint.model.traced import Traced
from piclint.rules.base import Example, Rule
from piclint.targets.x86.registers import clobber_name, family_of

FIRST_GCC_THAT_FREES_EBX = 5
_OLD_GCC = (("__GNUC__", "4"), ("__GNUC_MINOR__", "9"), ("__clang__", None))


def check(site: Site) -> Iterator[Fault]:
    build = site.build
    if site.target.name != "i386" or not build.needs_pic or build.oldest_gcc >= FIRST_GCC_THAT_FREES_EBX:
        return
    if not any(_faults(site.statement)):
        return
    # A test of the compiler's version may leave the statement out, or give it other operands.
    as_old_gcc_reads_it = site.counterpart(_OLD_GCC)
    if as_old_gcc_reads_it is not None and any(_faults(as_old_gcc_reads_it)):
        yield from _faults(site.statement)


def _faults(statement: Statement) -> Iterator[Fault]:
    for operand in statement.operands:
        if _is_ebx(statement, operand):
            yield _fault(operand.constraint, "an operand", operand)
    for clobber in statement.clobbers:
        if family_of(clobber_name(clobber.text)) == "rbx":
            yield _fault(clobber, "a clobber", None)


def _is_ebx(statement: Statement, operand: Operand) -> bool:
    if operand.constraint.text.strip("=+&%") == "b":
        return True
    variable = statement.variables.get(operand.bare)
    return variable is not None and family_of(clobber_name(variable.register or "")) == "rbx"


def _fault(text: Traced, role: str, operand: Operand | None) -> Fault:
    return Fault(
        text,
        f"`%ebx` is {role}, but on i386 it holds the GOT's address, and old compilers refuse to give it up",
        'exchange it with another register, by `xchgl %%ebx, %1` before and after with "=&S" for `%1`; '
        "or pass `--oldest-gcc 5`",
        conditions=("it is built with GCC before 5",),
        operand=operand,
        register="rbx",
    )


RULE = Rule(
    name="pic-register",
    summary="%ebx as an operand or clobber on i386, which GCC before 5 refuses",
    explanation="""
        Until version 5, GCC reserved %ebx for the GOT's address in i386 PIC, and stopped with "can't find a
        register in class BREG" or "PIC register clobbered by 'ebx'". Newer compilers accept the code.

        The rule is silent where the template saves and restores %ebx itself instead, where a test of
        `__GNUC__` or `__clang__` keeps the code from old compilers, and under `--oldest-gcc 5`.
    """,
    example=Example(
        target="i386",
        faulty="""
            unsigned vendor(void) {
                unsigned a = 0, b;
                __asm__("cpuid" : "+a"(a), "=b"(b) : : "ecx", "edx");
                return b;
            }
        """,
        correct="""
            unsigned vendor(void) {
                unsigned a = 0, b;
                __asm__("xchgl %%ebx, %1; cpuid; xchgl %%ebx, %1" : "+a"(a), "=&S"(b) : : "ecx", "edx");
                return b;
            }
        """,
    ),
    check=check,
    rewrites=(exchange_ebx,),
)
