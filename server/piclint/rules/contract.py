"""What the rules that hold a template to its operand and clobber lists have in common."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from piclint.analysis.registers import Registers
from piclint.analysis.site import Fault, Site
from piclint.model.assembly import Item, readable
from piclint.model.statement import MAX_OPERANDS


def contract_check(find: Callable[[Site, Registers], Iterable[Fault]]) -> Callable[[Site], Iterator[Fault]]:
    """Run a check only on x86 statements that have such lists, are wholly known, and would build."""

    def check(site: Site) -> Iterator[Fault]:
        if not site.takes_operands or site.statement.holes or site.registers is None:
            return
        if len(site.statement.operands) > MAX_OPERANDS:
            return
        faults = list(find(site, site.registers))
        if faults and not site.refusals:
            yield from (weakened(fault, site.registers) for fault in faults)

    return check


def weakened(fault: Fault, registers: Registers) -> Fault:
    if registers.unknown is None:
        return fault
    doubt = f"{quoted(registers.unknown)}, whose effects are not known, does not make up for it"
    return replace(fault, conditions=(*fault.conditions, doubt))


def quoted(item: Item) -> str:
    return f"`{readable(item.text.text)[:60]}`"
