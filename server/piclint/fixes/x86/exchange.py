"""i386: keep `%ebx` from the operand lists by exchanging it with a register that cannot be `%ebx`."""

from piclint.analysis.registers import Registers
from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.guarding import can_be_guarded
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite
from piclint.fixes.x86.room import has_one_exit, spare_index_register
from piclint.targets.x86.registers import clobber_name, family_of, sized_name

_AS_X86_64 = (("__i386__", None), ("__i386", None), ("i386", None), ("__x86_64__", "1"), ("__amd64__", "1"))


@rewrite
def exchange_ebx(draft: Draft, fault: Fault) -> str | None:
    statement, registers = draft.site.statement, draft.registers
    family, letter = spare_index_register(registers)
    name = sized_name(family, 4)
    slots = [slot for slot in registers.operands.slots if slot.cell == "rbx"]
    if any("intel" in item.modes for item in draft.site.listing.items) or not has_one_exit(draft):
        raise CannotEdit("the exchange could not be undone on every way out")
    for slot in slots:
        constraint = slot.operand.constraint
        if draft.mentions(slot.operand) or not (
            (slot.constraint.matches is None and "b" in constraint.text)
            or (not slot.output and constraint.text.isdigit())
        ):
            raise CannotEdit("the template or a register variable names the operand that is in `%ebx`")
        if "b" in constraint.text:
            early = "&" * (constraint.text == "=b" and not slot.tied)
            draft.respell(constraint, constraint.text.replace("b", early + letter))
    for clobber in statement.clobbers:
        if family_of(clobber_name(clobber.text)) == "rbx":
            draft.respell(clobber, clobber.text.replace(clobber_name(clobber.text), name))
    exchange = [f"xchgl %%ebx, %%{name}"]
    draft.surround(exchange, exchange)
    _check_others(draft, registers)
    _keep_from_x86_64(draft)
    return f"Exchange %ebx with %{name} around the template"


def _check_others(draft: Draft, registers: Registers) -> None:
    for slot in registers.operands.slots:
        if slot.constraint.memory or (not slot.fixed and "rbx" in slot.constraint.registers):
            draft.doubt(
                f"the compiler may use `%ebx` for `{slot.spelling}`, which the exchange would disturb"
            )


def _keep_from_x86_64(draft: Draft) -> None:
    """There the exchange would lose the top half of `%rbx`."""
    if _is_for_i386_alone(draft.site):
        return
    if can_be_guarded(draft.site.statement):
        draft.only_under("#ifdef __i386__")
        draft.also_right_on = ("x86-64",)
    else:
        draft.doubt("if this is also built for x86-64, the exchange loses the top half of `%rbx`")


def _is_for_i386_alone(site: Site) -> bool:
    mnemonics = {instruction.mnemonic for instruction in site.listing.instructions}
    return (
        not mnemonics.isdisjoint(("pushl", "popl", "pushfl", "pushal"))
        or site.counterpart(_AS_X86_64) is None
    )
