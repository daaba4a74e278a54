"""Old code writes one basic asm statement to a line, and counts on the compiler to put nothing between."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache

from piclint.analysis.registers import Registers
from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.values import entry, stack_distance
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.encoded import is_whole
from piclint.fixes.editing.source import code_of
from piclint.model.assembly import (
    Data,
    Direct,
    Instruction,
    Item,
    Label,
    Memory,
    readable,
    registers_in,
)
from piclint.model.statement import Body, Form, Function, Statement
from piclint.targets.load_store import undeclared_registers

REACH = 4000  # characters, each way
KEPT_FUNCTIONS = 4096

_STATEMENT = r"(?:__)?asm(?:__)?\b[^;{}]*;[\s\\]*"
_RUN = re.compile(rf"\b(?:{_STATEMENT})+")
_RUN_AFTER = re.compile(rf"[^;{{}}]*;[\s\\]*((?:{_STATEMENT})*)")
_PLAIN = re.compile(r'(?:(?:__)?(?:asm|volatile)(?:__)?|[\s\\();:,"])*')
# General registers, the stack, and the instructions that use one or the flags without naming them.
_STATE = re.compile(
    r"%(?!st\b|[xyz]?mm\d)|(?:[\";:\n]|\\[nt]|\block\b)\s*"
    r"(?:push|pop|call|adc|sbb|set|cmov|j|loop|rc[lr]|[ls]ahf|i?mul|i?div"
    r"|rep|stos|lods|scas|movs[bwlq]\b|cmps|cpuid|rdtsc|int|sys|c[wdq]|clt|cmpxchg|fcmov|\.byte)",
    re.IGNORECASE,
)
_OPENS_BLOCK = re.compile(r"(?im)(?:^|[;:])\s*\.(?:if\w*|rept|irpc?|macro)\b")
_SWITCHES = re.compile(r"(?m)(?:^|[;:])\s*\.(?:intel_syntax|(?:push)?section|data|bss|thumb|arm|code\d*)\b")
_SWITCHES_BACK = re.compile(r"\.(?:att_syntax|popsection|previous|text)\b")
_ENDS_BLOCK = re.compile(r"(?i)\.end(?:if|r|m)\b")
_COUNTING = re.compile(r"\b(?:loop\w*\s+[\w.]+(?=[\s\";\\])|j[er]?cxz\b|jmp[lq]?\s+(?:\*%|\.\s*\+))")


@once_per_site
def shares_state(site: Site) -> bool:
    """Whether the asm statements just before and after one may pass registers or flags to it, or through it.

    Those may not parse yet, so this goes by their source text, and errs towards yes.
    """
    file, start, _ = site.statement.origin.outermost
    code = code_of(file)
    earlier = _RUN.finditer(code, max(start - REACH, 0), start)
    before = next((run for run in earlier if run.end() == start), None)
    after = _RUN_AFTER.match(code, start, code.find(";", start) + REACH)
    if after and _RUN.match(code, after.end(), after.end() + REACH):  # the run goes on out of reach
        return True
    runs = [
        span for span in (before and before.span(), after and after.span(1)) if span and span[0] < span[1]
    ]
    registers, items = site.registers, site.listing.items
    if runs and (registers is None or (before and items and registers.flags_live(items[0]))):
        return True
    return any(not _PLAIN.fullmatch(code, *run) or _STATE.search(file.text, *run) for run in runs)


@once_per_site
def jumps_across(site: Site) -> bool:
    """Whether another statement of the file has a jump that is computed or short, and may span this one."""
    if site.statement.form is Form.FILE:
        return False
    file, start, _ = site.statement.origin.outermost
    # All of a function counts, however long.
    first = min(start - REACH, file.text.rfind("\n}", 0, start))
    last = max(start + REACH, (file.text + "\n}").find("\n}", start))
    return len(_COUNTING.findall(file.text, max(first, 0), last)) > len(
        _COUNTING.findall(site.statement.template.text)
    )


def is_named_by_others(site: Site, label: str) -> bool:
    """Whether another statement refers to such a label, and has none of its own."""
    names = (f"{label}f", f"{label}b") if label.isdigit() else (label,)
    return site.statement.form is not Form.FILE and any(map(site.others.use_label, names))


def is_entered_by_others(site: Site) -> bool:
    """A jump from another statement would pass the code that sets up the operands."""
    labels = {item.name for item in site.listing.items if isinstance(item, Label)}
    return any(is_named_by_others(site, label) for label in sorted(labels))


def leaves_block_open(statement: Statement) -> bool:
    """Then the compiler's own code, up to the statement that ends the block, is repeated or misread."""
    text = statement.template.text
    hands_on = statement.precedes_asm and _SWITCHES.search(_SWITCHES_BACK.split(text)[-1]) is not None
    return hands_on or len(_OPENS_BLOCK.findall(text)) > len(_ENDS_BLOCK.findall(text))


