"""What the rules that hold a template to its operand and clobber lists have in common."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import TypeAlias

from piclint.analysis.presumptions import ENTRIES
from piclint.analysis.registers import Registers
from piclint.analysis.registers.flow import LAST_CALL, Exit
from piclint.analysis.registers.liveness import live_before
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.usage import Usage
from piclint.analysis.site import Fault, Site
from piclint.model.assembly import Data, Instruction, Item, readable
from piclint.model.statement import MAX_OPERANDS

_CLONE = re.compile(r"(NR|SYS)_clone")
_OUTERMOST_FRAME = re.compile(r"(?i)\.cfi_undefined\s+%*([er]ip|lr|x30|r14|ra)\b")  # it has no caller
_Check: TypeAlias = Callable[[Site], Iterator[Fault]]


def contract_check(find: Callable[[Site, Usage], Iterable[Fault]]) -> _Check:
    """Run a check only on statements that have such lists, are wholly known, and would build."""

    def check(site: Site) -> Iterator[Fault]:
        if not site.takes_operands or site.statement.holes or len(site.statement.operands) > MAX_OPERANDS:
            return
        faults = list(find(site, site.usage))
        if faults and not site.refusals:
            is_unclear = site.statement.unused and site.usage.unknown is not None
            if is_unclear or _is_mirrored(site) or _is_copied(site):
                faults = [replace(fault, formal=True) for fault in faults]
            yield from (weakened(fault, site.usage) for fault in faults)

    return check


def _is_mirrored(site: Site) -> bool:
    """On a guessed target, to write only inputs and read the outputs shows another machine's order."""
    operands, written = site.usage.operands, site.usage.written
    if "target" not in site.build.assumed or not written.isdisjoint(operands.outputs):
        return False
    return not written.isdisjoint(operands.inputs) and not operands.outputs.isdisjoint(site.unset.uses)


def _is_copied(site: Site) -> bool:
    """A JIT copies a function's bytes: up to one that marks its end, or from one marker to the next."""
    statement, function = site.statement, site.statement.function
    if function is None or any(each.cell is not None or each.in_memory for each in site.usage.operands.slots):
        return False
    words = function.body.words
    others = {*words[: statement.extent.start], *words[statement.extent.stop :]}
    if not others <= {"{", "asm", ";", "}"} or site.surroundings.is_called:
        return False
    return _has_markers(site) or any(
        site.symbols.by_source_name(function.name + end) for end in ("_end", "End")
    )


def _has_markers(site: Site) -> bool:
    """Whether it starts and ends with the same data, or the same moves of a register to itself."""
    items = list(site.listing.items)
    idle = takewhile(lambda each: isinstance(each, Data) or _moves_to_itself(each), items)
    marker = [each.text.text for each in idle]
    return 0 < len(marker) < len(items) and marker == [each.text.text for each in items[-len(marker) :]]


def _moves_to_itself(item: Item) -> bool:
    return isinstance(item, Instruction) and item.mnemonic.startswith("mov") and len(set(item.arguments)) == 1


def x86_contract_check(find: Callable[[Site, Registers], Iterable[Fault]]) -> _Check:
    return contract_check(lambda site, _: find(site, site.registers) if site.registers else ())


def never_comes_back(site: Site) -> bool:
    """A function that moves to another stack, to start up or to switch contexts, means to load registers."""
    is_switched = site.usage.switches_stack or site.others.switch(site.target.processor.stack_pointer)
    is_last = site.surroundings.never_returns or _OUTERMOST_FRAME.search(site.statement.template.text)
    is_entry = site.statement.function is not None and site.statement.function.name in ENTRIES
    return is_switched or is_entry or bool(is_last) or _calls_exit(site) or _starts_thread(site)


def _calls_exit(site: Site) -> bool:
    """By a name whose number is in a header that was not found."""
    steps = site.usage.flow.steps
    is_last = bool(steps) and steps[-1].enters_kernel and all(len(s) < 2 for s in site.usage.flow.successors)
    return is_last and _names_call(site, LAST_CALL)


def _starts_thread(site: Site) -> bool:
    """The path that calls is the new thread's, on its own stack. The other only makes the system call."""
    steps = site.usage.flow.steps
    has_call = any(step.stem in ("call", "link") for step in steps)
    return has_call and any(step.enters_kernel for step in steps) and _names_call(site, _CLONE)


def _names_call(site: Site, pattern: re.Pattern[str]) -> bool:
    """In the template, or in an input."""
    texts = (site.statement.template.text, *(each.expression.text for each in site.statement.inputs))
    return any(map(pattern.search, texts))


def only_hands_over(site: Site) -> bool:
    """Whether all it does is to put an input in a named register, for a call or statement that follows."""
    usage = site.usage
    if len(usage.flow.steps) != 1 or site.statement.outputs or len(site.statement.inputs) != 1:
        return False
    if not (site.surroundings.precedes_call or site.statement.precedes_asm):
        return False
    step = usage.flow.steps[0]
    is_load = bool(step.in_memory) and step.writes == step.kills and not step.stores
    is_plain = (step.moves or is_load) and step.writes.isdisjoint(step.reads | usage.operands.inputs)
    return is_plain and (bool(step.in_memory) or not step.reads.isdisjoint(usage.operands.inputs))


def only_serialises(site: Site, position: int) -> bool:
    """As `cpuid` does before `rdtsc`. Most other instructions may trap on a wrong input, or touch memory."""
    usage, around = site.usage, site.surroundings
    if usage.flow.steps[position].stem != "cpuid":
        return False
    own = (each for each in usage.operands.slots if each.output and each.operand.bare in around.locals)
    dummies = (each for each in own if not around.is_used_later(each.operand.bare))
    return is_thrown_away(usage, position, frozenset(cell for each in dummies for cell in each.cells))


def is_thrown_away(usage: Usage, position: int, dummies: frozenset[Cell] = frozenset()) -> bool:
    """Whether no register that an instruction writes is read afterwards. C ignores the `dummies`."""
    step, results = usage.flow.steps[position], usage.operands.outputs - dummies
    live = live_before(usage.flow, dict.fromkeys(Exit, results), usage.written)
    after = (live[at] if at >= 0 else results for at in usage.flow.successors[position])
    return all(step.writes.isdisjoint(each) for each in after)


def weakened(fault: Fault, usage: Usage) -> Fault:
    if usage.unknown is None:
        return fault
    doubt = f"{quoted(usage.unknown)}, whose effects are not known, does not make up for it"
    return replace(fault, conditions=(*fault.conditions, doubt))


def quoted(item: Item) -> str:
    return f"`{readable(item.text.text)[:60]}`"
