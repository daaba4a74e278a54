from collections.abc import Iterator
from dataclasses import replace

from piclint.analysis.presumptions import by_build_files
from piclint.analysis.registers import Registers
from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite
from piclint.fixes.editing.syntaxes import in_its_dialects
from piclint.fixes.editing.types import may_be_short
from piclint.fixes.x86.room import has_one_exit, may_rest_on_ebx, spare_index_register
from piclint.model.build import FIRST_GCC_THAT_FREES_EBX, Seems
from piclint.model.statement import Operand, Statement, clobber_name
from piclint.model.traced import Traced
from piclint.rules.base import Example, Rule
from piclint.targets.x86.registers import family_of, sized_name

_OLD_GCC = (("__GNUC__", "4"), ("__GNUC_MINOR__", "9"), ("__clang__", None))

_AS_X86_64 = (("__i386__", None), ("__i386", None), ("i386", None), ("__x86_64__", "1"), ("__amd64__", "1"))


def check(site: Site) -> Iterator[Fault]:
    build = site.build
    if site.target.name != "i386" or not build.needs_pic or build.oldest_gcc >= FIRST_GCC_THAT_FREES_EBX:
        return
    if not any(_faults(site.statement)):
        return
    # A test of the compiler's version may leave the statement out, or give it other operands.
    as_old_gcc_reads_it = site.counterpart(_OLD_GCC)
    if as_old_gcc_reads_it is not None and any(_faults(as_old_gcc_reads_it)):
        presumed = site.presumptions
        is_not_pic = presumed.is_freestanding or presumed.is_for_other_system or by_build_files(build)
        is_formal = bool(is_not_pic) or _seems_plain_program(site) or _seems_64_bit(site)
        yield from (replace(fault, formal=is_formal) for fault in _faults(site.statement))


def _seems_plain_program(site: Site) -> bool:
    """The compilers that refuse `%ebx` made no PIE unasked. In a library's tree, -fPIC is for the library."""
    seems = site.build.seems
    if Seems.PROGRAM in seems:
        return "link" in site.build.assumed and Seems.PLAIN_PROGRAM in seems
    return site.presumptions.has_main


def _seems_64_bit(site: Site) -> bool:
    """Where i386 is only a guess."""
    statement = site.statement
    if "target" not in site.build.assumed:
        return False
    if Seems.NOT_FOR_I386 in site.build.seems and not _is_for_i386_alone(site):
        return True
    # AVX-512 came too late for the compilers that refuse `%ebx`.
    names = statement.clobber_names
    return any(name == "rbx" or name.startswith("zmm") for name in names) or site.others.fail(
        statement.origin.outermost.file.path
    )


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
    return variable is not None and family_of(variable.register or "") == "rbx"


def _fault(text: Traced, role: str, operand: Operand | None) -> Fault:
    return Fault(
        text,
        f"`%ebx` is {role}, but on i386 it holds the GOT's address, and old compilers refuse to give it up",
        "declare `%edi` in its place, with `xchgl %%ebx, %%edi` before and after; or pass `--oldest-gcc 5`",
        conditions=("it is built with GCC before 5",),
        operand=operand,
        register="rbx",
    )


@rewrite
def exchange_ebx(draft: Draft, fault: Fault) -> str | None:
    """Keep `%ebx` from the operand lists by exchanging it with a register that cannot be `%ebx`."""
    statement, registers = draft.site.statement, draft.registers
    family, letter = spare_index_register(draft)
    name = sized_name(family, 4)
    slots = [slot for slot in registers.operands.slots if slot.cell == "rbx"]
    if any("intel" in item.modes for item in draft.site.listing.items):
        raise CannotEdit("the template is in Intel syntax")
    if not has_one_exit(draft):
        raise CannotEdit("the exchange could not be undone on every way out")
    for slot in slots:
        constraint = slot.operand.constraint
        by_letter = slot.constraint.matches is None and "b" in constraint.text
        by_number = not slot.output and constraint.text.isdigit()
        variable = statement.variables.get(slot.operand.bare)
        if draft.mentions(slot.operand) or not (by_letter or by_number) or (variable and variable.register):
            raise CannotEdit("the template or a register variable names the operand that is in `%ebx`")
        if slot.brings_value and may_be_short(draft.site, slot.operand):
            draft.doubt(f"the template may read more of `%ebx` than `{slot.spelling}` fills")
        if "b" in constraint.text:
            early = "&" * (constraint.text == "=b" and not slot.tied)
            draft.respell(constraint, constraint.text.replace("b", early + letter))
    for clobber in statement.clobbers:
        if family_of(clobber_name(clobber.text)) == "rbx":
            draft.respell(clobber, clobber.text.replace(clobber_name(clobber.text), name))
    exchange = [in_its_dialects(draft.site, f"xchgl %%ebx, %%{name}", f"xchg {name}, ebx")]
    draft.surround(exchange, exchange)
    _check_others(draft, registers)
    # On x86-64 the exchange would lose the top half of %rbx.
    draft.is_for_target_alone = not _is_for_i386_alone(draft.site)
    return f"Exchange %ebx with %{name} around the template"


def _check_others(draft: Draft, registers: Registers) -> None:
    for slot in registers.operands.slots:
        if may_rest_on_ebx(slot):
            draft.doubt(
                f"the compiler may use `%ebx` for `{slot.spelling}`, which the exchange would disturb"
            )


def _is_for_i386_alone(site: Site) -> bool:
    mnemonics = {instruction.mnemonic for instruction in site.listing.instructions}
    return (
        not mnemonics.isdisjoint(("pushl", "popl", "pushfl", "pushal"))
        or site.counterpart(_AS_X86_64) is None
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
                __asm__("xchgl %%ebx, %1; cpuid; xchgl %%ebx, %1" : "+a"(a), "=&D"(b) : : "ecx", "edx");
                return b;
            }
        """,
    ),
    check=check,
    rewrites=(exchange_ebx,),
)