def set_up_doubts(site: Site, anchored: Container[Item] = ()) -> Iterator[str]:
    """The compiler may fill an operand anywhere in front of the statement, with any register or flag.

    So nothing there may use one behind its back. The `anchored` items are about to lose their base register.
    """
    for name in _shown(site, _found_set(site, anchored)):
        yield f"the template expects a value in {name}, which is no operand"
    yield from neighbour_doubts(site)
    for item in _unnamed_effects(site)[:1]:
        yield f"`{readable(item.text.text)[:60]}` may change any register, also that of a new operand"
    for name in _shown(site, site.others.destroyed(True)):
        yield f"another statement changes {name} with no clobber, and a new operand may rest on that"


def _unnamed_effects(site: Site) -> list[Item]:
    """Instructions that are written as numbers, or whose register has a name from another statement."""
    reached = (site.listing.items[at] for at, _, _ in site.usage.reached())
    return [each for each in reached if _is_encoded(site, each) or _has_unknown_destination(site, each)]


def _is_encoded(site: Site, item: Item) -> bool:
    is_numbers = isinstance(item, Data) or item.text.text.lower().startswith(".ins")
    return is_numbers and site.usage.step_of(item).opaque and not is_whole(site, item)


def _has_unknown_destination(site: Site, item: Item) -> bool:
    if site.registers or not isinstance(item, Instruction) or len(item.arguments) < 2:
        return False
    first = item.arguments[0]
    return isinstance(first, Direct) and not item.mnemonic.startswith(
        ("msr", "prf", "dc", "ic", "mc", "mr", "csr", "vmsr", "fence")
    )


def neighbour_doubts(site: Site) -> Iterator[str]:
    """For a fix that takes any further register."""
    for name in _shown(site, site.others.expected(True) - {"rbp"}):
        yield f"another statement expects a value in {name}, which is no operand"


def may_share_code(one: Function | None, other: Function | None) -> bool:
    """Whether two functions are the same, or one may be inlined in the other."""
    if one is None or other is None or one.naked or other.naked:
        return False
    return one.name == other.name or any(
        "noinline" not in callee.attributes and callee.name in _words_of(caller.body)
        for caller, callee in ((one, other), (other, one))
    )


@lru_cache(maxsize=KEPT_FUNCTIONS)
def _words_of(body: Body) -> frozenset[str]:
    return frozenset(body.words)


def _shown(site: Site, cells: frozenset[Cell]) -> list[str]:
    flags = site.target.processor.flags
    return sorted({"the flags" if each in flags else f"`{site.usage.name(each)}`" for each in cells})


def hands_over_flags(site: Site) -> bool:
    """Whether flags may pass from one of the function's statements to another."""
    expected = site.others.expected(True) | _found_set(site) if site.takes_operands else frozenset()
    return not site.target.processor.flags.isdisjoint(expected)


def _found_set(site: Site, apart_from: Container[Item] = ()) -> frozenset[Cell]:
    """The general registers and flags that a statement needs before it sets them, with no operand there."""
    usage, items = site.usage, site.listing.items
    followed = usage.processor.flags.union(usage.processor.general) - usage.operands.outputs
    unset = frozenset(
        cell
        for cell, at in site.unset.uses.items()
        if cell in followed and items[at] not in apart_from and not usage.selector(at, str(cell))
    )
    return unset.union(site.registers.expected(apart_from) if site.registers else ())


def expected_by(site: Site) -> frozenset[Cell]:
    """The registers in which a statement finds or leaves a value, unknown to the compiler."""
    if site.registers is None:
        return _found_set(site).union(undeclared_registers(site.statement, site.listing))
    end = site.registers.trace.end if "rsp" in site.registers.written else None
    is_stack_moved = end is not None and bool(stack_distance(end["rsp"]))
    return _found_set(site) | frozenset(["rsp"] * (is_stack_moved or _finds_data_below(site, site.registers)))


def _finds_data_below(site: Site, registers: Registers) -> bool:
    """Whether it addresses the stack's free part, and has put nothing there."""
    steps = registers.flow.steps
    if all("rsp" not in step.reads for step in steps) or any(s.stores or "rsp" in s.writes for s in steps):
        return False
    arguments = ((item, each) for item in site.listing.instructions for each in item.arguments)
    places = (registers.address(item, each) for item, each in arguments if isinstance(each, Memory))
    return any((stack_distance(place) or 0) < 0 for place in places)


def destroyed_by(site: Site) -> frozenset[Cell]:
    """The registers that the compiler takes to be kept, and that a statement is not seen to put back."""
    usage, end = site.usage, site.usage.trace.end
    if end is None:
        return frozenset()
    seen = {each for each in usage.written if end[each] != entry(each)}
    if usage.unknown:  # which hides what a `pop` puts back
        seen = seen.union(*(_may_change(site, at) for at, step, _ in usage.reached() if step.opaque))
        seen = seen.difference(*(step.writes for step in usage.flow.steps if step.stem in ("pop", "xchg")))
    return frozenset(seen.intersection(usage.undeclared))


def _may_change(site: Site, position: int) -> set[Cell]:
    """An unknown instruction changes what it names. Bytes may change anything, unless the lists say what."""
    item, usage = site.listing.items[position], site.usage
    if isinstance(item, Instruction):
        return {
            each for named in registers_in(*item.arguments) for each in usage.processor.families(named.name)
        }
    is_described = site.statement.operands or not usage.operands.clobbers.isdisjoint(usage.processor.general)
    return set() if is_described or is_whole(site, item) else set(usage.undeclared)
