"""Tell the compiler what the template does, by changing only the operand lists. For every target."""

import re

from piclint.analysis.registers.operands import Home
from piclint.analysis.registers.values import DOUBT, entry
from piclint.analysis.site import Fault, Site
from piclint.fixes import pressure
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.functions import has_compound_literals, may_have_variable_type
from piclint.fixes.editing.lists import CLOBBERS
from piclint.fixes.editing.macros import behind
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.editing.strategy import rewrite
from piclint.fixes.editing.types import Type, type_of_operand
from piclint.fixes.x86 import room
from piclint.model.findings import Fact, Switch
from piclint.model.statement import MAX_OPERANDS, Operand
from piclint.model.traced import Spelling

# A compound literal or a block, or a cast to a pointer to an array whose length may be no constant.
_SPELLS_TYPE = re.compile(r"\{|\(\s*\*[\s*]*(const\s*)?\)\s*(\[[^]]*\]\s*)*\[[^]]*\b[A-Za-z_]")


def _borrowed(site: Site) -> list[str]:
    """The registers that it saves and restores. It works only while no operand happens to be in one."""
    usage, end = site.usage, site.usage.trace.end
    slots = (each for each in usage.operands.slots if not each.fixed)
    has_choice = any(usage.operands.is_general(s) or usage.home(s)[0] is Home.POINTER for s in slots)
    if not has_choice or end is None:
        return []
    spare = (each for each in usage.undeclared if each not in usage.processor.frame_pointers)
    return [each for each in spare if each in usage.written and end[each] in (entry(each), DOUBT)]


def _check_room(draft: Draft, extra: int = 0) -> None:
    """The compiler will choose anew, so what worked by luck is declared too."""
    (room if draft.site.registers else pressure).declare(draft, _borrowed(draft.site))
    (room if draft.site.registers else pressure).check_room(draft, extra)
    operands = draft.site.usage.operands
    for slot in operands.slots:
        if slot.operand in draft.early and slot.registers and not operands.is_general(slot):
            pressure.check_vectors(draft, min(slot.registers), ())


@rewrite
def add_clobbers(draft: Draft, fault: Fault) -> str | None:
    site, processor = draft.site, draft.site.target.processor
    families = fault.registers or ((fault.register,) if fault.register and fault.operand is None else ())
    if not families or processor.stack_pointer in families:
        return None
    operands = site.usage.operands
    if not (operands.inputs | operands.outputs).isdisjoint(families):
        raise CannotEdit("the register holds an operand, so it cannot be a clobber too")
    general = [family for family in families if family in processor.general]
    (room if site.registers else pressure).declare(draft, general)
    others = [family for family in families if family not in general]
    for name in processor.clobbers(others):
        draft.add_clobber(name)
    for family in filter(processor.is_vector, others):
        draft.count_on(Fact.BUILT_WITHOUT, Switch.NO_VECTORS)
        if not processor.is_always_known(family) or _may_lack_vectors(site):
            draft.doubt(f'gcc refuses "{family}" as a clobber unless its instruction set is switched on')
        if family in processor.kept_vectors and pressure.may_be_meant(site, family):
            draft.doubt(f"the statement may be meant to leave a value in `{site.usage.name(family)}`")
        pressure.check_vectors(draft, family, others)
    _check_room(draft)
    return f"Add {', '.join(draft.additions[CLOBBERS])} to the clobbers"


def _may_lack_vectors(site: Site) -> bool:
    """An attribute or a pragma can switch an instruction set off for one function."""
    function = site.statement.function
    is_marked = function is not None and not function.attributes.isdisjoint(("target", "interrupt"))
    file = site.statement.origin.outermost.file
    asked = file.text if is_marked else " ".join(site.text.pragmas("target"))
    return re.search(r"general-regs-only|\bno-(sse|mmx)\b|\+no(fp|simd)", asked) is not None


@rewrite
def add_memory_clobber(draft: Draft, fault: Fault) -> str | None:
    draft.add_clobber("memory")
    return 'Add "memory" to the clobbers' if any(draft.additions) else None


@rewrite
def add_early_clobber(draft: Draft, fault: Fault) -> str | None:
    if fault.operand is None or fault.register is not None:
        return None
    for each in (fault, *fault.others):
        if each.operand is not None and each.register is None:
            draft.make_early(each.operand)
    _check_room(draft)
    return "Mark the output as written early, with `&`"


@rewrite
def pass_value_in(draft: Draft, fault: Fault) -> str | None:
    if fault.operand is None:
        return None
    site, statement = draft.site, draft.site.statement
    operands = [each.operand for each in (fault, *fault.others) if each.operand]
    if statement.labels:
        raise CannotEdit("a `+` would move the numbers of the labels")
    if statement.first_label_number + len(operands) > MAX_OPERANDS:
        raise CannotEdit(f"the statement would have more than {MAX_OPERANDS} operands")
    for slot in (slot for slot in site.usage.operands.slots if slot.operand in operands):
        constraint = slot.operand.constraint
        if not constraint.text.startswith("="):
            raise CannotEdit("the constraint does not start with `=`")
        draft.respell(constraint.cut(0, 1), "+")
        if not slot.in_memory and not site.surroundings.always_has_value(slot):
            draft.doubt(f"`{slot.operand.bare}` may have no value yet")
    _check_room(draft, len(operands))
    return "Pass the output's value in, with `+`"


@rewrite
def give_up_input(draft: Draft, fault: Fault) -> str | None:
    """An input that the template changes is tied to an output which nothing reads."""
    if fault.operand is None:
        return None
    for operand in filter(None, (each.operand for each in (fault, *fault.others))):
        _tie(draft, operand)
    slots = draft.site.usage.operands.slots
    _check_room(draft, int(any(slot.output and not slot.constraint.early for slot in slots)))
    return "Tie each changed input to an output that is not used"


def _tie(draft: Draft, operand: Operand) -> None:
    site, origin = draft.site, operand.expression.origin
    source = origin.span.text
    if not has_compound_literals(draft.site) or origin.spelling is Spelling.MADE or "\n" in source:
        raise CannotEdit("the input needs a variable of its own, to be an output too")
    variable = draft.site.statement.variables.get(operand.bare)
    if variable and variable.register:
        raise CannotEdit("the input is a register variable, and the template may be meant to change it")
    text = operand.expression.text
    is_record = type_of_operand(site, operand) is Type.RECORD  # which may have a `const` member
    if is_record or _SPELLS_TYPE.search(text) or may_have_variable_type(site, set(re.findall(r"\w+", text))):
        raise CannotEdit("the input's type cannot be named, so it needs a variable of its own")
    bodies = (each.body for _, each in behind(site, re.findall(r"\w+", source)))
    if any("__COUNTER__" in each for each in (source, *bodies)):
        raise CannotEdit("the input counts how often it is spelt")
    if not re.fullmatch("[rlqabcdSD]", operand.constraint.text):
        raise CannotEdit("the input may be in memory, or a constant")
    # The comma drops `const`, and turns an array into a pointer.
    spare = draft.compound_literal(f"__typeof__((void)0, {source[1:-1]})", "0")
    name = f"spent{draft.site.statement.operands.index(operand)}"
    draft.respell(operand.constraint, f"[{draft.add_output(name, f'=&{operand.constraint.text}', spare)}]")
